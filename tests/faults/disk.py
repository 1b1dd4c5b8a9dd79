"""Disks that fill, writes that come up short, and folders that vanish."""

import contextlib
import resource
import shutil

import harness
import stage
from harness import wait_for
from stage import BLOCK, losses, marks

UNLIMITED = resource.RLIM_INFINITY


class Disk(stage.Case):
    def small_disk(self):
        self.need_root()
        self.out.mkdir()
        self.mount("-t", "tmpfs", "-o", "size=8M,nr_inodes=64", "tmpfs", self.out)

    def fill(self, leaving=0):
        with open(self.out / "ballast", "wb", buffering=0) as ballast:
            with contextlib.suppress(OSError):
                while ballast.write(bytes(4096)):
                    pass
            ballast.truncate(ballast.tell() - leaving)

    def free(self):
        for path in self.out.glob("ballast*"):
            path.unlink()

    def limit_files(self, size):
        resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE, (size, UNLIMITED))

    def outage(self, begin, end, cause):
        self.daemon = self.collector()
        stream, puppet = self.tail(), self.puppet("mark=100", env=BLOCK)
        self.filed("puppet.0", 100)
        begin()
        count = self.tell(puppet, "mark=20000")
        wait_for(lambda: self.taken() == count and self.status()["sink"].get("last_error") == cause, "status to say so")
        self.assertIn(f"cannot write puppet.0: {cause}", self.log())
        end()
        wait_for(lambda: self.status()["sink"]["healthy"], "writing to resume, with no further event")
        self.filed("puppet.0", count)
        self.assertIn("writing puppet.0 works again", self.log())
        self.tell(puppet, "mark=100")
        self.dismiss(puppet)
        events = self.whole("puppet.0", emitted=count + 100)
        self.assertEqual(losses(events), {"disk"})
        self.assertEqual(marks(events)[:100] + marks(events)[-100:], [*range(100), *range(count, count + 100)])
        self.assertTrue(marks(self.streamed(stream)) == list(range(count + 100)), "the live stream lost events")

    def test_a_full_disk(self):
        self.small_disk()
        self.outage(lambda: self.fill(leaving=300000), self.free, "No space left on device")

    def test_short_writes(self):
        self.outage(lambda: self.limit_files(300001), lambda: self.limit_files(UNLIMITED), "File too large")

    def test_files_stay_readable_and_status_stays_bad_while_writes_fail(self):
        self.daemon, puppet = self.collector(), self.puppet("mark=100")
        self.filed("puppet.0", 100)
        run = self.out / "puppet.0"
        self.limit_files((run / "events.jsonl").stat().st_size + 10)
        self.tell(puppet, "mark=100")
        wait_for(lambda: self.status()["sink"]["errors"] > 1, "a second try")
        status = self.status()
        self.assertEqual((status["sink"]["healthy"], status["runs"][0]["sink_error"]), (False, "File too large"))
        self.assertIn("File too large", self.call("ticktrail", "status", status=None).stdout)
        self.stop(self.daemon)
        self.assertEqual(marks(harness.csv_events(run)), list(range(100)))
        self.assertTrue((run / "events.jsonl").read_bytes().endswith(b"}\n"))
        self.collector()
        self.dismiss(puppet)
        self.assertEqual(losses(self.whole("puppet.0", emitted=200)), {"disk"})

    def begins_and_ends_during_the_outage(self):
        self.collector()
        self.call("puppet", "mark=100")
        wait_for(lambda: self.taken() == 100 and not self.status()["sink"]["healthy"], "status to say so")
        self.free()
        self.whole("puppet.0", emitted=100)

    def test_a_run_that_begins_and_ends_on_a_full_disk(self):
        self.small_disk()
        self.fill()
        self.begins_and_ends_during_the_outage()

    def test_a_run_whose_folder_cannot_be_made(self):
        self.small_disk()
        with contextlib.suppress(OSError):
            for number in range(100):
                (self.out / f"ballast{number}").touch()
        self.begins_and_ends_during_the_outage()

    def test_a_folder_that_is_removed_mid_run_is_made_again(self):
        self.collector("--rotate-size", "20K")
        puppet = self.puppet("mark=10")
        self.filed("puppet.0", 10)
        shutil.rmtree(self.out / "puppet.0")
        wait_for(lambda: self.tell(puppet, "mark=50") and (self.out / "puppet.0/events.csv").exists(), "the folder")
        count = self.tell(puppet, "mark=1")
        self.dismiss(puppet)
        self.assertEqual(losses(self.whole("puppet.0", emitted=count)), {"disk"})

    def test_a_run_whose_folder_was_removed_still_ends(self):
        self.collector()
        puppet = self.puppet("mark=10")
        self.filed("puppet.0", 10)
        shutil.rmtree(self.out)
        self.dismiss(puppet)
        wait_for(lambda: not self.status()["runs"], "the run's end")
        self.call("puppet", "mark=10")
        self.lossless("puppet.1", 10)


class DiskOnPlainIo(Disk):
    io = "plain"


if __name__ == "__main__":
    harness.main()
