"""Collectors that come late, are killed, restart, hang, or meet a rival."""

import fcntl
import random
import shutil
import signal
import socket
import sys
import time

import harness
import stage
from harness import wait_for
from stage import BLOCK, SMALL_RINGS, losses, marks


class Late(stage.Case):
    def test_the_next_event_brings_what_the_rings_hold(self):
        puppet = self.puppet("mark=1000", env=SMALL_RINGS)
        self.collector()
        count = self.attach(puppet)
        self.filed("puppet.0", count)
        wait_for(lambda: self.status()["runs"][0]["ring_fill"] == 0, "room")
        self.tell(puppet, "mark=1")
        self.assertEqual(self.dismiss(puppet), "")
        events = self.whole("puppet.0", emitted=count + 1)
        self.assertEqual((marks(events)[:64], marks(events)[-1], losses(events)), (list(range(64)), count, {"ring"}))

    def test_so_does_the_exit(self):
        puppet = self.puppet("mark=1000", env=SMALL_RINGS)
        self.collector()
        self.dismiss(puppet)
        self.assertEqual(marks(self.whole("puppet.0", emitted=1000))[:64], list(range(64)))

    def test_a_connection_that_outlives_its_collector_is_not_trusted(self):
        """io_uring keeps a dead collector's sockets open for some milliseconds. Here this process does."""
        with socket.socket(socket.AF_UNIX) as lingering:
            lingering.bind(str(self.socket))
            self.call(sys.executable, "-c", f"import socket; socket.socket(fileno={lingering.fileno()}).listen()",
                      pass_fds=[lingering.fileno()])
            puppet = self.puppet("mark=10")
            with lingering.accept()[0]:
                self.socket.unlink()
                self.collector()
                self.dismiss(puppet)
                self.lossless("puppet.0", 10)


class Restarts(stage.Case):
    def killed_again_and_again(self, *flags, step):
        chance = random.Random(4)
        collector = self.collector(*flags)
        puppet = self.puppet(env=BLOCK)
        for _ in range(6):
            self.attach(puppet)
            self.ask(puppet, step)
            time.sleep(chance.random() * 0.05)  # only picks the moment
            stage.kill(collector)
            self.done(puppet)
            collector = self.collector(*flags)
        count = self.attach(puppet)
        self.assertEqual(self.dismiss(puppet), "")
        self.lossless("puppet.0", count)
        self.assertEqual(len(self.runs()), 1)

    def test_kills_amid_large_writes(self):
        self.killed_again_and_again(step="mark=8000")

    def test_kills_amid_rotation(self):
        self.killed_again_and_again("--rotate-size", "20K", step="pace=2000")
        self.assertGreater(len(harness.parts(self.out / "puppet.0", "csv")), 20)

    def test_what_was_written_past_the_checkpoint_is_cut_off(self):
        collector, puppet = self.collector(), self.puppet("mark=100")
        self.filed("puppet.0", 100)
        stage.kill(collector)
        for name, half in (("events.csv", "mark,0,1"), ("events.jsonl", '{"type":"ma')):
            with open(self.out / "puppet.0" / name, "a") as file:
                file.write(half * 1000)
        self.collector()
        self.dismiss(puppet)
        self.lossless("puppet.0", 100)

    def test_an_orderly_restart(self):
        collector, puppet = self.collector(), self.puppet("mark=100")
        self.stop(collector)
        self.lossless("puppet.0", 100, "incomplete")
        self.tell(puppet, "mark=100")
        self.collector()
        self.dismiss(puppet)
        self.lossless("puppet.0", 200)

    def test_files_that_cannot_be_continued_give_a_new_folder_that_adds_up(self):
        collector, puppet = self.collector(), self.puppet("mark=100")
        self.stop(collector)
        (self.out / "puppet.0/events.csv").write_text("")
        self.tell(puppet, "mark=50")
        self.collector()
        self.dismiss(puppet)
        self.assertEqual(marks(self.whole("puppet.1", emitted=150)), list(range(100, 150)))
        self.assertIn("cannot continue the earlier files", self.log())

    def test_a_live_only_successor_writes_nothing(self):
        collector, puppet = self.collector(), self.puppet("mark=100")
        self.stop(collector)
        self.collector("--format", "none")
        self.attach(puppet)
        self.dismiss(puppet)
        wait_for(lambda: self.status()["ended"], "the run's end")
        self.lossless("puppet.0", 100, "incomplete")

    def test_a_lock_that_a_reader_holds_does_not_hold_up_the_successor_for_good(self):
        collector, puppet = self.collector(), self.puppet("mark=100")
        self.stop(collector)
        with open(self.out / "puppet.0/events.csv") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            self.collector()
            self.dismiss(puppet)
            self.whole("puppet.1", emitted=100)

    def test_tail_carries_on_without_a_gap_or_a_repeat(self):
        collector = self.collector()
        stream = self.tail()
        puppet = self.puppet(env=BLOCK)
        for _ in range(4):
            self.attach(puppet)
            last = b'"arg":%d,' % (self.tell(puppet, "mark=200") - 1)
            wait_for(lambda: last in stream.read_bytes(), "the stream")  # which is ahead of the files
            stage.kill(collector)
            self.tell(puppet, "mark=200")
            collector = self.collector()
            wait_for(lambda: self.status()["readers"], "the reader's return")
        count = self.attach(puppet)
        self.dismiss(puppet)
        events = self.streamed(stream)
        self.assertEqual((harness.account(events), marks(events)), ((count, 0), list(range(count))))
        self.assertEqual([event["type"] for event in events if "core" not in event], ["run_start", "run_end"])


class RestartsOnPlainIo(Restarts):
    io = "plain"


class Hangs(stage.Case):
    def hang(self, env):
        self.daemon, puppet = self.collector(), self.puppet("mark=1", env={**SMALL_RINGS, **env})
        self.filed("puppet.0", 1)
        stage.freeze(self.daemon)
        return puppet

    def test_drop_mode_never_waits(self):
        puppet = self.hang({})
        waits = stage.figure(puppet.pid, "voluntary_ctxt_switches")
        self.tell(puppet, "mark=2000000")
        self.assertLess(stage.figure(puppet.pid, "voluntary_ctxt_switches"), waits + 5)
        self.assertEqual(self.dismiss(puppet), "")
        self.daemon.send_signal(signal.SIGCONT)
        self.assertEqual(losses(self.whole("puppet.0", emitted=2000001)), {"ring"})

    def test_block_mode_goes_on_after_one_timeout_and_blocks_again_later(self):
        puppet = self.hang({**BLOCK, "TICKTRAIL_BLOCK_TIMEOUT": "2s"})
        began = time.monotonic()
        count = self.tell(puppet, "mark=100000")
        self.assertGreaterEqual(time.monotonic() - began, 2)
        self.daemon.send_signal(signal.SIGCONT)
        self.filed("puppet.0", count)
        wait_for(lambda: self.status()["runs"][0]["ring_fill"] == 0, "room")
        self.tell(puppet, "mark=1000")
        self.dismiss(puppet)
        events = self.whole("puppet.0", emitted=count + 1000)
        self.assertEqual((marks(events)[-1000:], losses(events)), (list(range(count, count + 1000)), {"ring"}))
        self.assertGreaterEqual(harness.run_info(self.out / "puppet.0")["totals"]["stall_ns"], 2e9)

    def test_a_full_backlog_holds_up_no_program(self):
        with socket.socket(socket.AF_UNIX) as deaf:
            deaf.bind(str(self.socket))
            deaf.listen(0)
            self.connect()
            self.assertIn("accepts no connections", self.call("puppet", "mark=10").stderr)


class Rivals(stage.Case):
    def test_a_second_collector_is_refused_and_does_no_harm(self):
        self.collector()
        puppet = self.puppet("mark=10")
        for place, out, words in ((self.socket, self.dir / "other", "another collector is already running on"),
                                  (self.dir / "other-sock", self.out, "another collector is already writing to")):
            self.assertIn(words, self.call("ticktraild", "--socket", place, "--out", out, status=1).stderr)
        self.assertEqual(len(self.status()["runs"]), 1)
        self.dismiss(puppet)
        self.lossless("puppet.0", 10)

    def test_a_stale_socket_gives_a_clean_start(self):
        stage.kill(self.collector())
        self.assertTrue(self.socket.is_socket())
        shutil.rmtree(self.out)
        self.collector()
        self.call("puppet", "mark=10")
        self.lossless("puppet.0", 10)

    def test_a_file_in_the_socket_s_place_is_left_alone(self):
        self.socket.write_text("precious")
        self.assertIn("not a socket", self.call("ticktraild", "--out", self.out, status=1).stderr)
        self.assertEqual(self.socket.read_text(), "precious")


if __name__ == "__main__":
    harness.main()
