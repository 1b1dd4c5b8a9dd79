#!/usr/bin/env python3
"""How well `ticktrail whatif` predicts changes that are then really made, and how fast it replays.

Each round records the program, predicts from that one run, and records the changed program. Two cores are used.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Dict, List, Sequence, Tuple

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from adapters.workloads import write_text  # noqa: E402
from benchlib import Figure, interleave, number, ratio, row  # noqa: E402

HERE = Path(__file__).resolve().parent
CPUS = sorted(os.sched_getaffinity(0))[:2]
PIGZ, XZ, ZSTD = "pigz -p2 -k -f text", "xz -T2 -1 --block-size=1MiB -k -f text", "zstd -T2 -9 -B1MiB -q -f text"
SLOWED = "env LD_PRELOAD=./slowed.so "


@dataclass(frozen=True)
class Change:
    name: str
    flags: str  # of whatif
    before: str
    after: str
    cores: Tuple[int, int] = (2, 2)
    recording: str = "profile"


def faster(name: str, command: str, *speeds: str, recording: str = "profile") -> List[Change]:
    return [Change(name, f"--faster {speed}", command, f"{command} {speed}", recording=recording) for speed in speeds]


def cores(name: str, command: str, before: int, after: int, recording: str = "profile") -> Change:
    return Change(f"{name}, from {before} core{'s' * (before > 1)}", f"--cores {after}", command, command,
                  (before, after), recording)


CHANGES = [
    *faster("pipeline", "./shapes pipeline", "second=2", "second=12", "first=4"),
    cores("pipeline, `--pthread`", "./shapes pipeline", 2, 1, "run --pthread"),
    Change("two writers", "--without-lock table_lock", "./shapes writers", "./shapes writers nolock"),
    *faster("two writers", "./shapes writers", "second=2", "first=2"),
    Change("writer and reader, `--pthread`", "--without-lock table_lock", "./shapes reader", "./shapes reader nolock",
           recording="run --pthread"),
    *faster("fork-join", "./shapes fork-join", "second=3", "third=3"),
    Change("fork-join", "--parallel first", "./shapes fork-join", "./shapes fork-join spread"),
    *faster("two chains", "./shapes chains", "second=2"),
    *faster("processes", "./shapes processes", "second=2", "third=2"),
    *faster("task graph", "./tasks", "second=4", "third=2"),
    cores("task graph, no kernel events", "./tasks", 1, 2, "run"),
    *faster("OpenMP", "./loops", "second=3", "first=2", "third=2", recording="profile --openmp"),
    cores("pigz", PIGZ, 1, 2), cores("pigz", PIGZ, 2, 1), cores("xz", XZ, 1, 2), cores("zstd", ZSTD, 1, 2),
    cores("a shell pipeline of `gzip -1`, `gzip -d` and `sha256sum`", "sh pipe.sh", 1, 2),
    Change("pigz, with `deflate` slowed", "--faster second=1000", SLOWED + PIGZ, PIGZ),
    Change("xz, with `lzma_code` slowed", "--faster second=1000", SLOWED + XZ, XZ),
]


@dataclass(frozen=True)
class Rig:
    build: Path
    folder: Path

    def answer(self, *words: str) -> Dict[str, Any]:
        answer: Dict[str, Any] = json.loads(subprocess.run([str(self.build / "bin/ticktrail"), *words, "--json"],
                                                           cwd=self.folder, check=True, capture_output=True).stdout)
        return answer

    def record(self, recording: str, command: str, count: int) -> None:
        shutil.rmtree(self.folder / "job", ignore_errors=True)
        subprocess.run(["taskset", "-c", ",".join(map(str, CPUS[:count])), str(self.build / "bin/ticktrail"),
                        *recording.split(), "--out", "job", "--", *command.split()],
                       cwd=self.folder, check=True, capture_output=True)

    def prepare(self) -> None:
        for name in ("shapes", "tasks"):
            (self.folder / name).symlink_to(self.build / "bench/whatif" / name)
        for name, *flags in (("loops", "-fopenmp"), ("slowed.so", "-shared", "-fPIC")):
            subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{HERE.parent.parent}", *flags, "-o", name,
                            str(HERE / f"{Path(name).stem}.c")], cwd=self.folder, check=True)
        write_text(self.folder, 3)
        (self.folder / "pipe.sh").write_text("gzip -1 <text | gzip -d | sha256sum\n")


def try_change(rig: Rig, change: Change, rounds: int) -> float:
    """Returns the median of the rounds' errors, in percent of the changed program's wall time."""
    before, predicted, real, doubted = [], [], [], 0
    for _ in range(rounds):
        rig.record(change.recording, change.before, change.cores[0])
        answer = rig.answer("whatif", *change.flags.split(), "job")
        if "predicted_wall_ns" not in answer:
            sys.exit(f"{change.name}: no prediction: {answer['doubts']}")
        before.append(answer["measured_wall_ns"] / 1e6)
        predicted.append(answer["predicted_wall_ns"] / 1e6)
        doubted += not answer["trusted"]
        rig.record(change.recording, change.after, change.cores[1])
        real.append(rig.answer("report", "job")["wall_ns"] / 1e6)
    error = 100 * (ratio(predicted, real).median - 1)
    row(f"{change.name}: `{change.flags}`", f"{number(statistics.median(predicted))} ms predicted"
        + f", doubted {doubted} of {rounds} times" * (doubted > 0),
        f"{number(statistics.median(before))} ms before, {Figure.of(real).text('ms')} after", f"{error:+.1f}%", "10%",
        abs(error) <= 10)
    return abs(error)


def measure_speed(rig: Rig, rounds: int) -> None:
    """`diff` reads as `report` does, twice, but keeps no graph."""
    def seconds(*words: str) -> float:
        start = time.monotonic()
        rig.answer(*words)
        return time.monotonic() - start

    for kind, count in (("locks", 1000000), ("tasks", 500000), ("locks", 20000000)):
        with open(rig.folder / "events.csv", "wb") as events:
            subprocess.run([str(rig.build / "bench/report/events"), kind, str(count)], stdout=events, check=True)
        times = interleave({"report": lambda: seconds("report", "events.csv"),
                            "plain": lambda: seconds("diff", "events.csv", "events.csv") / 2}, rounds)
        added = ratio(times["report"], times["plain"])
        row(f"report with its replays, {count / 1e6:g} M events of {kind}", Figure.of(times["report"]).text("s"),
            f"without a graph {Figure.of(times['plain']).text('s')}", added.text("x"), "1.5 x", added.median <= 1.5)
        rate = Figure.of(answer["segments"] / answer["replay_ns"] * 1e3 for answer in
                         (rig.answer("whatif", "--cores", "8", "events.csv") for _ in range(rounds)))
        row(f"one replay, {count / 1e6:g} M events of {kind}", rate.text("M segments/s"), "", "", "5 M segments/s",
            rate.median >= 5)


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="the changes with this in their names, or `speed`")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory(prefix="tt-bench-") as folder:
        rig = Rig(options.build.resolve(), Path(folder))
        rig.prepare()
        errors = [try_change(rig, change, options.rounds) for change in CHANGES if options.only in change.name]
        if errors:
            row(f"error over {len(errors)} changes",
                f"median {statistics.median(errors):.1f}%, worst {max(errors):.1f}%",
                "", "", "3%; 10%", statistics.median(errors) <= 3 and max(errors) <= 10)
        if options.only in "speed":
            measure_speed(rig, options.rounds)


if __name__ == "__main__":
    main(sys.argv[1:])
