"""Someone removes, packs, replaces or truncates what the collector is writing. It goes on in files that can be seen."""

import gzip
import os
import shutil

import harness
import stage
from harness import wait_for


def pack(path):
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def replace(path):
    shutil.copy(path, path.with_name("copy"))
    path.with_name("copy").replace(path)


def overwrite(path):
    path.write_bytes(b"another\n" * 100000)


def empty_folder(path):
    for file in list(path.parent.glob("[!.]*")):
        file.unlink()


DEEDS = {"delete": os.unlink, "gzip": pack, "replace": replace, "truncate": lambda path: os.truncate(path, 0),
         "overwrite": overwrite, "empty": empty_folder, "remove": lambda path: shutil.rmtree(path.parent)}


class Tampering(stage.Case):
    def begin(self, name):
        puppet = self.puppet("mark=100")
        self.filed(name, 100)
        wait_for(lambda: len(stage.marks(harness.csv_events(self.out / name))) == 100, "the other format")
        return puppet

    def noticed(self, times):
        wait_for(lambda: self.status()["sink"]["disturbed"] >= times, "the collector to notice")

    def test_what_the_file_held_is_lost_and_the_rest_is_written(self):
        self.collector()
        puppets = [self.begin(f"puppet.{number}") for number in range(len(DEEDS))]
        for number, deed in enumerate(DEEDS.values()):
            deed(self.out / f"puppet.{number}/events.{('csv', 'jsonl')[number % 2]}")
        self.noticed(len(DEEDS))
        for number, (name, puppet) in enumerate(zip(DEEDS, puppets)):
            with self.subTest(name):
                self.tell(puppet, "mark=50")
                self.dismiss(puppet)
                events = self.whole(f"puppet.{number}", emitted=150)
                self.assertEqual((stage.marks(events), stage.losses(events)), (list(range(100, 150)), {"disk"}))
        self.assertEqual(len(stage.marks(harness.read_jsonl(self.out / "puppet.0/detached.0.jsonl"))), 100)

    def test_just_before_the_end_or_while_events_flow(self):
        self.collector()
        for number, (name, deed) in enumerate(DEEDS.items()):
            with self.subTest(name):
                puppet = self.begin(f"puppet.{number}")
                deed(self.out / f"puppet.{number}/events.csv")
                self.tell(puppet, "mark=50")
                self.dismiss(puppet)
                self.assertEqual(stage.losses(self.whole(f"puppet.{number}", emitted=150)), {"disk"})

    def test_closed_parts_stay(self):
        self.collector("--rotate-size", "20K")
        puppet, run = self.puppet("mark=2000"), self.out / "puppet.0"
        wait_for(lambda: self.status()["totals"]["written"] == 2000 and (run / "events.csv").exists()
                 and b",1999\n" in (run / "events.csv").read_bytes(), "the last part")
        closed = [event for path in harness.parts(run, "jsonl")[:-1] for event in harness.read_jsonl(path)]
        (run / "events.csv").unlink()
        self.tell(puppet, "mark=2000")  # so a rotation may come before the next look
        self.dismiss(puppet)
        events = self.whole("puppet.0", emitted=4000)
        self.assertEqual((events[:len(closed)], stage.losses(events)), (closed, {"disk"}))
        self.assertGreater(len(closed), 1500)

    def test_run_json_comes_back(self):
        self.collector()
        puppet = self.begin("puppet.0")
        (self.out / "puppet.0/run.json").unlink()
        wait_for((self.out / "puppet.0/run.json").exists, "run.json")
        self.dismiss(puppet)
        self.lossless("puppet.0", 100)

    def test_the_summary_of_a_job_says_so(self):
        job = self.job()
        puppet = self.begin("puppet.0")
        shutil.rmtree(self.out)
        self.dismiss(puppet)
        self.assertRegex(self.end_job(job), r"removed or replaced, which lost 1\d\d events")


if __name__ == "__main__":
    harness.main()
