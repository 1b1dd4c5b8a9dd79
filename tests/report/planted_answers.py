"""Real programs, traced: the report has to name the line that was planted."""

import os
import shutil

import harness
import made

LINES = (harness.SOURCE / "tests/report/planted.c").read_text().splitlines()


def line_of(word):
    return next(number for number, line in enumerate(LINES, 1) if line.endswith(f"/* {word} */"))


def finding(report, kind):
    return next((finding["text"] for finding in report["findings"] if finding["kind"] == kind), f"no {kind}")


class Planted(made.Case):
    def traced(self, *command, flags=(), **env):
        self.run_folder = self.trace(*command, flags=["--format", "csv", *flags], env=env).run
        report = self.report(self.run_folder)
        self.assertHas(report, lost=0, unpaired=0, events=harness.run_info(self.run_folder)["totals"]["written"])
        return report

    def test_a_serial_chain_hidden_among_more_parallel_work(self):
        for detail in ("full", "work"):
            report = self.traced("report-planted", "chain", TICKTRAIL_DETAIL=detail)
            sites = {site["function"]: site for site in report["sites"][:2]}  # load can stretch either past the other
            self.assertHas(sites["one_of_crowd"], line=line_of("crowd"), count=200)
            first = report["critical_path"]["sites"][0]
            self.assertHas(first, function="link_of_chain", line=line_of("chain"),
                           work_ns=sites["link_of_chain"]["work_ns"])
            self.assertTrue(first["file"].endswith("planted.c"))
            self.assertAlmostEqual(report["parallelism"]["bound"] * first["work_ns"] / report["time_ns"]["work"], 0.9,
                                   delta=0.1)
            self.assertEqual(sum(report["time_ns"].values()), len(report["threads"]) * report["wall_ns"])
            self.assertEqual("handler" in report["time_ns"], detail == "full")

    def test_a_lock_convoy(self):
        report = self.traced("report-planted", "convoy")
        self.assertIn(f"convoy (planted.c:{line_of('convoy')})", finding(report, "lock_convoy"))
        self.assertEqual(max(report["sites"], key=lambda site: site["blocked_ns"])["line"], line_of("convoy"))
        self.assertNotIn("small_units", made.kinds(report))

    def test_units_too_small_for_their_overhead(self):
        report = self.traced("report-planted", "small")
        self.assertIn(f"80,000 of them end at small (planted.c:{line_of('small')})", finding(report, "small_units"))
        self.assertNotIn("lock_convoy", made.kinds(report))
        rows = self.units(self.run_folder)
        self.assertEqual(len(rows), report["units"])
        self.assertEqual(sum(row["work_ns"] for row in rows), report["time_ns"]["work"])

    def test_more_threads_than_cores_cannot_do_more_work_than_there_is_time(self):
        harness.need(shutil.which("pigz"), "pigz")
        (self.dir / "data").write_bytes(os.urandom(12 << 20))
        core = min(os.sched_getaffinity(0))
        self.call("taskset", "-c", core, harness.program("ticktrail"), "run", "--pthread", "--out", self.out, "--",
                  "pigz", "-p", 6, "data")
        report = self.report(self.out)
        self.assertGreaterEqual(len(report["threads"]), 6)
        self.assertLess(report["time_ns"]["work"], 1.05 * report["wall_ns"])
        self.assertGreater(report["time_ns"]["off_cpu"], report["time_ns"]["work"] / 2)

    def test_a_run_that_lost_events_still_adds_up(self):
        env = {"TICKTRAIL_ON_FULL": "drop", "TICKTRAIL_RING_SIZE": "64K"}
        run = self.trace("report-planted", "small", flags=["--format", "csv"], env=env).run
        report, totals = self.report(run), harness.run_info(run)["totals"]
        self.assertHas(report, events=totals["written"], lost=totals["lost"])
        self.assertIn("events were lost", report["notes"][0])
        for row in report["threads"]:
            self.assertEqual(sum(row["time_ns"].values()), report["wall_ns"])

    def test_diff_pairs_the_sites_of_two_real_runs(self):
        a, b = (self.trace("report-planted", "convoy").run for _ in range(2))
        text = self.call("ticktrail", "diff", a, b).stdout
        self.assertRegex(text, r"% +240 +240 .* convoy \(planted.c")


harness.main()
