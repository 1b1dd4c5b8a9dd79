#!/usr/bin/env python3
"""How much slower real programs run under `ticktrail run`, from its start until the files are complete.

Each round runs the program untraced, traced, and untraced again. The two untraced runs give the noise floor.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, Dict, List, Sequence, Tuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import benchlib  # noqa: E402
from workloads import MPI_ENV, WORKLOADS, Workload  # noqa: E402

TARGET_PERCENT = 2
MOST_ADDED_NS = {"recorded wait": 1000, "recorded wait among 10,000 waiters": 1000, "task": 200}


def call(command: Sequence[str], folder: Path, env: Dict[str, str], stdout: int) -> str:
    result = subprocess.run(command, cwd=folder, env={**os.environ, "TMPDIR": str(folder), **env},
                            stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
    return result.stdout


def seconds(command: Sequence[str], folder: Path, env: Dict[str, str]) -> float:
    start = time.perf_counter()
    call(command, folder, env, subprocess.DEVNULL)
    return time.perf_counter() - start


def tracer(build: Path, adapter: str) -> List[str]:
    return [str(build / "bin/ticktrail"), "run", f"--{adapter}", "--out", "out", "--"]


def slowdown(slow: Sequence[float], fast: Sequence[float]) -> Tuple[float, float]:
    """The median in percent, and half the width of its 95% interval, estimated from the quartiles."""
    ratio = benchlib.ratio(slow, fast)
    return 100 * (ratio.median - 1), 100 * 1.57 * (ratio.high - ratio.low) / math.sqrt(len(slow))


def percent_text(slow: Sequence[float], fast: Sequence[float]) -> str:
    return "{:+.1f}% ± {:.1f}".format(*slowdown(slow, fast))


def measure(name: str, workload: Workload, build: Path, folder: Path, rounds: int, scale: int) -> None:
    workload.prepare(folder, scale)
    events: List[int] = []

    def untraced() -> float:
        return seconds(workload.command, folder, workload.env)

    def traced() -> float:
        elapsed = seconds([*tracer(build, workload.adapter), *workload.command], folder, workload.env)
        events.append(sum(json.loads(path.read_text())["totals"]["emitted"] for path in folder.glob("out/*/run.json")))
        if not events[-1]:
            sys.exit(f"{name} recorded nothing")
        shutil.rmtree(folder / "out")
        return elapsed

    slices: Dict[str, Callable[[], float]] = {"untraced": untraced, "traced": traced, "again": untraced}
    if workload.adapter == "openmp":
        slices["on libomp"] = lambda: seconds(workload.command, folder, {**workload.env, "LD_PRELOAD": "libomp.so.5"})
    untraced()
    samples = benchlib.interleave(slices, rounds)
    peers = {key: values for key, values in samples.items() if key not in ("traced", "again")}
    verdict = (f"{percent_text(samples['traced'], samples['untraced'])}; "
               f"noise floor {percent_text(samples['again'], samples['untraced'])}")
    if "on libomp" in samples:
        verdict += f"; libomp alone {percent_text(samples['on libomp'], samples['untraced'])}"
    benchlib.row(f"{name} under `--{workload.adapter}`, {statistics.median(events):,.0f} events",
                 benchlib.Figure.of(samples["traced"]).text("s"), benchlib.peers_text(peers, "s"), verdict,
                 f"at most {TARGET_PERCENT}%", slowdown(samples["traced"], samples["untraced"])[0] <= TARGET_PERCENT)


def measure_calls(adapter: str, build: Path, folder: Path, rounds: int) -> None:
    """What each call costs: with a program's rate of events, this bounds a slowdown that is lost in the noise."""
    launcher = ["mpirun", "-np", "1"] if adapter == "mpi" else []
    command = [*launcher, str(build / "bin/bench-adapter-calls"), adapter, "crowd"]
    prefixes: List[List[str]] = [[], tracer(build, adapter)]
    samples: Dict[str, Tuple[List[float], List[float]]] = {}
    for _ in range(rounds):
        for side, prefix in enumerate(prefixes):
            for line in call([*prefix, *command], folder, MPI_ENV, subprocess.PIPE).splitlines():
                name, value = line.split(": ")
                samples.setdefault(name, ([], []))[side].append(float(value))
        shutil.rmtree(folder / "out")
    for name, (untraced, traced) in samples.items():
        added = statistics.median(traced) - statistics.median(untraced)
        benchlib.row(f"{name} under `--{adapter}`", benchlib.Figure.of(traced).text("ns"),
                     benchlib.peers_text({"untraced": untraced}, "ns"), f"{added:+.0f} ns",
                     f"+{MOST_ADDED_NS[name]} ns" if name in MOST_ADDED_NS else "",
                     added <= MOST_ADDED_NS[name] if name in MOST_ADDED_NS else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--scale", type=int, default=2, help="size of the inputs")
    parser.add_argument("--only", action="append", choices=[*WORKLOADS, "calls"])
    options = parser.parse_args()
    chosen = options.only or [*WORKLOADS, "calls"]
    if "calls" in chosen and (options.build / "bin/bench-adapter-calls").exists():
        with tempfile.TemporaryDirectory(prefix="tt-bench-") as folder:
            for kind in ("pthread", "openmp", "mpi"):
                measure_calls(kind, options.build.resolve(), Path(folder), min(options.rounds, 5))
    for name in filter(chosen.__contains__, WORKLOADS):
        workload = WORKLOADS[name]
        adapter = options.build / f"lib/libticktrail-{workload.adapter}.so"
        if not shutil.which(workload.program) or not adapter.exists():
            benchlib.row(f"{name} under `--{workload.adapter}`", "not installed", "", "", "", None)
            continue
        with tempfile.TemporaryDirectory(prefix="tt-bench-") as folder:
            measure(name, workload, options.build.resolve(), Path(folder), options.rounds, options.scale)


if __name__ == "__main__":
    main()
