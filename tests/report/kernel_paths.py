"""The critical path through the kernel's events, on traces whose answer is known exactly."""

import harness
import made
from made import MS, Kernel, finding, functions


def waits(report):
    return [(wait["reason"], wait.get("function", "").strip("[]"), round(wait["wait_ns"] / MS))
            for wait in report["critical_path"]["waits"] if wait["wait_ns"] > MS / 2]


def relay(level="full"):
    """Thread 11 hands over to 12, which main joins. Thread 13 burns more than either, off the path."""
    events = Kernel(level, cpus=4).program(0, 10).fork(0, 10, 11).fork(0, 10, 12).fork(0, 10, 13)
    events.block(0, 10, "futex").at(0, "switch_in", 12).block(0, 12, "futex")
    events.work(0, 60, 11, "stage;first").work(0, 90, 13, "decoy").block(90, 13, "pause")
    if level == "full":
        events.wake(60, 11, 12)
    events.block(60, 11, "pause").work(60, 100, 12, "stage;second").exit(100, 12)
    return events.at(100, "switch_in", 10).exit(100, 10).exit(100, 11).exit(100, 13)


class Paths(made.Case):
    def path(self, events):
        report = self.report(events)
        self.assertEqual(report["contradictions"], [])
        return report, functions(report["critical_path"]["functions"])

    def test_functions_on_the_path_stand_beside_those_of_all_time(self):
        report, path = self.path(relay())
        self.assertEqual(path, {"first": 60, "second": 40})
        self.assertEqual(list(functions(report["functions"]).items()), [("decoy", 90), ("first", 60), ("second", 40)])
        self.assertEqual(functions(report["critical_path"]["functions"], "total_ns")["stage"], 100)
        self.assertHas(report["parallelism"], bound=1.9, longest_chain_ns=100 * MS)
        self.assertEqual({(row["name"], row["pid"]) for row in report["threads"]}, {("app", 10)})

    def test_folded_stacks_are_of_all_samples_or_of_the_path(self):
        run = self.folder(relay())
        for flags, expected in (((), {"decoy": 90, "first": 60, "second": 40}),
                                (("--stacks", "path"), {"first": 60, "second": 40})):
            lines = self.call("ticktrail", "export", "--format", "folded", *flags, run).stdout.splitlines()
            self.assertEqual({stack.split(";")[-1].strip("[]"): int(ns) // MS
                              for stack, ns in (line.rsplit(" ", 1) for line in lines)}, expected)

    def test_without_wakers_samples_are_weighted_and_nothing_is_predicted(self):
        report, path = self.path(relay("user"))
        self.assertEqual(path, {"decoy": 45, "first": 30, "second": 25})
        self.assertTrue(report["critical_path"]["weighted"])
        self.assertIn("weighted", " ".join(report["notes"]))
        self.assertHas(report, opportunities=[], doubts=["some wakers are unknown"])

    def test_it_crosses_processes_through_a_pipe_and_a_wait(self):
        events = Kernel().program(0, 10, "sh").fork(0, 10, 11, "process").fork(0, 10, 12, "process")
        events.block(0, 10, "wait4").program(0, 11, "slow").program(0, 12, "sink").block(0, 12, "read")
        events.work(0, 70, 11, "make").wake(70, 11, 12).exit(70, 11).work(70, 80, 12, "eat").exit(80, 12)
        report, path = self.path(events.work(80, 82, 10, "tidy").exit(82, 10))
        self.assertEqual(path, {"make": 70, "eat": 10, "tidy": 2})
        self.assertEqual([row["program"] for row in report["critical_path"]["programs"]], ["slow", "sink", "sh"])
        self.assertEqual([row["few_samples"] for row in report["critical_path"]["functions"]], [False, False, True])

    def test_each_wait_has_its_reason_and_its_caller(self):
        events = Kernel().program(0, 10).block(0, 10, "clock_nanosleep", "nap").work(40, 41, 10, "a")
        events.block(41, 10, "fsync", "save").work(71, 72, 10, "a").block(72, 10, "epoll_wait", "serve")
        report, _ = self.path(events.work(92, 93, 10, "a").preempt(93, 10).work(103, 104, 10, "a").exit(104, 10))
        self.assertEqual(waits(report), [("sleep", "nap", 40), ("io", "save", 30), ("outside", "serve", 20),
                                         ("no_core", "", 10)])
        self.assertEqual(made.kinds(report)[0], "sleep")
        self.assertEqual(report["time_ns"]["work"], 4 * MS)

    def test_a_wake_up_by_an_interrupt_has_no_waker(self):
        events = Kernel().program(0, 10).fork(0, 10, 11).block(0, 10, "read", "load").work(0, 55, 11, "decoy")
        events.add(50 * MS, "wakeup", 1, tid=None, arg=10).block(55, 11, "pause").work(50, 70, 10, "parse")
        report, path = self.path(events.exit(70, 10).exit(70, 11))
        self.assertEqual((path, waits(report)), ({"parse": 20}, [("io", "load", 50)]))

    def test_a_bystander_that_is_joined_last_does_not_take_the_path(self):
        timer = Kernel().program(0, 10).fork(0, 10, 11).work(0, 95, 10, "solve").block(95, 10, "futex")
        for ms in range(0, 100, 10):
            timer.at(ms, "switch_in", 11).block(ms + 0.01, 11, "clock_nanosleep", "tick")
        signal = Kernel().program(0, 10).fork(0, 10, 11).at(0, "switch_in", 11).block(0, 11, "rt_sigtimedwait")
        signal.work(0, 95, 10, "solve").wake(95, 10, 11).block(95, 10, "futex")
        for events, end in ((timer, 100), (signal, 95)):
            events.at(end, "switch_in", 11).exit(end, 11).at(end, "switch_in", 10).exit(end, 10)
            report, path = self.path(events)
            self.assertEqual(path, {"solve": 95})
            self.assertNotIn("sleep", made.kinds(report))

    def test_a_thread_that_was_only_short_of_a_core_does_not_take_the_path(self):
        events = Kernel().program(0, 10).fork(0, 10, 11).fork(0, 10, 12).block(0, 10, "futex")
        events.work(0, 80, 11, "long").exit(80, 11).work(70, 100, 12, "late").exit(100, 12)
        report, path = self.path(events.at(100, "switch_in", 10).exit(100, 10))
        self.assertEqual(path, {"long": 80})

    def test_a_thread_that_yields_in_a_loop_waits_for_the_one_that_works(self):
        events = Kernel(cpus=1).program(0, 10).fork(0, 10, 11).work(0, 20, 10, "decoy").preempt(20, 10)
        for turn in range(20):
            at = 20 + turn * 4.01
            events.work(at, at + 4.001, 11, "item").preempt(at + 4, 11)
            events.at(at + 4, "switch_in", 10).preempt(at + 4.01, 10)
        _, path = self.path(events.at(101, "switch_in", 10).exit(101, 10).exit(101, 11))
        self.assertEqual(path, {"item": 80})

    def test_an_overdue_sample_shows_the_time_that_a_hypervisor_took(self):
        events = Kernel().program(0, 10).work(0, 20, 10, "solve")
        for ms in range(70, 90):
            events.at(ms + 0.5, "sample", 10, **events.stack("solve"))
        report, _ = self.path(events.exit(90, 10))
        self.assertEqual((round(report["time_ns"]["work"] / MS), waits(report)), (40, [("no_core", "", 50)]))

    def test_a_slow_stage_a_serial_phase_and_an_uneven_split_have_their_names(self):
        stage = Kernel().program(0, 10).fork(0, 10, 11).block(0, 10, "read")
        for ms in range(0, 100, 10):
            stage.work(ms, ms + 10, 11, "transform").wake(ms + 10, 11, 10)
            stage.work(ms + 10, ms + 12, 10, "store").block(ms + 12, 10, "read")
        stage.exit(100, 11).exit(102, 10)
        phase = Kernel().program(0, 10).work(0, 80, 10, "load").fork(80, 10, 11).work(80, 100, 11, "solve")
        phase.exit(100, 11).work(80, 100, 10, "solve").exit(100, 10)
        uneven = Kernel().program(0, 10).fork(0, 10, 11).fork(0, 10, 12).block(0, 10, "futex")
        uneven.work(0, 30, 11, "rows").exit(30, 11).work(0, 100, 12, "rows").exit(100, 12)
        uneven.at(100, "switch_in", 10).exit(100, 10)
        for events, kind, function in ((stage, "slow_stage", "transform"), (phase, "serial_phase", "load"),
                                       (uneven, "imbalance", "rows")):
            report, _ = self.path(events)
            self.assertEqual(made.kinds(report), [kind])
            self.assertIn(function, finding(report, kind))

    def test_even_work_scales_and_too_many_threads_are_oversubscribed(self):
        for threads, cpus, expected in ((2, 2, ["scales"]), (2, 64, ["scales"]), (8, 2, ["scales", "oversubscribed"])):
            events = Kernel(cpus=cpus).program(0, 10)
            for tid in range(11, 11 + threads):
                start = (tid - 11) // 2 * 50
                events.fork(0, 10, tid).work(start, start + 50, tid, "solve").exit(start + 50, tid)
            events.block(0, 10, "futex").at(threads * 25, "switch_in", 10).exit(threads * 25, 10)
            self.assertEqual(made.kinds(self.path(events)[0]), expected)

    def test_hundreds_of_short_processes_are_one_row(self):
        events = Kernel().program(0, 10, "make")
        for ms, pid in enumerate(range(11, 311)):
            events.at(ms, "switch_in", 10).fork(ms, 10, pid, "process").block(ms, 10, "wait4").program(ms, pid, "cc")
            events.work(ms, ms + 1, pid, "compile").exit(ms + 1, pid)
        text = self.call("ticktrail", "report", self.folder(events.at(300, "switch_in", 10).exit(300, 10))).stdout
        self.assertRegex(text, r"cc, 300 processes +100.0%")

    def test_time_across_a_loss_is_not_work_and_the_kernel_is_named(self):
        events = Kernel().program(0, 10).work(0, 10, 10, "solve").add(10 * MS, "lost", name="ring", arg=7, tid=None)
        report, _ = self.path(events.work(50, 60, 10, "solve").exit(60, 10))
        self.assertEqual(round(report["time_ns"]["unknown"] / MS), 40)
        self.assertIn("lower --rate", report["notes"][0])


harness.main()
