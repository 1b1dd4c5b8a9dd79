"""Commands read Parquet as they do text, others' too, and say why when they cannot."""

import json
import re
import shutil

import harness
import judges

RECORDED = harness.SOURCE / "tests/parquet/recorded"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Reading(harness.Case):
    def record(self, formats="csv,parquet"):
        return self.trace("lasting", 100, flags=["--format", formats]).run

    def export(self, *inputs, status=0, **options):
        return self.call("ticktrail", "export", "--format", "csv", *inputs, status=status, **options)

    def test_every_command_says_what_it_does_of_csv(self):
        run = self.record()
        for command in (["report"], ["report", "--json"], ["report", "--span", "step"], ["report", "--html", "-"],
                        ["units"], ["whatif", "--cores", "4"], ["variance", "--json"], ["top", "--count", "1"],
                        ["export", "--format", "chrome"], ["export", "--format", "folded"], ["diff", run]):
            text, table = (self.call("ticktrail", *command, run / name, status=None)
                           for name in ("events.csv", "events.parquet"))
            self.assertTrue(text.stdout, (command, text.stderr))
            self.assertTrue(table.stdout.replace(".parquet", ".csv") == text.stdout, command)
            self.assertEqual(table.returncode, text.returncode)
        self.assertTrue(self.export(run / "events.parquet").stdout == (run / "events.csv").read_text())

    def test_a_profile_has_its_names(self):
        self.call("ticktrail", "profile", "--format", "parquet", "--out", self.out, "--", harness.program("lasting"),
                  3000, status=None)
        self.assertEqual({path.suffix for path in self.out.glob("*/events*")}, {".parquet"})
        self.assertIn("lasting.c", self.call("ticktrail", "report", self.out).stdout)

    def test_parquet_is_preferred_unless_the_run_has_none_of_its_own(self):
        run = self.record()
        text = (run / "events.csv").read_text()
        (run / "events.csv").write_text("type,ts\nmark,1\n")
        self.assertTrue(self.export(run).stdout == text)
        other = self.record("csv")
        shutil.copy(run / "events.parquet", other)
        self.assertTrue(self.export(other).stdout == (other / "events.csv").read_text())

    def test_layouts_of_other_writers(self):
        tables = sorted(RECORDED.glob("*.parquet"))
        self.assertEqual([self.export(path).stdout for path in tables], [(RECORDED / "events.csv").read_text()] * 4)

    def test_a_file_of_ours_that_is_cut_has_its_whole_row_groups(self):
        env = {"TICKTRAIL_RING_SIZE": "64K", "TICKTRAIL_ON_FULL": "block"}
        run = self.trace("lasting", 100, flags=["--format", "parquet"], env=env).run
        text, data = self.export(run).stdout, (run / "events.parquet").read_bytes()
        for size in (len(data) - 1, len(data) // 3):
            (run / "events.parquet").write_bytes(data[:size])
            result = self.export(run)
            self.assertIn("cut short", result.stderr)
            self.assertTrue(text.startswith(result.stdout) and result.stdout.count("\n") > 10)
            self.assertEqual(result.stdout == text, size == len(data) - 1)

    def test_damage_is_never_read_as_events(self):
        path = self.record() / "events.parquet"
        text, data = self.export(path).stdout, path.read_bytes()
        for at in [page.start() + 12 for page in re.finditer(re.escape(ZSTD_MAGIC), data)][:24]:
            path.write_bytes(data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1:])
            result = self.export(path, status=None)
            self.assertTrue(result.stdout == text if result.returncode == 0 else "cannot read" in result.stderr, at)

    def test_reasons_without_another_writer(self):
        data, path = (RECORDED / "plain.parquet").read_bytes(), self.dir / "table.parquet"
        for content, reason in ((data[:-1], "no footer"), (data[:-8] + b"\xff\xff\xff\x0fPAR1", "footer is damaged"),
                                (data[:-200] + bytes([255] * 192) + data[-8:], "metadata is damaged"),
                                (b"PARE" + data[4:], "encrypted")):
            path.write_bytes(content)
            self.assertIn(reason, self.export(path, status=1).stderr)
        self.assertIn("from a pipe", self.export("-", input="PAR1....", status=1).stderr)
        self.call("write_table", path, input="")
        self.assertIn("no table of events", self.export(path, status=1).stderr)

    def rewritten(self, run, **calls):
        """Has pyarrow write the run's table to NAME.parquet for each NAME=[CHANGE, OPTIONS]."""
        judges.pyarrow("""
t = pq.read_table(args[0])
def put(name, values): return t.set_column(t.schema.get_field_index(name), name, values)
for name, (table, options) in json.loads(args[2]).items():
    pq.write_table(eval(table), f"{args[1]}/{name}.parquet", **{"compression": "zstd", **options})
""", run / "events.parquet", self.dir, json.dumps(calls))

    def test_what_pyarrow_writes_back(self):
        run = self.record()
        deltas = dict.fromkeys(("core", "seq", "ts", "tid", "vp", "arg"), "DELTA_BINARY_PACKED")
        calls = {"usual": ["t", {}], "old": ["t", {"version": "1.0", "compression": "none"}],
                 "pages": ["t", {"data_page_size": 64, "write_batch_size": 37, "row_group_size": 1001,
                                 "dictionary_pagesize_limit": 100}],
                 "second": ["t", {"data_page_version": "2.0", "use_dictionary": False, "column_encoding": deltas}],
                 "others": ["t.add_column(0, 'x', pa.array([[1.5]] * len(t)))", {}],
                 "narrow": ["put('core', t['core'].cast(pa.uint8()))", {}]}
        self.rewritten(run, **calls)
        for name in calls:
            self.assertTrue(self.export(f"{name}.parquet").stdout == (run / "events.csv").read_text(), name)

    def test_reasons_for_what_pyarrow_can_write(self):
        plain = {"use_dictionary": False}
        calls = {"Snappy": ["t", {"compression": "snappy"}], "gzip": ["t", {"compression": "gzip"}],
                 "Brotli": ["t", {"compression": "brotli"}], "LZ4": ["t", {"compression": "lz4"}],
                 "DELTA_BYTE_ARRAY": ["t", {**plain, "column_encoding": {"name": "DELTA_BYTE_ARRAY"}}],
                 "BYTE_STREAM_SPLIT": ["t", {**plain, "column_encoding": {"ts": "BYTE_STREAM_SPLIT"}}],
                 "floating-point": ["put('vp', t['vp'].cast(pa.float64()))", {}],
                 "times": ["put('ts', t['ts'].cast(pa.timestamp('ns')))", {}],
                 "holds text": ["put('seq', t['seq'].cast(pa.string()))", {}],
                 "lists": ["put('arg', pa.array([[1]] * len(t)))", {}],
                 "negative": ["put('seq', pa.array([-1] * len(t)))", {}],
                 "no table of events": ["t.drop_columns('ts')", {}]}
        self.rewritten(self.record(), **{f"table{number}": call for number, call in enumerate(calls.values())})
        for number, reason in enumerate(calls):
            self.assertIn(reason, self.export(f"table{number}.parquet", status=1).stderr)

    def test_the_remedy_that_a_reason_gives_works(self):
        run = self.record()
        self.call(judges.need_duckdb(), "-c", f"COPY (FROM '{run}/events.parquet') TO 'in.parquet'")
        remedy = self.export("in.parquet", status=1).stderr.split('duckdb -c "')[1].split('"')[0]
        self.call(judges.need_duckdb(), "-c", remedy.replace("'IN'", "'in.parquet'").replace("'OUT'", "'out.parquet'"))
        self.assertTrue(self.export("out.parquet").stdout == (run / "events.csv").read_text())


if __name__ == "__main__":
    harness.main()
