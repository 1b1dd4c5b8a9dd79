#!/usr/bin/env python3
"""`ticktrail report` on a generated job of 1,024 ranks and 100 million events, under `ulimit -n 1024`."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchlib import number, row  # noqa: E402

RANKS, SLOW_RANK, DESCRIPTORS, SCREEN_LINES = 1024, 717, 1024, 60
MEGA = 1e6


def limit_descriptors() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))


def measure(build: Path, folder: str, count: int, hosts: int) -> None:
    shape = map(str, (RANKS, count, SLOW_RANK, hosts))
    events = int(subprocess.check_output([build / "bench/mpi/job", folder, *shape]))
    os.sync()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.monotonic()
        process = subprocess.Popen([build / "bin/ticktrail", "report", folder], stdout=out, stderr=errors,
                                   preexec_fn=limit_descriptors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        report = out.read()
        first_named = re.search(r"\brank ([\d,]+)", report)
        if process.returncode or not first_named or first_named[1] != str(SLOW_RANK):
            sys.exit(f"the report does not name rank {SLOW_RANK} first:\n{errors.read()}{report}")

    what = f"{RANKS:,} ranks on {f'{hosts} hosts' if hosts > 1 else 'one host'}, {number(events / MEGA)} M events"
    peak, lines = usage.ru_maxrss * 1024 / MEGA, report.count("\n")
    row(f"report, {what}", f"{number(seconds)} s", "", "", "60 s", seconds < 60)
    row(f"report's peak memory, {what}", f"{number(peak)} MB", "", "", "1,000 MB", peak < 1000)
    row(f"report's length, {what}", f"{lines} lines", "", "", f"{SCREEN_LINES} lines", lines <= SCREEN_LINES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--quick", action="store_true", help="2 million events, rather than 6 GB of them")
    options = parser.parse_args()
    for hosts in (1, 32):
        with tempfile.TemporaryDirectory(prefix="tt-bench-") as folder:
            measure(options.build, folder, 2000000 if options.quick else 100000000, hosts)


if __name__ == "__main__":
    main()
