"""Runs many programs at once, and kills them and the collector at random. Afterwards every run must account for each
event that its program counted, and the collector's memory and descriptors must be back where they began.

Without a descriptor store nobody holds the rings of a program that dies between two collectors. So a program is killed
only once the collector has it, and the collector only once it has closed the runs of the dead."""

import argparse
import random
import signal
import struct
import sys
import time

import harness
import stage
from harness import wait_for

SLACK_KIB = 2048  # a spare page of the outboxes, the list of ended runs, and holes in the heap


class Soak(stage.Case):
    def launch(self):
        # One in four has rings that overflow while the collector is away.
        steps, env = ("trickle=10000", stage.SMALL_RINGS) if self.chance.random() < 0.25 else ("trickle=100000", {})
        process = self.start("puppet", "publish", steps, env=env)
        self.alive[process.pid] = process

    def flowing(self):
        return [run for run in self.status()["runs"] if run["pid"] in self.alive and run["events"]]

    def end(self, run, how):
        process = self.alive.pop(run["pid"])
        process.send_signal(how)
        process.wait()
        count = self.dir / f"count.{process.pid}"
        self.gone[run["run"]] = ("died" if how == signal.SIGKILL else "exited", *struct.unpack("Q", count.read_bytes()))
        count.unlink()

    def replace(self, collector):
        wait_for(lambda: all(run.get("run") not in self.gone for run in self.status()["runs"]), "the dead to be filed")
        collector.send_signal(self.chance.choice((signal.SIGKILL,) * 4 + (signal.SIGTERM,)))
        collector.wait()
        time.sleep(self.chance.random() * 0.2)
        return self.collector()

    def test_random_kills(self):
        self.io, self.chance, self.alive, self.gone = options.io, random.Random(options.seed), {}, {}
        collector = self.collector()
        before = stage.descriptors(collector.pid), stage.memory_kib(collector.pid)
        for _ in range(options.apps):
            self.launch()
        for kill in range(options.kills):
            time.sleep(self.chance.random() * 0.1)
            # The last collector sees enough come and go for a leak to show.
            if kill < options.kills * 0.75 and self.chance.random() < 0.3:
                collector = self.replace(collector)
            else:
                run = self.chance.choice(wait_for(self.flowing, "a program"))
                self.end(run, self.chance.choice((signal.SIGKILL,) * 3 + (signal.SIGTERM,)))
                self.launch()
        while self.alive:
            for run in wait_for(self.flowing, "the programs"):
                self.end(run, signal.SIGTERM)

        written = lost = 0
        for name, (state, count) in self.gone.items():
            totals = harness.account(self.whole(name, state))
            self.assertIn(sum(totals) - count, (0, state == "died"), name)  # killed between recording and counting
            written, lost = written + totals[0], lost + totals[1]
        self.assertEqual(len(self.runs()), len(self.gone))
        wait_for(lambda: stage.descriptors(collector.pid) <= before[0], "the descriptors to be closed")
        wait_for(lambda: stage.memory_kib(collector.pid) < before[1] + SLACK_KIB, "the memory to be returned")
        print(f"{len(self.gone)} runs add up: {written} written, {lost} lost. {self.log().count('listening on')} "
              f"collectors. Descriptors and KiB: {before} before, "
              f"{stage.descriptors(collector.pid), stage.memory_kib(collector.pid)} after.")
        self.stop(collector)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("soak", description=__doc__)
    parser.add_argument("--apps", type=int, default=100, help="programs at once (100)")
    parser.add_argument("--kills", type=int, default=200, help="of programs and the collector together (200)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--io", choices=("auto", "plain"), default="auto")
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    del sys.argv[1:]
    harness.main()
