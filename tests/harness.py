"""What the end-to-end tests share: real processes in a temporary folder, and readers that are not ours."""

import contextlib
import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TT_BUILD", SOURCE / "build"))
SANITIZE = os.environ.get("TT_SANITIZE", "")
IN_CI = os.environ.get("CI") == "true"
TEXT_COLUMNS = ("type", "name", "site")


def program(name):
    """A program of the build or of its tests; any other name is left to PATH."""
    for folder in (BUILD / "bin", BUILD / "tests/bin"):
        if (folder / name).is_file():
            return str(folder / name)
    return str(name)


def wait_for(condition, what, timeout=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what}")
        time.sleep(0.01)


def need(available, what):
    """Skips by name for a user; under CI, which installs everything, fails."""
    if not available:
        raise (AssertionError if IN_CI else unittest.SkipTest)(f"needs {what}")


def parts(run, extension):
    """A run's event files, oldest first."""
    rotated = sorted(Path(run).glob(f"events.*.{extension}"), key=lambda path: int(path.name.split(".")[1]))
    return rotated + [path for path in [Path(run) / f"events.{extension}"] if path.exists()]


def read_jsonl(path):
    """The whole lines so far. In one read, since a second could begin in the middle of a line being written."""
    return [json.loads(line) for line in Path(path).read_bytes().split(b"\n")[:-1]]


def json_events(run):
    return [event for path in parts(run, "jsonl") for event in read_jsonl(path)]


def csv_events(run):
    """In the form that json_events() gives."""
    events = []
    for path in parts(run, "csv"):
        with open(path, newline="", encoding="utf-8") as rows:
            for row in csv.DictReader(rows, strict=True):
                assert None not in row and None not in row.values(), f"a row of the wrong width in {path}: {row}"
                events.append({key: re.sub("^'", "", cell) if key in TEXT_COLUMNS else int(cell)
                               for key, cell in row.items() if cell})
    return events


def run_info(run):
    return json.loads((Path(run) / "run.json").read_text())


def account(events):
    """Checks that each core's events are in order and that `lost` lines fill every gap. Returns (written, lost)."""
    next_seq, last_ts, written, lost = {}, {}, 0, 0
    for event in events:
        if "core" not in event:
            continue
        core = event["core"]
        assert event["ts"] >= last_ts.get(core, 0), f"time ran backwards at {event}"
        last_ts[core] = event["ts"]
        if "seq" in event:
            assert event["seq"] == next_seq.get(core, 0), f"expected seq {next_seq.get(core, 0)} at {event}"
            is_gap = event["type"] == "lost"
            next_seq[core] = event["seq"] + (event["arg"] if is_gap else 1)
            lost += event["arg"] if is_gap else 0
            written += not is_gap
    return written, lost


class Case(unittest.TestCase):
    """Has its own folder, socket and output folder, and ends the processes that it started."""

    checks_invariants = True

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(prefix="tt-"))
        self.addCleanup(shutil.rmtree, self.dir, ignore_errors=True)
        self.addCleanup(self._check_invariants)
        self.socket = self.dir / "sock"
        self.out = self.dir / "out"
        self.env = {key: value for key, value in os.environ.items()
                    if not key.startswith("TICKTRAIL_") and key not in ("VERTEX_GRAIN", "NOTIFY_SOCKET")}
        self.env["TICKTRAIL_SOCKET"] = str(self.socket)

    def _check_invariants(self):
        """Whatever a test has recorded, the report's figures must agree with each other."""
        jobs = {}
        for path in self.dir.glob("out/**/run.json") if self.checks_invariants else ():
            with contextlib.suppress(OSError, ValueError, AttributeError):
                if sum(part.stat().st_size for part in path.parent.glob("events*")) < 20 * 2**20:
                    jobs.setdefault(run_info(path.parent).get("job", {}).get("id", path), []).append(path.parent)
        for runs in list(jobs.values())[:20]:
            result = subprocess.run([program("ticktrail"), "report", "--json", *runs[:200]], capture_output=True,
                                    stdin=subprocess.DEVNULL, timeout=240)
            self.assertIn(result.returncode, (0, 1), result.stderr)
            if result.returncode == 0:
                self.assertEqual(json.loads(result.stdout)["contradictions"], [], runs)

    def start(self, name, *args, env=None, **options):
        options.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen([program(name), *map(str, args)], env={**self.env, **(env or {})}, cwd=self.dir,
                                   start_new_session=True, **options)
        self.addCleanup(self._end, process)
        return process

    @staticmethod
    def _end(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        for stream in (process.stdin, process.stdout, process.stderr):
            if stream:
                stream.close()

    def call(self, name, *args, status=0, input=None, timeout=240, **options):
        """Runs a program to its end and checks its exit status, unless that is None."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8",
                   "errors": "replace", **options}
        process = self.start(name, *args, **options)
        stdout, stderr = process.communicate(input, timeout)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{name} {args}: {stderr}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def runs(self):
        """The run folders so far, oldest first."""
        found = [path.parent for path in self.out.glob("**/run.json")]
        return sorted(found, key=lambda run: run_info(run)["start"]["unix_ns"])

    def trace(self, name, *args, flags=(), **options):
        """Runs a program under `ticktrail run`. The result also has `runs`, the new folders, and `run`, the first."""
        before = self.runs()
        result = self.call("ticktrail", "run", "--out", self.out, *flags, "--", program(name), *args, **options)
        result.runs = [run for run in self.runs() if run not in before]
        result.run = result.runs[0] if result.runs else None
        return result

    def status(self):
        return json.loads(self.call("ticktrail", "status", "--json").stdout)

    def collector(self, *args, **options):
        """Starts ticktraild and waits until it answers. It logs to self.dir / "log"."""
        with open(self.dir / "log", "ab") as log:
            process = self.start("ticktraild", "--socket", self.socket, "--out", self.out, *args, stderr=log, **options)
        wait_for(lambda: process.poll() is not None or self.call("ticktrail", "status", status=None).returncode == 0,
                 "the collector")
        self.assertIsNone(process.poll(), self.log())
        return process

    def log(self):
        return (self.dir / "log").read_text(errors="replace")

    def stop(self, collector):
        collector.terminate()
        self.assertEqual(collector.wait(60), 0, self.log())

    def ended(self, name):
        """Waits for the run of that name to end, and returns its folder."""
        run = self.out / name
        wait_for(lambda: (run / "run.json").exists() and run_info(run)["state"] != "running", f"the end of {name}")
        return run


def main():
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if len(result.skipped) >= result.testsRun else 0)
