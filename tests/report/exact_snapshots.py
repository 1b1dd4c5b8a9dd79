"""Snapshots written by hand. Times are in milliseconds, and the window is from 1,000 to 1,100 unless told otherwise."""

import json

import harness
import made
from made import MS, PTHREAD, Events, Kernel, Threads, outline


def facts(*triggers, job="a", of="app.0", start=1000, end=1100):
    return {"job": {"id": job, "command": ["app"]}, "pid": 101,
            "snapshot": {"of": of, "from_ns": start * MS, "to_ns": end * MS, "skipped": 3, "triggers": triggers}}


def trigger(kind, ms, **fields):
    return {"kind": kind, "ts": ms * MS, "run": "app.0", **fields}


def slow(ms, tid=100, name="request"):
    return trigger("span", ms + 20, rule=f"{name}>20ms", name=name, tid=tid, begin_ns=ms * MS)


def requests(*triggers, **options):
    events = Events(**facts(*triggers, **options)).add(MS, "begin", name="main").add(2 * MS, "value", name="n", arg=9)
    for start, length in ((1000, 1), (1002, 1), (1004, 25), (1030, 30), (1062, 35)):
        events.span(start * MS, (start + length) * MS, "request")
    return events.add(1010 * MS, "mark", name="miss")


def blocked_since_before(*triggers):
    """Thread 1 waits from 900 for a lock that 2 holds from 800 to 1,040. Thread 3 is blocked throughout."""
    events = Threads(0, **facts(*triggers))
    for vp in (1, 2, 3):
        events.at(vp, "vp_create", vp, arg=77)
    events.at(890, "begin", 1, name="request").wait(900, 1040, 1, "mutex_lock", "0xa", waker=2)
    events.at(700, "work_start", 2).hold(800, 1040, 2, "0xb").wait(5, None, 3, "join", "0xc")
    return events.at(1050, "end", 1, name="request").at(1060, "begin", 1, name="request")


class Snapshots(made.Case):
    def snapshot(self, events, name="app.1"):
        return events.write(self.out / name, events.info["snapshot"]["to_ns"])

    def test_figures_cover_only_the_window_and_what_it_cuts_is_no_fault(self):
        run = self.snapshot(blocked_since_before(slow(890, tid=101)))
        report = self.report(run)
        self.assertHas(report, start_ns=1000 * MS, wall_ns=100 * MS, unpaired=0, contradictions=[], opportunities=[])
        self.assertEqual({row["tid"]: (row["time_ns"]["work"], row["time_ns"]["idle"]) for row in report["threads"]},
                         {101: (60 * MS, 40 * MS), 102: (100 * MS, 0), 103: (0, 100 * MS)})
        self.assertHas(report["locks"][0], wait_ns=40 * MS, held_ns=40 * MS)
        self.assertHas(report["spans"][0], count=2, total_ns=90 * MS, max_ns=None)
        self.assertEqual(report["critical_path"]["total_ns"], 100 * MS)
        self.assertEqual([note[:15] for note in report["notes"]], ["A snapshot cuts"])
        self.assertEqual(outline(report["span"]["path"], "tid"), [
            ("before_window", 110), ("lock", 40, [("holder", 40, 102, [("work", 40)])]), ("work", 10)])
        self.assertIn("longer --keep-last", report["span"]["text"])
        self.assertHas(self.whatif(run, "--cores", 4), predicted_wall_ns=None, trusted=False)
        first, last = self.units(run, "--only", "spans")
        self.assertHas(first, start_ns=890 * MS, duration_ns=160 * MS, blocked_ns=None)
        self.assertHas(last, start_ns=1060 * MS, end_ns=None, duration_ns=None)
        self.assertHas(self.units(run, "--only", "units")[-1], kind="unfinished")
        self.assertIn("starts 1.00 s into the run", self.call("ticktrail", "report", "--to", "1s", "--from", "1ms",
                                                              self.snapshot(Events(**facts(start=1001)), "app.2"),
                                                              status=1).stderr)

    def test_a_service_that_mostly_sleeps_gets_no_finding_for_it(self):
        events = Threads(0, **facts()).at(1, "vp_create", 1).wait(990, 1099, 1, "sleep", "0xa")
        self.assertNotIn("sleep", made.kinds(self.report(self.snapshot(events))))

    def test_the_report_leads_with_the_slowest_span_that_triggered_it(self):
        run = self.snapshot(requests(slow(1004), slow(1030)))
        report = self.report(run)
        self.assertHas(report["span"], start_ns=1030 * MS, triggered=True)
        self.assertHas(report["snapshot"], of="app.0", merged=2, skipped=3)
        self.assertIn(report["span"]["text"], report["findings"][0]["text"])
        self.assertHas(self.report(run, "--span", "request")["span"], start_ns=1062 * MS, triggered=False)
        self.assertRegex(self.call("ticktrail", "report", run).stdout,
                         r'(?s)^app.1: 100 ms.*?\nA snapshot of app.0, from 1.00 s to 1.10 s.*?\n  at 1.02 s: '
                         r'request>20ms\n.*: 3\.\n\nThe "request" behind this snapshot took 30.0 ms.*Findings')

    def test_a_mark_points_at_the_span_around_it_and_a_command_at_none(self):
        report = self.report(self.snapshot(requests(trigger("mark", 1010, name="miss", tid=100))))
        self.assertHas(report["span"], name="request", start_ns=1004 * MS)
        self.assertNotIn("span", self.report(self.snapshot(requests(trigger("command", 1010), job="b"), "app.2")))

    def test_no_other_span_stands_in_for_one_that_lost_events(self):
        report = self.report(self.snapshot(requests(slow(1030)).add(1040 * MS, "lost", name="ring", arg=5)))
        self.assertNotIn("span", report)
        self.assertIn("events were lost within it", report["notes"][-1])

    def test_the_kernel_meets_threads_that_were_carried_over_first(self):
        kernel = Kernel().at(950, "thread_name", 101, name="app", arg=101)
        kernel.at(950, "thread_name", 102, name="worker", arg=101)
        kernel.block(960, 101, "futex").work(990, 1040, 102, "main;rebuild").wake(1040, 102, 101)
        kernel.at(1040, "switch_in", 101).block(1040, 102, "pause")
        kernel.info.update(facts(slow(890, tid=101), of="kernel.0"))
        runs = self.snapshot(kernel, "kernel.1"), self.snapshot(blocked_since_before(slow(890, tid=101)))
        for run in runs:
            self.assertRegex(self.call("ticktrail", "report", run).stdout, "^app.1: ")
            self.assertEqual(outline(self.report(run)["span"]["path"], "function")[1],
                             ("lock", 40, [("holder", 40, [("work", 40, [("function", 40, "[rebuild]")])])]))

    def test_of_several_the_latest_is_read_and_the_others_are_named(self):
        first = self.snapshot(requests(slow(1004)))
        self.snapshot(requests(slow(1030), job="b", end=1200), "app.2")
        self.out.rename(self.dir / "ticktrail-out")
        for inputs in (["ticktrail-out"], ["ticktrail-out/app.2", f"ticktrail-out/{first.name}"], []):
            result = self.call("ticktrail", "report", "--json", *inputs)
            self.assertHas(json.loads(result.stdout), runs=1, wall_ns=200 * MS)
            self.assertRegex(result.stderr, "the latest: app.2.*app.1\n")
        whole = Events(**PTHREAD, start={"unix_ns": str(10**10)}).span(0, MS, "request")
        whole.write(self.dir / "ticktrail-out/app.3")
        result = self.call("ticktrail", "report", "--json", "ticktrail-out")
        self.assertHas(json.loads(result.stdout), runs=1, snapshot=None)
        self.assertRegex(result.stderr, "left out.*app.1, app.2\n")

    def test_diff_says_that_it_compares_windows(self):
        runs = self.snapshot(requests()), self.snapshot(requests(job="b", end=1200), "app.2")
        self.assertRegex(self.call("ticktrail", "diff", *runs).stderr, "window of 100 ms.*\n.*window of 200 ms.*\n$")

    def test_ls_has_the_reason_and_the_pin(self):
        (self.snapshot(requests(slow(1004), slow(1030))) / "pinned").touch()
        self.snapshot(requests(trigger("program", 1, name="a\x1bb"), job="b", start=1001), "app.2")
        self.assertRegex(self.call("ticktrail", "ls", self.out).stdout,
                         r"100 ms .*\(snapshot: request>20ms, and 1 more trigger\)  \(pinned\)\n"
                         r".*99.0 ms .*\(snapshot: tt_snapshot: a\\x1bb\)\n$")
        jobs = json.loads(self.call("ticktrail", "ls", "--json", self.out).stdout)["jobs"]
        self.assertEqual([(job["pinned"], job["snapshot"]["of"]) for job in jobs], [(True, "app.0"), (False, "app.0")])

    def test_a_snapshot_whose_facts_are_nonsense_is_still_read(self):
        for index, nonsense in enumerate(({}, {"from_ns": -1, "triggers": 3}, {"triggers": [1, {"kind": "span"}]})):
            events = Events(snapshot=nonsense).span(0, MS, "request")
            self.assertIn("request", self.call("ticktrail", "report", events.write(self.dir / str(index))).stdout)


harness.main()
