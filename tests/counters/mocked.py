"""Hardware counters against mock_pmu.c: processors that are not at hand."""

import platform
import shutil

import harness
from expectations import counter_columns, notes

MS = 1000000
ON_THE_MOCK = f'LD_PRELOAD="$LD_PRELOAD {harness.BUILD}/tests/mock/libticktrail.so.0" exec "$@"'


class Mocked(harness.Case):
    def steps(self, *steps, method, counters="cycles,instructions,r01c2,LLC-loads"):
        """What each step adds to the first counter; None where it is missing."""
        self.result = self.trace("wanderer", *steps, env={"MOCK_PMU": "hybrid", "TICKTRAIL_COUNTERS": counters,
                                                          "TICKTRAIL_COUNTER_METHOD": method})
        self.assertEqual(counter_columns(self.result.run), counters.split(","))
        marks = [event for event in harness.json_events(self.result.run) if event["type"] == "mark"]
        changes = []
        for before, after in zip(marks, marks[1:]):
            own = [after[name] - before[name] for name in counters.split(",") if name in after]
            self.assertEqual(own, [own[0] * (1 + place) for place in range(counters.count(",") + 1)] if own else [])
            changes.append(own[0] if own else None)
        return changes

    def methods(self):
        return ("user", "read") if platform.machine() == "x86_64" else ("read",)

    def test_a_count_is_the_sum_over_both_kinds_of_core(self):
        for method in self.methods():
            with self.subTest(method):
                self.assertEqual(self.steps(f"P{5 * MS}", f"E{7 * MS}", "E1", f"P{9 * MS}", method=method),
                                 [5 * MS, 7 * MS, 1, 9 * MS])
                self.assertNotIn("missing", self.result.stderr)

    def test_time_that_no_kind_counted_ends_the_count(self):
        for method in self.methods():
            with self.subTest(method):
                self.assertEqual(self.steps("E5", f"N{5 * MS}", "P5", method=method), [5, None, None])
                self.assertIn("missing for some threads", notes(self.result.run, "counters")["cycles"])

    def test_a_move_during_a_read_is_neither_wrong_nor_fatal(self):
        if "user" not in self.methods():
            self.skipTest("Intel's alone")
        self.assertEqual(self.steps("P5", "e700", "p9", method="user", counters="cycles"), [5, 700, 9])
        self.assertEqual(self.steps("R7", "P5", "e700", method="user", counters="cycles"), [0, None, None])

    def test_cpu_time_is_recorded_beside_the_counters(self):
        if harness.SANITIZE:
            self.skipTest("the adapters need a build without a sanitizer")
        for machine in ("plain", "hybrid")[:len(self.methods())]:
            for program, scene, flags in (("plain_threads", "off_cpu", ["--pthread"]),
                                          ("runtime_scenes", "off-cpu", [])):
                with self.subTest(machine=machine, program=program):
                    # The method is named because a busy machine could make the mock too slow for `auto`.
                    run = self.trace("sh", "-c", ON_THE_MOCK, "-", harness.program(program), scene, flags=flags,
                                     env={"MOCK_PMU": machine, "TICKTRAIL_COUNTER_METHOD": "user"}).run
                    self.assertEqual(counter_columns(run), ["cycles", "instructions", "task-clock"])
                    ends = [event for event in harness.json_events(run) if event["type"] == "work_end"]
                    self.assertTrue(all("instructions" in event for event in ends if event["name"] != "process.exit"))
                    self.assertGreater(max(event.get("task-clock", 0) for event in ends), 30 * MS)

    def test_no_register_is_read_under_valgrind(self):
        if harness.SANITIZE:
            self.skipTest("valgrind needs a build without a sanitizer")
        harness.need(shutil.which("valgrind"), "valgrind")
        self.assertNotEqual(self.call("wanderer", env={"MOCK_PMU": "trapping"}, status=None).returncode, 0)
        command = ("valgrind", "-q", "--tool=none", harness.program("wanderer"), "P5")
        run = self.trace(*command, env={"MOCK_PMU": "trapping"}).run
        self.assertIn("valgrind", notes(run, "counters_missing")["cycles"])
        run = self.trace(*command, env={"MOCK_PMU": "trapping", "TICKTRAIL_COUNTERS": "cycles"}).run
        self.assertEqual([counter["method"] for counter in harness.run_info(run)["counters"]], ["read"])


harness.main()
