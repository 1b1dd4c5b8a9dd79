"""DuckDB finds in a lake what the runs' own files and `ticktrail report` say, and the queries find what was planted."""

import collections
import json
import re
import subprocess

import harness
import lakes
from harness import run_info, wait_for
from lakes import nearest_rank, served


def pick(rows, *keys):
    return [tuple(row.get(key) for key in keys) for row in rows]


class Tables(lakes.Case):
    def assert_events_match(self, run):
        rows = self.sql(f"FROM read_parquet('{self.lake}/*/*/run={run_info(run)['id']}_*/events.parquet', "
                        "hive_partitioning = false)")
        self.assertTrue(harness.csv_events(run) == [
            {key: cell if key in harness.TEXT_COLUMNS else int(cell) for key, cell in row.items() if cell is not None}
            for row in rows])

    def test_a_real_run(self):
        run = self.trace("primes", "each", 1000, env={"TICKTRAIL_COUNTERS": "task-clock,page-faults"}).run
        self.export(run)
        self.assert_events_match(run)
        info, report = run_info(run), self.report(run)
        (row,) = self.sql("SELECT *, epoch_us(start) AS us FROM runs")
        self.assertEqual(pick([row], "name", "id", "hostname", "pid", "state", "job", "build", "date", "us"),
                         [(info["run"], info["id"], info["host"], info["pid"], "exited", info["job"]["id"],
                           info["modules"][0]["build_id"], info["start"]["utc"][:10],
                           int(info["start"]["unix_ns"]) // 1000)])
        self.assertEqual({**{key: row.get(key) for key in info["totals"]}, "bytes": 0}, {**info["totals"], "bytes": 0})
        self.assertEqual(json.loads(row["command"]), info["command"])
        self.assert_spans_match(self.query("span_percentiles"), report)
        sums = ", ".join(f"sum({column}_ns)::BIGINT AS {column}_ns" for column in ("duration", "self", "blocked"))
        self.assertCountEqual(pick(self.sql(f"SELECT name, mode(label) AS label, {sums} FROM spans GROUP BY name"),
                                   "name", "label", "duration_ns", "self_ns", "blocked_ns"),
                              pick(report["spans"], "name", "label", "total_ns", "self_ns", "blocked_ns"))
        for column, sites in (("self_ns", report["sites"]), ("path_self_ns", report["critical_path"]["sites"])):
            expected = collections.Counter()
            for site in sites:
                expected[site.get("function", site["label"])] += site["work_ns"]
            self.assertEqual(dict(pick(self.sql(f"FROM functions WHERE {column} > 0"), "function", column)), +expected)
        page = (harness.SOURCE / "docs/fleet.md").read_text()
        columns = [row["column_name"] for table in lakes.TABLES[:3]
                   for row in self.sql(f"SELECT column_name FROM (DESCRIBE {table})")]
        self.assertEqual(set(columns) - set(re.findall(r"`(\w+)`", page)), set())

    def test_a_jobs_functions_are_there_once(self):
        job = self.profile_planted()
        if not job:
            self.skipTest("needs the kernel's events")
        (self.dir / "planted").unlink()
        for run in sorted(job.iterdir(), reverse=True):
            self.export(run)
        self.assert_events_match(job / "kernel.0")
        self.assertEqual(len(self.sql("FROM runs")), len(list(job.iterdir())))
        report, rows = self.report(job), self.sql("FROM functions WHERE source <> 'units'")
        keys = ("program", "function", "self_ns", "total_ns")
        self.assertCountEqual(pick(rows, *keys), pick(report["functions"], *keys))
        self.assertCountEqual(pick([row for row in rows if row["path_total_ns"]], *keys[:2], "path_self_ns",
                                   "path_total_ns"), pick(report["critical_path"]["functions"], *keys))
        critical = [row for row in self.query("critical_functions") if row["source"] != "units"]
        self.assertEqual(pick(critical[:1], "function", "runs", "path_ns"),
                         [("planted", 1, report["critical_path"]["functions"][0]["self_ns"])])
        self.assertEqual(self.report(*self.lake.glob("*/*/*"))["functions"], report["functions"])

    def test_a_snapshot_is_told_apart(self):
        script = "spans quick 3\nsnapshot now 0\n"
        run = self.trace("told", flags=("--keep-last", "1h"), input=script).run
        self.export(self.out)
        self.assert_events_match(run)
        about = run_info(run)["snapshot"]
        (row,) = self.sql("FROM runs WHERE is_snapshot")
        self.assertEqual([row[f"snapshot_{key}"] for key in ("of", "from_ns", "to_ns", "skipped")],
                         [about[key] for key in ("of", "from_ns", "to_ns", "skipped")])
        self.assertEqual(json.loads(row["snapshot_triggers"]), about["triggers"])
        self.assertEqual((row["spans"], self.query("span_percentiles")), (3, []))

    def test_a_snapshots_window_gives_its_date_and_clips_its_spans(self):
        snapshot = {"of": "server.0", "from_ns": 2 * lakes.DAY, "to_ns": 3 * lakes.DAY}
        run = served("server.1", [2 * lakes.DAY, 40], snapshot=snapshot, totals={})
        run.add("begin", 2 * lakes.DAY + 2020, core=1, name="open", arg=0)
        self.export(run.save(self.made))
        rows = self.sql("SELECT date, duration_ns, is_clipped::INT AS cut, end_arg::INT AS arg FROM spans")
        self.assertEqual([tuple(row.values()) for row in rows],
                         [("2027-01-17", 1000, 1, 0), ("2027-01-17", 40, 0, 0), ("2027-01-17", 20, 1, None)])

    def test_a_run_of_the_first_release(self):
        self.export(harness.SOURCE / "tests/input/recorded/version-1")
        self.assertEqual(self.sql("SELECT count(seq) AS events, any_value(date) AS date FROM events"),
                         [{"events": 342, "date": "2026-12-25"}])

    def test_a_rank_has_no_critical_path_of_its_own(self):
        for rank in ({}, {"rank": 3}):
            lakes.made.handover(name=f"app.{len(rank)}", **rank).save(self.made)
        self.export(self.made)
        self.assertEqual(pick(self.sql("SELECT rank, sign(count(path_self_ns)) AS known FROM functions JOIN runs "
                                       "USING (run) GROUP BY rank ORDER BY rank"), "rank", "known"),
                         [(3, 0), (None, 1)])

    def test_every_span_is_there_with_its_values(self):
        run = served("many.0", [], totals={})
        for number in range(33_000):
            run.add("begin", 10 * number, name=f"n{number}", arg=2**64 - 1)
            run.add("end", 10 * number + 5, name=f"n{number}", arg=number)
        run.add("begin", 400_000, name="outer", arg=0)
        run.add("begin", 400_001, name="inner", arg=0)
        run.add("end", 400_003, name="inner", arg=0)
        self.export(run.save(self.made))
        self.assertEqual(pick(self.sql("SELECT count(*) AS n, max(arg)::TEXT AS most FROM spans"), "n", "most"),
                         [(33_001, str(2**64 - 1))])
        self.assertEqual(pick(self.sql("FROM spans WHERE name = 'inner'"), "start_ns", "duration_ns", "parent", "tid",
                              "vp", "blocked_ns"), [(400_001, 2, "outer", 100, None, None)])
        self.assertEqual(pick(self.sql("FROM runs"), "spans", "unpaired_spans"), [(33_001, 1)])

    def test_runs_without_events_or_with_removed_ones(self):
        (served("bare.0", [], state="incomplete").save(self.made) / "events.csv").unlink()
        self.collector("--max-disk", "1M", "--format", "csv")
        app = self.start("on_demand", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         env={"TICKTRAIL_ON_FULL": "block", "TICKTRAIL_BLOCK_TIMEOUT": "60"})
        app.stdin.write(b"40000\n")
        app.stdin.flush()
        wait_for(lambda: list(self.out.glob("on_demand.0/events.*.csv")), "a closed part")
        app.communicate()
        run = self.ended("on_demand.0")
        wait_for(lambda: self.export(self.made, self.out, status=None).returncode == 0, "the removals to end")
        self.assertEqual(pick(self.sql("SELECT has_events::INT AS has, spans FROM runs ORDER BY name"), "has", "spans"),
                         [(0, None), (1, 0)])
        (losses,) = self.query("losses")
        (counted,) = self.sql("SELECT count(*) FILTER (type = 'mark') AS marks, "
                              "sum(arg) FILTER (type = 'lost')::BIGINT AS lost FROM events")
        self.assertGreater(run_info(run)["totals"]["lost_retention"], 0)
        self.assertEqual((losses["lost_retention"], counted["marks"]), (counted["lost"], 40000 - counted["lost"]))

    def test_the_queries_find_what_was_planted(self):
        lengths = self.plant_fleet()
        self.export(self.made)
        keys = ("program", "name", "build", "hosts", "lossy_runs", "spans", "p50_ns", "p90_ns", "p99_ns", "max_ns")
        self.assertEqual(pick(self.query("span_percentiles"), *keys), [
            ("odd", lakes.ODD_SPAN, None, 1, 1, 3, 6, 7, 7, 7),
            *(("server", "request", build, 7, int(build == "v2"), 4200,
               *(nearest_rank(values, percent) for percent in (50, 90, 99, 100)))
              for build, values in lengths.items())])
        self.assertCountEqual(pick(self.query("outlier_hosts"), "host", "build", "measure"),
                              [("007", "v2", "p50"), ("007", "v2", "p99"), ("node2", "v2", "p99")])
        self.assertEqual(pick(self.query("losses"), "date", "host", "program", "lost", "unknown_runs", "untraced"),
                         [("2027-01-16", "node3", "server", 7, 0, 0), ("2027-01-15", "node4", "make", 0, 0, 3),
                          ("2027-01-15", "node4", "odd", 0, 1, 0)])
        self.assertEqual({row["hostname"] for row in self.sql("FROM runs WHERE host <> hostname")},
                         {lakes.ODD_HOST, "NULL"})


harness.main()
