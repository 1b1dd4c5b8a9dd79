"""--from and --to skip row groups, and the answers stay those from CSV."""

import json
import os
import random
import unittest

import harness
import judges

ENV = {"TICKTRAIL_ON_FULL": "block", "TICKTRAIL_BLOCK_TIMEOUT": "120s"}

# Whether a thread only polls, which a replay needs to know, is judged by all that it has done.
FROM_REPLAYS = ("replayed_wall_ns", "scaling", "useful_cores", "opportunities", "doubts", "findings")

SWEEP = unittest.skipIf("thread" in harness.SANITIZE, "takes minutes under TSan, and uses no other threads")


def figures(text):
    """Without what docs/input.md says may differ."""
    report = json.loads(text, object_hook=lambda part: {key: value for key, value in part.items() if key != "site"})
    for rows in ("threads", "locks"):
        report[rows].sort(key=lambda row: row["label"])
    report["notes"] = [note for note in report["notes"] if "ended too long before" not in note]
    return {key: value for key, value in report.items() if key not in FROM_REPLAYS}


class Windows(harness.Case):
    checks_invariants = False
    maxDiff = None

    def record(self, name, *args, flags=(), env=ENV):
        """Leaves the run in two folders, csv/run and parquet/run."""
        run = self.trace(name, *args, flags=["--format", "csv,parquet", *flags], env=env).run
        for extension in ("csv", "parquet"):
            (self.dir / extension / "run").mkdir(parents=True)
            for path in (run / "run.json", *harness.parts(run, extension)):
                os.link(path, self.dir / extension / "run" / path.name)
        self.events = harness.run_info(run)["totals"]["written"]
        with open(run / "events.csv") as lines:
            self.times = [int(line.split(",")[3]) for number, line in enumerate(lines) if number % 1000 == 1]

    def window(self, share):
        at = int(share * (len(self.times) - 4))
        return "--from", f"{self.times[at]}ns", "--to", f"{self.times[at + 3]}ns"

    def agree(self, *shares):
        for share in shares:
            for command, read in ((("report", "--json"), figures), (("export", "--format", "chrome"), hash),
                                  (("export", "--format", "csv"), hash), (("units", "--only", "units"), hash),
                                  (("units",), hash)):
                text, table = (self.call("ticktrail", *command, *self.window(share), self.dir / extension / "run")
                               for extension in ("csv", "parquet"))
                self.assertEqual(text.stderr, table.stderr)
                self.assertEqual(read(text.stdout), read(table.stdout), (command, share))

    def test_what_lasts_through_the_window_is_known(self):
        self.record("lasting", 16000)
        self.agree(0.62)
        spans = json.loads(self.call("ticktrail", "report", "--json", *self.window(0.62), self.dir / "parquet/run")
                           .stdout)["spans"]
        self.assertLessEqual({"all", "third", "waiting"}, {span["name"] for span in spans})

    @SWEEP
    def test_most_of_the_file_is_not_read(self):
        """Damage that a whole reading trips over lies in a column that skimming does not need."""
        judges.need_duckdb()
        self.record("overhead", "-o", 6000, "-i", 10)
        path = self.dir / "parquet/run/events.parquet"
        window, data = self.window(0.02), bytearray(path.read_bytes())
        before = self.call("ticktrail", "report", *window, path.parent).stdout
        groups = judges.duckdb(f"SELECT data_page_offset AS at FROM parquet_metadata('{path}') "
                               "WHERE path_in_schema = 'ts' AND num_values > 10000 ORDER BY row_group_id")
        whole = bytes(data)
        spared = 0
        for group in groups:
            data[:] = whole
            data[group["at"] + 40] ^= 0xff
            path.write_bytes(data)
            self.assertIn("is damaged", self.call("ticktrail", "report", path.parent, status=1).stderr)
            spared += self.call("ticktrail", "report", *window, path.parent, status=None).stdout == before
        self.assertGreater(spared, len(groups) / 3)

    def anywhere(self, name, *args, **options):
        judges.need_duckdb()  # which is here only for the full tests
        self.record(name, *args, **options)
        self.agree(0, 1, *(random.Random(seed).random() for seed in range(2)))

    @SWEEP
    def test_anywhere_on_the_runtime(self):
        self.anywhere("lasting", 16000)

    @SWEEP
    def test_anywhere_after_a_conversion_and_in_a_file_that_another_wrote(self):
        judges.need_duckdb()
        self.record("lasting", 16000)
        run = self.dir / "parquet/run"
        (run / "events.parquet").unlink()
        os.link(self.dir / "csv/run/events.csv", run / "events.csv")
        self.call("ticktrail", "compress", "--format", "parquet", run)
        self.agree(0.4)
        self.call(judges.need_duckdb(), "-c", f"COPY (FROM '{run}/events.parquet') TO 'other.parquet' "
                  "(COMPRESSION zstd, ROW_GROUP_SIZE 20000)")
        (self.dir / "other.parquet").replace(run / "events.parquet")
        self.agree(0.6)

    @SWEEP
    def test_anywhere_in_plain_threads(self):
        self.anywhere("lasting-plain", 16000)

    @SWEEP
    def test_anywhere_under_the_adapter(self):
        if harness.SANITIZE:
            self.skipTest("a sanitized program takes no adapter")
        self.anywhere("lasting-plain", 16000, flags=["--pthread"])

    @SWEEP
    def test_anywhere_among_losses(self):
        self.anywhere("overhead", "-o", 6000, "-i", 10, env={"TICKTRAIL_RING_SIZE": "1M"})


if __name__ == "__main__":
    harness.main()
