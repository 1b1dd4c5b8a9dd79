#!/usr/bin/env python3
"""The speed and peak memory of `ticktrail report`, and the size of its page, on runs of 50 million events."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import List, Sequence

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchlib import Figure, interleave, number, peers_text, ratio, row  # noqa: E402

MEGA = 1e6


def seconds(command: Sequence[str], output: Path, peaks: List[float]) -> float:
    """Also notes the command's peak resident size, in MB."""
    with open(output, "wb") as out, tempfile.TemporaryFile() as errors:
        start = time.monotonic()
        process = subprocess.Popen(command, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{' '.join(command)} failed: {errors.read().decode()}")
    peaks.append(usage.ru_maxrss * 1024 / MEGA)
    return elapsed


def measure(build: Path, folder: Path, kind: str, count: int, rounds: int) -> None:
    events, result, page = folder / "events.csv", folder / "result", folder / "page.html"
    seconds([str(build / "bench/report/events"), kind, str(count)], events, [])
    os.sync()
    report = [str(build / "bin/ticktrail"), "report", "--json", str(events)]
    peaks: List[float] = []
    rates = interleave({"report": lambda: count / MEGA / seconds(report, result, peaks),
                        "wc -l": lambda: count / MEGA / seconds(["wc", "-l", str(events)], result, [])}, rounds)
    page_peaks: List[float] = []
    page_rate = count / MEGA / seconds([*report, "--html", str(page)], result, page_peaks)
    if json.loads(result.read_text())["events"] < count:
        sys.exit(f"the report of {kind} has too few events")

    what = f"{count / MEGA:g} M events of {kind}"
    rate, size = Figure.of(rates["report"]), page.stat().st_size / MEGA
    row(f"report, {what}", rate.text("M events/s"), peers_text({"wc -l": rates["wc -l"]}, "M lines/s"),
        ratio(rates["report"], rates["wc -l"]).text("x"), "5 M events/s", rate.median >= 5)
    row(f"report's peak memory, {what}", f"{number(max(peaks))} MB; {number(page_peaks[0])} MB with --html",
        f"the file is {number(events.stat().st_size / MEGA)} MB", "", "256 MB", max(peaks + page_peaks) < 256)
    row(f"HTML page, {what}", f"{number(size)} MB, made at {number(page_rate)} M events/s", "", "", "20 MB", size < 20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--quick", action="store_true", help="2 million events, one round")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tt-bench-") as folder:
        for kind in ("locks", "tasks", "spans"):
            measure(options.build, Path(folder), kind, *((2000000, 1) if options.quick else (50000000, 3)))


if __name__ == "__main__":
    main()
