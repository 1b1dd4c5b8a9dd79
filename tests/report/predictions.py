"""ticktrail whatif, on traces whose answer is known exactly."""

import harness
import made
from made import MS, Events, Kernel, turns_at_a_lock


def two_chains(cpus=2):
    """A chain of 600 ms, with 450 in `transform`, beside an independent thread of 500."""
    events = Kernel(cpus=cpus).program(0, 10).fork(0, 10, 11).work(0, 500, 11, "side").exit(500, 11)
    return events.work(0, 150, 10, "main;load").work(150, 600, 10, "main;transform;inner").exit(600, 10)


def task_graph():
    """A user's own scheduler, on one worker: 10 ms, then eight tasks of 20 ms each."""
    events = Events().add(0, "vp_create", vp=1).unit(0, 10 * MS, 1, site="0xa")
    for task in range(8):
        at = (10 + 20 * task) * MS
        events.add(10 * MS, "vp_create", vp=2 + task, arg=1).add(at, "work_start", vp=2 + task, unit=0)
        events.span(at, at + 5 * MS, "parse", vp=2 + task)
        events.add(at + 20 * MS, "work_end", vp=2 + task, unit=0, site="0xb")
    return events


class Predictions(made.Case):
    def predicts(self, run, expected, *flags, limit=None):
        answer = self.whatif(run, *flags)
        self.assertAlmostEqual(answer["predicted_wall_ns"] / MS, expected, delta=0.5)  # half a sample
        self.assertHas(answer, trusted=True, replayed_wall_ns=answer["measured_wall_ns"])
        self.assertEqual(answer["limit"]["kind"], limit or answer["limit"]["kind"])
        return answer

    def test_the_gain_stops_where_the_chain_is_no_longer_the_longest(self):
        run = self.folder(two_chains())
        self.assertIn("side", self.predicts(run, 500, "--faster", "[transform]=2", limit="work")["limit"]["text"])
        self.predicts(run, 600, "--faster", "[side]=10")
        self.predicts(run, 375, "--faster", "[transform]=2", "--faster", "[side]=2")
        self.predicts(run, 1050, "--faster", "[inner]=0.5")
        self.predicts(run, 300, "--faster", "app=2")

    def test_cores(self):
        run = self.folder(two_chains())
        self.predicts(run, 1100, "--cores", 1, limit="cores")
        self.predicts(run, 600, "--cores", 16, limit="work")
        self.predicts(run, 875, "--cores", 1, "--faster", "[transform]=2")

    def test_parallel_uses_only_the_idle_cores(self):
        run = self.folder(Kernel(cpus=4).program(0, 10).work(0, 80, 10, "load").work(80, 100, 10, "b").exit(100, 10))
        self.predicts(run, 40, "--parallel", "[load]")
        self.predicts(run, 30, "--parallel", "[load]", "--cores", 8)
        self.predicts(self.folder(two_chains()), 600, "--parallel", "[load]")

    def test_a_sleep_keeps_its_length(self):
        events = Kernel().program(0, 10).work(0, 20, 10, "a").block(20, 10, "nanosleep").work(90, 100, 10, "a")
        self.predicts(self.folder(events.exit(100, 10)), 73, "--faster", "[a]=10", limit="wait")

    def test_a_wait_that_times_out_and_is_taken_up_again_ends_with_its_waker(self):
        events = Kernel().program(0, 10).fork(0, 10, 11).work(0, 100, 11, "solve").wake(100, 11, 10).exit(100, 11)
        for ms in (0, 30, 60, 90):
            events.at(ms, "switch_in", 10).block(ms + 0.01, 10, "poll")
        self.predicts(self.folder(events.work(100, 105, 10, "b").exit(105, 10)), 30, "--faster", "[solve]=4")

    def test_a_polling_loop_ends_with_what_it_polls_for_and_earlier_waits_stay(self):
        events = Kernel().program(0, 10).block(0, 10, "read", "load").at(50, "switch_in", 10).fork(50, 10, 11)
        for ms in range(50, 150, 10):
            events.at(ms, "switch_in", 10).block(ms + 0.001, 10, "nanosleep", "nap")
        run = self.folder(events.work(50, 149.9, 11, "solve").exit(149.9, 11).at(150, "switch_in", 10).exit(150, 10))
        self.assertEqual(round(self.whatif(run, "--faster", "[solve]=10")["predicted_wall_ns"] / MS), 60)

    def test_a_barrier_waits_for_the_next_slowest_once_the_slowest_is_fast(self):
        events = Events(**made.PTHREAD).add(0, "vp_create", vp=1).add(0, "vp_create", 1, vp=2, arg=1)
        for start in (0, 70 * MS):  # after each barrier, only the thread that was late has work
            events.unit(start, start + 30 * MS, 1, site="0xa", name="pthread.barrier_wait")
            events.unit(start, start + 50 * MS, 2, site="0xb", core=1, name="pthread.barrier_wait")
            events.add(start + 30 * MS, "block", vp=1, arg=7).add(start + 50 * MS, "block", 1, vp=2, arg=7)
            events.add(start + 50 * MS, "unblock", 1, vp=2, arg=0).add(start + 50 * MS, "unblock", vp=1, arg=2)
            events.unit(start + 50 * MS, start + 70 * MS, 2, site="0xc", core=1, name="pthread.sem_post")
            if not start:
                events.add(70 * MS, "unblock", vp=1, arg=2)
        self.predicts(self.folder(events), 100, "--faster", "0xb=5")

    def test_so_does_one_that_only_the_kernel_saw(self):
        events = Kernel().program(0, 10).fork(0, 10, 11).work(0, 30, 11, "early").work(0, 50, 10, "late")
        events.block(30, 11, "futex", "early;libgomp.so.1").wake(50, 10, 11).work(50, 51, 11, "early").exit(51, 11)
        self.predicts(self.folder(events.work(50, 70, 10, "after").exit(70, 10)), 50, "--faster", "[late]=5")

    def test_a_child_that_ends_between_two_waits_is_waited_for(self):
        events = Kernel().program(0, 10).fork(0, 10, 11, "process").fork(0, 10, 12, "process").block(0, 10, "wait4")
        events.work(0, 40, 11, "one").exit(40, 11).work(0, 40.1, 12, "other").exit(40.1, 12)
        self.predicts(self.folder(events.work(40.05, 60.05, 10, "tidy").exit(60.05, 10)), 60, "--faster", "[one]=4")

    def test_a_lock_is_a_resource(self):
        run = self.folder(turns_at_a_lock(inside=(4, 4), outside=(1, 1), rounds=10))
        self.predicts(run, 81, "--cores", 64, limit="lock")
        self.predicts(run, 50, "--without-lock", "0xa1")
        self.predicts(run, 100, "--without-lock", "0xa1", "--cores", 1)

    def test_tasks_and_spans_of_a_scheduler(self):
        run = self.folder(task_graph())
        for expected, *flags in ((50, "--cores", 4), (70, "--cores", 3), (30, "--cores", 64), (90, "--faster", "0xb=2"),
                                 (138, "--faster", "parse=5"), (26, "--faster", "span:parse=5", "--cores", 8)):
            self.predicts(run, expected, *flags)

    def test_the_report_ranks_by_gain_and_draws_the_curve(self):
        report = self.report(task_graph())
        self.assertEqual([(item["site"], item["change"], item["predicted_wall_ns"] // MS)
                          for item in report["opportunities"]], [("0xb", "faster", 90), ("0xa", "faster", 165)])
        self.assertEqual([point["predicted_wall_ns"] // MS for point in report["scaling"]],
                         [170, 90, 50, 30, 30, 30, 30])
        self.assertEqual(report["useful_cores"], 8)

    def test_each_opportunity_is_what_its_flag_predicts(self):
        run = self.folder(turns_at_a_lock((4, 4), (1, 1), 10))
        for each in (run, self.folder(task_graph())):
            opportunities = self.report(each)["opportunities"]
            self.assertTrue(opportunities)
            for item in opportunities:
                self.assertEqual(self.whatif(each, *item["flag"].split())["predicted_wall_ns"],
                                 item["predicted_wall_ns"])


class Silence(made.Case):
    def test_no_figure_after_a_loss(self):
        run = self.folder(task_graph().add(50 * MS, "lost", 1, name="ring", arg=3))
        self.assertHas(self.whatif(run, "--cores", 4), predicted_wall_ns=None, trusted=False)
        self.assertIn("No prediction: 3 events were lost", self.call("ticktrail", "whatif", "--cores", 4, run).stdout)

    def test_a_replay_that_misses_says_so_and_ranks_nothing(self):
        events = Events(["task-clock"], **made.PTHREAD).add(0, "work_start", vp=1, unit=0, **{"task-clock": 0})
        run = self.folder(events.add(100 * MS, "work_end", vp=1, unit=0, site="0xa", **{"task-clock": 60 * MS}))
        self.assertHas(self.report(run), opportunities=[], replayed_wall_ns=60 * MS)
        self.assertRegex(" ".join(self.call("ticktrail", "whatif", "--cores", 4, run).stdout.split()),
                         "Do not rely on this: .* 60.0 ms rather than the measured 100 ms, .* preempted")

    def test_a_name_that_fits_nothing_or_several_things_gets_the_candidates(self):
        run = self.folder(task_graph().span(1, 2, "made"))
        self.assertRegex(self.call("ticktrail", "whatif", "--faster", "pars=2", run, status=1).stderr,
                         r"(?s)'pars' is no .*span:parse")
        self.assertRegex(self.call("ticktrail", "whatif", "--faster", "made=2", run, status=1).stderr,
                         r"(?s)several(?=.*span:made)(?=.*program:made)")
        self.assertIn("no lock", self.call("ticktrail", "whatif", "--without-lock", "m", run, status=1).stderr)

    def test_wrong_calls(self):
        for flags, words in ((("--faster", "parse"), "parse=2"), (("--faster", "parse=0"), "parse=2"),
                             (("--faster", "parse=nan"), "parse=2"), (("--cores", 0), "from 1"),
                             (("--parallel", ""), "name")):
            self.assertIn(words, self.call("ticktrail", "whatif", *flags, "run", status=2).stderr)


harness.main()
