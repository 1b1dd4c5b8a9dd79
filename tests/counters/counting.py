"""Counters on this machine's own kernel. Software counters stand in where there may be no PMU."""

import json
import os
import shutil
from pathlib import Path

import expectations
import harness
from expectations import counter_columns, notes

FAULTS = {"TICKTRAIL_COUNTERS": "page-faults"}
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


class Counting(harness.Case):
    def setUp(self):
        super().setUp()
        harness.need(self.works("page-faults"), "perf events (sysctl kernel.perf_event_paranoid=2)")

    def works(self, counter):
        return self.call("ticktrail", "counters", counter, status=None).returncode == 0

    @staticmethod
    def complaints(result):
        return [line for line in result.stderr.splitlines() if "cannot count" in line or "is missing" in line]

    def trace_unprivileged(self, counters):
        """As `nobody` if we are root, from a copy of the build, which that user may be unable to reach."""
        harness.need(PARANOID <= 2, "kernel.perf_event_paranoid <= 2")
        for folder in ("bin", "lib"):
            shutil.copytree(harness.BUILD / folder, self.dir / folder, ignore=shutil.ignore_patterns("*.a"))
        shutil.copy(harness.program("counted"), self.dir)
        self.dir.chmod(0o777)
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        env = {"TICKTRAIL_COUNTERS": counters, "LD_LIBRARY_PATH": str(self.dir / "lib"), "TMPDIR": str(self.dir),
               "XDG_RUNTIME_DIR": str(self.dir)}
        result = self.call(self.dir / "bin/ticktrail", "run", "--out", self.out, "--", "./counted", "pages", env=env,
                           **user)
        return result, self.runs()[0]

    def test_a_thousand_fresh_pages_are_a_thousand_faults(self):
        result = self.trace("counted", "pages", env=FAULTS)
        expectations.check_thousand_faults(self, result.run)
        self.assertEqual(harness.csv_events(result.run), harness.json_events(result.run))
        self.assertEqual(harness.run_info(result.run)["counters"][0]["method"], "read")
        self.assertEqual(self.complaints(result), [])

    def test_an_ordinary_user_gets_faults_but_no_false_zero_of_switches(self):
        result, run = self.trace_unprivileged("context-switches,page-faults")
        expectations.check_thousand_faults(self, run)
        if PARANOID == 2:
            self.assertEqual(counter_columns(run), ["page-faults"])
            self.assertIn("user mode only", notes(run, "counters")["page-faults"])
            self.assertIn("perf_event_paranoid", notes(run, "counters_missing")["context-switches"])
            self.assertRegex("\n".join(self.complaints(result)), r"\A.*context-switches.*kernel mode.*sysctl.*\Z")

    def test_four_counters_keep_their_own_columns(self):
        names = " Major-Faults, task-clock,faults,page-faults,minor-faults:u,cpu-clock"
        result = self.trace("counted", "pages", env={"TICKTRAIL_COUNTERS": names})
        self.assertEqual(counter_columns(result.run), ["major-faults", "task-clock", "page-faults", "minor-faults:u"])
        begin, end = [event for event in harness.csv_events(result.run) if event.get("arg") == 1000]
        self.assertLess(end["major-faults"] - begin["major-faults"], 3)
        self.assertGreater(end["task-clock"] - begin["task-clock"], 10000)
        self.assertAlmostEqual(end["minor-faults:u"] - begin["minor-faults:u"], 1000, delta=3)
        self.assertIn("at most four", notes(result.run, "counters_missing")["cpu-clock"])

    def test_each_refusal_gets_one_line_and_no_column(self):
        causes = {"cylces": "TICKTRAIL_COUNTERS takes", "context-switches:u": "always read 0",
                  "task-clock:k": "drop the suffix", "PAPI_TOT_INS": "TICKTRAIL_COUNTER_METHOD=papi"}
        result = self.trace("counted", "pages", env={"TICKTRAIL_COUNTERS": ",".join([*causes, "page-faults"])})
        self.assertEqual(counter_columns(result.run), ["page-faults"])
        for name, cause in causes.items():
            self.assertIn(cause, notes(result.run, "counters_missing")[name])
            self.assertEqual(sum(name in line and cause in line for line in self.complaints(result)), 1)

    def test_without_a_pmu_there_are_times_and_no_cycles(self):
        if self.works("cycles"):
            self.skipTest("this machine has a PMU")
        quiet = self.trace("counted", "pages")
        self.assertEqual((counter_columns(quiet.run), self.complaints(quiet)), ([], []))
        self.assertEqual(list(notes(quiet.run, "counters_missing")), ["cycles", "instructions"])
        for method in ("user", "read", "papi"):
            asked = self.trace("counted", "pages",
                               env={"TICKTRAIL_COUNTERS": "cycles", "TICKTRAIL_COUNTER_METHOD": method})
            self.assertEqual(counter_columns(asked.run), [])
            self.assertRegex("\n".join(self.complaints(asked)), r"\A.*cannot count cycles: .*no PMU.*\Z")

    def test_bad_values_fall_back(self):
        result = self.trace("counted", "pages", env={**FAULTS, "TICKTRAIL_COUNTER_METHOD": "guess"})
        self.assertIn("TICKTRAIL_COUNTER_METHOD takes auto, user, read or papi", result.stderr)
        expectations.check_thousand_faults(self, result.run)
        self.assertIn("too long", self.trace("counted", "pages", env={"TICKTRAIL_COUNTERS": "x" * 9999}).stderr)
        none = self.trace("counted", "pages", env={"TICKTRAIL_COUNTERS": "None"})
        self.assertEqual((counter_columns(none.run), notes(none.run, "counters_missing")), ([], {}))

    def test_a_program_reads_values_and_deltas(self):
        self.call("counted", "deltas", env=FAULTS)

    def test_counters_live_as_long_as_their_thread(self):
        env = {"TICKTRAIL_COUNTERS": "page-faults,task-clock"}
        scenarios = [("churn", 3000), ("destructor",), ("handler", 1), ("cancelled",)]
        for scenario in scenarios + ([] if harness.SANITIZE else [("vanish",)]):
            with self.subTest(scenario):
                self.assertEqual(self.complaints(self.trace("counted", *scenario, env=env)), [])

    def test_a_reused_descriptor_is_left_alone(self):
        run = self.trace("counted", "reuse", env=FAULTS).run
        self.assertEqual(["page-faults" in event for event in harness.csv_events(run) if event["type"] == "mark"],
                         [False])
        self.assertIn("closed", notes(run, "counters")["page-faults"])

    def test_too_few_descriptors_cost_counters_and_not_events(self):
        result = self.trace("counted", "crowd", env=FAULTS)
        counted = ["page-faults" in event for event in harness.csv_events(result.run) if event["type"] == "mark"]
        self.assertEqual((len(counted), set(counted)), (100, {True, False}))
        self.assertIn("ulimit -n", notes(result.run, "counters")["page-faults"])
        self.assertEqual(len(self.complaints(result)), 1)

    def test_a_forked_child_counts_for_itself(self):
        runs = self.trace("counted", "forks", 1, env={"TICKTRAIL_COUNTERS": "task-clock,page-faults"}).runs
        self.assertEqual(len(runs), 2)
        for run in runs:
            expectations.check_thousand_faults(self, run)

    def test_the_default_does_not_trip_a_seccomp_filter(self):
        run = self.trace("counted", "filtered").runs[-1]
        self.assertIn("seccomp", notes(run, "counters_missing")["cycles"])

    def test_a_vp_keeps_its_counts_between_cores(self):
        if len(os.sched_getaffinity(0)) < 2 or harness.SANITIZE:
            self.skipTest("needs two cores, and no sanitizer's page faults")
        expectations.check_moving_vps(self, self.trace("paging_vps", env={**FAULTS, "TICKTRAIL_CORES": "2"}).run)

    def test_cpu_time_is_sampled_when_there_are_no_instructions(self):
        result = self.trace("counted", "cpu-time")
        if "instructions" in counter_columns(result.run):
            self.assertEqual(result.stdout, "0\n")
            return
        self.assertEqual((result.stdout, counter_columns(result.run)[-1]), ("1\n", "task-clock"))
        events = [event for event in harness.csv_events(result.run) if "task-clock" in event]
        self.assertLessEqual(len(events), (events[-1]["ts"] - events[0]["ts"]) // 100000 + 2)
        self.assertLess(len(events), 2000)
        naps = [change for start, change in expectations.stretches(events[-2:], "begin", "end", "task-clock")]
        self.assertTrue(0 < naps[0] < 100000000, naps)

    def test_cpu_time_does_not_override_a_choice(self):
        for counters, answer in (("none", "0\n"), ("page-faults", "0\n"), ("task-clock", "1\n")):
            result = self.trace("counted", "cpu-time", env={"TICKTRAIL_COUNTERS": counters})
            self.assertEqual((result.stdout, len(counter_columns(result.run))), (answer, int(counters != "none")))

    def test_the_command_lists_what_works_and_why_the_rest_does_not(self):
        self.assertRegex(self.call("ticktrail", "counters").stdout, r"page-faults +- +\d+ ns")
        for counter in json.loads(self.call("ticktrail", "counters", "--json").stdout)["counters"]:
            by_read = counter["methods"]["read"]
            self.assertTrue(by_read["read_ns"] > 0 if counter["works"] else by_read["note"], counter)
        self.assertIn("drop the suffix", self.call("ticktrail", "counters", "task-clock:u", status=1).stdout)
        self.assertIn("'cylces'", self.call("ticktrail", "counters", "cylces", status=2).stderr)


harness.main()
