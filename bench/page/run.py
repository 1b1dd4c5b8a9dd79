#!/usr/bin/env python3
"""How long Chromium takes to open the HTML page of a large run, and to redraw it. It draws without a GPU."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import List

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchlib import Figure, interleave, number, peers_text, ratio, row  # noqa: E402
from browser import PROGRAM, Browser  # noqa: E402

# Zooms from the whole run into its middle, or into a close-up. Reading a pixel makes the canvas finish its drawing.
ZOOM = """
const [{show}, {canvas, draw}, {whole, timeline}, {showProfile}] =
    await Promise.all(["#state", "#timeline", "#data", "#flame"].map((name) => import(name)));
const middle = timeline.close_ups[0]?.start ?? (whole.from + whole.to) / 2, times = [[], []];
for (let length = whole.to - whole.from; length > 1000; length *= 0.85) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    show(middle - length / 2, length);
    draw();
    canvas.getContext("2d").getImageData(0, 0, 1, 1);
    const drawn = performance.now();
    showProfile();
    document.body.offsetHeight;
    times[0].push(drawn - start);
    times[1].push(performance.now() - drawn);
}
return times;"""


def opening_seconds(browser: Browser, page: Path) -> float:
    browser.open("about:blank")
    start = time.monotonic()
    browser.open(page.as_uri(), 1600, 1000)
    browser.run("")
    return time.monotonic() - start


def measure(browser: Browser, page: Path, what: str, rounds: int) -> None:
    empty = page.with_name("empty.html")
    empty.write_text("<!DOCTYPE html>")
    seconds = interleave({"empty": lambda: opening_seconds(browser, empty),
                          "page": lambda: opening_seconds(browser, page)}, rounds)
    opening = Figure.of(seconds["page"])
    row(f"opening the page, {what}", f"{opening.text('s')} for {number(page.stat().st_size / 1e6)} MB",
        peers_text({"an empty page": seconds["empty"]}, "s"), ratio(seconds["page"], seconds["empty"]).text("x"), "2 s",
        opening.median <= 2)
    opening_seconds(browser, page)
    frames, flames = browser.run(ZOOM)
    slow = sorted(frames)[len(frames) * 95 // 100]
    row(f"redrawing its timeline while zooming, {what}", f"{Figure.of(frames).text('ms')}; p95 {number(slow)} ms",
        peers_text({"its flame graph": flames}, "ms"), "", "16 ms at p95", slow <= 16)
    if browser.errors:
        sys.exit(f"the page of {what} has errors: {browser.errors}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--quick", action="store_true", help="2 million events, two rounds")
    options = parser.parse_args()
    if not PROGRAM:
        sys.exit("needs chromium")
    many, rounds = (2000000, 2) if options.quick else (50000000, 5)
    with tempfile.TemporaryDirectory(prefix="tt-bench-") as name:
        folder = Path(name)
        page = folder / "page.html"
        report: List[str] = [str(options.build / "bin/ticktrail"), "report", "--html", str(page)]
        browser = Browser(folder)
        try:
            # The last is about the longest run that is drawn whole.
            for kind, count in (("locks", many), ("tasks", many), ("spans", many), ("locks", 550000)):
                with subprocess.Popen([options.build / "bench/report/events", kind, str(count)],
                                      stdout=subprocess.PIPE) as events:
                    subprocess.run([*report, "-"], stdin=events.stdout, capture_output=True, check=True)
                measure(browser, page, f"{count / 1e6:g} M events of {kind}", rounds)
            (folder / "job").mkdir()
            subprocess.run([options.build / "bench/mpi/job", folder / "job", "256", str(many // 10), "7", "1"],
                           capture_output=True, check=True)
            subprocess.run([*report, str(folder / "job")], capture_output=True, check=True)
            measure(browser, page, f"{many / 1e7:g} M events of 256 ranks", rounds)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
