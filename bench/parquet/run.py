#!/usr/bin/env python3
"""Parquet beside CSV: its size, the collector's rate, the report's speed, and a small window out of a long run."""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Dict, List

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchlib import Figure, interleave, number, peers_text, ratio, row  # noqa: E402
from rig import Rig  # noqa: E402

MEGA = 1e6
FORMATS = ("parquet", "csv")
BLOCK = {"TICKTRAIL_ON_FULL": "block", "TICKTRAIL_BLOCK_TIMEOUT": "60s"}
OVERHEAD_EVENTS = 144  # for each round


class Bench:
    def __init__(self, rig: Rig, scale: float, rounds: int) -> None:
        self.rig, self.scale, self.rounds = rig, scale, rounds
        self.bin = rig.build / "bin"

    def record(self, formats: str, *command: object) -> Path:
        """With the default counters. It replaces the last run."""
        out = self.rig.scratch / "runs"
        shutil.rmtree(out, ignore_errors=True)
        env = {key: value for key, value in self.rig.env.items() if key != "TICKTRAIL_COUNTERS"}
        subprocess.run(list(map(str, [self.bin / "ticktrail", "run", "--out", out, "--format", formats, *command])),
                       env={**env, **BLOCK}, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return next(out.iterdir())

    def seconds(self, *arguments: object) -> float:
        began = time.monotonic()
        self.rig.output(self.bin / "ticktrail", "report", *arguments)
        return time.monotonic() - began

    def flood(self, events: float) -> List[object]:
        return [self.rig.programs / "flood", int(events * self.scale)]

    def overhead(self, events: float, *flags: object) -> List[object]:
        return [self.bin / "overhead", "-o", int(events * self.scale / OVERHEAD_EVENTS), *flags]


def total(run: Path, key: str) -> int:
    return int(json.loads((run / "run.json").read_text())["totals"][key])


def sizes(bench: Bench) -> None:
    text = bench.rig.scratch / "text"
    manual = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[2].glob("docs/*.md")))
    text.write_bytes(manual * int(400 * MEGA * bench.scale / len(manual)))

    def size(command: List[object], formats: str) -> float:
        run = bench.record(formats, *command)
        return total(run, "bytes") / total(run, "written")

    pipeline: List[object] = [bench.bin / "pipeline", text]
    for name, command, most in (("overhead", bench.overhead(3 * MEGA), 2), ("pipeline", pipeline, 2.5)):
        samples = interleave({formats: partial(size, command, formats) for formats in FORMATS}, bench.rounds)
        ours = Figure.of(samples["parquet"])
        row(f"bytes an event, `{name}`", ours.text("B"), peers_text({"CSV": samples["csv"]}, "B"),
            ratio(samples["csv"], samples["parquet"]).text("x smaller"), f"{most} B", ours.median <= most)
    text.unlink()


def collector(bench: Bench) -> None:
    def rate(formats: str) -> float:
        with bench.rig.collector(formats) as cost:
            bench.rig.output(*bench.flood(20 * MEGA), **BLOCK)
        assert cost.lost == 0
        return cost.written / cost.cpu_seconds / MEGA

    rates = interleave({formats: partial(rate, formats) for formats in FORMATS}, bench.rounds)
    ours = Figure.of(rates["parquet"])
    row("collector, events a CPU second", ours.text("M"), peers_text({"CSV": rates["csv"]}, "M"),
        ratio(rates["parquet"], rates["csv"]).text("x"), "30 M", ours.median >= 30)


def report(bench: Bench) -> None:
    run = bench.record("csv,parquet", *bench.overhead(10 * MEGA, "-i", 100))
    events = total(run, "written") / MEGA
    cpu: Dict[str, List[float]] = {formats: [] for formats in FORMATS}

    def rate(formats: str) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds = bench.seconds(run / f"events.{formats}")
        cpu[formats].append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
        return events / seconds

    os.sync()
    rates = interleave({formats: partial(rate, formats) for formats in FORMATS}, bench.rounds)
    lead = ratio(rates["parquet"], rates["csv"])
    row(f"`report`, {number(events)} M events of `overhead`", Figure.of(rates["parquet"]).text("M events/s"),
        peers_text({"CSV": rates["csv"]}, "M events/s"),
        f"{lead.text('x')}; {number(ratio(cpu['csv'], cpu['parquet']).median)} x by CPU time", "2 x", lead.median >= 2)


def window(bench: Bench) -> None:
    for name, command in (("`overhead`", bench.overhead(100 * MEGA, "-i", 10)), ("spans", bench.flood(100 * MEGA))):
        run = bench.record("parquet", *command)
        middle = total(run, "wall_ns") // 2
        flags = ["--from", f"{middle}ns", "--to", f"{middle + 10_000_000}ns"]
        seconds = Figure.of(bench.seconds(*flags, run) for _ in range(bench.rounds))
        whole = bench.seconds(run)
        row(f"`report` of 10 ms out of {number(total(run, 'written') / MEGA)} M events of {name}", seconds.text("s"),
            f"the whole run {number(whole)} s", f"{number(whole / seconds.median)} x", "0.2 s", seconds.median <= 0.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--quick", action="store_true", help="a tenth of the events, one round")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tt-bench-") as folder:
        bench = Bench(Rig(options.build.resolve(), Path(folder)), *((0.1, 1) if options.quick else (1.0, 5)))
        for measure in (sizes, collector, report, window):
            measure(bench)


if __name__ == "__main__":
    main()
