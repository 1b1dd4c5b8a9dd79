"""Perfetto loads both timelines without an error, and its tables agree with the report and with the events."""


import exporting
import harness
from exporting import HOSTILE, adapted, made
from made import MS
from perfetto_ui import Perfetto

STATES = {"Running": "running", "R": "runnable", "S": "blocked", "P": "unknown"}


class InPerfetto(exporting.Case):
    ui = None

    def setUp(self):
        super().setUp()
        InPerfetto.ui = self.ui or Perfetto(self.addClassCleanup)

    def each_format(self, run, *flags):
        for form in ("perfetto", "chrome"):
            self.ui.open(self.export(form, run, *flags))
            self.is_native = form == "perfetto"
            yield

    def sums(self, category, key="name"):
        """Each key's count and time."""
        rows = self.ui.query(f"select {key}, count(*), sum(dur) from slice where category = '{category}' group by 1")
        return {key: (count, ns) for key, count, ns in rows}

    def argument(self, name):
        return f"extract_arg(arg_set_id, '{'debug' if self.is_native else 'args'}.{name}')"

    def assert_times(self, sums, expected):
        """Perfetto reads JSON's microseconds as doubles, and can lose a nanosecond of each slice."""
        self.assertEqual(set(sums), {key for key, ns in expected.items() if ns})
        for key, (count, ns) in sums.items():
            self.assertAlmostEqual(ns, expected[key], delta=0 if self.is_native else count, msg=key)

    def states(self):
        if not self.is_native:
            return self.sums("state")
        rows = self.ui.query("""select state, count(*), sum(iif(dur < 0, trace_end() - ts, dur)) from thread_state
                                join thread using (utid) where tid > 0 and state != 'X' group by 1""")
        return {STATES[state]: (count, ns) for state, count, ns in rows}

    def wake_ups(self):
        """The waker, the woken, and when."""
        return self.ui.query("""select waker.tid, thread.tid, ts from thread_state join thread using (utid)
            join thread waker on waker.utid = waker_utid where waker.tid > 0 order by 3, 2""" if self.is_native else """
            select a.tid, b.tid, b.ts from flow join thread_slice a on a.id = slice_out
            join thread_slice b on b.id = slice_in where b.name = 'woken' order by 3, 2""")

    def sample_count(self):
        return self.ui.query("select count(*) from " + ("perf_sample where callsite_id is not null" if self.is_native
                                                        else "slice where category = 'sample'"))[0][0]

    def arrows(self, category):
        return self.ui.query(f"""select count(*) from flow join slice on slice.id = slice_in
                                 where category = '{category}' and name != 'woken'""")[0][0]

    def check_against_report(self, run, start=0):
        """Yields the report while each format is loaded."""
        flags = ("--from", f"{start}ns") if start else ()
        report = self.report(run, *flags)
        in_units = sum(max(0, row["end_ns"] - max(start, row["start_ns"])) for row in self.units(run)
                       if row["kind"] == "unit")
        for _ in self.each_format(run, *flags):
            self.assertEqual(self.ui.query("select count(*) from slice where dur < 0"), [(0,)])
            self.assert_times(self.sums("vp", "1"), {1: in_units})
            self.assertEqual(self.sums("unit", "1").get(1, (0,))[0], report["units"])
            self.assertEqual(self.ui.query("select * from slice where category in ('unit', 'vp') and depth > 0"), [])
            spans = self.sums("span")
            self.assertEqual({name: count for name, (count, _) in spans.items()},
                             {row["name"]: row["count"] for row in report["spans"]})
            self.assert_times(spans, {row["name"]: row["total_ns"] for row in report["spans"]})
            self.assert_times(self.sums("path", self.argument("kind")), report["critical_path"]["time_ns"])
            (length, depth), = self.ui.query("""select max(ts + dur) - min(ts), max(depth) from slice
                                                where category = 'path'""")
            self.assertAlmostEqual(length, report["critical_path"]["total_ns"], delta=not self.is_native)
            self.assertEqual(depth, 0)
            yield report
        native, text = sorted(self.dir.glob("*.export"))[-2:]
        self.assertLessEqual(4 * native.stat().st_size, text.stat().st_size)

    def events(self):
        return [event for run in self.runs() for event in harness.csv_events(run)]

    def test_a_runtime(self):
        self.trace("tasksort", 100_000, env={"TICKTRAIL_COUNTERS": "page-faults"})
        made_by_a_vp = sum(event["type"] in ("vp_create", "unblock") and event.get("arg", 0) > 0
                           for event in self.events())
        for report in self.check_against_report(self.out):
            self.assertGreater(report["units"], 50)
            self.assertEqual(self.arrows("wake"), made_by_a_vp)
            self.assertEqual(self.ui.query("""select count(*), sum(value) from counter join counter_track track
                                              on track.id = track_id where name glob 'page-faults*'"""),
                             [(report["units"], sum(sum(site["counters"].values()) for site in report["sites"]))])
            tracks = [track for _, tracks in self.ui.groups() for track in tracks]
            self.assertIn("VP 2", tracks)
            self.assertEqual([track for track in tracks if track.split()[-2:] == track.split()[-1:] * 2], [])
            self.assertEqual(self.ui.query("select name from thread where is_main_thread and name glob 'VP*'"), [])
        middle = report["start_ns"] + report["wall_ns"] // 2
        for window in self.check_against_report(self.out, middle):
            self.assertLess(window["units"], report["units"])

    def test_pthreads(self):
        self.need_adapters()
        self.trace("plain_waits", "holding", flags=["--pthread"])
        for report in self.check_against_report(self.out):
            self.assertGreater(self.arrows("wake"), 1)
            self.assert_times({"idle": self.sums("scheduler")["idle"]}, {"idle": report["time_ns"]["idle"]})
            self.assertEqual(set(self.ui.query("select tid from thread_slice where category = 'unit'")),
                             {(thread["tid"],) for thread in report["threads"]})

    def test_the_kernels_events(self):
        run = self.record_planted()
        events = self.events()
        for report in self.check_against_report(run):
            states, times = self.states(), report["time_ns"]
            self.assert_times({"blocked": self.sums("state")["blocked"]}, {"blocked": times["idle"]})
            # What a hypervisor steals is off the CPU for the report, and running for the kernel.
            self.assert_times({1: tuple(map(sum, zip(states["running"], states["runnable"])))},
                              {1: times["work"] + times["off_cpu"] + times.get("spinning", 0)})
            self.assertGreaterEqual(sum(states["running"]), times["work"])
            self.assertEqual(self.sample_count(), sum(event["type"] == "sample" for event in events))
            self.assertLessEqual({(event["tid"], event["arg"]) for event in events if event["type"] == "fork"},
                                 {(waker, woken) for waker, woken, _ in self.wake_ups()})
            functions = self.sums("path_sample")
            self.assertEqual(max(functions, key=lambda name: functions[name][1]), "planted")

    def test_a_runtime_with_the_kernels_events_has_each_thread_once(self):
        self.need_full_events()
        self.profile(harness.program("tasksort"), 100_000)
        for report in self.check_against_report(self.out):
            self.assertEqual({tid for tid, in self.ui.query(
                "select tid from thread_slice where category in ('unit', 'state')")},
                {thread["tid"] for thread in report["threads"]})

    def test_mpi(self):
        self.need_adapters()
        adapted.Case.use_mpi(self)
        program = adapted.compiled("mpicc", "plain_messages.c")
        self.trace("mpirun", "-np", "2", program, "blocking", "requests", "collectives", flags=["--mpi"])
        for report in self.check_against_report(self.out):
            self.assertEqual(self.arrows("message"), sum(pair["messages"] for pair in report["mpi"]["matrix"]))
            self.assertEqual(self.ui.query(f"select sum({self.argument('bytes')}) from slice where name = 'sends'"),
                             [(sum(pair["bytes"] for pair in report["mpi"]["matrix"]),)])
            self.assert_times(self.sums("scheduler"), {"work": report["time_ns"]["work"],
                                                       "off-CPU": report["time_ns"].get("off_cpu"),
                                                       "idle": report["time_ns"]["idle"]})
            for rank in report["mpi"]["ranks"]:
                self.assertIn(f"{rank['run']} (rank {rank['rank']})", str(self.ui.groups()))

    def test_states_wakers_and_stacks_are_exact(self):
        run = self.folder(exporting.relay())
        for _ in self.each_format(run):
            self.assert_times(self.states(), {"running": 110 * MS, "runnable": 84 * MS, "blocked": 252 * MS})
            self.assertEqual(self.wake_ups(), [(10, 11, MS), (10, 12, MS), (10, 13, MS), (11, 12, 88 * MS),
                                               (12, 10, 110 * MS)])
            self.assertEqual(self.ui.query(f"select {self.argument('call')} from slice where dur = {85 * MS}"),
                             [("read",)])
            if self.is_native:
                self.assertEqual(self.ui.query("""select caller.name, leaf.name, count(*) from perf_sample
                    join stack_profile_callsite site on site.id = callsite_id
                    join stack_profile_callsite parent on parent.id = site.parent_id
                    join stack_profile_frame leaf on leaf.id = site.frame_id
                    join stack_profile_frame caller on caller.id = parent.frame_id group by 1, 2"""),
                                 [("[stage]", "[first]", 40), ("[stage]", "[second]", 20)])
        for _ in self.each_format(run, "--from", "89ms", "--to", "100ms"):
            self.assert_times(self.states(), {"running": 10 * MS, "runnable": MS, **(
                {"blocked": 0} if self.is_native else {"blocked": 33 * MS})})
            self.assertEqual((self.wake_ups(), self.sample_count()), ([], 10))

    def test_two_hosts_keep_their_threads_and_cpus_apart(self):
        for host in "ab":
            exporting.relay(host=host, id=host, job={"id": "j"}).write(self.dir / "job" / host)
        self.ui.open(self.export("perfetto", self.dir / "job"))
        self.assertEqual(self.ui.query("""select count(distinct cpu), count(distinct utid), count(distinct upid),
            sum(dur) from sched join thread using (utid) where tid > 0"""), [(4, 8, 2, 220 * MS)])

    def test_time_across_a_loss_is_not_running(self):
        events = made.Kernel().program(0, 10).work(0, 5, 10, "a").add(6 * MS, "lost", tid=None, name="ring", arg=9)
        for _ in self.each_format(self.folder(events.work(20, 25, 10, "a").exit(25, 10))):
            self.assert_times(self.states(), {"running": 9.5 * MS, "unknown": 15.5 * MS})
            self.assertEqual(self.sums("lost", self.argument("arg")), {9: (1, 0)})

    def test_slices_nest_however_their_times_tie(self):
        events = made.Events().add(1000, "begin", name=HOSTILE, arg=0).add(2000, "begin", name="middle", arg=0)
        events.span(2000, 4000, "first").span(4000, 6000, "second").add(6000, "end", name="middle", arg=0)
        events.add(7000, "begin", name="crossing", arg=0).add(8000, "begin", name="last", arg=0)
        events.add(9000, "end", name="crossing", arg=0).add(10000, "end", name="last", arg=0)
        events.add(11000, "value", name=HOSTILE, arg=2**40).add(11000, "end", name=HOSTILE, arg=0)
        for _ in self.each_format(self.folder(events), "--from", "3us"):
            self.assertEqual(self.ui.query("select name, ts, dur, depth from slice order by ts, depth"),
                             [(HOSTILE, 3000, 8000, 0), ("middle", 3000, 3000, 1), ("first", 3000, 1000, 2),
                              ("second", 4000, 2000, 2), ("crossing", 7000, 2000, 0), ("last", 8000, 2000, 1)])
            self.assertEqual(self.ui.query("select value from counter"), [(2**40,)])

    def test_a_long_path_keeps_every_piece(self):
        events, count = made.Events(), 80_000
        for unit in range(count):
            events.unit(1000 * unit, 1000 * unit + 300, 1, unit, f"0x{unit % 2 + 1}")
        self.ui.open(self.export("perfetto", self.folder(events)))
        for category in ("unit", "vp", "path"):
            self.assertEqual(self.ui.query(f"""select count(distinct ts), min(dur), max(dur), max(ts % 1000) from slice
                                               where category = '{category}' and name glob '0x*'"""),
                             [(count, 300, 300, 0)])


if __name__ == "__main__":
    harness.main()
