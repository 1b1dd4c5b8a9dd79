#!/usr/bin/env python3
"""Prints what counters and site grains add to an event, as rows of the benchmark table: run.py BUILD_DIR."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Dict

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchlib import Figure, interleave, peers_text, ratio, row  # noqa: E402

COUNTER_SETS = ("cycles,instructions", "page-faults", "page-faults,task-clock,minor-faults,major-faults")


def cost(build: Path, scratch: str, settings: Dict[str, str], *arguments: str) -> float:
    env = {key: value for key, value in os.environ.items() if not key.startswith("TICKTRAIL_")}
    # A small ring has had its first touches by the later slices.
    env.update({"TICKTRAIL_COUNTERS": "none", "TICKTRAIL_RING_SIZE": "1M", **settings})
    command = [str(build / "bin/ticktrail"), "run", "--out", scratch, "--format", "none", "--",
               str(build / "bench/counters/deep_mark"), *arguments]
    return float(subprocess.run(command, env=env, check=True, capture_output=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure = partial(cost, options.build, scratch)
        slices = {"a plain event": partial(measure, {}), "backtrace()": partial(measure, {}, "libc")}
        for grain in ("function", "call-path"):
            slices[f"an event at `{grain}` grain"] = partial(measure, {"TICKTRAIL_SITES": grain})
        for names in COUNTER_SETS:
            trial = subprocess.run([options.build / "bin/ticktrail", "counters", names], capture_output=True)
            if trial.returncode == 0:
                slices[f"an event with `{names}`"] = partial(measure, {"TICKTRAIL_COUNTERS": names})
        samples = interleave(slices, options.rounds)
    for name in list(samples)[2:]:
        peer = "backtrace()" if "call-path" in name else "a plain event"
        row(name, Figure.of(samples[name]).text("ns"), peers_text({peer: samples[peer]}, "ns"),
            ratio(samples[name], samples[peer]).text("x"), "", None)


if __name__ == "__main__":
    main()
