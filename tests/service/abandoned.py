"""Runs whose collector was killed, and whose segment never comes back, are closed as incomplete."""

import os
import shutil
import signal
import subprocess

import harness
from harness import parts, run_info, wait_for
from support import Case, edit_info, has_mark, hide_from_successors, kill, tell


def holds_a_segment(process):
    return "memfd:ticktrail" in subprocess.run(["ls", "-l", f"/proc/{process.pid}/fd"],
                                               capture_output=True, text=True).stdout


class Abandoned(Case):
    def abandon(self, *flags, count=3000):
        collector, app = self.collector(*flags), self.app()
        run = self.record(app, count)
        self.stop(collector)  # settles both files; what it adds is taken off again
        for path in run.glob("events.[cj]*"):
            path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
        edit_info(run, state="running", totals={})
        hide_from_successors(run)
        return run, app

    def copy(self, run, name, **changes):
        shutil.copytree(run, self.out / name)
        edit_info(self.out / name, **changes)
        return self.out / name

    def test_killed_collector_and_program(self):
        collector, app = self.collector("--rotate-size", "50K"), self.app()
        run = self.record(app, 3000)
        tell(app, 20000)
        kill(collector)
        kill(app)
        self.collector()
        marks = self.check(self.ended(run.name), "incomplete")
        self.assertEqual(marks[:2000], list(range(2000)))
        self.assertIsNone(run_info(run)["totals"]["lost"])
        self.assertIn("at least 0 lost", self.call("ticktrail", "status").stdout)

    def test_a_program_that_ends_between_two_collectors_leaves_its_losses_unknown(self):
        collector, app = self.collector(), self.app()
        run = self.record(app, 100)
        self.stop(collector)
        tell(app, 100)
        app.communicate()
        self.collector()
        wait_for(lambda: "resumable" not in run_info(run), "the run to be given up")
        self.assertEqual((len(self.check(run, "incomplete")), run_info(run)["totals"]["lost"]), (100, None))
        self.assertIn("\nticktrail_unknown_runs_total 1\n", self.call("ticktrail", "status", "--prometheus").stdout)

    def test_a_successor_finds_a_quiet_program(self):
        for number, how in enumerate((signal.SIGKILL, signal.SIGTERM)):
            collector, app = self.collector(), self.app()
            run = self.record(app, 100, f"on_demand.{number}")
            collector.send_signal(how)
            collector.wait(60)
            tell(app, 100)
            collector = self.collector()
            wait_for(lambda: has_mark(run, 199), "the events that were in the rings")
            kill(app)
            self.assertEqual(self.check(self.ended(run.name), "died"), list(range(200)))
            self.stop(collector)

    def test_a_segment_that_was_found_is_safe_before_it_is_read(self):
        collector, app = self.collector(), self.app()
        run = self.record(app, 100)
        kill(collector)
        tell(app, 100)
        collector = self.collector()
        wait_for(lambda: holds_a_segment(collector), "the segment to be found")
        kill(app)
        self.assertEqual(self.check(self.ended(run.name), "died"), list(range(200)))

    def test_both_files_are_cut_to_the_same_whole_lines(self):
        run, app = self.abandon()
        kill(app)
        rows = (run / "events.csv").read_bytes()
        (run / "events.csv").write_bytes(rows[:rows.rindex(b",2000\n")] + bytes(5000) + b"\n")
        self.collector()
        self.assertEqual(self.check(self.ended(run.name), "incomplete"), list(range(2000)))
        self.assertEqual(run_info(run)["totals"]["bytes"], sum(path.stat().st_size for path in run.glob("events.*")))

    def test_totals_cover_compressed_and_removed_parts(self):
        run, app = self.abandon("--max-disk", "1M", count=30000)
        kill(app)
        twin = self.copy(run, "twin.0")
        self.call("ticktrail", "compress", twin)
        self.collector()
        self.assertEqual(self.check(self.ended(run.name), "incomplete")[-1], 29999)
        self.assertGreater(run_info(run)["totals"]["lost_retention"], 0)
        self.assertEqual(run_info(self.ended(twin.name))["totals"], run_info(run)["totals"])

    def test_half_a_rotation_is_finished(self):
        run, app = self.abandon("--rotate-size", "50K")
        kill(app)
        (run / "events.csv").unlink()
        parts(run, "jsonl")[-2].replace(run / "events.jsonl")
        self.collector()
        self.assertGreater(len(self.check(self.ended(run.name), "incomplete")), 2000)

    def test_a_file_that_was_deleted_does_not_take_the_other_with_it(self):
        run, app = self.abandon()
        kill(app)
        (run / "events.jsonl").unlink()
        self.collector()
        info = run_info(self.ended(run.name))
        self.assertEqual(sum(event["type"] == "mark" for event in harness.csv_events(run)), 3000)
        self.assertEqual(info["totals"]["written"], 3000)

    def test_only_runs_whose_process_is_gone_from_this_host(self):
        run, app = self.abandon()
        elsewhere = self.copy(run, "elsewhere.0", id="1", host="another-host", boot_id="another")
        self.copy(run, "rebooted.0", id="2", boot_id="another")
        self.copy(run, "reused.0", id="3", pid=os.getpid())
        self.collector()
        for name in ("rebooted.0", "reused.0"):
            self.check(self.ended(name), "incomplete")
        self.assertEqual(run_info(run)["state"], "running")
        kill(app)
        self.check(self.ended(run.name), "incomplete")
        self.assertEqual(run_info(elsewhere)["state"], "running")

    def test_a_late_segment_still_continues_the_run(self):
        collector, app = self.collector(), self.app()
        run = self.record(app, 3000)
        kill(collector)
        edit_info(run, boot_id="another")
        self.collector()
        self.assertEqual(run_info(self.ended(run.name))["state"], "incomplete")
        tell(app, 1000)
        self.assertEqual(self.check(self.finish(app), "exited"), list(range(4000)))

    def test_a_private_collectors_open_run_is_left_alone(self):
        app = self.start("ticktrail", "run", "--out", self.out, "--", harness.program("on_demand"),
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        run = self.record(app, 100)
        edit_info(run, boot_id="another")
        self.copy(run, "first.0", id="1")
        collector = self.collector()
        self.ended("first.0")
        self.copy(run, "second.0", id="2")  # for a later walk, so that the first is over
        wait_for(lambda: "second.0" in self.log(), "a second walk")
        collector.send_signal(signal.SIGTERM)
        self.assertNotIn(run.name, self.log())
        self.assertEqual(self.check(self.finish(app), "exited"), list(range(100)))


harness.main()
