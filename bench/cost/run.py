#!/usr/bin/env python3
"""Compares the report's estimate of tracing's own cost with the CPU time that tracing added: run.py BUILD_DIR."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Dict, List, NamedTuple, Sequence

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchlib import Figure, number, row  # noqa: E402

# bash measures the program alone, without the collector beside it.
TIMED = ["bash", "-c", 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null 2>&1; } 2>"$0"']
MPI_ENV = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


class Workload(NamedTuple):
    name: str
    command: Sequence[object]
    flags: Sequence[str] = ()
    env: Dict[str, str] = {}


def workloads(build: Path) -> List[Workload]:
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    marks, calls = build / "bench/counters/deep_mark", build / "bin/bench-adapter-calls"
    threads = [*pinned, build / "bench/runtime/threads"]
    return [
        Workload("bursts of `tt_mark`", [build / "bench/trace/cost", 1, 100, 20000, 5, "mark"]),
        Workload("yields", [*threads, "yield", 200_000]),
        Workload("yields, `TICKTRAIL_ON_FULL=drop`", [*threads, "yield", 5_000_000], env={"TICKTRAIL_ON_FULL": "drop"}),
        Workload("creates and joins", [*threads, "create", 100_000]),
        Workload("`TICKTRAIL_SITES=call-path`", [marks], env={"TICKTRAIL_SITES": "call-path"}),
        Workload("`TICKTRAIL_COUNTERS=page-faults`", [marks], env={"TICKTRAIL_COUNTERS": "page-faults"}),
        Workload("waits, `--pthread`", [calls, "pthread"], ["--pthread"]),
        Workload("waits among 10,000 threads, `--pthread`", [calls, "pthread", "crowd"], ["--pthread"]),
        Workload("threads that start and end, `--pthread`", [*pinned, calls, "threads"], ["--pthread"]),
        Workload("regions and tasks, `--openmp`", [calls, "openmp"], ["--openmp"]),
        Workload("messages, `--mpi`", [calls, "mpi"], ["--mpi"], MPI_ENV),
        Workload("a pipe, `--kernel`", [*pinned, "perf", "bench", "sched", "pipe", "-l", 50_000], ["--kernel"]),
        Workload("short sleeps, `--kernel`", [calls, "sleeps"], ["--kernel"]),
    ]


def measure(workload: Workload, build: Path, scratch: Path, rounds: int) -> None:
    env = {key: value for key, value in os.environ.items() if not key.startswith("TICKTRAIL_")}
    env.update(workload.env, TICKTRAIL_SOCKET=str(scratch / "no-collector"))
    tool, out = build / "bin/ticktrail", scratch / "out"

    def cpu_ms(prefix: Sequence[object], **settings: str) -> float:
        words = [*prefix, *TIMED, scratch / "times", *workload.command]
        subprocess.run(list(map(str, words)), env={**env, **settings}, check=True, stderr=subprocess.DEVNULL)
        return 1000 * sum(map(float, (scratch / "times").read_text().split()))
    added, estimated = [], []
    for _ in range(rounds):
        untraced = cpu_ms([], TICKTRAIL_DETAIL="off", TICKTRAIL_COUNTERS="none")
        added.append(cpu_ms([tool, "run", "--out", out, "--format", "csv", *workload.flags, "--"]) - untraced)
        report = subprocess.run([tool, "report", "--json", out], check=True, capture_output=True).stdout
        estimated.append(json.loads(report)["tracing_estimate_ns"] / 1e6)
        shutil.rmtree(out)
    ours, truth = Figure.of(estimated), Figure.of(added)
    row(f"Tracing's own cost: {workload.name}", f"estimated {ours.text('ms')}", f"added {truth.text('ms')}",
        f"{number(ours.median / truth.median)} x", "0.5 to 2 x", 0.5 <= ours.median / truth.median <= 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for workload in workloads(options.build.resolve()):
            measure(workload, options.build.resolve(), Path(scratch), options.rounds)


if __name__ == "__main__":
    main()
