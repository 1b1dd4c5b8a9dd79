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
from workloads import WORKLOADS, Workload  # noqa: E402

TARGET_PERCENT = 2


def seconds(command: Sequence[str], folder: Path, env: Dict[str, str]) -> float:
    start = time.perf_counter()
    result = subprocess.run(command, cwd=folder, env={**os.environ, "TMPDIR": str(folder), **env},
                            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
    return time.perf_counter() - start


def slowdown(slow: Sequence[float], fast: Sequence[float]) -> Tuple[float, float]:
    """The median in percent, and half the width of its 95% interval, estimated from the quartiles."""
    ratio = benchlib.ratio(slow, fast)
    return 100 * (ratio.median - 1), 100 * 1.57 * (ratio.high - ratio.low) / math.sqrt(len(slow))


def percent_text(slow: Sequence[float], fast: Sequence[float]) -> str:
    return "{:+.1f}% ± {:.1f}".format(*slowdown(slow, fast))


def measure(name: str, workload: Workload, build: Path, folder: Path, rounds: int, scale: int) -> None:
    workload.prepare(folder, scale)
    tracer = [str(build / "bin/ticktrail"), "run", f"--{workload.adapter}", "--out", "out", "--"]
    events: List[int] = []

    def untraced() -> float:
        return seconds(workload.command, folder, workload.env)

    def traced() -> float:
        elapsed = seconds([*tracer, *workload.command], folder, workload.env)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--scale", type=int, default=3, help="size of the inputs")
    parser.add_argument("--only", action="append", choices=list(WORKLOADS))
    options = parser.parse_args()
    for name in options.only or WORKLOADS:
        workload = WORKLOADS[name]
        adapter = options.build / f"lib/libticktrail-{workload.adapter}.so"
        if not shutil.which(workload.program) or not adapter.exists():
            benchlib.row(f"{name} under `--{workload.adapter}`", "not installed", "", "", "", None)
            continue
        with tempfile.TemporaryDirectory(prefix="tt-bench-") as folder:
            measure(name, workload, options.build.resolve(), Path(folder), options.rounds, options.scale)


if __name__ == "__main__":
    main()
