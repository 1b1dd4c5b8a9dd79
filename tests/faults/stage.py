"""What the fault tests share: a program to steer, a live reader, and the checks that every run must pass."""

import contextlib
import ctypes
import json
import os
import re
import signal
import socket
import subprocess
import unittest
from pathlib import Path

import harness
import judges
from harness import wait_for

CLONE_NEWNS = 0x20000
SMALL_RINGS = {"TICKTRAIL_RING_SIZE": "4K"}
BLOCK = {"TICKTRAIL_ON_FULL": "block", "TICKTRAIL_BLOCK_TIMEOUT": "120s"}


def marks(events):
    return sorted(event["arg"] for event in events if event["type"] == "mark")


def losses(events):
    return {event["name"] for event in events if event["type"] == "lost"}


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def figure(pid, key):
    return int(Path(f"/proc/{pid}/status").read_text().split(f"\n{key}:")[1].split()[0])


def memory_kib(pid):
    return figure(pid, "RssAnon")


def is_pending(pid, signal_number):
    return int(Path(f"/proc/{pid}/status").read_text().split("ShdPnd:")[1].split()[0], 16) >> signal_number - 1 & 1


def children(pid, name):
    """Those of that name which are alive."""
    found = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if re.match(rf"\d+ \({name}\) [^ZX]", Path(f"/proc/{child}/stat").read_text()):
                    found.append(int(child))
    return found


def freeze(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)


def kill(process):
    process.kill()
    process.wait()


class Case(harness.Case):
    io = "auto"
    formats = "csv,jsonl"

    def collector(self, *args, **options):
        return super().collector("--io", self.io, "--format", self.formats, *args, **options)

    def puppet(self, *steps, name="puppet", **options):
        """Takes the steps, and then waits to be told more."""
        pipe = subprocess.PIPE
        process = self.start(name, *steps, "serve", stdin=pipe, stdout=pipe, stderr=pipe, text=True, **options)
        self.done(process)
        return process

    def job(self, *flags, **options):
        """Starts a `ticktrail run` that lasts until end_job(). The programs that we start from now on go to it."""
        with open(self.dir / "said", "w") as said:
            job = self.start("ticktrail", "run", "--out", self.out, "--format", self.formats, *flags, "sh", "-c",
                             "echo $TICKTRAIL_SOCKET; cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=said,
                             text=True, **options)
        self.env["TICKTRAIL_SOCKET"] = job.stdout.readline().strip()
        self.addCleanup(job.wait, 60)  # so that it removes its socket
        self.addCleanup(job.terminate)
        return job

    def end_job(self, job):
        """Returns what it wrote to standard error."""
        job.communicate(timeout=120)
        said = (self.dir / "said").read_text()
        self.assertEqual(job.returncode, 0, said)
        return said

    def private_collector(self, job):
        """Waits until it has a standby. Returns the pids of both."""
        return wait_for(lambda: [(collector, standby) for collector in children(job.pid, "ticktraild")
                                 for standby in children(collector, "tt-standby")], "a collector with a standby")[0]

    def kill_private(self, job, with_standby=False):
        collector, standby = self.private_collector(job)
        if with_standby:
            os.kill(standby, signal.SIGKILL)
        os.kill(collector, signal.SIGKILL)
        wait_for(lambda: collector not in children(job.pid, "ticktraild"), "the collector's end")

    def ask(self, puppet, step):
        print(step, file=puppet.stdin, flush=True)

    def done(self, puppet):
        """Waits for the step's end, and returns how many marks it has made in all."""
        answer = puppet.stdout.readline()
        self.assertTrue(answer, answer or puppet.stderr.read())
        return int(answer)

    def tell(self, puppet, step):
        self.ask(puppet, step)
        return self.done(puppet)

    def dismiss(self, puppet):
        """Returns what it wrote to standard error."""
        said = puppet.communicate(timeout=120)[1]
        self.assertEqual(puppet.returncode, 0, said)
        return said

    def taken(self):
        return self.status()["totals"]["events"]

    def attach(self, puppet):
        """Has it record until the collector has its run. Returns its count of marks."""
        wait_for(lambda: self.tell(puppet, "mark=1") and any(run["pid"] == puppet.pid for run in self.status()["runs"]),
                 "the program to find the collector")
        return self.tell(puppet, "mark=0")

    def so_far(self, name):
        """The events on file. Only our own reader takes Parquet that has no footer yet."""
        while "jsonl" in self.formats:
            before = harness.parts(self.out / name, "jsonl")
            with contextlib.suppress(FileNotFoundError):
                events = harness.json_events(self.out / name)
                if harness.parts(self.out / name, "jsonl") == before:  # or else it was rotated meanwhile
                    return events
        (self.dir / "events.csv").write_text(self.call("ticktrail", "export", "--format", "csv", self.out / name,
                                                       status=None).stdout)
        return harness.csv_events(self.dir)

    def filed(self, name, count):
        """Waits until the run's files account for that many events."""
        wait_for(lambda: sum(harness.account(self.so_far(name))) >= count, f"{count} events on file")

    def whole(self, name, state="exited", emitted=None):
        """Waits for the run to end, checks that its files agree and add up, and returns their events."""
        run = self.out / name
        wait_for(lambda: (run / "run.json").exists() and harness.run_info(run)["state"] == state,
                 f"{name} to be {state}")
        readers = {"csv": harness.csv_events, "jsonl": harness.json_events, "parquet": judges.parquet_events}
        events, *others = (readers[extension](run) for extension in self.formats.split(","))
        totals = harness.run_info(run)["totals"]
        self.assertTrue(all(events == other for other in others), "the formats differ")
        written, lost = harness.account(events)
        is_unknown = state == "incomplete" and "resumable" not in harness.run_info(run)
        self.assertEqual((totals["emitted"], totals["written"], totals["lost"]),
                         (written + lost, written, None if is_unknown else lost))
        self.assertEqual([event["type"] for event in events if "core" not in event], ["run_start", "run_end"])
        self.assertEqual((events[0]["type"], events[-1]["name"], events[-1]["arg"]), ("run_start", state, lost))
        if emitted is not None:
            self.assertEqual(len(marks(events)) + lost, emitted)
        return events

    def lossless(self, name, count, state="exited"):
        events = self.whole(name, state, count)
        self.assertTrue(marks(events) == list(range(count)), "marks are missing or repeated")
        return events

    def tail(self, name="tail"):
        """Starts `ticktrail tail`, and returns the file that it writes to."""
        readers = self.status()["readers"]
        with open(self.dir / name, "wb") as output:
            self.start("ticktrail", "tail", stdout=output, stderr=subprocess.DEVNULL)
        wait_for(lambda: self.status()["readers"] > readers, "the reader")
        return self.dir / name

    def streamed(self, path):
        """Waits for a run's end in that file, and returns the events in the form that the run's files have."""
        wait_for(lambda: b'"run_end"' in path.read_bytes()[-400:], "the stream's end")
        return [{key: value for key, value in event.items() if key != "run"}
                for event in harness.read_jsonl(path) if event["type"] != "run_info"]

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        self.addCleanup(connection.close)
        connection.connect(self.env["TICKTRAIL_SOCKET"])
        connection.settimeout(60)
        return connection

    def request(self, **request):
        """Returns the reply, and the connection as a file."""
        connection = self.connect()
        connection.sendall(json.dumps(request).encode() + b"\n")
        lines = connection.makefile("rb")
        self.addCleanup(lines.close)
        return json.loads(lines.readline()), lines

    def need_root(self):
        """Also gives this process mounts of its own, so that nobody else sees what the test mounts."""
        if os.geteuid() != 0 or ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
            raise unittest.SkipTest("needs root, with the right to make namespaces")
        self.call("mount", "--make-rprivate", "/")

    def mount(self, *args):
        self.call("mount", "--no-mtab", *args)
        self.addCleanup(subprocess.run, ["umount", "--no-mtab", "--lazy", args[-1]], check=True)
