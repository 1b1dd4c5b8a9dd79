"""The estimate of tracing's own cost, and its finding."""

import harness
import made
from made import MS, Events, kinds

MACHINE = {"source": "tsc", "read_ns": 10, "syscall_ns": 200}


class Cost(made.Case):
    def waits(self, count, apart_ns, **info):
        """A thread that works all the time, but for waits that end at once."""
        events = Events(clock=MACHINE, **info).add(0, "vp_create", vp=1)
        for unit in range(count):
            at, until = unit * apart_ns, (unit + 1) * apart_ns
            events.add(at, "work_start", vp=1, unit=unit).add(until, "work_end", vp=1, unit=unit)
            events.add(until, "block", vp=1, unit=unit, arg=8).add(until, "unblock", vp=1, unit=unit + 1)
        return self.report(events)

    def test_it_counts_what_an_adapter_and_page_faults_add(self):
        events, pthread = 4001, {"annotations": {"adapter.pthread": "glibc"}}
        self.assertHas(self.waits(1000, MS), tracing_estimate_ns=events * 15, collector_cpu_ns=None)
        self.assertHas(self.waits(1000, MS, **pthread), tracing_estimate_ns=events * 35 + 1000 * 3 * 200)
        self.assertHas(self.waits(1000, MS, totals={"written": events, "page_faults": 50, "collector_cpu_ns": 7000}),
                       tracing_estimate_ns=events * 15 + 50 * 9 * 200, collector_cpu_ns=7000)

    def test_it_counts_the_start_and_end_of_each_thread(self):
        events = Events(clock=MACHINE, annotations={"adapter.pthread": "glibc"})
        for vp in range(1, 101):
            events.add(vp * MS, "work_start", tid=vp, vp=vp, unit=0)
            events.add(vp * MS + 5000, "work_end", tid=vp, vp=vp, unit=0, name="pthread.exit")
        self.assertHas(self.report(events), tracing_estimate_ns=200 * 35 + 100 * 25 * 200)

    def test_it_is_a_finding_from_five_percent(self):
        self.assertEqual(["tracing_cost" in kinds(self.waits(20000, apart_ns)) for apart_ns in (1150, 1250)],
                         [True, False])

    def test_a_real_run_has_what_the_estimate_needs(self):
        info = harness.run_info(self.trace("told", input="marks m 20000\n").run)
        self.assertGreater(info["clock"]["syscall_ns"], info["clock"]["read_ns"])
        self.assertGreater(info["totals"]["collector_cpu_ns"], 0)
        self.assertIn(info["totals"]["page_faults"], range(1, 20000 * 128 // 4096 + 1))


harness.main()
