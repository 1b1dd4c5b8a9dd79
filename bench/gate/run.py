#!/usr/bin/env python3
"""How often `ticktrail diff --fail-over 10` is wrong, with five repeats a side, while busy loops come and go.

The program is a writer and a reader that contend for a lock. Each set of repeats has its own number of busy loops.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import List, Sequence

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchlib import row  # noqa: E402

SLOWER = tuple(f"{name}={1 / 1.2}" for name in ("first", "second", "third"))


def record(build: Path, recording: str, out: Path, words: Sequence[str], chance: random.Random) -> Path:
    cores = len(os.sched_getaffinity(0))
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(chance.randint(cores, 2 * cores))]
    try:
        subprocess.run([str(build / "bin/ticktrail"), *recording.split(), "--repeat", "5", "--out", str(out), "--",
                        str(build / "bench/whatif/shapes"), "reader", "loops", *words], check=True, capture_output=True)
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    return out


def fails(build: Path, a: Path, b: Path) -> bool:
    result = subprocess.run([str(build / "bin/ticktrail"), "diff", "--fail-over", "10", str(a), str(b)],
                            capture_output=True, text=True)
    if result.returncode and "over the limit" not in result.stderr:
        sys.exit(result.stderr)
    return result.returncode != 0


def measure(build: Path, folder: Path, recording: str, sets: int) -> None:
    chance = random.Random(1)
    same: List[Path] = []
    caught = 0
    for turn in range(sets):
        same.append(record(build, recording, folder / f"same.{turn}", (), chance))
        caught += fails(build, same[-1], record(build, recording, folder / f"slower.{turn}", SLOWER, chance))
    pairs = [(a, b) for i, a in enumerate(same) for j, b in enumerate(same) if 1 <= abs(i - j) <= 2]
    alarms = sum(fails(build, a, b) for a, b in pairs)
    row(f"false alarms, `{recording}`", f"{alarms} in {len(pairs)} comparisons of {sets} sets", "", "", "1 in 50",
        alarms <= len(pairs) / 50)
    row(f"a 20% slowdown caught, `{recording}`", f"{caught} of {sets} times", "", "", "19 in 20", caught >= 0.95 * sets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--sets", type=int, default=20)
    options = parser.parse_args()
    for recording in ("profile", "run --pthread"):
        with tempfile.TemporaryDirectory(prefix="tt-bench-") as folder:
            measure(options.build.resolve(), Path(folder), recording, options.sets)


if __name__ == "__main__":
    main()
