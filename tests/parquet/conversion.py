"""`ticktrail compress --format parquet` loses nothing, whatever it is given and wherever it stops."""

import resource
import shutil

import harness
import judges

OLD_RUN = harness.SOURCE / "tests/input/recorded/version-1/pipeline.0"


def contents(run):
    return {path.name: path.read_bytes() for path in run.iterdir()}


class Conversion(harness.Case):
    def convert(self, *args, status=0, **options):
        return self.call("ticktrail", "compress", "--format", "parquet", *args, self.out, status=status, **options)

    def lines(self, run):
        return self.call("ticktrail", "export", "--format", "csv", run).stdout

    def rotated(self):
        collector = self.collector("--rotate-size", "200K")
        self.call("lasting", 200)
        run = self.ended("lasting.0")
        self.stop(collector)
        return run

    def test_exporting_csv_gives_the_same_lines(self):
        run = self.trace("lasting", 300).run
        text, report = (run / "events.csv").read_text(), self.call("ticktrail", "report", "--json", run).stdout
        info, age = harness.run_info(run), (run / "events.csv").stat().st_mtime_ns
        self.assertIn("packed 2 files", self.convert().stdout)
        self.assertEqual(set(contents(run)), {"events.parquet", "run.json", "schema.sql"})
        self.assertTrue(self.lines(run) == text)
        self.assertEqual(self.call("ticktrail", "report", "--json", run).stdout, report)
        self.assertEqual(harness.run_info(run), {**info, "formats": ["parquet"]})
        self.assertEqual((run / "events.parquet").stat().st_mtime_ns, age)
        self.assertIn("packed 0 files", self.convert().stdout)

    def test_any_text_and_any_number(self):
        run = self.trace("steps", 1, flags=["--format", "csv"], env={"TICKTRAIL_COUNTERS": "none"}).run
        text = ("type,core,seq,ts,tid,vp,unit,name,site,arg\nrun_start,,,0,,,,'=a,,\n"
                f'mark,0,0,1,{2**32 - 1},{2**64 - 1},0,"\'\'a,""é""",0x1;a+0x2,{2**63}\n')
        (run / "events.csv").write_text(text + "later_type,0,1,2,,,,,,\n")
        self.convert()
        result = self.call("ticktrail", "export", "--format", "csv", run)
        self.assertEqual(result.stdout, text)
        self.assertIn("later_type (1)", result.stderr)

    def test_an_old_run_with_packed_parts(self):
        run = shutil.copytree(OLD_RUN, self.out / "pipeline.0")
        text = self.lines(run)
        self.convert("--level", 19)
        self.assertEqual(sorted(path.name for path in run.glob("events*")), ["events.0.parquet", "events.parquet"])
        self.assertEqual(self.lines(run), text)

    def test_duckdb_loads_the_same_table_before_and_after(self):
        run = self.rotated()

        def load():
            return [judges.duckdb(query, "-init", "schema.sql", cwd=run)
                    for query in ("FROM events ORDER BY ALL", "FROM (DESCRIBE events)")]

        before, events = load(), harness.json_events(run)
        self.convert()
        self.assertTrue(load() == before)
        self.assertTrue(judges.parquet_events(run) == events)

    def test_what_a_table_cannot_hold_leaves_the_run_as_it_was(self):
        run = self.rotated()
        csv, jsonl = (run / "events.csv").read_text(), (run / "events.jsonl").read_text()
        for name, text, cause in (("events.csv", csv.replace("\n", ",x\n"), "fields that are not ticktrail's"),
                                  ("events.jsonl", jsonl.replace("}\n", ',"x":1}\n'), "fields that are not"),
                                  ("events.csv", csv[:-30], "cut short"),
                                  ("events.jsonl", jsonl.replace('"exited"', '"died"'), "differs"),
                                  ("events.csv", csv + "mark,x\n", "cannot be read")):
            (run / name).write_text(text)
            before = contents(run)
            self.assertIn(cause, self.convert(status=1).stderr)
            self.assertTrue(contents(run) == before, cause)
            (run / "events.csv").write_text(csv)
            (run / "events.jsonl").write_text(jsonl)

    def test_a_failed_write_leaves_the_run_as_it_was(self):
        run = self.rotated()
        before = contents(run)
        result = self.convert(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
        self.assertIn("File too large", result.stderr)
        self.assertTrue(contents(run) == before)

    def test_another_call_finishes_what_a_killed_one_began(self):
        run = self.rotated()
        text, before = self.lines(run), contents(run)
        self.convert()
        after = contents(run)
        stops = ({**before, "events.0.parquet": after["events.0.parquet"], ".events.1.parquet.tmp": b"PAR1"},
                 {**before, **after, "schema.sql": before["schema.sql"]},
                 {**after, "events.jsonl": before["events.jsonl"]})
        for files in stops:
            shutil.rmtree(run)
            run.mkdir()
            for name, data in files.items():
                (run / name).write_bytes(data)
            self.assertTrue(self.lines(run) == text)
            self.convert()
            self.assertTrue(contents(run) == after)

    def test_a_run_that_goes_on_is_left(self):
        self.collector()
        self.start("puppet", "trickle=1000")
        harness.wait_for(self.runs, "the run")
        self.assertIn("packed 0 files", self.convert().stdout)
        self.assertEqual(list(self.out.glob("*/*.parquet")), [])

    def test_small_row_groups_are_joined(self):
        env = {"TICKTRAIL_RING_SIZE": "16K", "TICKTRAIL_ON_FULL": "block"}
        run = self.trace("lasting", 200, flags=["--format", "parquet"], env=env).run
        text, size = self.lines(run), (run / "events.parquet").stat().st_size
        self.convert()
        self.assertLess((run / "events.parquet").stat().st_size, size / 2)
        self.assertTrue(self.lines(run) == text)

    def test_a_wrong_format(self):
        self.assertIn("zstd or parquet", self.call("ticktrail", "compress", "--format", "orc", ".", status=2).stderr)


if __name__ == "__main__":
    harness.main()
