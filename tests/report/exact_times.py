"""Where the time went, to the nanosecond, on files written by hand."""

import json
import random

import harness
import made
from made import Events

PTHREAD = {"annotations": {"adapter.pthread": "1"}}


class Phases(made.Case):
    def test_every_phase_of_the_runtime(self):
        events = made.two_cores()
        report = self.report(events, end=1000)
        self.assertEqual(report["time_ns"], {"work": 870, "handler": 28, "guard": 12, "assigner": 16, "loop": 44,
                                             "idle": 878, "stall": 0, "unknown": 152})
        self.assertEqual([(row["core"], sum(row["time_ns"].values())) for row in report["threads"]],
                         [(0, 1000), (1, 1000)])
        self.assertHas(report, events=len(events.rows), lost=0, wall_ns=1000, units=4, steals=1, unpaired=0, notes=[],
                       overhead_per_request_ns=102 // 4, idle_while_ready_ns=8 + 30 + 40,
                       tracing_estimate_ns=len(events.rows) * 15 + 8 * 700)
        self.assertHas(report["histograms"]["scheduling_delay"], count=4, total_ns=10 + 8 + 40 + 40, max_ns=40)
        sites = {site["site"]: site for site in report["sites"]}
        self.assertHas(sites["0xb"], work_ns=80, blocked_ns=600, blocks=1, request="thread.join", ipc=1.5,
                       counters={"cycles": 160, "instructions": 240})
        self.assertEqual(report["sites"][0]["site"], "0xc")

    def test_the_text_has_each_section_on_one_screen(self):
        text = self.call("ticktrail", "report", self.folder(made.two_cores(), 1000)).stdout
        self.assertRegex(text, r"core 1 +65.0% +0.7% +0.3% +0.4% +1.1% +25.3% +0.0% +7.2% +1.00 us")
        for words in ("Idle while work was ready: 78 ns", "Steals: 1", "Overhead per request: 25 ns", "guard wait",
                      "scheduling delay", "IPC", "Critical path: 900 ns", "at most 1.10", "an estimated", "Findings"):
            self.assertIn(words, text)
        self.assertLessEqual(len(text.splitlines()), 45)

    def test_work_detail_leaves_out_what_it_did_not_measure(self):
        events = made.two_cores()
        events.rows = [row for row in events.rows if "responder" not in row["type"] and "assigner" not in row["type"]]
        report = self.report(events, end=1000)
        self.assertEqual(report["time_ns"], {"work": 870, "idle": 878, "stall": 0, "unknown": 252})
        self.assertHas(report, overhead_per_request_ns=102 // 4)
        self.assertEqual(report["critical_path"]["total_ns"], 900)

    def test_a_scheduler_with_only_work_start_and_work_end(self):
        report = self.report(Events().unit(10, 110, 1).unit(115, 315, 2).unit(320, 420, 1, 1), end=500)
        self.assertEqual(report["time_ns"], {"work": 400, "stall": 0, "unknown": 100})
        self.assertHas(report, overhead_per_request_ns=5, idle_while_ready_ns=None, steals=None)
        self.assertEqual(list(report["histograms"]), ["unit"])
        self.assertIn("no vp_create", report["notes"][0])

    def test_nested_units_count_once(self):
        events = Events().unit(0, 1000, 1, site="0xa").unit(100, 700, 2, site="0xb").unit(200, 300, 3, site="0xc")
        report = self.report(events)
        self.assertEqual({site["site"]: site["work_ns"] for site in report["sites"]},
                         {"0xa": 400, "0xb": 500, "0xc": 100})
        self.assertEqual(report["time_ns"]["work"], 1000)
        self.assertEqual(made.path_sites(report), [("0xb", 500), ("0xa", 400), ("0xc", 100)])

    def test_a_stall_is_taken_out_of_the_phase_around_it(self):
        events = Events().unit(0, 1000, 1).add(900, "stall", arg=300)
        events.add(1010, "app_responder_start", vp=1, unit=0).add(1100, "stall", arg=50)
        report = self.report(events.add(1110, "app_responder_end", vp=1, unit=0))
        self.assertHas(report["time_ns"], work=700, stall=350, handler=50)
        self.assertHas(report["sites"][0], work_ns=700, handler_ns=50)

    def test_a_window_cuts_what_straddles_it(self):
        events = Events().unit(0, 1000, 1, site="0xa").unit(2000, 2500, 1, 1, "0xb").unit(3000, 9000, 1, 2, "0xc")
        run = self.folder(events.unit(9100, 9200, 1, 3, "0xd").span(500, 8000, "long").span(10, 20, "early"))
        report = self.report(run, "--from", "800ns", "--to", "4us")
        self.assertHas(report, wall_ns=3200, events=4, unpaired=0, time_ns={"work": 1700, "stall": 0, "unknown": 1500})
        self.assertEqual([(span["name"], span["total_ns"]) for span in report["spans"]], [("long", 3200)])
        self.assertEqual(made.path_sites(report), [("0xc", 1000), ("0xb", 500), ("0xa", 200)])
        self.assertEqual(report["histograms"]["unit"]["count"], 1)
        self.assertEqual(self.report(run, "--from", "5us", "--to", "6us")["time_ns"]["work"], 1000)
        self.assertIn("nothing lies in the window", self.call("ticktrail", "report", run, "--from", 1, status=1).stderr)

    def test_percentiles_are_within_two_percent(self):
        events, at, generator = Events(), 0, random.Random(1)
        lengths = [int(generator.lognormvariate(9, 2)) + 1 for _ in range(2000)]
        for number, length in enumerate(lengths):
            events.unit(at, at + length, 1, number)
            at += length + 1
        histogram = self.report(events)["histograms"]["unit"]
        lengths.sort()
        self.assertAlmostEqual(histogram["p50_ns"] / lengths[999], 1, delta=0.02)
        self.assertAlmostEqual(histogram["p99_ns"] / lengths[1979], 1, delta=0.02)
        self.assertEqual(histogram["max_ns"], lengths[-1])
        for bucket in histogram["buckets"]:
            low = bucket["from_ns"]
            self.assertEqual(bucket["count"], sum(low <= length < max(2 * low, 2) for length in lengths))

    def test_the_site_with_most_misses_or_most_waiting_is_listed_though_short(self):
        events = Events(["cache-misses"])
        for n in range(12):
            events.add(1000 * n, "work_start", vp=n + 1, unit=0, **{"cache-misses": 0})
            events.add(1000 * n + 900 - 50 * n, "work_end", vp=n + 1, unit=0, site=f"0xf{n:x}",
                       **{"cache-misses": 5000 if n == 10 else 12 - n})
        text = self.call("ticktrail", "report", self.folder(events.add(8600, "block", vp=9, unit=0))).stdout
        self.assertRegex(text, r"5,000  0xfa")
        self.assertIn("0xf8", text)
        self.assertNotIn("0xf9", text)


class Gaps(made.Case):
    def test_time_across_a_loss_is_unknown(self):
        events = Events().unit(0, 100, 1).add(110, "work_start", vp=1, unit=1).add(115, "begin", name="s", arg=0)
        events.add(500, "lost", arg=40, name="ring", tid=None).add(590, "end", name="s", arg=0)
        events.add(600, "work_end", vp=1, unit=9).unit(700, 800, 1, 10)
        events.unit(0, 800, 2, core=1).span(5, 795, "t", core=1)
        report = self.report(events)
        self.assertHas(report, lost=40, units=3, unpaired=3, time_ns={"work": 1000, "stall": 0, "unknown": 600})
        self.assertEqual([span["name"] for span in report["spans"]], ["t"])
        self.assertIn("40 events were lost", report["notes"][0])

    def test_a_unit_outlives_a_loss_if_its_own_end_follows(self):
        report = self.report(Events().unit(0, 900, 1).add(500, "lost", arg=2, name="ring", tid=None))
        self.assertHas(report, units=1, unpaired=0, time_ns={"work": 900, "stall": 0, "unknown": 0})

    def test_a_stream_joined_mid_run(self):
        lines = [{"type": type, "core": 0, "seq": 5000 + n, "ts": 10**9 + ts, "tid": 7, "vp": 3, "unit": unit,
                  "run": "server.0"} for n, (type, ts, unit) in enumerate(
                     [("work_end", 0, 40), ("work_start", 10, 41), ("work_end", 110, 41), ("work_start", 120, 42),
                      ("mark", 150, 42)])]
        text = "".join(json.dumps(line) + "\n" for line in lines)
        report = json.loads(self.call("ticktrail", "report", "--json", "-", input=text).stdout)
        self.assertHas(report, wall_ns=150, units=1, unpaired=1, tracing_estimate_ns=None,
                       time_ns={"work": 130, "stall": 0, "unknown": 20})
        self.assertIn("still running", " ".join(report["notes"]))

    def test_what_came_before_a_reader_joined_is_not_part_of_the_time(self):
        events = Events(rank=0).add(0, "lost", arg=900, name="reader", tid=None).unit(5000, 5100, 1, 70)
        report = self.report(events.span(5010, 5030, "MPI_Send"))
        self.assertHas(report, lost=900, wall_ns=100, time_ns={"work": 100, "stall": 0, "unknown": 0})
        self.assertHas(report["mpi"]["ranks"][0], mpi_ns=20, compute_ns=80)
        self.assertIn("joined while the program ran", report["notes"][0])

    def test_any_order_of_events_gives_times_that_add_up(self):
        types = ["work_start", "work_end"] * 4 + list({row["type"]: 0 for row in made.two_cores().rows}) + [
            "begin", "end", "depend", "stall", "lost"]
        for seed in range(12):
            generator = random.Random(seed)
            events = Events(["task-clock"], **(PTHREAD if seed % 3 == 2 else {}))
            for ts in range(0, 40000, 10):
                events.add(ts, generator.choice(types), generator.randrange(2), tid=generator.randrange(1, 4),
                           vp=generator.choice([None, 1, 2, 3, 4]), unit=generator.choice([None, 0, 1]),
                           name=generator.choice(["a", "pthread.exit"]), arg=generator.randrange(1, 6),
                           site=generator.choice(["0x1", "0x2"]),
                           **{"task-clock": generator.choice([None, ts // 2, generator.randrange(40000)])})
            run = self.folder(events)
            window = ["--from", "9us", "--to", "30us"] if seed % 2 else []
            report = self.report(run, "--html", self.dir / "page.html", *window)
            for row in report["threads"] if seed % 3 != 2 else []:
                self.assertEqual(sum(row["time_ns"].values()), report["wall_ns"], seed)
            path = report["critical_path"]
            self.assertEqual(sum(path["time_ns"].values()), path["total_ns"], seed)
            self.assertLessEqual(path["total_ns"], report["wall_ns"], seed)
            self.assertTrue(self.units(run))


class Spans(made.Case):
    def test_a_program_with_only_spans(self):
        events = Events().span(0, 1000, "frame").span(100, 400, "draw").span(500, 700, "draw").span(550, 600, "draw")
        report = self.report(events.span(0, 50, "draw", core=1).add(990, "begin", name="open", arg=0))
        self.assertEqual([(span["name"], span["count"], span["total_ns"], span["self_ns"]) for span in report["spans"]],
                         [("frame", 1, 1000, 500), ("draw", 4, 600, 550)])
        self.assertHas(report, unpaired=1, time_ns={"stall": 0, "unknown": 2000},
                       critical_path=dict.fromkeys(("sites", "functions", "lines", "waits", "programs"), []))
        self.assertIn('"draw"', report["findings"][0]["text"])

    def test_names_keep_coming_while_earlier_spans_are_added_up(self):
        events = Events()
        for n in range(20000):
            events.span(10 * n, 10 * n + 3, f"name {n // 2}")
        spans = self.report(events)["spans"]
        self.assertEqual({(span["name"], span["total_ns"]) for span in spans}, {(f"name {n}", 6) for n in range(10000)})

    def test_a_span_is_placed_where_it_took_the_most_time(self):
        events = Events().span(0, 5, "send", site="0xa").span(10, 90, "send", site="0xb")
        self.assertHas(self.report(events.span(91, 95, "send", site="0xc"))["spans"][0], site="0xb", total_ns=89)

    def test_a_span_follows_its_vp_and_counts_only_while_it_runs(self):
        events = Events(["instructions"])
        events.add(0, "work_start", vp=1, unit=0, instructions=0).add(10, "begin", vp=1, name="s", instructions=5)
        events.add(20, "work_end", vp=1, unit=0, instructions=25).add(22, "block", vp=1, unit=0)
        events.span(30, 40, "s", vp=2).add(72, "unblock", vp=1, unit=1)
        events.add(80, "work_start", 1, vp=1, unit=1, instructions=900)
        events.add(90, "end", 1, vp=1, name="s", instructions=907)
        events.add(95, "work_end", 1, vp=1, unit=1, instructions=910)
        span = self.units(self.folder(events), "--only", "spans")[1]
        self.assertHas(span, vp=1, duration_ns=80, blocked_ns=50, instructions=27, core=0, end_core=1)


class Adapters(made.Case):
    def test_preempted_threads_are_off_cpu_not_at_work(self):
        events, ms = Events(["task-clock"], **PTHREAD), 10**6
        for tid, cpu in ((1, 2 * ms), (2, 3 * ms), (3, 5 * ms)):
            events.add(0, "work_start", tid=tid, vp=tid, unit=0, **{"task-clock": 0})
            events.add(50000, "mark", tid=tid, vp=tid, name="no reading", arg=0)
            events.add(6 * ms, "unblock", tid=tid, vp=9, arg=tid).add(7 * ms, "stall", tid=tid, arg=ms)
            events.add(10 * ms, "work_end", tid=tid, vp=tid, unit=0, site="0xa", **{"task-clock": cpu})
        report = self.report(events)
        self.assertHas(report["time_ns"], work=10 * ms, off_cpu=17 * ms, stall=3 * ms)
        self.assertEqual([row["label"] for row in report["threads"]], ["thread 1", "thread 2", "thread 3"])
        self.assertHas(report["sites"][0], work_ns=10 * ms, off_cpu_ns=17 * ms)
        self.assertEqual(made.kinds(report)[0], "off_cpu")

    def test_a_short_wait_without_readings_is_not_charged_to_the_next_unit(self):
        events = Events(["task-clock"], **PTHREAD).add(0, "work_start", vp=1, unit=0, **{"task-clock": 0})
        events.add(10000, "work_end", vp=1, unit=0).add(10000, "block", vp=1, unit=0)
        events.add(60000, "unblock", vp=1, unit=1)
        events.add(60000, "work_start", vp=1, unit=1).add(500000, "work_end", vp=1, unit=1, **{"task-clock": 450000})
        self.assertHas(self.report(events)["time_ns"], work=450000, off_cpu=0, idle=50000)

    def test_a_thread_that_is_cut_off_by_exit_is_neither_work_nor_the_critical_path(self):
        events = Events(["task-clock"], **PTHREAD).add(0, "work_start", 1, vp=2, unit=0, **{"task-clock": 0})
        report = self.report(events.unit(0, 9 * 10**6, 1, site="0xa").add(9 * 10**6 + 5, "vp_exit", vp=2))
        self.assertHas(report, unpaired=0)
        self.assertEqual(report["time_ns"]["work"], 9 * 10**6)
        self.assertEqual(made.path_sites(report), [("0xa", 9 * 10**6)])

    def test_ranks_show_time_in_mpi_and_imbalance(self):
        for rank, computed in enumerate((300, 900)):
            events = Events(rank=rank).span(0, 100, "MPI_Init").span(100 + computed, 1100, "MPI_Allreduce")
            events.add(350, "value", name="mpi.poll_ns", arg=20).span(200, 350, "MPI_Test")
            events.span(1100, 1500, "MPI_Finalize").write(self.dir / "job" / f"solver.{rank}")
        report = self.report(self.dir / "job")
        self.assertEqual([(rank["rank"], rank["mpi_ns"], rank["compute_ns"]) for rank in report["mpi"]["ranks"]],
                         [(0, 720, 280), (1, 120, 880)])
        self.assertHas(report["mpi"], share=0.42, imbalance=round(880 / 580 - 1, 4))
        self.assertEqual(made.kinds(report), ["mpi_imbalance", "mpi_time"])
        self.assertRegex(self.call("ticktrail", "report", self.dir / "job").stdout, r"rank 1 +120 ns +12% .* \+51.7%")


harness.main()
