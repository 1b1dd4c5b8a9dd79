"""Whatever happens to an export, a lake has each run whole and once, or not at all."""

import fcntl
import itertools
import json
import os
import resource
import select
import shutil
import subprocess
import time
from pathlib import Path

import harness
import lakes
from harness import run_info, wait_for
from lakes import served

FILES = {"run.json", *(f"{table}.parquet" for table in lakes.TABLES)}
BOOT = Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def visible(lake):
    """Each run's files, as an engine finds them."""
    return {str(run.relative_to(lake)): {path.name: path.read_bytes() for path in run.iterdir()}
            for run in lake.glob("[!.]*/*/*")}


class Protocol(lakes.Case):
    def save(self, name="server.0", count=50, **info):
        return served(name, range(100, 100 + count), **info).save(self.made)

    def reference(self):
        self.export(self.made, lake=self.dir / "reference")
        return visible(self.dir / "reference")

    def drafts(self):
        return sorted(path.name for path in (self.lake / ".drafts").iterdir())

    def strace(self, *options, **more):
        harness.need(shutil.which("strace"), "strace")
        return self.call("strace", "-f", "-o", "calls", *options, *self.command(self.made),
                         env={"ASAN_OPTIONS": "detect_leaks=0"}, **more)

    def test_the_layout_is_fixed(self):
        self.export(self.save(id="5f0c9a1e22d47b63", host="node1.example"), env={"TZ": "XXX+12"})
        self.assertEqual({place: set(files) for place, files in visible(self.lake).items()},
                         {"date=2027-01-15/host=node1.example/run=5f0c9a1e22d47b63_9e0c61a1": FILES})

    def test_a_copy_is_the_same_run(self):
        run = self.trace("primes", "each", 200).run
        self.assertIn("added 1 run to", self.export(run, run, self.out).stdout)
        before = visible(self.lake)
        copy = shutil.copytree(run, self.dir / "elsewhere/renamed")
        self.call("ticktrail", "compress", copy)
        self.assertRegex(self.export(copy, run, self.lake).stdout, "added 0 runs to .*; 1 there already\n")
        self.assertEqual(visible(self.lake), before)
        for source in (copy, self.lake):
            self.export(source, lake=self.dir / f"from {source.name}")
            self.assertEqual(visible(self.dir / f"from {source.name}"), before)

    def test_with_nothing_new_only_run_json_is_read(self):
        self.save()
        self.export(self.made)
        self.strace("-e", "trace=openat,mkdir,fsync,clone,clone3")
        calls = (self.dir / "calls").read_text()
        self.assertIn("run.json", calls)
        self.assertNotRegex(calls, r"events\.|O_CREAT|mkdir|fsync|clone")

    def test_a_kill_or_an_error_at_any_step(self):
        self.save()
        self.save("server.1", host="there")
        whole, partial = self.reference(), set()
        for fault, calls in (("signal=KILL", "mkdir flock write fsync ?renameat,?renameat2 ?rename wait4"),
                             ("error=EIO", "mkdir fsync ?renameat,?renameat2 ?rename")):
            for call in calls.replace("mkdir", "?mkdir,?mkdirat").split():
                for step in itertools.count(1):
                    shutil.rmtree(self.lake, ignore_errors=True)
                    result = self.strace("-e", f"inject={call}:{fault}:when={step}", status=None)
                    seen = visible(self.lake)
                    self.assertTrue(seen.items() <= whole.items(), (fault, call, step))
                    if result.returncode == 0:
                        self.assertTrue(seen == whole, (fault, call, step))
                        break
                    partial.add(len(seen))
                    self.export(self.made)
                    self.assertEqual((visible(self.lake) == whole, self.drafts()), (True, []), (fault, call, step))
        self.assertEqual(partial, {0, 1, 2})

    def test_many_at_once(self):
        for number in range(12):
            self.save(f"server.{number}", host=f"node{number % 3}")
        whole = self.reference()
        exports = [self.start(*self.command(self.made), stdout=subprocess.PIPE, text=True) for _ in range(6)]

        def are_over():
            self.assertTrue(visible(self.lake).items() <= whole.items())
            return all(export.poll() is not None for export in exports)
        wait_for(are_over, "the exports")
        self.assertEqual([export.returncode for export in exports], [0] * 6)
        self.assertEqual(sum(int(export.stdout.read().split()[1]) for export in exports), 12)
        self.assertEqual((visible(self.lake) == whole, self.drafts()), (True, []))

    def test_only_the_drafts_of_dead_writers_are_removed(self):
        kept = [f"{BOOT}-living", "foreign-young"]
        for name in (*kept, f"{BOOT}-dead", "foreign-old", "foreign-half.swept"):
            (self.lake / ".drafts" / name).mkdir(parents=True)
            (self.lake / ".drafts" / name / "spans.parquet.part").touch()
        for name in ("foreign-old", kept[0]):
            os.utime(self.lake / ".drafts" / name, (0, time.time() - 25 * 3600))
        held = os.open(self.lake / ".drafts" / kept[0], os.O_RDONLY)
        self.addCleanup(os.close, held)
        fcntl.flock(held, fcntl.LOCK_EX)
        outside = self.save()
        (self.lake / ".drafts/link.swept").symlink_to(outside)
        self.export(outside)
        self.assertCountEqual(self.drafts(), [*kept, "link.swept"])
        self.assertEqual(len(list(outside.iterdir())), 2)

    def test_a_writer_whose_draft_was_swept_publishes_nothing(self):
        run = self.save()
        events = (run / "events.csv").read_bytes()
        (run / "events.csv").unlink()
        os.mkfifo(run / "events.csv")
        pipe = open(run / "events.csv", "r+b", buffering=0)
        export = self.start(*self.command(run), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        (spans,) = wait_for(lambda: list(self.lake.glob(".drafts/*/spans*")), "the draft")
        swept = spans.parent.rename(f"{spans.parent}.swept")
        (swept / spans.name).unlink()
        with pipe:
            pipe.write(events)
            # It may not have opened the pipe yet, and would then wait for a writer for ever.
            wait_for(lambda: not select.select([pipe], [], [], 0)[0], "the export to read the events")
        self.assertEqual((export.wait(60), visible(self.lake)), (1, {}))
        self.assertIn("cannot move", export.stderr.read())

    def test_a_run_waits_until_it_has_ended(self):
        self.collector()
        app = self.start("on_demand", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        app.stdin.write(b"1\n")
        app.stdin.flush()
        wait_for((self.out / "on_demand.0/run.json").exists, "the run")
        early = served("early", [], **{key: run_info(self.out / "on_demand.0")[key] for key in ("id", "host", "state")})
        early.info["start"] = run_info(self.out / "on_demand.0")["start"]
        early.save(self.made)
        self.save(state="incomplete", resumable=True)
        self.assertIn("; 2 not ended yet", self.export(self.made, self.out).stdout)
        self.assertEqual(visible(self.lake), {})
        app.communicate(b"99\n")
        self.ended("on_demand.0")
        self.assertRegex(self.export(self.made, self.out).stdout, "added 1 run .*; 1 not ended yet")
        (files,) = visible(self.lake).values()
        self.assertEqual(json.loads(files["run.json"])["totals"]["written"], 100)

    def test_kernel_events_come_with_their_job_and_wait_for_it(self):
        app = self.save(job={"id": "j"})
        self.save("kernel.0", 0, job={"id": "j"}, annotations={"kernel": "full"})
        self.save("kernel.1", 0, job={"id": "another"}, annotations={"kernel": "full"})
        late = self.save("server.1", job={"id": "j"}, state="running")
        self.assertRegex(self.export(app).stdout, "added 1 run .*; 1 not ended yet")
        (late / "run.json").write_text(json.dumps({**run_info(late), "state": "died"}))
        self.export(app)
        self.assertEqual(sorted(place.split("run=")[1][:8] for place in visible(self.lake)), ["kernel.0", "server.0"])

    def test_a_run_that_is_not_all_there_stays_out(self):
        run = self.save()
        self.save("sound.0")
        whole, lines = self.reference(), (run / "events.csv").read_text().splitlines(True)
        newer = [line.replace("end,", "novelty,") if at == 9 else line for at, line in enumerate(lines)]
        for kept, cause in ((lines[:60], "has 58 events, but its run.json counts 100"), (lines[:-1], "its last line"),
                            (lines[:9] + lines[10:], "has 99 events"), (lines[:9] + ["1,2\n"], "line 10"),
                            (newer, "Use a newer one"), (None, "has no event files")):
            (run / "events.csv").write_text("".join(kept)) if kept else (run / "events.csv").unlink()
            result = self.export(self.made, status=1)
            self.assertIn(cause, result.stderr)
            self.assertIn("; 1 failed", result.stdout)
            self.assertEqual((["sound" in place for place in visible(self.lake)], self.drafts()), ([True], []))
        (run / "events.csv").write_text("".join(lines))
        self.export(self.made)
        self.assertTrue(visible(self.lake) == whole)

    def test_a_full_disk(self):
        self.save()
        whole = self.reference()
        (files,) = whole.values()
        for size in map(len, files.values()):
            result = self.export(self.made, status=1, restore_signals=True,
                                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size - 1, size - 1)))
            self.assertRegex(result.stderr, "cannot write .*: File too large")
            self.assertEqual((visible(self.lake), self.drafts()), ({}, []))

    def test_odd_hosts_and_ids_stay_apart_and_inside(self):
        names = ("", ".", "..", "../../../up", "a/b", "a_b", "a b", "a=b", "%2F", "NULL", "_x", "é", "x\n*", "h" * 999,
                 "h" * 1000, "__HIVE_DEFAULT_PARTITION__")
        for number, name in enumerate(names):
            self.save(f"server.{number}", 1, host=name, id=name)
        self.export(self.made)
        self.assertEqual(len({place.split("/")[1] for place in visible(self.lake)}), len(names))
        for place in visible(self.lake):
            self.assertRegex(place, r"(?a)^date=2027-01-15/host=[\w.-]{1,120}/run=[\w.-]{1,120}\Z")
        self.assertCountEqual(os.listdir(self.dir), ["made", self.lake.name])

    def test_wrong_calls(self):
        run = self.save()
        for words, cause in (([run], "needs --out"), (["--out", "-", run], "needs --out"), (["-o", "lake"], "name the"),
                             (["-o", "lake", "--from", "1s", run], "whole runs"), (["-o", "", run], "needs --out")):
            self.assertIn(cause, self.call("ticktrail", "export", "--format", "parquet", *words, status=2).stderr)
        for source, lake, cause in ((run / "events.csv", None, "name a run's folder"), ("nowhere", None, "No such"),
                                    (run, run, "is a run's folder"), (run, run / "events.csv", "Not a directory")):
            self.assertIn(cause, self.export(source, lake=lake, status=1).stderr)
        self.export(run)
        next(self.lake.glob("*/*/*/runs.parquet")).unlink()
        self.assertIn("has lost its runs.parquet", self.export(run, status=1).stderr)
        for text, cause in (("{}", "no `id`"), ("{", "not a whole JSON object")):
            (run / "run.json").write_text(text)
            self.assertIn(cause, self.export(run, status=1).stderr)


harness.main()
