"""Locks, the bound, slow spans, marks, gauges and the invariants, on traces whose answer is known exactly."""

import harness
import made
from made import MS, PTHREAD, Events, finding, turns_at_a_lock


class Locks(made.Case):
    def test_the_holder_is_blamed_and_not_the_waiter(self):
        report = self.report(turns_at_a_lock(inside=(9, 1), outside=(1, 2), rounds=10))
        (lock,) = report["locks"]
        self.assertEqual([(user["site"], user["held_ns"]) for user in lock["holders"]],
                         [("0xa1", 90 * MS), ("0xa2", 10 * MS)])
        self.assertEqual([user["site"] for user in lock["waiters"]][0], "0xa2")
        self.assertHas(lock, held_ns=100 * MS, wait_ns=sum(user["wait_ns"] for user in lock["waiters"]))
        self.assertEqual(made.kinds(report)[0], "lock_convoy")
        self.assertIn("0xa1 holds it", finding(report, "lock_convoy"))

    def test_the_work_under_a_lock_is_the_bound_and_its_order_is_not(self):
        self.assertEqual(self.report(turns_at_a_lock((4, 4), (1, 1), 10))["parallelism"]["bound"], 1.25)
        # As on a busy machine: each thread happens to get the lock only when the other is through with its round.
        events = Events(**PTHREAD).add(0, "vp_create", vp=1).add(0, "vp_create", vp=2, arg=1)
        for turn in range(20):
            vp, at = turn % 2 + 1, turn * 10 * MS
            events.unit(at, at + 10 * MS, vp, turn // 2, core=vp, name="pthread.mutex_lock")
            events.add(at + 10 * MS, "block", vp, vp=vp, arg=0x1000)
            if turn:
                events.add(at + 10 * MS, "unblock", vp, vp=3 - vp, arg=vp)
        self.assertEqual(self.report(events)["parallelism"]["bound"], 2)

    def test_a_hold_whose_start_was_not_seen_counts_from_the_first_wait(self):
        events = Events(**PTHREAD).add(0, "vp_create", vp=1).add(0, "vp_create", vp=2, arg=1)
        events.unit(0, 100 * MS, 1, name="pthread.exit").add(80 * MS, "lock_release", vp=1, site="0xa1", arg=0x1000)
        events.unit(0, 10 * MS, 2, site="0xa2", core=1, name="pthread.mutex_lock")
        events.add(10 * MS, "block", 1, vp=2, arg=0x1000).add(80 * MS, "unblock", vp=2, arg=1)
        events.add(80 * MS, "work_start", 1, vp=2, unit=1).add(80 * MS, "lock_acquire", 1, vp=2, arg=0x1000)
        events.add(81 * MS, "lock_release", 1, vp=2, arg=0x1000).add(130 * MS, "work_end", 1, vp=2, unit=1)
        report = self.report(events)
        self.assertHas(report["locks"][0]["holders"][0], site="0xa1", held_ns=70 * MS)
        self.assertEqual(report["replayed_wall_ns"], 130 * MS)

    def test_waits_for_a_condition_are_no_contention_even_on_a_lock_s_line(self):
        events = Events().add(0, "vp_create", vp=1).add(0, "vp_create", vp=2, arg=1).unit(0, 100 * MS, 2, core=1)
        events.unit(0, MS, 1, 0, "0xa", name="cond.wait").add(MS, "block", vp=1, arg=5)
        events.add(90 * MS, "unblock", 1, vp=1, arg=2).unit(90 * MS, 91 * MS, 1, 1, "0xa", name="mutex.lock")
        report = self.report(events)
        self.assertNotIn("lock_convoy", made.kinds(report))
        self.assertEqual({site["request"]: site.get("blocked_ns", 0) for site in report["sites"]
                          if site["site"] == "0xa"}, {"cond.wait": 89 * MS, "mutex.lock": 0})

    def test_time_off_the_cpu_is_taken_from_the_stretch_that_was_held_up(self):
        events = Events(["task-clock"], **PTHREAD).add(0, "work_start", vp=1, unit=0, **{"task-clock": 0})
        events.add(MS, "lock_acquire", vp=1, arg=8).add(9 * MS, "lock_release", vp=1, arg=8)
        events.add(100 * MS, "work_end", vp=1, unit=0, **{"task-clock": 20 * MS})
        events.add(0, "work_start", 1, vp=2, unit=0, **{"task-clock": 0}).add(20 * MS, "lock_acquire", 1, vp=2, arg=8)
        events.add(40 * MS, "lock_release", 1, vp=2, arg=8)
        events.add(40 * MS, "work_end", 1, vp=2, unit=0, **{"task-clock": 40 * MS})
        self.assertEqual(self.report(events)["parallelism"]["bound"], 1.5)
        self.assertIn("60.0 ms of work, 40.0 ms on", self.call("ticktrail", "report", self.folder(events)).stdout)


class Spans(made.Case):
    def test_a_hypervisors_pause_is_no_serial_chain(self):
        events = Events().add(0, "timestamp_start").add(0, "timestamp_start", 1).unit(0, 0, 12)
        for vp in range(1, 12):
            events.add(0, "vp_create", vp=vp, arg=12)
        for vp in range(1, 11):
            events.unit((vp - 1) * MS, vp * MS, vp)
        events.unit(0, 20 * MS, 11, core=1)
        self.assertIn("serial_chain", made.kinds(self.report(events)))
        self.assertNotIn("serial_chain", made.kinds(self.report(events.add(20 * MS, "host_steal", 1, arg=10 * MS))))

    def test_a_slow_span_is_told_with_what_it_did(self):
        events, at = Events(), 0
        for request in range(200):
            query = 33 * MS if request == 150 else MS // 10
            events.add(at, "begin", name="request", arg=0).span(at + 1, at + query, "db")
            if request == 150:
                events.add(at + 5, "mark", name="cache miss", arg=0)
            events.add(at + query + MS // 10, "end", name="request", arg=0)
            at += query + MS // 5
        text = finding(self.report(events), "slow_span")
        self.assertRegex(text, r'"request" .* took 33.1 ms.* 33.0 ms in "db".*"cache miss"')

    def test_marks_and_gauges_reach_the_report(self):
        events = Events().add(10, "mark", name="go", arg=0).add(70, "mark", name="go", arg=0)
        for at, depth in enumerate((5, 2**64 - 1, 1, 3)):
            events.add(20 + at, "value", name="depth", arg=depth)
        report = self.report(events)
        self.assertHas(report["marks"][0], name="go", count=2, first_ns=10, last_ns=70)
        self.assertHas(report["gauges"][0], name="depth", count=4, min=1, max=2**64 - 1, last=3)
        self.assertRegex(self.call("ticktrail", "report", self.folder(events)).stdout, r"(?s)Marks.*go.*Gauges.*depth")


class Invariants(made.Case):
    def test_figures_that_cannot_all_be_true_withhold_the_findings(self):
        events = Events(["task-clock"], **PTHREAD)
        for vp in (1, 2, 3):
            events.add(0, "vp_create", vp=vp, arg=vp - 1, tid=vp)
            events.add(0, "work_start", vp=vp, unit=0, tid=vp, **{"task-clock": 0})
            events.add(100 * MS, "work_end", vp=vp, unit=0, tid=vp, **{"task-clock": 100 * MS})
        report = self.report(events)
        self.assertEqual(report["contradictions"], ["the work is 300 ms, but the time of all its cores is only 100 ms"])
        self.assertHas(report, findings=[], opportunities=[])
        self.assertIn("withheld", report["notes"][0])
        events.info["rings"] = {"count": 5, "spare": 4}  # so there were other cores to work on between the events
        self.assertHas(self.report(events), contradictions=[], cores=3)


harness.main()
