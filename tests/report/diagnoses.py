"""Each usual fault gets its name on a real program, from the pthread adapter alone and with the kernel's events."""

import os
import re

import harness
import made
from made import MS, finding

MACHINE = {"oversubscribed", "off_cpu", "host_steal"}


def line_of(mark):
    lines = (harness.SOURCE / "tests/report/shapes.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"/* {mark} */"))


class Adapter(made.Case):
    flags = ("--pthread",)

    def diagnose(self, shape, kind):
        harness.need(len(os.sched_getaffinity(0)) > 1, "two cores")
        self.trace("report-shapes", shape, flags=("--format", "csv", *self.flags))
        report = self.report(self.out)
        self.assertEqual([each for each in made.kinds(report) if each not in MACHINE][:1], [kind], report["findings"])
        self.assertNotRegex(self.call("ticktrail", "report", self.out).stdout, r"\b(VPs?|units?|guard|assigner|died)\b")
        return report

    def assert_path_work(self, report, ms):
        self.assertGreater(report["critical_path"]["time_ns"]["work"], 0.8 * ms * MS)
        if "--kernel" in self.flags:
            self.assertEqual(report["critical_path"]["functions"][0]["function"], "planted")

    def test_a_lock(self):
        report = self.diagnose("lock", "lock_convoy")
        lock = report["locks"][0]
        self.assertEqual((lock["name"], lock["holders"][0]["line"], lock["waiters"][0]["line"]),
                         ("table_lock", line_of("holder"), line_of("victim")))
        self.assertIn(f"holder (shapes.c:{line_of('holder')}) holds it", finding(report, "lock_convoy"))
        self.assertEqual("in planted" in finding(report, "lock_convoy"), "--kernel" in self.flags)

    def test_a_rare_lock_does_not_lower_the_bound(self):
        harness.need(len(os.sched_getaffinity(0)) > 1, "two cores")
        self.trace("report-shapes", "even", flags=self.flags)
        report = self.report(self.out)
        self.assertGreater(report["parallelism"]["bound"], 1.8)
        self.assertLessEqual(set(made.kinds(report)) - MACHINE, {"scales", "top_site", "top_function"})

    def test_spinning(self):
        report = self.diagnose("spin", "spinning")
        self.assertIn(f"shapes.c:{line_of('spinner')}", finding(report, "spinning"))
        self.assertLess(report["parallelism"]["achieved"], 1.1)

    def test_a_slow_stage(self):
        self.assert_path_work(self.diagnose("pipeline", "slow_stage"), 210)

    def test_imbalance(self):
        self.assert_path_work(self.diagnose("uneven", "imbalance"), 200)

    def test_bystanders(self):
        self.assert_path_work(self.diagnose("bystanders", "imbalance"), 200)

    def test_a_serial_start(self):
        self.assert_path_work(self.diagnose("start", "serial_phase"), 250)

    def test_a_sleep(self):
        report = self.diagnose("sleep", "sleep")
        self.assertHas(report["critical_path"]["waits"][0], reason="sleep", line=line_of("sleeper"))
        self.assertLess(report["critical_path"]["time_ns"]["work"], 100 * MS)


class WithKernel(Adapter):
    flags = ("--pthread", "--kernel")

    def setUp(self):
        super().setUp()
        tried = self.call("ticktrail", "run", "--kernel", "--out", "tried", "--", "true", status=None)
        if tried.returncode or not list(self.dir.glob("tried/kernel.*")):
            self.skipTest(re.sub(r"\s+", " ", tried.stderr))

    def test_time_outs_do_not_hold_up_a_prediction(self):
        self.trace("report-shapes", "timeouts", flags=self.flags)
        self.assertLess(self.whatif(self.out, "--faster", "planted=4")["predicted_wall_ns"], 100 * MS)


harness.main()
