"""Runs many programs at once, and kills them and the collector at random, in rounds. After each, every run must account
for each event that its program counted.

Under `ticktrail run`, a program may be killed at any moment and a collector once it has a standby, and the closing
summary must add up too. A bare collector has no descriptor store, so nobody holds the rings of a program that dies
between two of them: there a program is killed only once the collector has it, and the collector only once it has closed
the runs of the dead. Its memory and descriptors must end where they began.

--reckless also kills where rings are lost. Each run must then add up, or say that its losses are unknown."""

import argparse
import collections
import json
import random
import shutil
import signal
import socket
import struct
import sys
import time

import harness
import judges
import stage
from harness import wait_for

SLACK_KIB = 2048  # a spare page of the outboxes, the list of ended runs, and holes in the heap
ROUND = 500  # kills; what a round writes is checked and removed before the next


class Soak(stage.Case):
    def launch(self):
        # One in four has rings that overflow while the collector is away.
        steps, env = ("trickle=5000", stage.SMALL_RINGS) if self.chance.random() < 0.25 else ("trickle=100000", {})
        process = self.start("puppet", "publish", steps, env=env)
        self.alive[process.pid] = process

    def count(self, pid):
        try:
            return struct.unpack("Q", (self.dir / f"count.{pid}").read_bytes())[0]
        except (FileNotFoundError, struct.error):  # it is still starting
            return 0

    def end(self, pid, how):
        process = self.alive.pop(pid)
        process.send_signal(how)
        process.wait()
        self.gone[pid].append(("died" if how == signal.SIGKILL else "exited", self.count(pid)))
        (self.dir / f"count.{pid}").unlink()

    def replace_program(self, pid):
        how = self.chance.choice((signal.SIGKILL,) * 7 + (signal.SIGTERM,))
        self.end(pid, how)
        self.launch()
        self.tally["programs killed"] += how == signal.SIGKILL

    def replace_any_program(self):
        pid = self.chance.choice(list(self.alive))
        wait_for(lambda: self.count(pid), "its first event")
        self.replace_program(pid)

    def kills(self):
        return self.tally["programs killed"] + self.tally["collectors killed"]

    def open_runs(self):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.socket))
            connection.sendall(b'{"request":"status"}\n')
            with connection.makefile("rb") as lines:
                return json.loads(lines.readline())["runs"]

    def flowing(self):
        return [run["pid"] for run in self.open_runs() if run["pid"] in self.alive and run["events"]]

    def replace_bare(self, collector):
        wait_for(lambda: options.reckless or all(run["pid"] in self.alive for run in self.open_runs()),
                 "the dead to be filed")
        how = self.chance.choice((signal.SIGKILL,) * 4 + (signal.SIGTERM,))
        collector.send_signal(how)
        collector.wait()
        self.tally["collectors killed"] += how == signal.SIGKILL
        time.sleep(self.chance.random() * 0.1)
        if options.reckless:
            self.replace_any_program()
        return self.collector()

    def bare_round(self, until):
        collector = self.collector()
        before = stage.descriptors(collector.pid), stage.memory_kib(collector.pid)
        for _ in range(options.apps):
            self.launch()
        calm = until - (until - self.kills()) / 4  # the last collector sees enough come and go for a leak to show
        while self.kills() < until:
            if self.kills() < calm and self.chance.random() < options.share:
                collector = self.replace_bare(collector)
            else:
                self.replace_program(self.chance.choice(wait_for(self.flowing, "a program")))
        while self.alive:
            for pid in wait_for(self.flowing, "the programs"):
                self.end(pid, signal.SIGTERM)
        wait_for(lambda: stage.descriptors(collector.pid) <= before[0], "the descriptors to be closed")
        wait_for(lambda: stage.memory_kib(collector.pid) < before[1] + SLACK_KIB, "the memory to be returned")
        wait_for(lambda: not any(info["state"] == "running" or "resumable" in info
                                 for info in map(harness.run_info, self.runs())), "all runs to be closed")
        self.stop(collector)
        self.check_runs()

    def private_round(self, until):
        job = self.job()
        for _ in range(options.apps):
            self.launch()
        while self.kills() < until:
            time.sleep(self.chance.random() * 0.004)
            if self.chance.random() < options.share:
                self.kill_private(job, with_standby=options.reckless and self.chance.random() < 0.5)
                self.tally["collectors killed"] += 1
            else:
                self.replace_any_program()
        for pid in list(self.alive):
            wait_for(lambda: self.count(pid), "its first event")
            self.end(pid, signal.SIGTERM)
        said = self.end_job(job)
        runs, written, lost = self.check_runs()
        self.assertIn(f"{runs} runs: {written:,} events, {'an unknown number' if lost is None else f'{lost:,}'} lost",
                      said)
        if not options.reckless:
            self.assertNotIn("untraced", said)

    def check_runs(self):
        """Returns their number, and the events written and lost. The last is None if it is unknown."""
        runs, written, lost, unknown = self.runs(), 0, 0, 0
        for run in runs:
            info = harness.run_info(run)
            state, count = self.gone[info["pid"]].pop(0)
            is_unknown = options.reckless and info["state"] == "incomplete"
            self.assertTrue(is_unknown or info["state"] == state, info)
            totals = harness.account(self.whole(run.name, info["state"]))
            self.assertLessEqual(sum(totals) - count, state == "died", run.name)  # it records first, and then counts
            self.assertTrue(is_unknown or sum(totals) >= count, run.name)
            written, lost, unknown = written + totals[0], lost + totals[1], unknown + is_unknown
        missing = [pid for pid, left in self.gone.items() if left]
        self.assertTrue(options.reckless or not missing, f"programs without a run: {missing}")
        self.tally.update({"runs": len(runs), "events written": written, "events counted as lost": lost})
        if options.reckless:
            self.tally.update({"runs with losses unknown": unknown, "programs without a run": len(missing)})
        shutil.rmtree(self.out)
        return len(runs), written, None if unknown else lost

    def test_random_kills(self):
        self.formats = options.format
        if "parquet" in self.formats:
            judges.need_duckdb()
        self.io, self.chance, self.tally = options.io, random.Random(options.seed), collections.Counter()
        while self.kills() < options.kills:
            self.alive, self.gone = {}, collections.defaultdict(list)
            until = min(self.kills() + ROUND, options.kills)
            self.bare_round(until) if options.collector == "bare" else self.private_round(until)
            print("all add up: " + ", ".join(f"{count:,} {what}" for what, count in self.tally.items()), flush=True)
            self.doCleanups()
            self.setUp()


if __name__ == "__main__":
    parser = argparse.ArgumentParser("soak", description=__doc__)
    parser.add_argument("--collector", choices=("private", "bare"), default="private",
                        help="that of `ticktrail run` (the default), or a ticktraild by itself")
    parser.add_argument("--apps", type=int, default=50, help="programs at once (50)")
    parser.add_argument("--kills", type=int, default=1000,
                        help="by SIGKILL, of programs and collectors together (1000); some SIGTERMs come on top")
    parser.add_argument("--share", type=float, default=0.1, help="of the turns, those that go to the collector (0.1)")
    parser.add_argument("--reckless", action="store_true", help="kill standbys too, and programs between collectors")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--io", choices=("auto", "plain"), default="auto", help="of a bare collector")
    parser.add_argument("--format", default=Soak.formats, help="as for ticktraild; parquet needs scripts/fetch/duckdb")
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    del sys.argv[1:]
    harness.main()
