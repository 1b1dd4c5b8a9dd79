"""`ticktrail variance` gives the planted answer, and none where nothing was planted."""

import json
import random
import select
import signal
import subprocess

import harness
from made import MS, Run, as_jsonl

RECORDED = harness.SOURCE / "tests/input/recorded"


def slow(start_ms, end_ms, factor):
    return lambda ts: factor if start_ms * MS <= ts < end_ms * MS else 1


def steady(ts):
    return 1


def add_spans(run, slowness=steady, core=0, until=1000 * MS, sizes=(100, 300), jitter=None, sized=True, **fields):
    chance, ts = random.Random(core), 0
    while ts < until:
        size = chance.choice(sizes)
        run.add("begin", ts, core, name="step", site="app+0x10", arg=size if sized else 0, **fields)
        ts += size * 1000 * slowness(ts) * (jitter(chance) if jitter else chance.uniform(1, 1.04))
        run.add("end", ts, core, name="step", site="app+0x20", arg=0, **fields)
        ts += 1000
    return run


def add_rank(run, core, off_cpu=steady, more_cpu=steady):
    """Computes between calls, with CPU time read at most once in 100 us, as the MPI adapter records it."""
    chance, ts, cpu, read_at = random.Random(core), 0, 0, -MS

    def add(kind, site):
        nonlocal read_at
        is_due = ts - read_at >= 100_000
        read_at = ts if is_due else read_at
        run.add(kind, ts, core, {"task-clock": int(cpu) if is_due else None}, name="MPI_Send", site=site, arg=64)

    while ts < 2000 * MS:
        for site, length in (("app+0x10", 400_000), ("app+0x20", 20_000)):
            used = length * chance.uniform(0.9, 1.1) * more_cpu(ts)
            ts, cpu = ts + used + (4 * MS if chance.random() < used * (off_cpu(ts) - 1) / (4 * MS) else 0), cpu + used
            add("begin", site)
            wait = chance.uniform(1000, 30_000) * (20 if core == 0 and 800 * MS < ts < 1400 * MS else 1)
            ts, cpu = ts + wait, cpu + wait
            add("end", site)
    return run


class Variance(harness.Case):
    def variance(self, *runs, flags=()):
        for run in runs:
            run.save(self.out)
        return json.loads(self.call("ticktrail", "variance", "--json", *flags, self.out).stdout)

    def text(self):
        return self.call("ticktrail", "variance", self.out).stdout

    def only(self, incidents, start_ms, end_ms, within_ms=8):
        self.assertEqual(len(incidents), 1, incidents)
        self.assertAlmostEqual(incidents[0]["start_ns"] / MS, start_ms, delta=within_ms)
        self.assertAlmostEqual(incidents[0]["end_ns"] / MS, end_ms, delta=within_ms)
        return incidents[0]

    def test_a_slow_window_is_found_on_its_core(self):
        found = self.variance(add_spans(add_spans(Run()), slow(400, 600, 2), core=3))
        incident = self.only(found["incidents"], 400, 600)
        self.assertEqual((found["workload"], found["coverage"]), ("arg", 1))
        self.assertEqual((incident["run"], incident["core"], incident["cause"]), ("app.0", 3, "unknown"))
        self.assertEqual((incident["name"], incident["from"]), ("step", {"site": "app+0x10"}))
        self.assertNotIn("rank", incident)
        self.assertAlmostEqual(incident["performance"], 0.5, delta=0.03)
        self.assertAlmostEqual(incident["lost_ns"] / MS, 100, delta=5)
        self.assertRegex(self.text(), r"core 0 \|\.+\|\n.*core 3 \|\.+[4-8]*4{8,}[4-8]*\.+\|")
        self.assertRegex(self.text(), r"1 incident:\n  0\.[34]\d\d s to 0\.[56]\d\d s, app.0, core 3: .*span step")

    def test_a_slow_start_is_judged_by_what_came_later(self):
        self.only(self.variance(add_spans(Run(), slow(0, 600, 1.5)))["incidents"], 0, 600)

    def test_a_window_so_slow_that_it_fills_the_run_is_not_the_usual(self):
        self.only(self.variance(add_spans(Run(), slow(50, 950, 20)))["incidents"], 50, 950)

    def test_two_windows_stay_two(self):
        found = self.variance(add_spans(Run(), lambda ts: slow(100, 200, 5)(ts) * slow(400, 500, 1.5)(ts)))
        self.only(found["incidents"][:1], 100, 200)
        self.only(found["incidents"][1:], 400, 500)

    def test_a_wait_does_not_split_an_incident(self):
        run, ts = Run(), 0
        for count, length, wait in ((2000, 1, 0), (200, 2, 0), (4, 1, 100), (200, 2, 0), (2000, 1, 0)):
            for _ in range(count):
                run.add("begin", ts, name="step", arg=1)
                run.add("end", ts := ts + length * 250_000, name="step", arg=0)
                ts += wait * MS
        self.only(self.variance(run)["incidents"], 500, 1101)

    def test_a_core_that_is_always_slow_is_set_against_the_others(self):
        found = self.variance(add_spans(add_spans(Run()), lambda ts: 2, core=1))
        self.assertEqual(self.only(found["incidents"], 0, 1000)["core"], 1)

    def test_recorded_steady_runs_have_no_incident(self):
        """Both are `steps 4000`: with its core to itself, and sharing it with a steady load."""
        for name, tolerance in (("alone", 1.5), ("sharing", 2)):
            found = json.loads(self.call("ticktrail", "variance", "--json", RECORDED / f"steady-{name}.csv.zst").stdout)
            self.assertEqual((found["workload"], found["coverage"], found["incidents"]), ("arg", 1, []))
            self.assertLess(found["tolerance"], tolerance)

    def test_a_program_with_a_slow_window_gives_it(self):
        run = self.trace("steps", 4000, 2000, 2150).run
        start, end = (event["ts"] for event in harness.json_events(run) if event["type"] == "mark")
        found = json.loads(self.call("ticktrail", "variance", "--json", run).stdout)["incidents"]
        planted = [each for each in found if each["start_ns"] < end and each["end_ns"] > start]
        covered = sum(min(end, each["end_ns"]) - max(start, each["start_ns"]) for each in planted)
        self.assertGreater(covered, 0.8 * (end - start), (start, end, found))
        self.assertEqual({each["from"]["function"] for each in planted}, {"take_steps"})

    def test_jitter_is_not_an_incident(self):
        kinds = (lambda chance: chance.lognormvariate(0, 0.3), lambda chance: 0.2 + chance.expovariate(1),
                 lambda chance: chance.choice((1, 2)), lambda chance: 10 if chance.random() < 0.01 else 1)
        run = Run()
        for core, jitter in enumerate(kinds):
            add_spans(run, core=core, jitter=jitter, sizes=(100 + 50 * core,), until=2000 * MS)
        add_spans(run, core=4, jitter=kinds[0], sizes=(6000,), until=5000 * MS)
        found = self.variance(run)
        self.assertEqual((found["incidents"], found["coverage"]), ([], 1))
        self.assertIn("No incident", self.text())

    def test_more_work_is_not_slower_work(self):
        run, ts = Run(), 0
        for size in [100] * 2000 + [300] * 700 + [100] * 2000:
            run.add("begin", ts, name="step", arg=size)
            run.add("end", ts := ts + size * 1000, name="step", arg=0)
        self.assertEqual(self.variance(run)["incidents"], [])

    def test_coverage_counts_clusters_of_five_within_two_percent(self):
        run = Run()
        for index, size in enumerate((1000, 1010, 990, 1019, 981, 1100, 1100, 1100, 1100, 0)):
            run.add("begin", index * MS, name="step", arg=size)
            run.add("end", (index + 1) * MS, name="step", arg=0)
        self.assertEqual(self.variance(run)["coverage"], 0.5)

    def test_nested_time_counts_once_and_the_inner_span_places_it(self):
        run = add_spans(Run(), slow(400, 600, 2), until=3000 * MS)
        inner = [event["ts"] for event in run.added if event["type"] == "end"][::1500]
        for start, end in zip(inner, inner[1:]):
            run.add("begin", start + 2, name="outer", arg=1)
            run.add("end", end + 1, name="outer", arg=0)
        found = self.variance(run)
        self.only(found["incidents"], 400, 600)
        self.assertAlmostEqual(found["observed_ns"] / MS, 3000, delta=5)

    def test_units_are_compared_by_instructions_before_anything_else(self):
        run, chance, ts, total = Run(counters=("instructions:u", "task-clock")), random.Random(1), 0, 0
        for unit in range(4000):
            size = chance.choice((100_000, 400_000)) if not 3000 < unit < 3500 else 900_000
            for kind in ("work_start", "work_end"):
                run.add(kind, ts, 0, {"instructions:u": total, "task-clock": ts}, vp=1 + unit % 2, unit=unit // 2)
                if kind == "work_start":
                    ts, total = ts + size * slow(300, 500, 3)(ts), total + size + chance.randrange(500)
        found = self.variance(run)
        self.assertEqual((found["workload"], self.only(found["incidents"], 300, 500)["kind"]), ("instructions", "unit"))

    def test_a_span_is_not_slow_while_its_vp_is_suspended(self):
        run, ts = Run(), 0
        for unit in range(2000):
            run.add("work_start", ts, vp=1, unit=unit)
            run.add("end", ts + 100_000, vp=1, name="step", arg=0)
            run.add("begin", ts + 100_001, vp=1, name="step", arg=7)
            run.add("work_end", ts + 200_000, vp=1, unit=unit)
            ts += 5 * MS if 900 < unit < 1000 else 210_000
        found = self.variance(run)
        self.assertEqual((found["workload"], found["incidents"]), ("arg", []))

    def test_spans_in_vps_without_units_are_compared(self):
        self.only(self.variance(add_spans(Run(), slow(400, 600, 2), vp=5))["incidents"], 400, 600)

    def test_stolen_time_names_the_hypervisor_only_on_its_core(self):
        run = add_spans(add_spans(Run(), slow(400, 600, 2)), slow(400, 600, 2), core=1)
        for ts in (450, 550, 650):
            run.add("host_steal", ts * MS, core=1, arg=30 * MS)
        run.add("host_steal", 900 * MS, core=0, arg=90 * MS)
        causes = {incident["core"]: incident["cause"] for incident in self.variance(run)["incidents"]}
        self.assertEqual(causes, {0: "unknown", 1: "hypervisor"})

    def test_a_hog_is_found_beside_its_rank_and_not_the_one_that_waits(self):
        ranks = [Run(f"app.{rank}", ("task-clock",), start=rank * 100 * MS, rank=rank) for rank in (0, 1)]
        found = self.variance(add_rank(ranks[0], 0), add_rank(ranks[1], 1, off_cpu=slow(700, 1300, 2)))
        incident = self.only(found["incidents"], 800, 1400, within_ms=40)
        self.assertEqual((incident["rank"], incident["cause"], incident["kind"]), (1, "preempted", "fragment"))
        self.assertEqual((found["workload"], found["cpu_time_shifts"]), ("cpu_time", []))

    def test_more_cpu_time_is_only_weaker_evidence(self):
        found = self.variance(add_rank(Run(counters=("task-clock",)), 1, more_cpu=slow(700, 1300, 2)))
        shift = self.only(found["cpu_time_shifts"], 700, 1300)
        self.assertEqual((found["incidents"], shift["from"]["site"], shift["to"]["site"]), ([], "app+0x20", "app+0x10"))
        self.assertRegex(self.text(), r"(?s)only time off the CPU.*Weaker evidence.*times the usual CPU time")

    def test_stalls_and_losses_are_not_the_programs_slowness(self):
        run = Run()
        for index, kind in enumerate([None] * 20 + ["stall"] + [None] * 20 + ["lost"] + [None] * 20):
            run.add("begin", index * 100 * MS, name="step", arg=1)
            if kind:
                run.add(kind, (index * 100 + 80) * MS, arg=75 * MS)
            run.add("end", (index * 100 + (90 if kind else 10)) * MS, name="step", arg=0)
        found = self.variance(run)
        self.assertEqual((found["incidents"], found["discarded"]), ([], 2))

    def test_no_workload_is_said_with_the_remedy(self):
        found = self.variance(add_spans(Run(), slow(400, 600, 3), sized=False))
        self.assertEqual((found["workload"], found["coverage"], found["incidents"]), ("none", 0, []))
        self.assertRegex(self.text(), r"(?s)Workload: none.*TICKTRAIL_COUNTERS")

    def test_options_narrow_what_counts(self):
        add_spans(Run(), slow(400, 600, 2)).save(self.out)
        self.only(self.variance(flags=("--from", "450ms", "--to", "0.55"))["incidents"], 450, 550, within_ms=1)
        for flags in (("--to", "390ms"), ("--threshold", "0.4"), ("--min-duration", "300ms")):
            self.assertEqual(self.variance(flags=flags)["incidents"], [], flags)
        for flags in (("--threshold", "80"), ("--from", "soon"), ("--from", "2", "--to", "1"), ("--frob",)):
            self.assertIn(flags[0], self.call("ticktrail", "variance", *flags, self.out, status=2).stderr)

    def test_live_incidents_come_while_the_stream_is_open(self):
        lines = add_spans(Run(), slow(800, 1000, 2)).live()[:-1]
        process = self.start("ticktrail", "variance", "--jsonl", "-", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             bufsize=0)
        process.stdin.writelines(line.encode() for line in as_jsonl(lines).splitlines(True))
        said = []
        while len(said) < 2:
            self.assertTrue(select.select([process.stdout], [], [], 60)[0], f"nothing after {said}")
            said.append(json.loads(process.stdout.readline()))
        self.assertEqual([incident["ended"] for incident in said], [False, True])
        self.only(said[1:], 800, 1000)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(60), 0)


if __name__ == "__main__":
    harness.main()
