"""`ticktrail compress` packs what is closed, touches nothing else, and loses nothing when it fails."""

import fcntl
import functools
import json
import os
import resource
import shutil
import subprocess

import harness
from made import CACHE, Run, as_csv, as_jsonl


@functools.lru_cache
def parts():
    run = Run()
    for index in range(9000):
        run.add("mark", index * 37, index % 2, name="tick", arg=index * 2654435761 % 2**32)
    events = run.events()
    return {f"{stem}.{form}": write(part) for form, write in (("csv", as_csv), ("jsonl", as_jsonl))
            for stem, part in (("events.0", events[:5000]), ("events.1", events[5000:8000]), ("events", events[8000:]))}


class Compress(harness.Case):
    def make(self, name="app.0", state="exited"):
        folder = Run(name, state=state).save(self.out)
        for file, text in parts().items():
            (folder / file).write_text(text)
        return folder

    def compress(self, **options):
        return self.call("ticktrail", "compress", self.out, **options)

    @staticmethod
    def files(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "run.json"}

    def test_an_ended_run_is_packed_whole_and_reads_the_same(self):
        harness.need(shutil.which("zstd"), "zstd")
        run = self.make()
        os.chmod(run / "events.0.csv", 0o640)
        os.utime(run / "events.0.csv", (1000, 2000))
        before, events = self.files(run), self.call("read_events", run).stdout
        self.assertIn("packed 6 files", self.compress().stdout)
        self.assertEqual({name: subprocess.check_output(["zstd", "-dc", run / name]) for name in self.files(run)},
                         {name + ".zst": content for name, content in before.items()})
        status = (run / "events.0.csv.zst").stat()
        self.assertEqual((status.st_mode & 0o777, status.st_mtime), (0o640, 2000))
        self.assertEqual(self.call("read_events", run).stdout, events)
        self.assertIn("packed 0 files", self.compress().stdout)

    def test_the_last_part_is_packed_only_after_an_end_that_is_final(self):
        states = {"running": False, "incomplete": False, "exec": True, "died": True}
        runs = {state: self.make(f"{state}.0", state) for state in states}
        self.assertIn("left 4", self.compress().stdout)
        for state, run in runs.items():
            self.assertEqual((run / "events.csv").exists(), not states[state], state)
            self.assertFalse((run / "events.1.csv").exists(), state)

    def test_a_locked_file_is_left_alone(self):
        run = self.make()
        with open(run / "events.1.csv") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            self.compress()
        self.assertEqual([name for name in self.files(run) if not name.endswith(".zst")], ["events.1.csv"])

    def test_a_failed_write_leaves_everything_as_it_was(self):
        run = self.make()
        before = self.files(run)
        result = self.compress(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
        self.assertRegex(result.stderr, r"events\.0\.csv: File too large")
        self.assertEqual(self.files(run), before)

    def test_a_kill_at_any_step_loses_nothing_and_the_next_call_finishes(self):
        harness.need(shutil.which("strace"), "strace")
        for call, nth in (("write", 1), ("fsync", 1), ("/^rename", 1), ("fsync", 2), ("/^unlink", 3)):
            with self.subTest(call=call, nth=nth):
                run = self.make()
                events = self.call("read_events", run).stdout
                self.call("strace", "-o", "strace.log", "-e", f"inject={call}:signal=KILL:when={nth}",
                          harness.program("ticktrail"), "compress", run, status=-9)
                self.assertEqual(self.call("read_events", run).stdout, events)
                self.compress()
                self.assertEqual([name.endswith(".zst") for name in self.files(run)], [True] * 6)
                self.assertEqual(self.call("read_events", run).stdout, events)
                shutil.rmtree(run)

    def test_an_interruption_leaves_no_temporary_file(self):
        harness.need(shutil.which("strace"), "strace")
        run = self.make()
        before = self.files(run)
        self.call("strace", "-o", "strace.log", "-e", "inject=flock:signal=TERM:when=2", harness.program("ticktrail"),
                  "compress", run, status=-15)
        self.assertEqual(self.files(run), before)

    def test_two_copies_that_differ_are_both_kept(self):
        run = self.make()
        half = (run / "events.0.csv").read_bytes()[:5000]
        self.compress()
        (run / "events.0.csv").write_bytes(half)
        before = self.files(run)
        self.assertIn("differ", self.compress(status=1).stderr)
        self.assertEqual(self.files(run), before)

    def test_links_and_strangers_files_are_not_followed(self):
        run = self.make()
        (run / "events.0.csv").rename(self.out / "elsewhere")
        (run / "events.0.csv").symlink_to(self.out / "elsewhere")
        (self.out / "calendar").mkdir()
        (self.out / "calendar/events.2024.csv").write_text("not ours\n")
        self.assertIn("symbolic link", self.compress(status=1).stderr)
        self.assertTrue((run / "events.0.csv").is_symlink())
        self.assertEqual(self.files(self.out / "calendar"), {"events.2024.csv": b"not ours\n"})

    def test_it_is_safe_beside_a_collector_that_rotates(self):
        collector = self.collector("--rotate-size", "32K")
        program, run = self.start("steps", 4000), self.out / "steps.0"
        harness.wait_for(lambda: (run / "events.0.csv").exists(), "a closed part")
        while program.poll() is None:
            self.compress()
            self.assertNotIn("skips", self.call("read_events", run).stderr)
        self.ended("steps.0")
        self.stop(collector)
        self.compress()
        self.assertEqual([path for path in run.glob("events*") if path.suffix != ".zst"], [])
        for files in ([run], run.glob("*.jsonl.zst")):
            events = [json.loads(line) for line in self.call("read_events", *files).stdout.splitlines()]
            self.assertEqual(harness.account(events), (8000, 0))

    def test_duckdb_loads_a_packed_run(self):
        duckdb = shutil.which("duckdb") or shutil.which(CACHE / "duckdb/bin/duckdb")
        harness.need(duckdb, "duckdb (scripts/fetch/duckdb)")
        run = self.trace("steps", 100).run
        self.compress()
        query = "SELECT count(*) FROM events WHERE name = 'step'"
        self.assertEqual(subprocess.check_output([duckdb, "-init", "schema.sql", "-csv", "-noheader", "-c", query],
                                                 cwd=run, text=True).strip(), "200")

    def test_wrong_calls(self):
        self.assertIn("--level", self.call("ticktrail", "compress", "--level", "99", self.dir, status=2).stderr)
        self.assertIn("folder", self.call("ticktrail", "compress", status=2).stderr)
        self.assertIn("No such file", self.compress(status=1).stderr)


if __name__ == "__main__":
    harness.main()
