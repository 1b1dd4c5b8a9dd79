"""The flight recorder's bounds on snapshots, memory, disk and metrics."""

import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import harness
from flying import LOSSLESS, PIPES, Case, about, tell
from harness import need, run_info, wait_for

HOUR = ("--keep-last", "1h")
NOBODY = 65534


class Limits(Case):
    def test_a_storm_is_merged_and_limited_and_hides_no_crash(self):
        self.collector(*HOUR, "--trigger", "mark:storm")
        app = self.app()
        tell(app, "marks storm 5000")
        self.drained(5000)
        first, = self.snapshots(1)
        self.assertEqual(len(about(first)["triggers"]), 16)
        tell(app, "marks storm 300")
        self.drained(5300)
        app.kill()
        self.assertEqual(about(self.snapshots(2)[1])["triggers"][0]["kind"], "died")
        keep = self.keep()
        self.assertEqual((keep["snapshots"], keep["fired"]), (2, 5301))
        self.assertGreaterEqual(keep["skipped"], 300)
        self.assertEqual(sum(about(run)["merged"] for run in self.runs()) + keep["skipped"], 5301)

    def test_memory_stays_within_its_cap_and_the_largest_window_gives_way(self):
        self.collector(*HOUR, "--max-kept", "2M")
        quiet, loud = self.app(), self.app()
        tell(quiet, "marks quiet 3000")
        tell(loud, "marks loud 200000")
        self.drained(203000)
        self.assertLessEqual(self.keep()["used"], 2 << 20)
        self.assertGreater(self.keep()["dropped_bytes"], 10 << 20)
        self.assertEqual(len(self.check(*self.snapshot("--run", quiet.pid))), 3000)
        args = [event["arg"] for event in self.check(*self.snapshot("--run", loud.pid)) if event["type"] == "mark"]
        self.assertEqual(sorted(args), list(range(200000 - len(args), 200000)))
        self.assertGreater(len(args), 20000)
        for app in (quiet, loud):
            app.stdin.close()
        wait_for(lambda: self.keep()["used"] == 0, "all memory to be given back")

    def test_a_full_disk_leaves_no_torn_snapshot(self):
        collector = self.collector(*HOUR, "--trigger", "mark:go")
        resource.prlimit(collector.pid, resource.RLIMIT_FSIZE, (100000, resource.RLIM_INFINITY))
        tell(self.app(), "marks filler 20000", "marks go 1")
        wait_for(lambda: self.status()["sink"]["errors"], "a failed write")
        resource.prlimit(collector.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        run, = self.snapshots(1)
        self.assertEqual((len(self.check(run)), list(self.out.iterdir())), (20001, [run]))

    def test_stopping_the_collector_writes_what_has_fired(self):
        collector = self.collector(*HOUR, "--trigger", "mark:go")
        app = self.app()
        tell(app, "marks filler 10")
        self.drained(10)
        collector.send_signal(signal.SIGSTOP)
        tell(app, "marks go 1")
        collector.terminate()
        collector.send_signal(signal.SIGCONT)
        self.assertEqual(collector.wait(60), 0)
        self.assertEqual(len(self.check(*self.runs())), 11)

    def test_a_snapshot_that_a_kill_interrupts_is_closed_and_named(self):
        job = self.start("ticktrail", "run", "--out", self.out, *HOUR, harness.program("told"), env=LOSSLESS,
                         stderr=subprocess.PIPE, **PIPES)
        tell(job, "marks filler 200000", "snapshot now 0")
        path, = (path for path in self.dir.glob("tt-window-*/*") if path.is_socket())
        pid = json.loads(self.call("ticktrail", "status", "--json", "--socket", path).stdout)["pid"]

        def stop_midway():
            os.kill(pid, signal.SIGSTOP)
            wait_for(lambda: Path(f"/proc/{pid}/stat").read_text().split()[2] == "T", "the stop")
            for events in self.out.glob("*/events.csv"):
                if 0 < events.stat().st_size < 5 << 20:
                    return events.parent
                if run_info(events.parent)["state"] != "running":  # too late for this one
                    shutil.rmtree(events.parent)
                    tell(job, "snapshot again 0")
            return os.kill(pid, signal.SIGCONT)
        run = wait_for(stop_midway, "a snapshot under way")
        os.kill(pid, signal.SIGKILL)
        self.assertIn(f"the snapshot {run} is incomplete", job.communicate("")[1])
        self.assertEqual(run_info(run)["state"], "incomplete")


class Disk(Case):
    def record(self, count):
        ended = self.status()["totals"]["runs"] + 1
        self.call("told", input=f"marks m {count}\n")
        wait_for(lambda: len(self.status()["ended"]) == ended, "the run's end")

    def test_the_cap_takes_snapshots_last_and_pinned_runs_never(self):
        collector = self.collector(*HOUR, "--trigger", "mark:m")
        self.record(100)
        snapshot, = self.snapshots(1)
        self.stop(collector)
        self.collector("--max-disk", "2M")
        for _ in range(3):
            self.record(1000)
        first, second, third = self.runs()[1:]
        self.call("ticktrail", "pin", first, second.name, third)
        self.call("ticktrail", "pin", "--remove", third.name)
        for _ in range(16):
            self.record(1000)
        wait_for(lambda: self.status()["disk"]["removed_runs"] >= 3, "removals")
        self.assertEqual([run.exists() for run in (snapshot, first, second, third)], [True, True, True, False])
        self.assertIn("no such run", self.call("ticktrail", "pin", third.name, status=1).stderr)
        self.assertIn("not a run's folder", self.call("ticktrail", "pin", self.out, status=1).stderr)

    def test_a_snapshot_is_cut_to_fit_the_cap_and_keeps_its_trigger(self):
        self.collector(*HOUR, "--max-disk", "4M", "--trigger", "mark:go")
        tell(self.app(), "marks filler 100000", "marks go 1")
        run, = self.snapshots(1)
        self.assertEqual(self.check(run)[-1]["name"], "go")
        self.assertLess(run_info(run)["totals"]["bytes"], 1 << 20)

    def test_parquet_holds_the_same_snapshot_as_text(self):
        self.collector(*HOUR, "--format", "csv,parquet", "--trigger", "mark:go")
        tell(self.app(), "begin request 7", "spans filler 10000", "marks go 1")
        run, = self.snapshots(1)
        text, table = (self.call("ticktrail", "report", run / f"events.{kind}").stdout for kind in ("csv", "parquet"))
        self.assertIn("20,002 events", table)
        self.assertEqual(table, text)

    def test_another_user_has_their_own_memory_names_and_pins(self):
        need(os.geteuid() == 0, "root")
        self.collector(*HOUR, "--per-user", "--max-kept-per-user", "1M", "--max-disk", "8M")
        for name in ("told", "ticktrail"):
            shutil.copy(harness.program(name), self.dir / f"their-{name}")
        mine = self.app()
        tell(mine, "spans secret 50000")
        theirs = self.app(executable=self.dir / "their-told", user=NOBODY)
        tell(theirs, "marks m 100000")
        self.drained(200000)
        self.assertTrue(6 << 20 < self.keep()["used"] < 8 << 20, self.keep())

        def as_them(*args, status=0):
            return self.call(self.dir / "their-ticktrail", *args, status=status, user=NOBODY, extra_groups=[])
        self.assertNotIn("secret", as_them("status", "--prometheus").stdout)
        as_them("snapshot", "--run", mine.pid, status=1)
        as_them("set", "--trigger", "mark:x")
        self.assertEqual([len(run["triggers"]) for run in self.status()["runs"]] + self.keep()["triggers"], [0, 1])
        refusal = None
        for _ in range(8):
            folder, = as_them("snapshot").stdout.split()
            refusal = refusal or as_them("pin", folder, status=None).stderr
        self.assertIn("half of --max-disk", refusal)
        self.assertGreater(len(list(self.out.glob("nobody/*/pinned"))), 1)


class Metrics(Case):
    def test_spans_are_counted_with_or_without_files_up_to_a_bound(self):
        for flags in (HOUR, ("--format", "none"), ()):
            collector = self.collector(*flags, "--max-span-names", "2")
            tell(self.app(), 'spans a"\\b 7', "begin slow 0", "sleep - 25", "end slow 0",
                 "spans c 2", "spans d 3", "end e 0")
            self.drained(27)
            text = self.call("ticktrail", "status", "--prometheus").stdout
            found = dict(line.removeprefix("ticktrail_span_seconds_").split()
                         for line in text.splitlines() if line[0] != "#")
            self.assertEqual({key: value for key, value in found.items() if key.startswith("count")},
                             {'count{name="a\\"\\\\b"}': "7", 'count{name="slow"}': "1", 'count{overflow="true"}': "5"})
            seconds = float(found['sum{name="slow"}'])
            self.assertGreaterEqual(seconds, 0.025)
            buckets = {float(key.split('"')[3]): int(value) for key, value in found.items()
                       if key.startswith('bucket{name="slow')}
            self.assertEqual((len(buckets), buckets), (23, {bound: int(seconds <= bound) for bound in buckets}))
            if shutil.which("promtool"):
                self.call("promtool", "check", "metrics", input=text)
            self.stop(collector)


harness.main()
