#!/usr/bin/env python3
"""What recording through the kernel costs and yields, beside `perf record` with the same events.

Run it as root for the full set of events. perf then runs in a mount namespace of its own, which has tracefs.
"""

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Dict, List, Optional, Sequence, Tuple

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from adapters.workloads import write_text  # noqa: E402
from benchlib import Figure, interleave, number, peers_text, ratio, row  # noqa: E402

CORES = len(os.sched_getaffinity(0))
PROGRAMS = {"xz": ("xz", f"-T{CORES}", "-1", "--block-size=1MiB", "-c", "for-xz"),
            "zstd": ("zstd", f"-T{CORES}", "-12", "-B1MiB", "-c", "for-zstd"),
            "pigz": ("pigz", f"-p{CORES}", "-c", "for-pigz")}
TIMED = ("bash", "-c", """
    tool_times() {
        for pid in $PPID $(</proc/$PPID/task/$PPID/children); do
            ((pid == $$)) || cat /proc/$pid/task/*/schedstat
        done
    }
    tool_times >before
    start=$EPOCHREALTIME TIMEFORMAT="%3U %3S"
    { time "$@" >/dev/null; } 2>times || exit
    echo $start $EPOCHREALTIME >>times
    tool_times >after || true""", "timed")
WITH_TRACEFS = ("unshare", "--mount", "sh", "-c", 'mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"', "sh")
MEGA = 1e6
Tools = Dict[str, Callable[[], List[str]]]  # the words that go before a command


@dataclass(frozen=True)
class Outcome:
    wall: float  # of the command itself
    cpu: float  # the same
    tool_cpu: float  # of the tool's processes meanwhile
    tool_cpu_outside: float  # and before and after
    after: float  # from the command's exit until all has ended


@dataclass(frozen=True)
class Rig:
    build: Path
    folder: Path
    rounds: int

    def ticktrail(self, *arguments: str) -> List[str]:
        return [str(self.build / "bin/ticktrail"), *arguments]

    def ours(self, *verb: str) -> List[str]:
        """By default all that `profile` does for a program with threads, except for the report."""
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        return self.ticktrail(*(verb or ("run", "--kernel", "--pthread", "--format=csv")), "--out", "out", "--")

    def perf(self, stacks: bool) -> List[str]:
        """Stacks on samples alone, which is the most that perf can afford."""
        (self.folder / "perf.data").unlink(missing_ok=True)
        is_root = os.geteuid() == 0
        tracepoints = ["-e", "sched:sched_waking", "-e", "net:netif_rx"] * is_root
        return [*WITH_TRACEFS * is_root, "perf", "record", "--quiet", "--no-buildid-cache", "--switch-events",
                "-e", f"cpu-clock/freq=999{',call-graph=dwarf' * stacks}/", *tracepoints, "--"]

    def start(self, command: Sequence[str]) -> "subprocess.Popen[bytes]":
        with open(self.folder / "stdout", "wb") as out, open(self.folder / "stderr", "wb") as errors:
            return subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=out, stderr=errors,
                                    env={**os.environ, "TMPDIR": str(self.folder), "LC_ALL": "C"})

    def finish(self, process: "subprocess.Popen[bytes]") -> float:
        """Returns the CPU time of it and its descendants."""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            sys.exit(f"{process.args!r} failed:\n{(self.folder / 'stderr').read_text(errors='replace')}")
        return float(usage.ru_utime + usage.ru_stime)

    def output(self, command: Sequence[str]) -> str:
        self.finish(self.start(command))
        return (self.folder / "stdout").read_text(errors="replace")

    def timed(self, tool: Sequence[str], command: Sequence[str], then: Sequence[str] = ()) -> Outcome:
        cpu = self.finish(self.start([*tool, *TIMED, *command]))
        if then:
            self.finish(self.start(then))
        ended = time.time()
        user, system, start, end = map(float, (self.folder / "times").read_text().split())
        before, after = (sum(map(int, (self.folder / name).read_text().split()[::3])) for name in ("before", "after"))
        meanwhile = (after - before) / 1e9
        return Outcome(end - start, user + system, meanwhile, cpu - user - system - meanwhile, ended - end)


def write_input(rig: Rig, name: str, seconds: float) -> None:
    """As much as takes the program that long on this machine."""
    text, path = (rig.folder / "text").read_bytes(), rig.folder / PROGRAMS[name][-1]
    path.write_bytes(text)
    size = int(len(text) * seconds / rig.timed([], PROGRAMS[name]).wall)
    path.write_bytes((text * (size // len(text) + 1))[:size])


def percent(slow: Sequence[float], fast: Sequence[float]) -> Figure:
    return Figure.of(100 * (above / below - 1) for above, below in zip(slow, fast))


def slowdown(rig: Rig, name: str) -> None:
    tools: Tools = {"alone": list, "ours": rig.ours, "perf": partial(rig.perf, True)}
    outcomes: Dict[str, List[Outcome]] = {tool: [] for tool in tools}

    def once(tool: str) -> float:
        outcomes[tool].append(rig.timed(tools[tool](), PROGRAMS[name]))
        return outcomes[tool][-1].wall

    wall = interleave({tool: partial(once, tool) for tool in tools}, rig.rounds)

    def judge(tool: str) -> Tuple[str, bool]:
        slower = percent(wall[tool], wall["alone"])
        own = Figure.of(100 * outcome.tool_cpu / outcome.cpu for outcome in outcomes[tool])
        outside = Figure.of(1000 * outcome.tool_cpu_outside for outcome in outcomes[tool])
        return (f"wall {slower.text('%')}; own CPU time {own.text('%')}, and {number(outside.median)} ms before and "
                "after", max(slower.median, own.median) <= 2)

    ours, is_met = judge("ours")
    row(f"kernel events: slowdown of {name}, {number(Figure.of(wall['alone']).median)} s on {CORES} cores", ours,
        f"perf {judge('perf')[0]}", ratio(wall["ours"], wall["perf"]).text("x"), "2%", is_met)


def count_samples(events: Path) -> Tuple[int, int]:
    """All, and those that reach their thread's entry."""
    is_cut = {"": False}
    samples = whole = 0
    with open(events, newline="", encoding="utf-8") as rows:
        for event in csv.DictReader(rows):
            if event["type"] == "frame":
                is_cut[event["unit"]] = event["name"] == "cut" or is_cut[event["arg"]]
            elif event["type"] == "sample":
                samples += 1
                whole += not is_cut[event["arg"]]
    return samples, whole


def named_share(rig: Rig) -> float:
    path = json.loads(rig.output(rig.ticktrail("report", "--json", "out")))["critical_path"]
    named = sum(function["self_ns"] for function in path["functions"])
    named += sum(wait["wait_ns"] for wait in path["waits"] if wait["reason"] != "unknown")
    return float(100 * named / path["total_ns"])


def yields(rig: Rig, name: str) -> None:
    report = ("perf", "report", "--stdio")
    waits = interleave({"ours": lambda: rig.timed(rig.ours("profile", "--pthread"), PROGRAMS[name]).after,
                        "perf": lambda: rig.timed(rig.perf(True), PROGRAMS[name], report).after}, min(rig.rounds, 2))
    kernel = next((rig.folder / "out").glob("**/kernel.*/run.json")).parent
    samples, whole = count_samples(kernel / "events.csv")
    theirs = rig.output(["perf", "script", "--no-inline", "-F", "event,ip,sym"]).split("cpu-clock")[1:]
    their_whole = sum(bool(re.search(r"__libc_start_main|start_thread|clone3?\b", stack)) for stack in theirs)
    row(f"samples of {name} unwound to the entry", f"{100 * whole / samples:.2f}% of {samples:,}",
        f"perf {100 * their_whole / len(theirs):.2f}%, where libc's symbols tell", "", "99%", whole >= 0.99 * samples)
    share = named_share(rig)
    row(f"critical path of {name} with a function or a reason", f"{share:.1f}%", "perf has no path", "", "95%",
        share >= 95)
    size = sum(path.stat().st_size for path in kernel.iterdir()) / samples
    their_size = (rig.folder / "perf.data").stat().st_size / len(theirs)
    row(f"stored for a sample of {name}, with all other kernel events", f"{number(size)} B",
        f"perf {number(their_size)} B", f"{size / their_size:.3f} x", "a tenth", size <= their_size / 10)
    speed = ratio(waits["ours"], waits["perf"])
    row(f"from the exit of {name} to the report", Figure.of(waits["ours"]).text("s"),
        peers_text({"perf report": waits["perf"]}, "s"), speed.text("x"), "faster", speed.median < 1)


def ping_pong(rig: Rig, loops: int) -> None:
    """On one core, where a round trip is two context switches and nothing else."""
    game = ["taskset", "-c", str(min(os.sched_getaffinity(0))), "perf", "bench", "sched", "pipe", "-l", str(loops)]
    tools: Tools = {"alone": list, "ours": rig.ours, "perf without stacks": partial(rig.perf, False)}
    lost: List[int] = []

    def once(tool: str) -> float:
        figure = float(re.findall(r"([\d.]+) usecs/op", rig.output([*tools[tool](), *game]))[0])
        if tool == "ours":
            lost.extend(json.loads(info.read_text())["totals"]["lost"] for info in rig.folder.glob("out/**/run.json"))
        return figure

    trips = interleave({tool: partial(once, tool) for tool in tools}, rig.rounds)
    ours = trips.pop("ours")
    cost = ratio(ours, trips["perf without stacks"])
    row("kernel events: a pipe's round trip", f"{Figure.of(ours).text('µs')}, {sum(lost)} events lost",
        peers_text(trips, "µs"), cost.text("x"), "no more than perf", cost.median <= 1)


def memory_of(pid: int) -> Optional[Tuple[float, float]]:
    """In MB: its own, and all of it with its rings and the kernel's buffers. None once it has gone."""
    try:
        status, maps = (Path(f"/proc/{pid}/{name}").read_text() for name in ("status", "maps"))
    except OSError:
        return None
    sizes = {key: 1024 * int(size) for key, size in re.findall(r"(RssAnon|VmRSS):\s+(\d+)", status)}
    buffers = sum(int(end, 16) - int(start, 16) for start, end in re.findall(r"(?m)^(\w+)-(\w+) .*perf_event", maps))
    return (sizes["RssAnon"] / MEGA, (sizes["VmRSS"] + buffers) / MEGA) if sizes and buffers else None


def watch(rig: Rig, command: Sequence[str]) -> List[Tuple[float, float]]:
    """The memory of whichever has the kernel's buffers: the process, or one of its children."""
    process = rig.start(command)
    readings: List[Tuple[float, float]] = []
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        readings += [reading for reading in map(memory_of, [process.pid, *map(int, children)]) if reading]
        time.sleep(0.1)
    rig.finish(process)
    return readings


def memory(rig: Rig, what: str, script: str, has_peer: bool) -> None:
    ours = watch(rig, [*rig.ours(), "bash", "-c", script])
    theirs = watch(rig, [*rig.perf(True), "bash", "-c", script]) if has_peer else []
    peak, early = max(total for _, total in ours), max(own for own, _ in ours[:len(ours) // 3 + 1])
    late = max(own for own, _ in ours)
    row(f"the recorder's memory over {what}",
        f"{number(peak)} MB; its heap {number(early)} MB after a third, {number(late)} MB at the end",
        f"perf {number(max(total for _, total in theirs))} MB" if theirs else "perf would write gigabytes", "",
        "200 MB, and flat", peak < 200 and late - early < 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--quick", action="store_true", help="small inputs, one round")
    parser.add_argument("--ten-minutes", action="store_true", help="also watch the recorder's memory for that long")
    parser.add_argument("--seconds", type=float, default=2, help="the length of one compression (default: 2)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tt-bench-") as folder:
        rig = Rig(options.build.resolve(), Path(folder), 1 if options.quick else 7)
        write_text(rig.folder, CORES)
        for name in PROGRAMS:
            write_input(rig, name, 0.5 if options.quick else options.seconds)
            slowdown(rig, name)
        ping_pong(rig, 20000 if options.quick else 100000)
        for name in PROGRAMS:
            yields(rig, name)
        count = 1000 if options.quick else 10000
        memory(rig, f"{count:,} processes", f"for ((i = 0; i < {count}; i++)); do /bin/true; done", True)
        if options.ten_minutes:
            turns = "; ".join(" ".join(command) for command in PROGRAMS.values())
            memory(rig, "ten minutes", f"while ((SECONDS < 600)); do {turns}; done >/dev/null", False)


if __name__ == "__main__":
    main()
