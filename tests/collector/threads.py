"""ticktraild --threads."""

import hashlib
import os
import resource
import shutil
import signal
import subprocess
import time
import unittest

import harness
from harness import SANITIZE, json_events, need, program, run_info, wait_for

EVENTS = 200000
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def tell(app, line):
    print(line, file=app.stdin, flush=True)
    return app.stdout.readline()


class Threads(harness.Case):
    checks_invariants = False

    def drain(self, rings, *flags, runs=1):
        """Returns the event files' hashes and the totals of each run, the spans' histograms, and the status."""
        collector = self.collector(*flags)
        for process in [self.start("backlog", rings, EVENTS) for _ in range(runs)]:
            self.assertEqual(process.wait(60), 0)
        outcome = []
        for run in (self.ended(f"program.{number}") for number in range(runs)):
            files = {path.name: hashlib.md5(path.read_bytes()).digest() for path in run.glob("events*")}
            if "events.parquet" in files:  # where a row group ends depends on the clock
                files = self.call("ticktrail", "export", "--format", "csv", run).stdout
            outcome.append((files, [run_info(run)["totals"][key] for key in ("written", "lost")]))
        status = self.status()
        self.stop(collector)
        shutil.rmtree(self.out)
        return (outcome, status["spans"]), status

    def test_they_write_the_same_bytes_as_one(self):
        for rings, runs, flags in ((1, 1, ["--format", "csv"]), (5, 3, []), (100, 1, ["--format", "jsonl"]),
                                   (5, 1, ["--rotate-size", "3M"]), (5, 1, ["--format", "parquet"])):
            with self.subTest(rings=rings, flags=flags):
                alone, before = self.drain(rings, *flags, "--threads", "1", runs=runs)
                together, after = self.drain(rings, *flags, "--threads", "3", runs=runs)
                self.assertTrue(alone == together)
                self.assertGreater(alone[0][0][1][1], 0, "no gap was tried")
                self.assertEqual((before["threads"], before["helped_events"], after["threads"]), (1, 0, 3))
                self.assertGreater(after["helped_events"], EVENTS * runs // 10)

    def test_by_default_they_start_only_when_it_falls_behind(self):
        need(len(os.sched_getaffinity(0)) > 1, "two CPUs")
        self.collector("--format", "none")
        for events, has_helpers in ((50000, False), (EVENTS, True)):
            self.call("backlog", 1, events)
            wait_for(lambda: self.status()["totals"]["written"] >= events - 100 and not self.status()["runs"],
                     "its end")
            self.assertEqual(self.status()["threads"] > 1, has_helpers)

    def test_every_event_is_written_once_across_kills(self):
        app = self.start("told", **PIPES, env={"TICKTRAIL_ON_FULL": "block", "TICKTRAIL_BLOCK_TIMEOUT": "120",
                                               "TICKTRAIL_RING_SIZE": "4M"})
        print("marks m 1000000", file=app.stdin, flush=True)
        for _ in range(4):
            collector = self.collector("--threads", "2", "--format", "csv")
            wait_for(lambda: (status := self.status())["helped_events"] or status["totals"]["events"] >= 900000, "work")
            collector.kill()
            collector.wait()
        self.collector("--threads", "2", "--format", "csv")
        self.assertEqual(app.communicate("", 120)[0], "done\n")
        with open(self.ended("told.0") / "events.csv") as lines:
            column = next(lines).rstrip().split(",").index("arg")
            args = sorted(int(line.split(",")[column]) for line in lines if line.startswith("mark,"))
        self.assertTrue(args == list(range(1000000)))

    @unittest.skipIf("thread" in SANITIZE or os.geteuid() != 0, "needs rseq, and root for a mount namespace")
    def test_they_do_not_put_off_a_host_steal_line(self):
        core, stat = min(os.sched_getaffinity(0)), self.dir / "stat"
        stat.write_text(f"cpu 0\ncpu{core} 1 2 3 4 5 6 7 100 0 0\n")
        collector = self.start("unshare", "-m", "sh", "-c", f'mount --bind {stat} /proc/stat && exec "$@"', "-",
                               program("ticktraild"), "--socket", self.socket, "--out", self.out, "--threads", "2",
                               stderr=subprocess.DEVNULL)
        wait_for(lambda: self.call("ticktrail", "status", status=None).returncode == 0, "the collector")
        app = self.start("taskset", "-c", core, program("told"), **PIPES)
        for total in (1, 2):
            tell(app, "marks before 1")
            wait_for(lambda: self.status()["totals"]["written"] == total, "the mark")
            with open(stat, "r+") as file:
                file.write(f"cpu 0\ncpu{core} 1 2 3 4 5 6 7 103 0 0\n")
            time.sleep(0.03)  # it reads the file at most every 20 ms
        collector.send_signal(signal.SIGSTOP)
        os.waitpid(collector.pid, os.WUNTRACED)
        tell(app, "marks after 20000")
        collector.send_signal(signal.SIGCONT)
        app.communicate("", 60)
        types = [event["type"] for event in json_events(self.ended("told.0"))]
        self.assertEqual(types.index("host_steal"), 3)
        self.assertGreater(self.status()["helped_events"], 0)

    def test_a_helpers_crash_counts_against_the_run(self):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        app = self.start("told", **PIPES, stderr=subprocess.DEVNULL)
        tell(app, "marks poison-for-helpers 20000")
        for _ in range(3):
            collector = self.start("fragile", "--socket", self.socket, "--out", self.out, "--threads", "2",
                                   stderr=subprocess.DEVNULL)
            self.assertEqual(wait_for(lambda: tell(app, "marks m 1") and collector.poll(), "a crash"), -signal.SIGABRT)
        self.collector()
        wait_for(lambda: tell(app, "marks m 1") and ((status := self.status())["refused"] or status["runs"]), "a call")
        self.assertIn("crashed the collector", self.log())

    def test_long_names_do_not_take_a_parquet_part_past_its_size(self):
        app = self.start("told", **PIPES)
        for _ in range(12000):
            tell(app, f"marks {os.urandom(99).hex()} 1")
        self.collector("--threads", "2", "--format", "parquet", "--rotate-size", "80K")
        app.communicate("", 60)
        self.assertLess(max(part.stat().st_size for part in self.ended("told.0").glob("events*")), 100 << 10)

    def test_they_come_back_after_a_stretch_of_long_lines(self):
        app = self.start("told", **PIPES, env={"TICKTRAIL_RING_SIZE": "32M"})
        tell(app, f"marks {'x' * 999} 20000")
        tell(app, "marks m 600000")
        self.collector("--threads", "2", "--io", "plain")  # they would stand back for a slow write in flight
        app.communicate("", 60)
        self.ended("told.0")
        self.assertGreater(self.status()["helped_events"], 40000)

    def test_a_bad_count_is_refused(self):
        for count in ("0", "65", "many"):
            self.assertIn("from 1 to 64", self.call("ticktraild", "--threads", count, status=2).stderr)


harness.main()
