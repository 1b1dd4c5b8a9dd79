"""Locks keep their meaning under the rules of NFSv4, and one that cannot be had is not taken for a free one."""

import fcntl
import json
import shutil

import harness
import stage
from harness import run_info


class Nfs(stage.Case):
    def setUp(self):
        super().setUp()
        self.env["LD_PRELOAD"] = harness.program("libnfs_flock.so")

    def abandoned(self, *names):
        """Copies of one run, whose collector and program were killed."""
        collector, puppet = self.collector(), self.puppet("mark=100")
        self.filed("puppet.0", 100)
        stage.kill(collector)
        stage.kill(puppet)
        for name in names:
            shutil.copytree(self.out / "puppet.0", self.out / name)
            (self.out / name / "run.json").write_text(json.dumps({**run_info(self.out / name), "run": name}))

    def test_the_writer_holds_its_lock(self):
        self.collector()
        self.puppet("mark=1")
        self.filed("puppet.0", 1)
        with open(self.out / "puppet.0/events.csv", "r+") as file, self.assertRaises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def test_a_second_collector_is_refused(self):
        self.collector()
        self.assertIn("already running", self.call("ticktraild", "--out", "other", status=1, timeout=20).stderr)

    def test_recovery_waits_for_a_writer(self):
        self.abandoned("held.0")
        with open(self.out / "held.0/events.csv") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            self.collector()
            self.ended("puppet.0")
            shutil.copytree(self.out / "held.0", self.dir / "later.0")  # for a later walk, so that the first is over
            (self.dir / "later.0/run.json").write_text(json.dumps({**run_info(self.out / "held.0"), "run": "later.0"}))
            (self.dir / "later.0").rename(self.out / "later.0")
            self.ended("later.0")
            self.assertEqual(run_info(self.out / "held.0")["state"], "running")
        self.ended("held.0")

    def test_compress_sees_a_writer_and_says_when_it_cannot_tell(self):
        run = self.trace("puppet", "mark=100").run
        refused = self.call("ticktrail", "compress", run, env={"TT_NO_LOCKS": "1"}, status=1)
        self.assertIn("No locks available", refused.stderr)
        with open(run / "events.csv") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            self.assertIn("left 1", self.call("ticktrail", "compress", run).stdout)
        self.assertEqual(sorted(path.name for path in run.glob("events*")), ["events.csv", "events.jsonl.zst"])


harness.main()
