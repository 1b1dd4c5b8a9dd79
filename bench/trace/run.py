#!/usr/bin/env python3
"""Prints the recorder's and the collector's rows of the benchmark table: run.py BUILD_DIR [--only MEASURE...]."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Callable, Dict, List, Optional, Sequence

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchlib import Figure, cpu_seconds, interleave, memory_mb, number, peers_text, ratio, row, wait_for  # noqa: E402
from rig import CPUS, Cost, Rig  # noqa: E402

MILLION = 1_000_000
ROUNDS = 5
SLICE_EVENTS = 20000
WARM_UP_SLICES = 8  # of three kinds, which take a ring through its first lap
PEERS = {"clock": "a bare clock read", "lttng": "LTTng-UST", "fprintf": "`fprintf` + `fflush`"}
Samples = Dict[str, List[float]]


def slices(rig: Rig, threads: int, rounds: int, events: int, pause_ms: int, methods: Sequence[str],
           **env: str) -> Samples:
    program = rig.programs / ("cost-lttng" if rig.has_lttng else "cost")
    samples: Samples = {}
    for line in rig.output(program, threads, rounds, events, pause_ms, *methods, **env).splitlines():
        samples.setdefault(line.split()[0], []).append(float(line.split()[1]))
    return samples


def event_cost(rig: Rig) -> None:
    for threads in range(1, min(len(CPUS), 2) + 1):
        with ExitStack() as stack:
            ours = stack.enter_context(rig.collector())
            theirs = stack.enter_context(rig.lttng(blocking=False)) if rig.has_lttng else Cost(0)
            taken = slices(rig, threads, 100, SLICE_EVENTS, 10, ["clock", "mark", "event", "span", "lttng", "fprintf"])
        steady = {method: values[WARM_UP_SLICES * threads:] for method, values in taken.items()}
        peers = {label: steady[method] for method, label in PEERS.items() if method in steady}
        where = "one core" if threads == 1 else "both cores recording"
        for method, call, most in (("mark", "One event (`tt_mark`)", 1.2),
                                   ("event", "One event (`tt_event`, units)", 1.3)):
            reads = ratio(steady[method], steady["clock"])
            lead = ratio(steady["lttng"], steady[method]) if rig.has_lttng else None
            row(f"{call}, {where}", f"{Figure.of(steady[method]).text('ns')}, {ours.lost} lost",
                f"{peers_text(peers, 'ns')}; LTTng lost {theirs.lost}" if method == "mark" else "as above",
                reads.text("reads") + (f"; {lead.text('x')} cheaper" if lead else ""), f"{most} reads; 9 x cheaper",
                reads.median <= most and lead.median >= 9 if lead else None)
        reads = ratio(steady["span"], steady["clock"])
        row(f"A span, begin and end, {where}", Figure.of(steady["span"]).text("ns"), "as above", reads.text("reads"),
            "2.8 reads", reads.median <= 2.8)


def first_lap(rig: Rig) -> None:
    """Each program goes once round its ring, and then once more."""
    with rig.collector():
        for bursts, pace in ((1, "all at once"), (120, "at about 600,000 events/s")):
            laps = [slices(rig, 1, 2 * bursts, 250000 // bursts, 3 if bursts > 1 else 100, ["mark"])["mark"]
                    for _ in range(2 * ROUNDS)]
            first, later = ([statistics.mean(each[at:at + bursts]) for each in laps] for at in (0, bursts))
            row(f"One event in a ring's first lap, {pace}", Figure.of(first).text("ns"),
                f"in the next lap {Figure.of(later).text('ns')}", ratio(first, later).text("x"), "2 x",
                ratio(first, later).median <= 2)


def dropped(rig: Rig) -> None:
    ours = Figure.of(slices(rig, 1, 50, MILLION, 0, ["mark"])["mark"][1:])
    row("An event that is dropped, with no collector", ours.text("ns"), "", "", "2 ns", ours.median <= 2)


def tracing_off(rig: Rig) -> None:
    taken = slices(rig, 1, 100, MILLION, 0, ["mark", "lttng"], TICKTRAIL_DETAIL="off")
    ours = Figure.of(taken["mark"])
    row("An event with `TICKTRAIL_DETAIL=off`", ours.text("ns"),
        peers_text({"LTTng-UST": taken["lttng"]} if rig.has_lttng else {}, "ns"), "", "at most 1 ns", ours.median <= 1)


def flood(rig: Rig, formats: str, events: int, apps: int = 1) -> Cost:
    with rig.collector(formats) as cost:
        command = [rig.programs / "flood", events // apps]
        for app in [rig.start(command, {"TICKTRAIL_ON_FULL": "block"}) for _ in range(apps)]:
            app.wait()
    assert cost.lost == 0 and cost.written >= events, cost
    return cost


def collector_rate(rig: Rig) -> None:
    events, theirs = 20 * MILLION, 4 * MILLION
    wall: Samples = {}

    def ours(formats: str) -> float:
        cost = flood(rig, formats, events)
        wall.setdefault(formats, []).append(events / cost.wall_seconds / MILLION)
        return events / cost.cpu_seconds / MILLION

    def lttng() -> float:
        with rig.lttng(blocking=True) as cost:
            rig.output(rig.programs / "flood-lttng", theirs, TICKTRAIL_DETAIL="off")
        assert cost.lost == 0
        wall.setdefault("lttng", []).append(theirs / cost.wall_seconds / MILLION)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        rig.start(["babeltrace2", rig.scratch / "ctf"], stdout=subprocess.DEVNULL).wait()
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
        wall.setdefault("babeltrace2", []).append(theirs / spent / MILLION)
        return theirs / cost.cpu_seconds / MILLION

    work: Dict[str, Callable[[], float]] = {formats: partial(ours, formats) for formats in ("csv,jsonl", "csv")}
    rates = interleave({**work, **({"lttng": lttng} if rig.has_lttng else {})}, ROUNDS)

    def compare(measure: str, mine: List[float], peer: str, theirs: Optional[List[float]], least: float,
                times: float) -> None:
        lead = ratio(mine, theirs) if theirs else None
        target = "; ".join(([f"{least} M/s"] if least else []) + ([f"{times} x"] if times else []))
        row(measure, Figure.of(mine).text("M/s"), peers_text({peer: theirs} if theirs else {}, "M/s"),
            lead.text("x") if lead else "", target,
            Figure.of(mine).median >= least and lead.median >= times if lead and target else None)
    compare("Collector, CSV and JSON, per CPU second", rates["csv,jsonl"], "babeltrace2 to text, with no I/O",
            wall.get("babeltrace2"), 8, 20)
    compare("Collector, CSV alone, per CPU second", rates["csv"], "LTTng's consumer, copying its binary format",
            rates.get("lttng"), 18, 0)
    compare("Program to disk without loss, CSV alone, per second", wall["csv"], "LTTng, to its binary format",
            wall.get("lttng"), 0, 3)
    compare("Program to disk without loss, both formats, per second", wall["csv,jsonl"], "", None, 0, 0)


def ages_ms(rig: Rig, events: int, gap_ns: int) -> List[float]:
    with rig.collector():
        tail = rig.start([rig.build / "bin/ticktrail", "tail", "--type", "mark"], stdout=subprocess.PIPE)
        reader = rig.start([rig.programs / "latency", events], stdin=tail.stdout, stdout=subprocess.PIPE)
        wait_for(lambda: rig.status()["readers"])
        rig.output(rig.programs / "latency", events, gap_ns)
        ages = reader.communicate()[0].split()
        tail.terminate()
        tail.wait()
    assert reader.returncode == 0, "events were lost"
    return sorted(int(age) / MILLION for age in ages)


def latency(rig: Rig) -> None:
    runs = [ages_ms(rig, 200000, 10000) for _ in range(ROUNDS)]
    p50, p99 = (Figure.of(ages[len(ages) * percent // 100] for ages in runs) for percent in (50, 99))
    row("From event to `tail`, at 100,000 events/s", f"p50 {p50.text('ms')}, p99 {p99.text('ms')}", "", "",
        "p50 under 2 ms, p99 under 10 ms", p50.median < 2 and p99.median < 10)
    ages = ages_ms(rig, 20, 417 * MILLION)
    row("The same for the first event after silence", f"{Figure.of(ages).text('ms')}, at most {number(ages[-1])}", "",
        "", "about 50 ms", Figure.of(ages).high <= 55)


def silent_apps(rig: Rig) -> None:
    with rig.collector() as cost:
        apps = [rig.start([rig.programs / "flood"], stdin=subprocess.PIPE) for _ in range(100)]
        wait_for(lambda: rig.status()["totals"]["events"] == len(apps))
        time.sleep(5)
        shares = []
        for _ in range(ROUNDS):
            before = cpu_seconds(cost.pid)
            time.sleep(2)
            shares.append((cpu_seconds(cost.pid) - before) / 2 * 100)
        memory = memory_mb(cost.pid, "RssAnon")
        for app in apps:
            app.communicate()
    row("Collector beside 100 silent programs",
        f"{Figure.of(shares).text('% of a core')}, {number(memory)} MB of `RssAnon`",
        "", "", "under 0.5%, under 32 MB", Figure.of(shares).median < 0.5 and memory < 32)


def start_and_exit(rig: Rig) -> None:
    def lifetime_ms(name: str) -> float:
        time.sleep(0.005)
        began = time.perf_counter()
        os.waitpid(os.posix_spawn(rig.programs / name, [name], rig.env), 0)
        return (time.perf_counter() - began) * 1000
    names = ("start", "start-untraced")
    with rig.collector():
        times = interleave({name: partial(lifetime_ms, name) for name in names}, 300)
        sizes = [statistics.median(int(rig.output(rig.programs / name, "rss").split()[0]) for _ in range(21))
                 for name in names]
    extra = Figure.of(a - b for a, b in zip(*times.values()))
    memory = (sizes[0] - sizes[1]) * 1024 / MILLION
    row("Start and exit of a process that records little", f"{extra.text('ms')} and {number(memory)} MB more",
        peers_text({"untraced": times[names[1]]}, "ms"), "", "under 1 ms and 1 MB more",
        extra.median < 1 and memory < 1)


def growth_row(measure: str, rounds: int, cases: Dict[str, Callable[[], Cost]], most: float = 0) -> None:
    """`most` bounds the ratio of the last case to the first."""
    memory: Dict[str, float] = {}

    def ns_an_event(label: str) -> float:
        cost = cases[label]()
        memory[label] = max(memory.get(label, 0), cost.anonymous_mb)
        return cost.cpu_seconds / cost.written * 1e9
    taken = interleave({label: partial(ns_an_event, label) for label in cases}, rounds)
    growth = ratio(taken[list(cases)[-1]], taken[list(cases)[0]])
    row(measure, "; ".join(f"{label}: {Figure.of(taken[label]).text('ns')}, {number(memory[label])} MB"
                           for label in cases), "", growth.text("x") if most else "", f"{most} x" if most else "",
        growth.median <= most if most else None)


def growth(rig: Rig) -> None:
    what = "Collector's CPU an event and `RssAnon`, CSV"
    growth_row(f"{what}, by events", 3, {f"{n} M": partial(flood, rig, "csv", n * MILLION) for n in (1, 10, 100)})
    growth_row(f"{what}, 30 M events, by programs", 3,
               {str(n): partial(flood, rig, "csv", 30 * MILLION, n) for n in (1, 10, 100)})


def replay(rig: Rig, runs: int, rings: int, formats: str = "csv", threads: int = 1) -> Cost:
    with rig.collector(formats, "--threads", str(threads)) as cost:
        rig.output(rig.programs / "replay", runs, rings, 8 * MILLION)
        began = time.monotonic()
        wait_for(lambda: len(list((rig.scratch / "out").glob("*/run.json"))) == runs and
                 all('"running"' not in path.read_text() for path in (rig.scratch / "out").glob("*/run.json")))
        took = time.monotonic() - began
    assert cost.written == 8 * MILLION
    cost.wall_seconds = took
    return cost


def rings(rig: Rig) -> None:
    growth_row("Collector's CPU an event and `RssAnon`, `--format csv --threads 1`, replaying 8 M events", ROUNDS,
               {"1 ring": partial(replay, rig, 1, 1), "128 runs": partial(replay, rig, 128, 1),
                "2 rings": partial(replay, rig, 1, 2), "128 rings": partial(replay, rig, 1, 128)}, 1.2)


def threads(rig: Rig) -> None:
    def rate(runs: int, rings: int, formats: str, count: int) -> float:
        return 8 / replay(rig, runs, rings, formats, count).wall_seconds
    for formats in ("csv", "jsonl", "csv,jsonl", "parquet"):
        for runs, rings, what in ((1, 128, "one run of 128 rings"), (16, 8, "16 runs of 8 rings")):
            taken = interleave({str(count): partial(rate, runs, rings, formats, count) for count in (1, 2)}, ROUNDS)
            gain = ratio(taken["2"], taken["1"])
            row(f"Collector, `--format {formats} --threads 2`, replaying {what}", Figure.of(taken["2"]).text("M/s"),
                f"one thread {Figure.of(taken['1']).text('M/s')}", gain.text("x"), "1.7 x", gain.median >= 1.7)


MEASURES = {function.__name__: function for function in
            (event_cost, first_lap, dropped, tracing_off, collector_rate, latency, silent_apps, start_and_exit, growth,
             rings, threads)}


def hide_the_systems_lttng() -> None:
    """Root's session daemon has fixed paths, so root gets its own /run and /dev/shm."""
    if os.geteuid() == 0 and "TT_BENCH_UNSHARED" not in os.environ:
        script = 'mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && exec "$@"'
        os.execvpe("unshare", ["unshare", "--mount", "sh", "-c", script, "-", sys.executable, *sys.argv],
                   {**os.environ, "TT_BENCH_UNSHARED": "1"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    arguments = parser.parse_args()
    hide_the_systems_lttng()
    with tempfile.TemporaryDirectory(prefix="tt-bench-") as scratch:
        rig = Rig(arguments.build.resolve(), Path(scratch))
        for name in arguments.only:
            MEASURES[name](rig)


if __name__ == "__main__":
    main()
