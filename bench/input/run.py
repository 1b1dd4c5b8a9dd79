#!/usr/bin/env python3
"""The speed and peak memory of the reader alone, and of `ticktrail variance`, on runs of 50 million events."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import List, Sequence

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchlib import Figure, interleave, number, peers_text, ratio, row  # noqa: E402
from report.run import seconds  # noqa: E402

MEGA = 1e6


def measure(what: str, command: Sequence[str], events: Path, count: int, rounds: int) -> None:
    result = events.with_name("result")
    peaks: List[float] = []
    rates = interleave({"ours": lambda: count / MEGA / seconds([*command, str(events)], result, peaks),
                        "wc -l": lambda: count / MEGA / seconds(["wc", "-l", str(events)], result, [])}, rounds)
    rate = Figure.of(rates["ours"])
    row(what, f"{rate.text('M events/s')} in {number(max(peaks))} MB",
        peers_text({"wc -l": rates["wc -l"]}, "M lines/s"), ratio(rates["ours"], rates["wc -l"]).text("x"),
        "5 M events/s, 256 MB", rate.median >= 5 and max(peaks) < 256)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--quick", action="store_true", help="2 million events, one round")
    options = parser.parse_args()
    count, rounds = (2000000, 1) if options.quick else (50000000, 3)
    reader = [str(options.build / "bench/input/count")]
    variance = [str(options.build / "bin/ticktrail"), "variance", "--json"]
    with tempfile.TemporaryDirectory(prefix="tt-bench-") as folder:
        events = Path(folder) / "events.csv"
        for kind in ("locks", "spans"):
            seconds([str(options.build / "bench/report/events"), kind, str(count)], events, [])
            os.sync()
            what = f"{count / MEGA:g} M CSV events of {kind}"
            measure(f"reader, {what}", reader, events, count, rounds)
            measure(f"variance, {what}", variance, events, count, rounds)


if __name__ == "__main__":
    main()
