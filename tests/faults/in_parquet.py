"""The promises under kills, full disks, rotation and bounds, where the events go to Parquet. DuckDB reads the files."""

import json
import os
import shutil

import disk
import harness
import judges
import restarts
import stage
from harness import parts, run_info, wait_for
from stage import BLOCK, losses, marks
from tampering import DEEDS


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class Alone(stage.Case):
    formats = "parquet"

    def setUp(self):
        judges.need_duckdb()
        super().setUp()

    killed_again_and_again = restarts.Restarts.killed_again_and_again
    test_kills_amid_large_writes = restarts.Restarts.test_kills_amid_large_writes
    test_an_orderly_restart = restarts.Restarts.test_an_orderly_restart
    small_disk, fill, free, outage = disk.Disk.small_disk, disk.Disk.fill, disk.Disk.free, disk.Disk.outage
    limit_files, begins_and_ends_during_the_outage = disk.Disk.limit_files, disk.Disk.begins_and_ends_during_the_outage
    test_a_run_that_begins_and_ends_on_a_full_disk = disk.Disk.test_a_run_that_begins_and_ends_on_a_full_disk

    def test_a_full_disk(self):
        self.small_disk()
        self.outage(self.fill, self.free, "No space left on device")

    def test_short_writes(self):
        self.outage(lambda: self.limit_files(5001), lambda: self.limit_files(disk.UNLIMITED), "File too large")

    def test_a_footer_that_does_not_fit_is_written_later(self):
        self.daemon, puppet = self.collector("--rotate-age", "1s"), self.puppet("mark=100")
        self.filed("puppet.0", 100)
        self.limit_files((self.out / "puppet.0/events.parquet").stat().st_size + 100)
        wait_for(lambda: self.tell(puppet, "mark=1") and self.status()["sink"]["errors"] > 1, "two failures")
        self.limit_files(disk.UNLIMITED)
        count = self.tell(puppet, "mark=0")
        self.filed("puppet.0", count)
        self.dismiss(puppet)
        self.assertEqual(marks(self.whole("puppet.0", emitted=count))[:100], list(range(100)))
        self.assertGreater(len(parts(self.out / "puppet.0", "parquet")), 1)

    def test_kills_amid_rotation(self):
        self.killed_again_and_again("--rotate-size", "4K", step="pace=2000")
        self.assertGreater(len(parts(self.out / "puppet.0", "parquet")), 5)

    def test_parts_keep_near_their_size_and_totals_count_every_byte(self):
        self.collector("--rotate-size", "30K")
        self.call("puppet", "mark=200000", env=BLOCK)
        self.lossless("puppet.0", 200000)
        run = self.out / "puppet.0"
        self.assertEqual(run_info(run)["totals"]["bytes"], sum(path.stat().st_size for path in run.glob("events*")))
        sizes = [path.stat().st_size for path in parts(run, "parquet")]
        self.assertTrue(len(sizes) > 1 and max(sizes) < 60 << 10, sizes)

    def test_what_was_written_past_the_checkpoint_is_cut_off(self):
        collector, puppet = self.collector(), self.puppet("mark=100")
        self.filed("puppet.0", 100)
        stage.kill(collector)
        path = self.out / "puppet.0/events.parquet"
        path.write_bytes(path.read_bytes() + path.read_bytes()[4:-20])
        self.collector()
        self.dismiss(puppet)
        self.lossless("puppet.0", 100)

    def test_a_file_that_was_changed_between_collectors_is_not_continued(self):
        collector, puppet = self.collector(), self.puppet("mark=100")
        self.stop(collector)
        path = self.out / "puppet.0/events.parquet"
        path.write_bytes(path.read_bytes().replace(b"TTRG", b"XXXX"))
        self.tell(puppet, "mark=50")
        self.collector()
        self.dismiss(puppet)
        self.assertEqual(marks(self.whole("puppet.1", emitted=150)), list(range(100, 150)))

    def test_tampering_is_noticed(self):
        self.collector()
        puppets = [self.puppet("mark=100") for _ in DEEDS]
        for number, deed in enumerate(DEEDS.values()):
            self.filed(f"puppet.{number}", 100)
            wait_for(lambda: (self.out / f"puppet.{number}/events.parquet").stat().st_size, "the row group")
            deed(self.out / f"puppet.{number}/events.parquet")
        wait_for(lambda: self.status()["sink"]["disturbed"] >= len(DEEDS), "the collector to notice")
        for puppet in puppets:
            self.tell(puppet, "mark=50")
            self.dismiss(puppet)
        for number, name in enumerate(DEEDS):
            events = self.whole(f"puppet.{number}", emitted=150)
            self.assertEqual((marks(events), losses(events)), (list(range(100, 150)), {"disk"}), name)
        self.assertTrue((self.out / "puppet.2/detached.0.parquet").exists())

    def test_an_abandoned_run_keeps_its_whole_row_groups_wherever_it_was_cut(self):
        collector, puppet = self.collector(), self.puppet()
        run, sizes = self.out / "puppet.0", []
        for _ in range(2):
            self.filed("puppet.0", self.tell(puppet, "mark=100"))
            wait_for(lambda: (run / "events.parquet").stat().st_size > sum(sizes), "the row group")
            sizes.append((run / "events.parquet").stat().st_size)
        self.stop(collector)
        stage.kill(puppet)
        info, data = {**run_info(run), "state": "running", "totals": {}}, (run / "events.parquet").read_bytes()
        del info["resumable"], info["reason"]
        remains = [(b"", 0), (data[:3], 0), (data[:100], 0), (data[:sizes[0] - 1], 0), (data[:sizes[0]], 100),
                   (data[:sizes[1] - 1], 100), (data[:sizes[0] + 50] + bytes(200) + data[sizes[0] + 250:], 100),
                   (data[:sizes[1]] + bytes(4096), 200), (data[:-1], 200), (data, 200)]
        for number, (kept, _) in enumerate(remains):
            copy = shutil.copytree(run, self.out / f"copy.{number}")
            (copy / "events.parquet").write_bytes(kept)
            (copy / "run.json").write_text(json.dumps({**info, "run": copy.name, "id": f"{number:016x}"}))
        if "csv" in self.formats:  # it has fewer lines than the second row group
            os.truncate(copy / "events.csv", (copy / "events.csv").stat().st_size - 500)
            remains[-1] = (data, 100)
        self.collector()
        for number, (_, count) in enumerate(remains):
            self.assertEqual(marks(self.whole(f"copy.{number}", "incomplete")), list(range(count)), number)

    def test_the_disk_cap_holds_and_the_run_adds_up(self):
        collector, puppet = self.collector("--max-disk", "1M"), self.puppet(env=BLOCK)
        step = 4000 if "csv" in self.formats else 400000
        while self.status()["disk"]["removed_bytes"] < 300000:
            count = self.tell(puppet, f"mark={step}")
            wait_for(lambda: self.taken() >= count, "the events")
        self.dismiss(puppet)
        run = self.ended("puppet.0")
        self.stop(collector)
        self.assertLessEqual(size_of(self.out), 1 << 20)
        [sums] = judges.duckdb("SELECT count(seq) FILTER (type != 'lost') AS written, "
                               "sum(arg) FILTER (name = 'retention')::BIGINT AS lost FROM 'events*.parquet'", cwd=run)
        totals = run_info(run)["totals"]
        self.assertEqual((sums["written"], sums["lost"]), (totals["written"], totals["lost_retention"]))
        self.assertEqual(sums["written"] + sums["lost"], totals["emitted"])
        self.assertGreaterEqual(totals["emitted"], count)  # the rest are stalls

    def test_max_size_is_used_and_not_passed(self):
        self.trace("puppet", "mark=3000000", flags=["--format", self.formats, "--max-size", "100K"], env=BLOCK)
        self.assertIn(size_of(self.out), range(70 << 10, 100 << 10))
        self.assertEqual(losses(self.whole("puppet.0", run_info(self.out / "puppet.0")["state"])), {"retention"})

    def test_schema_sql_loads_a_run_that_goes_on(self):
        self.collector("--rotate-size", "4K")
        puppet, run = self.puppet("mark=1"), self.out / "puppet.0"
        self.filed("puppet.0", 1)
        query = "SELECT arg FROM events WHERE type = 'mark' ORDER BY arg"
        if self.formats == "parquet":
            self.assertIn("No part is closed", self.call(judges.need_duckdb(), "-c", (run / "schema.sql").read_text()
                                                         .replace("'events*", f"'{run}/events*")
                                                         .replace("'run.json", f"'{run}/run.json"), status=1).stderr)
        while not (run / "events.0.parquet").exists():
            self.filed("puppet.0", count := self.tell(puppet, "mark=1000"))
        wait_for(lambda: judges.duckdb(query, "-init", "schema.sql", cwd=run), "the closed parts")
        self.dismiss(puppet)
        self.ended("puppet.0")
        self.assertEqual([row["arg"] for row in judges.duckdb(query, "-init", "schema.sql", cwd=run)], [*range(count)])


class BesideText(Alone):
    formats = "csv,jsonl,parquet"
    io = "plain"

    def test_recovery_finishes_a_rotation_that_a_kill_cut_short(self):
        collector, puppet = self.collector("--rotate-size", "20K"), self.puppet("mark=2000")
        self.filed("puppet.0", 2000)
        stage.kill(collector)
        stage.kill(puppet)
        run = self.out / "puppet.0"
        count = len(marks(event for path in parts(run, "jsonl")[:-1] for event in harness.read_jsonl(path)))
        (run / "events.csv").unlink()
        for extension in ("jsonl", "parquet"):
            parts(run, extension)[-2].replace(run / f"events.{extension}")
        self.collector()
        self.assertEqual(marks(self.whole("puppet.0", "incomplete")), list(range(count)))


if __name__ == "__main__":
    harness.main()
