"""The disk cap and the closing of abandoned runs leave alone a run that is alive, or may be."""

import os
import resource
import shutil
import signal
import time
import unittest
from pathlib import Path

import harness
from harness import run_info, wait_for
from support import Case, edit_info, has_mark, hide_from_successors, size_of, tell

OWN_PIDS = ("unshare", "--pid", "--fork", "--mount-proc")
NOBODY = 65534
HEAVY_BYTES = 60000


def own_proc(options):
    return ("unshare", "--mount", "sh", "-c", f'mount -t proc -o {options} proc /proc && exec "$@"', "sh")


def bytes_read(process):
    return int(Path(f"/proc/{process.pid}/io").read_text().split()[1])


def has_open(process, path):
    try:
        return any(os.readlink(fd) == str(path.resolve()) for fd in Path(f"/proc/{process.pid}/fd").iterdir())
    except FileNotFoundError:  # one was closed under us
        return has_open(process, path)


class Hidden(Case):
    """The collector cannot see the program as it is."""

    def setUp(self):
        super().setUp()
        self.binary = shutil.copy(harness.program("ticktraild"), self.dir)  # where any user can run it

    def start(self, name, *args, **options):
        if name == "ticktraild":
            name, *args = *self.wrapper, self.binary, *args
        return super().start(name, *args, **options)

    def collector_in(self, wrapper, *flags):
        if wrapper and self.call(*wrapper, "true", status=None).returncode != 0:
            raise unittest.SkipTest("needs root, with the right to make namespaces")
        self.wrapper = wrapper
        return self.collector(*flags)

    def end(self, collector, how):
        child = Path(f"/proc/{collector.pid}/task/{collector.pid}/children").read_text()
        os.kill(int(child or collector.pid), how)
        collector.wait(60)

    def leave_a_run_open(self, wrapper, how):
        collector, app = self.collector_in(wrapper), self.app()
        run, ended = self.record(app, 10000), self.short_run("on_demand.1")
        self.end(collector, how)
        written = (run / "run.json").stat()
        hide_from_successors(run)
        os.utime(run / "run.json", ns=(written.st_atime_ns, written.st_mtime_ns))
        return app, run, ended

    def survives(self, first, second, how=signal.SIGTERM):
        app, run, ended = self.leave_a_run_open(first, how)
        if how == signal.SIGKILL:
            collector = self.collector_in(second)
            self.check(self.ended(run.name), "incomplete")
            self.end(collector, signal.SIGTERM)
            os.utime(ended / "run.json")
        self.collector_in(second, "--max-disk", "1M")
        wait_for(lambda: not ended.exists(), "the cap to pass the older, open run and take the ended one")
        self.assertEqual(len(self.check(run, "incomplete")), 10000)
        self.assertIsNone(app.poll())

    def test_a_program_outside_the_collector_s_pid_namespace(self):
        self.survives(OWN_PIDS, OWN_PIDS)

    def test_a_successor_in_another_pid_namespace(self):
        self.survives((), OWN_PIDS)

    def test_a_killed_collector_s_successor_in_another_pid_namespace(self):
        self.survives((), OWN_PIDS, signal.SIGKILL)

    def test_a_successor_that_cannot_read_the_boot_id(self):
        self.survives((), own_proc("subset=pid"))

    def test_another_user_s_hidden_process(self):
        wrapper = (*own_proc("hidepid=2"), "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
        self.dir.chmod(0o777)
        self.survives(wrapper, wrapper)

    def test_a_program_that_cannot_be_seen_is_given_up_after_a_day(self):
        _, run, _ = self.leave_a_run_open(OWN_PIDS, signal.SIGTERM)
        os.utime(run / "run.json", (0, time.time() - 25 * 3600))
        self.collector("--max-disk", "1M")
        wait_for(lambda: not run.exists(), "the run to go")


class Walks(Case):
    """Runs go on, and end, while the collector walks through its folder."""

    def slow_the_walk(self, run, before):
        """Puts folders that are slow to read before the run's, or after it. Returns their size."""
        heavy = self.dir / "heavy.json"
        heavy.write_text("[" + "0," * (HEAVY_BYTES // 2) + "0]")
        for number in range(3000):
            (self.out / f"other.{number}").mkdir()
        names = os.listdir(self.out)
        at = names.index(run.name)
        chosen = [name for name in (names[:at] if before else names[at:]) if name.startswith("other.")][:200]
        for name in chosen:
            os.link(heavy, self.out / name / "run.json")
        return len(chosen) * HEAVY_BYTES

    def test_what_is_written_during_a_walk_does_not_count_twice(self):
        collector, app = self.collector(), self.app()
        run, older = self.record(app, 1), self.short_run("on_demand.1")
        self.stop(collector)
        tell(app, 12000)
        self.slow_the_walk(run, before=True)
        collector = self.collector("--max-disk", "4M")
        self.finish(app)
        size = size_of(run) + size_of(older)  # only a walk finds the older one
        wait_for(lambda: not older.exists() or size <= self.status()["disk"]["used"] < 3 << 20, "an exact measure")
        self.stop(collector)
        self.assertEqual([len(self.check(each, "exited")) for each in (older, run)], [1500, 12001])

    def test_a_run_that_returns_during_a_walk_is_no_longer_the_oldest(self):
        collector, app = self.collector(), self.app()
        run = self.record(app, 1500)
        others = [self.short_run(f"on_demand.{number}") for number in range(1, 5)]
        self.stop(collector)
        edit_info(run, boot_id="another")  # as if it had exited, with its segment still on the way
        for path in run.iterdir():
            os.utime(path, (0, time.time() - 60))
        heavy = self.slow_the_walk(run, before=False)
        collector = self.collector("--max-disk", "1M")
        wait_for(lambda: bytes_read(collector) >= min(heavy, 20 * HEAVY_BYTES), "the walk to pass the run")
        collector.send_signal(signal.SIGSTOP)
        if bytes_read(collector) > heavy - 20 * HEAVY_BYTES:
            self.skipTest("the walk was over too soon")
        app.communicate()
        collector.send_signal(signal.SIGCONT)
        wait_for(lambda: not others[0].exists(), "the oldest run to go")
        self.stop(collector)
        self.assertEqual(len(self.check(run, "exited")), 1500)

    def test_a_run_that_returns_and_ends_while_its_closing_waits_for_the_walk(self):
        collector, large, app = self.collector(), self.app(), self.app()
        self.record(large, 10000)
        run = self.record(app, 100, "on_demand.1")
        self.stop(collector)
        edit_info(run, state="running")
        size = size_of(self.out)
        collector = self.collector("--max-disk", size * 10 // 9)
        wait_for(lambda: self.status()["disk"]["used"] >= size, "the first walk")
        collector.send_signal(signal.SIGSTOP)
        self.slow_the_walk(run, before=False)
        edit_info(run, boot_id="another")
        collector.send_signal(signal.SIGCONT)
        wait_for(lambda: has_open(collector, run / "events.csv") or run_info(run)["state"] != "running", "the closing")
        self.finish(app, run.name)
        wait_for(lambda: not has_open(collector, run / "events.csv"), "the closing to end")
        self.assertEqual(len(self.check(run, "exited")), 100)
        self.assertNotEqual(run_info(run)["boot_id"], "another")


class Damaged(Case):
    def test_a_run_s_former_folder_goes_before_its_newer_parts(self):
        collector, app = self.collector("--rotate-size", "50K"), self.app()
        former = self.record(app, 9000)
        self.stop(collector)
        (former / "events.csv").unlink()
        self.collector("--max-disk", "2M")
        wait_for(lambda: tell(app, 1) and (self.out / "on_demand.1").exists(), "a new folder")
        total = tell(app, 4000)
        wait_for(lambda: not former.exists(), "the former folder to go")
        self.assertEqual(self.check(self.finish(app, "on_demand.1"), "exited"), list(range(9000, total)))

    def test_a_run_whose_last_line_failed_at_a_stop_still_awaits_the_successor(self):
        collector, app = self.collector(), self.app()
        run, ended = self.record(app, 10000), self.short_run("on_demand.1")
        most = (run / "events.csv").stat().st_size
        resource.prlimit(collector.pid, resource.RLIMIT_FSIZE, (most, most))
        self.stop(collector)
        self.assertIn("could not be written", run_info(run)["reason"])
        self.collector("--max-disk", "1M")
        wait_for(lambda: not ended.exists(), "the cap to pass the older, open run and take the ended one")
        self.assertTrue(has_mark(run, 9999))


harness.main()
