"""Collectors, ours and LTTng's, on private sockets, and what they cost."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Sequence

from benchlib import cpu_seconds, memory_mb, wait_for

HERE = Path(__file__).resolve().parent / "trace"
CPUS = sorted(os.sched_getaffinity(0))
LTTNG_RING = ["--subbuf-size=4M", "--num-subbuf=4"]  # as large as ours


def children(pid: int) -> List[str]:
    return [child for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()]


def kernel_seconds() -> float:
    """Kernel threads and interrupts, after all dirty data has been written."""
    os.sync()
    interrupts = sum(map(int, Path("/proc/stat").read_text().split()[6:8])) / os.sysconf("SC_CLK_TCK")
    return interrupts + sum(map(cpu_seconds, children(2)))


@dataclass
class Cost:
    """Filled in when the collector has stopped."""

    pid: int
    cpu_seconds: float = 0
    wall_seconds: float = 0
    written: int = 0
    lost: int = 0
    anonymous_mb: float = 0


class Rig:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.build, self.scratch, self.programs = build, scratch, build / "bench/trace"
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("TICKTRAIL_")}
        self.env.update(TICKTRAIL_SOCKET=str(scratch / "socket"), LTTNG_HOME=str(scratch),
                        LTTNG_UST_ALLOW_BLOCKING="1")
        has_tools = all(map(shutil.which, ("lttng", "babeltrace2")))
        self.has_lttng = has_tools and all(map(self.with_lttng, ("cost", "flood")))

    def with_lttng(self, name: str) -> bool:
        root, libraries = HERE.parent.parent, self.build / "lib"
        return subprocess.run(
            ["cc", "-O3", "-D_GNU_SOURCE", "-DWITH_LTTNG", "-D_LGPL_SOURCE", "-DLTTNG_UST_TRACEPOINT_DEFINE",
             "-DLTTNG_UST_TRACEPOINT_CREATE_PROBES", f"-I{root}", f"-I{root}/include", str(HERE / f"{name}.c"),
             f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lticktrail", "-llttng-ust", "-llttng-ust-common", "-o",
             str(self.programs / f"{name}-lttng")]).returncode == 0

    def start(self, command: Sequence[object], env: Optional[Dict[str, str]] = None,
              **options: Any) -> "subprocess.Popen[str]":
        return subprocess.Popen(list(map(str, command)), env={**self.env, **(env or {})}, text=True, **options)

    def output(self, *command: object, **env: str) -> str:
        return subprocess.run(list(map(str, command)), env={**self.env, **env}, text=True, check=True,
                              stdout=subprocess.PIPE).stdout

    def status(self) -> Any:
        return json.loads(self.output(self.build / "bin/ticktrail", "status", "--json"))

    @contextmanager
    def collector(self, formats: str = "csv,jsonl", *flags: str) -> Iterator[Cost]:
        """A new process with a new folder each time, so every figure is from a cold start."""
        out = self.scratch / "out"
        kernel = kernel_seconds()
        process = self.start([self.build / "bin/ticktraild", "--out", out, "--format", formats, *flags],
                             stderr=subprocess.DEVNULL)
        try:
            wait_for((self.scratch / "socket").exists)
            cost, began = Cost(process.pid), time.monotonic()
            yield cost
            wait_for(lambda: not self.status()["runs"])
            cost.wall_seconds = time.monotonic() - began
            totals = self.status()["totals"]
            cost.written, cost.lost = totals["written"], totals["lost"]
            cost.anonymous_mb = memory_mb(process.pid, "RssAnon")
        finally:
            os.kill(process.pid, signal.SIGTERM)
            usage = os.wait4(process.pid, 0)[2]
            process.returncode = 0
            in_kernel = kernel_seconds() - kernel
            shutil.rmtree(out, ignore_errors=True)
        cost.cpu_seconds = usage.ru_utime + usage.ru_stime + max(in_kernel, 0)

    @contextmanager
    def lttng(self, blocking: bool) -> Iterator[Cost]:
        """Leaves its trace in scratch/ctf."""
        shutil.rmtree(self.scratch / "ctf", ignore_errors=True)
        process = self.start(["lttng-sessiond", "--no-kernel", "--quiet"])

        def lttng(*words: str) -> str:
            return self.output("lttng", "--no-sessiond", *words)
        try:
            wait_for(lambda: self.start(["lttng", "-n", "-q", "list"], stderr=subprocess.DEVNULL).wait() == 0)
            lttng("create", "bench", f"--output={self.scratch}/ctf")
            lttng("enable-channel", "-u", *LTTNG_RING, *(["--blocking-timeout=inf"] if blocking else []), "ring")
            lttng("enable-event", "-u", "-c", "ring", "bench:mark")
            lttng("start")
            kernel = kernel_seconds()
            cost, began = Cost(process.pid), time.monotonic()
            yield cost
            lttng("stop", "--no-wait")
            cost.wall_seconds = time.monotonic() - began
            cost.lost = int(lttng("list", "bench").split("Discarded events:")[1].split()[0])
            lttng("destroy")
            cost.cpu_seconds = kernel_seconds() - kernel + sum(map(cpu_seconds, children(process.pid)))
        finally:
            process.terminate()
            process.wait()
