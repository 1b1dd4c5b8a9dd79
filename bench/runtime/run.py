#!/usr/bin/env python3
"""Prints the runtime's rows of the benchmark table: run.py BUILD_DIR [--rounds N] [--only MEASURE...]."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable, Dict, List, Optional, Sequence, Set, Tuple

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(HERE.parent))
from benchlib import Figure, interleave, number, peers_text, ratio, row  # noqa: E402

CPUS = sorted(os.sched_getaffinity(0))
FLAGS = ["-O3", "-DNDEBUG", "-D_GNU_SOURCE", f"-I{HERE.parent.parent}"]

# For each peer: its source, and what its build command has before and after `-o PROGRAM SOURCE`.
PEERS: Dict[str, Tuple[str, List[str], List[str]]] = {
    "Boost.Fiber": ("fiber.cpp", ["c++", *FLAGS], ["-l:libboost_fiber.a", "-l:libboost_context.a", "-pthread"]),
    "Go": ("goroutines.go", ["go", "build"], []),
    "pthreads": ("threads.c", ["cc", *FLAGS, "-DWITH_PTHREADS"], ["-pthread"]),
    "oneTBB": ("tbb.cpp", ["c++", *FLAGS], ["-ltbb"]),
    "LLVM OpenMP": ("openmp.c", ["clang", *FLAGS, "-fopenmp=libomp"], []),
}

OFF = "`TICKTRAIL_DETAIL=off`"
Slices = Dict[str, Callable[[], float]]


class Bench:
    def __init__(self, build: Path, scratch: Path, rounds: int) -> None:
        self.build, self.scratch, self.rounds = build, scratch, rounds
        self.ours = build / "bench/runtime"
        self.lost = 0
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(("TICKTRAIL_", "OMP_"))}
        self.env.update(TICKTRAIL_SOCKET=str(scratch / "no-collector"), OMP_PROC_BIND="true")

    def peer(self, name: str) -> Optional[Path]:
        """Builds it on first use. None if it is not installed."""
        source, before, after = PEERS[name]
        program = self.ours / f"peer-{Path(source).stem}"
        if program.exists() and program.stat().st_mtime > max(path.stat().st_mtime for path in HERE.iterdir()):
            return program
        if not shutil.which(before[0]):
            return None
        command = [*before, "-o", str(program), str(HERE / source), *after]
        built = subprocess.run(command, capture_output=True, text=True)
        if built.returncode != 0:
            print(f"{name} did not build: {built.stderr[:300]}", file=sys.stderr)
        return program if built.returncode == 0 else None

    def output(self, command: Sequence[object], cpus: Set[int], detail: str) -> str:
        return subprocess.run([str(word) for word in command], env={**self.env, "TICKTRAIL_DETAIL": detail}, check=True,
                              preexec_fn=lambda: os.sched_setaffinity(0, cpus), stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL if detail != "off" else None, text=True).stdout

    def untraced(self, command: Sequence[object], cores: int = 1) -> str:
        return self.output(command, set(CPUS[:cores]), "off")

    def traced(self, command: Sequence[object], detail: str) -> str:
        """On the first CPU, with a collector on the last that writes both formats. Counts what it lost."""
        out = self.scratch / "out"
        collector = [self.build / "bin/ticktrail", "run", "--out", out, "--"]
        text = self.output([*collector, "taskset", "-c", CPUS[0], *command], {CPUS[-1]}, detail)
        totals = [json.loads(path.read_text())["totals"] for path in out.glob("*/run.json")]
        assert sum(total["written"] for total in totals) > 0, "nothing was recorded"
        self.lost += sum(total["lost"] for total in totals)
        shutil.rmtree(out)
        return text

    def time(self, program: Path, measure: str, count: int, cores: int = 1) -> float:
        return float(self.untraced([program, measure, count], cores))

    def peer_slices(self, counts: Dict[str, int], measure: str, cores: int = 1) -> Tuple[Slices, List[str]]:
        programs = {name: self.peer(name) for name in counts}
        return ({name: partial(self.time, program, measure, counts[name], cores)
                 for name, program in programs.items() if program},
                [name for name, program in programs.items() if not program])


def against_fiber(title: str, samples: Dict[str, List[float]], missing: List[str], factor: float,
                  note: str = "") -> None:
    ours = samples.pop("ours")
    faster = ratio(samples["Boost.Fiber"], ours).median if "Boost.Fiber" in samples else None
    target = f"{factor:g} × faster than Boost.Fiber" if factor > 1 else "faster than Boost.Fiber untraced"
    row(title, Figure.of(ours).text("ns") + note, peers_text(samples, "ns", missing),
        f"{number(faster)} × faster" if faster else "", target, faster >= factor if faster else None)


def thread_row(title: str, measure: str, factor: float, bench: Bench) -> None:
    slices, missing = bench.peer_slices({"Boost.Fiber": 200_000, "Go": 200_000, "pthreads": 2_000}, measure)
    command = [bench.ours / "threads", measure, 1_000_000]
    slices["ours"] = lambda: float(bench.untraced(command))
    slices["default"] = lambda: float(bench.output(command, {CPUS[0]}, ""))
    samples = interleave(slices, bench.rounds)
    default = samples.pop("default")
    slower = ratio(default, samples["ours"])
    row(f"{title}, with no collector", Figure.of(default).text("ns"), "the next row", slower.text("×"),
        "2 × tracing off", slower.median <= 2)
    against_fiber(f"{title}, {OFF}", samples, missing, factor)


def traced_yield_row(bench: Bench) -> None:
    """A burst that fits in the ring: no collector keeps up with a core that does nothing but yield."""
    slices, missing = bench.peer_slices({"Boost.Fiber": 200_000}, "yield")
    burst = ["env", "TICKTRAIL_PREFAULT=on", bench.ours / "threads", "yield", 30_000]
    slices["ours"] = lambda: float(bench.traced(burst, "work"))
    bench.lost = 0
    samples = interleave(slices, bench.rounds)
    against_fiber("Yield, collected, `TICKTRAIL_DETAIL=work TICKTRAIL_PREFAULT=on`", samples, missing, 1,
                  f", {bench.lost} lost")


def fib_rows(bench: Bench) -> None:
    for cores in range(1, min(2, len(CPUS)) + 1):
        slices, missing = bench.peer_slices({"oneTBB": 30, "LLVM OpenMP": 30}, "fib", cores)
        invoke, _ = bench.peer_slices({"oneTBB": 30}, "fib-invoke", cores)
        slices.update({f"{name} by parallel_invoke": run for name, run in invoke.items()})
        slices["ours"] = partial(bench.time, bench.ours / "tasks", "fib", 30, cores)
        samples = {name: [ns / 1e6 for ns in values] for name, values in interleave(slices, bench.rounds).items()}
        ours = samples.pop("ours")
        lead = min((ratio(values, ours).median for values in samples.values()), default=None)
        row(f"fib(30) by tasks, {OFF}, {cores} core{'s' * (cores > 1)}", Figure.of(ours).text("ms"),
            peers_text(samples, "ms", missing), f"{number(lead)} × faster than the best" if lead else "",
            "1.3 × both", lead >= 1.3 if lead and not missing else None)


def overhead_row(bench: Bench) -> None:
    """Compares time per unit of work, with overhead's own bad samples set aside: that cancels the hypervisor."""
    def figure(text: str, label: str) -> float:
        return next(float(line.split(": ")[1]) for line in text.splitlines() if line.startswith(label))

    def cost(text: str) -> float:
        return figure(text, "Total Execution Cycles") / figure(text, "Sum across threads of work cycles")

    def step_ns() -> float:
        text = bench.untraced([program, "-t", 1, "-o", 200, "-i", 20_000])
        return figure(text, "Sum across threads of work cycles") / (200 * 20_000)

    program = bench.build / "bin/overhead"
    steps = round(50_000 / Figure.of(step_ns() for _ in range(5)).median)
    command = [program, "-t", 8, "-o", 1000, "-i", steps]
    bench.lost = 0
    samples = interleave({"on": lambda: cost(bench.traced(command, "full")),
                          "off": lambda: cost(bench.untraced(command))}, bench.rounds)
    slower = Figure.of(100 * (on / off - 1) for on, off in zip(samples["on"], samples["off"]))
    on, off = (Figure.of(50 * value for value in samples[name]).text("µs a round") for name in ("on", "off"))
    row("`overhead`, 50 µs of work a round, under `ticktrail run`", f"{on}, {bench.lost} lost", f"tracing off {off}",
        f"{slower.text('%')} slower", "under 1% slower", slower.median < 1 and bench.lost == 0)


def crowd_rows(bench: Bench) -> None:
    first: Optional[float] = None
    for count in (100, 1_000, 10_000, 100_000):
        runs = [bench.untraced([bench.ours / "crowd", count]).split() for _ in range(min(bench.rounds, 5))]
        create, switch, memory = (Figure.of(float(run[column]) for run in runs) for column in range(3))
        first = first or switch.median
        row(f"{count:,} live VPs, {OFF}", f"yield {switch.text('ns')}; {number(memory.median / 1024)} KiB and "
            f"{number(create.median / 1000)} µs for each new stack", "", f"{number(switch.median / first)} × 100 VPs",
            "flat: within 2 ×", switch.median <= 2 * first)


MEASURES: Dict[str, Callable[[Bench], None]] = {
    "yield": partial(thread_row, "Yield", "yield", 3),
    "hand-off": partial(thread_row, "Condition hand-off on one core", "hand-off", 2.5),
    "create": partial(thread_row, "Create and join", "create", 7),
    "traced-yield": traced_yield_row,
    "fib": fib_rows,
    "overhead": overhead_row,
    "crowd": crowd_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=11, help="slices of each measure (11)")
    parser.add_argument("--only", nargs="+", choices=list(MEASURES), default=list(MEASURES))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tt-bench-", dir=options.build.resolve()) as scratch:
        bench = Bench(options.build.resolve(), Path(scratch), options.rounds)
        for name in options.only:
            MEASURES[name](bench)


if __name__ == "__main__":
    main()
