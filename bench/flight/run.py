#!/usr/bin/env python3
"""Prints what it costs to leave the flight recorder on, as rows of the benchmark table: run.py BUILD_DIR."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchlib import Figure, cpu_seconds, interleave, memory_mb, number, row, wait_for  # noqa: E402

SETTINGS = ["--keep-last", "2s", "--trigger", "request>20ms"]
PLANTED = 100


class Service:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.build, self.out = build, scratch / "out"
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("TICKTRAIL_")}
        self.env["TICKTRAIL_SOCKET"] = str(scratch / "socket")
        self.collector = subprocess.Popen([build / "bin/ticktraild", "--out", self.out, *SETTINGS], env=self.env,
                                          stderr=subprocess.DEVNULL)
        wait_for((scratch / "socket").exists)
        self.program = subprocess.Popen([build / "bench/flight/service"], env=self.env, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True, bufsize=1)

    def ask(self, line: str = "") -> Tuple[int, float]:
        assert self.program.stdin and self.program.stdout
        self.program.stdin.write(line + "\n")
        served, ns = map(int, self.program.stdout.readline().split())
        return served, ns / 1e9

    def control(self, *arguments: str) -> str:
        return subprocess.run([self.build / "bin/ticktrail", *arguments], env=self.env, check=True, text=True,
                              stdout=subprocess.PIPE).stdout

    def rate(self, detail: str) -> float:
        self.control("set", "--run", str(self.program.pid), "--detail", detail)
        time.sleep(0.2)
        before, began = self.ask()
        time.sleep(1)
        after, ended = self.ask()
        return (after - before) / (ended - began)

    def collector_share(self, seconds: float) -> float:
        before = cpu_seconds(self.collector.pid)
        time.sleep(seconds)
        return 100 * (cpu_seconds(self.collector.pid) - before) / seconds

    def catch(self, planted: int) -> Optional[float]:
        """Plants a slow request. Returns the time from its end until a complete snapshot has it."""
        ended = self.ask("slow")[1]
        while time.monotonic() < ended + 5:
            time.sleep(0.02)
            for path in self.out.glob("*/run.json"):
                info: Dict[str, Any] = json.loads(path.read_text())
                if info["state"] == "running":
                    continue
                delay = time.monotonic() - ended
                its_end = f"^end,.*,request,[^,]*,{planted}(,|$)"  # an earlier snapshot must not pass for this one
                found = subprocess.run(["grep", "-qE", its_end, path.parent / "events.csv"])
                shutil.rmtree(path.parent)
                if found.returncode == 0 and any("end_ns" in cause for cause in info["snapshot"]["triggers"]):
                    return delay
        return None

    def stop(self) -> None:
        self.program.communicate()
        self.collector.terminate()
        self.collector.wait()


def measure_steady(service: Service) -> None:
    time.sleep(3)
    share = Figure.of(service.collector_share(1) for _ in range(15))
    rates = interleave({"on": lambda: service.rate("full"), "off": lambda: service.rate("off")}, 21)
    service.rate("full")
    slowdown = Figure.of(100 * (off / on - 1) for on, off in zip(rates["on"], rates["off"]))
    events = 4 * Figure.of(rates["on"]).median / len(os.sched_getaffinity(0))
    row(f"Flight recorder: slowdown at {events:,.0f} events/s on each core", slowdown.text("%"), "", "", "1%",
        slowdown.median <= 1)
    row("Flight recorder: the collector, between snapshots", share.text("% of a core"), "", "", "2%", share.median <= 2)


def measure_catches(service: Service, seconds: float) -> None:
    time.sleep(3)
    began, cpu = time.monotonic(), cpu_seconds(service.collector.pid)
    delays: List[Optional[float]] = []
    memory = []
    for planted in range(1, PLANTED + 1):
        memory.append(memory_mb(service.collector.pid, "RssAnon"))
        delays.append(service.catch(planted))
        time.sleep(max(0, began + seconds * planted / PLANTED - time.monotonic()))
    elapsed, caught = time.monotonic() - began, [delay for delay in delays if delay is not None]
    share = 100 * (cpu_seconds(service.collector.pid) - cpu) / elapsed
    lost = json.loads(service.control("status", "--json"))["totals"]["lost"]
    row("Flight recorder: planted slow requests caught", f"{len(caught)} of {PLANTED}; {lost} events lost", "", "",
        "all", len(caught) == PLANTED)
    row("Flight recorder: from the request's end to its snapshot on disk",
        f"{Figure.of(caught).text('s')}, at most {number(max(caught))}", "", "", "1 s", max(caught) <= 1)
    row(f"Flight recorder: the collector, with a snapshot every {number(elapsed / PLANTED)} s",
        f"{number(share)} % of a core", "", "", "2%", share <= 2)
    first, last = Figure.of(memory[:10]), Figure.of(memory[-10:])
    row(f"Flight recorder: the collector's `RssAnon` over {elapsed / 60:.0f} minutes",
        f"first tenth {first.text('MB')}, last {last.text('MB')}", "", f"{number(last.median / first.median)} x",
        "flat", last.median <= 1.1 * first.median)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--seconds", type=float, default=600, help="over which the slow requests are planted")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        service = Service(options.build, Path(scratch))
        try:
            measure_steady(service)
            measure_catches(service, options.seconds)
        finally:
            service.stop()


if __name__ == "__main__":
    main()
