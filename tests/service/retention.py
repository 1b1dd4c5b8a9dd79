"""Rotation, and the disk cap."""

import fcntl
import json
import os
import shutil
import signal
import subprocess

import harness
from container import CACHE
from harness import need, parts, read_jsonl, run_info, wait_for
from support import Case, hide_from_successors, size_of, tell

MIB = 1 << 20


class Rotation(Case):
    def follow(self, flags, steps):
        self.collector(*flags)
        app = self.app()
        run = self.record(app, 1)
        with open(self.dir / "seen", "wb") as seen:
            self.start("tail", "-F", "-n", "+1", "-s", "0.05", run / "events.jsonl", stdout=seen,
                       stderr=subprocess.DEVNULL)

        def marks():
            return sorted(event["arg"] for event in read_jsonl(self.dir / "seen") if event["type"] == "mark")

        total = 1
        while len(parts(run, "jsonl")) < 4:
            wait_for(lambda: len(marks()) == total, f"tail to show {total} marks")
            total = tell(app, steps)
        wait_for(lambda: marks() == list(range(total)), "tail to show every mark once")
        self.assertEqual(self.check(self.finish(app), "exited"), list(range(total)))

    def test_tail_follows_rotation_by_size(self):
        self.follow(["--rotate-size", "1K"], 1)

    def test_tail_follows_rotation_by_age(self):
        self.follow(["--rotate-age", "500ms"], 1)

    def rotated_run(self):
        self.collector("--rotate-size", "100K")
        app = self.app()
        tell(app, 3000)
        run = self.finish(app)
        return run, sum(event["type"] == "mark" for event in read_jsonl(run / "events.1.jsonl"))

    def test_report_reads_a_part_alone(self):
        run, marks = self.rotated_run()
        for name in ("events.1.csv", "events.1.jsonl"):
            alone = shutil.copy(run / name, self.dir)
            self.assertIn(f"{marks:,} events", self.call("ticktrail", "report", alone).stdout)

    def test_duckdb_reads_a_part_alone(self):
        duckdb = shutil.which("duckdb") or shutil.which(CACHE / "duckdb/bin/duckdb")
        need(duckdb, "duckdb (scripts/fetch/duckdb)")
        run, marks = self.rotated_run()
        shutil.copy(run / "events.1.csv", self.dir)
        query = (run / "schema.sql").read_text() + "SELECT count(*) AS n FROM events WHERE type = 'mark';"
        self.assertEqual(json.loads(self.call(duckdb, "-json", "-c", query).stdout), [{"n": marks}])


class Cap(Case):
    def test_a_long_run_loses_its_oldest_parts_and_says_so(self):
        collector, app = self.collector("--max-disk", "2M"), self.app()
        for step in range(8):
            run = self.record(app, 10000)
            collector.kill() if step == 7 else self.stop(collector)
            collector.wait()
            if step < 7:  # a killed one may have been ahead of its cap
                self.assertLessEqual(size_of(self.out), 2 * MIB)
            if step == 5:
                self.call("ticktrail", "compress", run)
            collector = self.collector("--max-disk", "2M")
        total = tell(app, 40000)
        marks = self.check(self.finish(app), "exited")
        self.assertEqual((marks[-1], list(run.glob("*.zst"))), (total - 1, []))
        self.assertGreater(len(marks), 3000)
        self.assertGreater(run_info(run)["totals"]["lost_retention"], 100000)
        self.call("ticktrail", "report", run)

    def test_a_run_that_waits_for_the_next_collector_is_not_removed(self):
        collector, app = self.collector("--rotate-size", "50K"), self.app()
        run = self.record(app, 10000)
        self.stop(collector)
        hide_from_successors(run)
        collector = self.collector()
        ended = self.short_run("on_demand.1")
        self.stop(collector)
        self.collector("--max-disk", "1M")
        wait_for(lambda: not ended.exists(), "the cap to pass the older, open run and take the ended one")
        self.assertEqual(len(self.check(run, "incomplete")), 10000)
        self.assertEqual(self.check(self.finish(app), "exited")[-1], 9999)

    def test_a_run_that_ends_in_a_burst_keeps_its_newest_parts(self):
        collector, app = self.collector("--max-disk", "1M"), self.app()
        tell(app, 0)
        self.stop(collector)
        tell(app, 20000)
        for number in range(3000):  # a long walk, which the writing has to wait for
            (self.out / f"other.{number}").mkdir()
        collector = self.collector("--max-disk", "1M")
        run = self.finish(app)
        self.stop(collector)
        self.assertEqual(self.check(run, "exited")[-1], 19999)
        self.assertLessEqual(size_of(self.out), MIB)

    def test_the_newest_run_stays_while_it_fits(self):
        collector, app = self.collector(), self.app()
        older = self.short_run("on_demand.0")
        tell(app, 10000)
        newest = self.finish(app, "on_demand.1")
        self.stop(collector)
        collector = self.collector("--max-disk", size_of(newest) * 10 // 9)
        wait_for(lambda: not older.exists(), "the older run to go")
        self.stop(collector)
        self.assertEqual(len(self.check(newest, "exited")), 10000)

    def test_only_its_own_oldest_runs_go(self):
        private = self.trace("on_demand", input="20000\n").run
        self.collector("--max-disk", "1M")
        oldest = self.short_run("on_demand.1")
        (oldest / "notes.txt").write_text("mine")
        copy = shutil.copytree(oldest, self.out / "copy.0")
        runs = [self.short_run(f"on_demand.{number}") for number in range(2, 9)]
        wait_for(lambda: not runs[0].exists(), "the oldest runs to go")
        self.check_oldest_went_first(runs)
        self.assertEqual([path.name for path in oldest.iterdir()], ["notes.txt"])
        self.assertEqual([len(self.check(run, "exited")) for run in (private, copy, runs[-1])], [20000, 1500, 1500])

    def check_oldest_went_first(self, runs):
        self.assertLessEqual(self.status()["disk"]["used"], MIB)
        gone = [not run.exists() for run in reversed(runs)]  # newest first, since removal may be under way
        self.assertEqual(gone, sorted(gone))

    def test_many_quiet_runs_cannot_hold_the_disk_with_open_parts(self):
        self.collector("--max-disk", "2M")
        apps = [self.app() for _ in range(24)]
        for app in apps:
            tell(app, 700)
        wait_for(lambda: self.status()["totals"]["written"] >= 24 * 700, "the events")
        wait_for(lambda: self.status()["disk"]["removed_parts"] and self.status()["disk"]["used"] < 2 * MIB, "room")

    def test_writing_waits_for_removal_when_many_runs_are_busy(self):
        collector, apps = self.collector("--max-disk", "2M"), [self.app() for _ in range(20)]
        collector.send_signal(signal.SIGSTOP)
        for app in apps:
            tell(app, 5000)
        collector.send_signal(signal.SIGCONT)
        sizes = []

        def is_all_written():
            collector.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, collector.pid, os.WSTOPPED)
            sizes.append(size_of(self.out))
            collector.send_signal(signal.SIGCONT)
            return self.status()["totals"]["written"] == 20 * 5000

        wait_for(is_all_written, "the events")
        self.assertLess(max(sizes), 3 * MIB)

    def test_the_documents_of_many_quiet_runs_count_too(self):
        self.collector("--max-disk", "1M")
        for app in [self.app() for _ in range(60)]:
            tell(app, 1)
        status = wait_for(lambda: (now := self.status())["refused"] + now["totals"]["runs"] == 60 and now, "all runs")
        self.assertLess(status["totals"]["runs"] * 5 * 4096, 1 << 20)
        wait_for(lambda: self.status()["disk"]["used"] >= status["totals"]["runs"] * 4 * 4096, "their folders to count")
        self.assertIn("too many runs at once for ticktraild --max-disk", self.log())

    def test_what_cannot_be_removed_is_warned_of(self):
        collector, app = self.collector(), self.app()
        run = self.record(app, 10000)
        self.stop(collector)
        hide_from_successors(run)
        self.collector("--max-disk", "1M")
        wait_for(lambda: "over --max-disk" in self.log(), "the warning")

    def test_an_abandoned_temporary_file_goes_and_a_held_one_counts(self):
        collector = self.collector()
        run = self.short_run("on_demand.0")
        self.stop(collector)
        stale, held = run / ".events.csv.zst.tmp", run / ".events.jsonl.zst.tmp"
        stale.write_bytes(bytes(1000))
        held.write_bytes(bytes(1 << 20))
        with open(held) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self.collector("--max-disk", "1G")
            wait_for(lambda: self.status()["disk"]["used"] > 1 << 20, "a survey")
            self.assertEqual((stale.exists(), held.exists()), (False, True))

    def test_nothing_is_removed_unless_asked(self):
        self.collector()
        self.assertNotIn("disk", self.status())
        self.assertIn("1M or more", self.call("ticktraild", "--max-disk", "10", status=2).stderr)


harness.main()
