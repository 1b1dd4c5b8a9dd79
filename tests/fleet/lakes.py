"""What the tests of a lake share: made-up runs, a fleet whose answers are planted, and DuckDB."""

import json
import math
import os
import random
import shutil

import harness
from input import made

QUERIES = harness.SOURCE / "queries"
TABLES = ("runs", "spans", "functions", "events")
DAY = 86_400 * 10**9
ODD_HOST = "../a b/c=d%2F'é"
ODD_SPAN = "=1+1, \"é\" '; DROP TABLE runs; --"


def served(name, lengths, span="request", lost=0, **info):
    """One span after another, with totals that add up."""
    run, ts = made.Run(name, **{"program": "server", **info}), 1000
    if lost:
        run.add("lost", 1, name="ring", arg=lost)
    for ns in lengths:
        run.add("begin", ts, name=span, arg=0)
        run.add("end", ts + ns, name=span, arg=0)
        ts += ns + 1000
    written = 2 * len(lengths)
    run.info.setdefault("totals", {"emitted": written + lost, "written": written, "lost": lost, "lost_ring": lost,
                                   "lost_disk": 0, "lost_retention": 0, "wall_ns": ts})
    return run


def nearest_rank(values, percent):
    return sorted(values)[math.ceil(percent * len(values) / 100) - 1]


class Case(harness.Case):
    def setUp(self):
        super().setUp()
        self.lake = self.dir / "the lake"
        self.made = self.dir / "made"
        self.queries = QUERIES

    def command(self, *runs, lake=None):
        return [harness.program("ticktrail"), "export", "--format", "parquet", "--out", lake or self.lake, *runs]

    def export(self, *runs, lake=None, **options):
        return self.call(*self.command(*runs, lake=lake), **options)

    def report(self, *runs):
        return json.loads(self.call("ticktrail", "report", "--json", *runs).stdout)

    def sql(self, text):
        duckdb = shutil.which("duckdb", path=f"{made.CACHE}/duckdb/bin:{os.environ['PATH']}")
        harness.need(duckdb, "duckdb (scripts/fetch/duckdb)")
        said = self.call(duckdb, "-bail", "-json", "-init", self.queries / "tables.duckdb.sql", input=text,
                         env={"LAKE": str(self.lake)}).stdout
        return json.loads(said) if said.strip("[]{\n") else []

    def query(self, name):
        return self.sql((self.queries / f"{name}.sql").read_text())

    def profile_planted(self):
        """A job with the kernel's events, in which `planted` is on the critical path and `decoy` is not."""
        self.call("gcc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{harness.SOURCE}", "-o", "planted", "-pthread",
                  harness.SOURCE / "tests/profile/planted.c")
        out = self.out / "profiled"
        self.call("ticktrail", "run", "--kernel", *([] if harness.SANITIZE else ["--pthread"]), "--out", out, "--",
                  "taskset", "-c", max(os.sched_getaffinity(0)), "./planted", "futex", env={"SUDO_UID": ""})
        return out if (out / "kernel.0").exists() else None

    def plant_fleet(self):
        """Build v2 is twice as slow as the one before. On v2, host 007 is slow, and node2 has a long tail. Returns the
        lengths by build, without the snapshot's."""
        chance, lengths = random.Random(17), {"0ab1": [], "v2": []}
        for number, host in enumerate(("node1", "node2", "node3", "node4", "007", "NULL", ODD_HOST)):
            for day, build in enumerate(lengths):
                usual = 100_000 * (day + 1) * (3 if (host, build) == ("007", "v2") else 1)
                own = [int(usual * chance.uniform(0.9, 1.1 + number / 100)) for _ in range(600)]
                if (host, build) == ("node2", "v2"):
                    own[:12] = [ns * 20 for ns in own[:12]]
                lengths[build] += own
                served(f"server.{day}", own, host=host, start=day * DAY + number, lost=7 * (host == "node3") * day,
                       modules=[{"name": "server", "build_id": "0ab1" if day == 0 else "ffff"}],
                       annotations={"build": "v2"} if day else {}).save(self.made / str(number))
        snapshot = {"of": "server.1", "triggers": [{"kind": "span", "rule": "request>20ms", "ts": 5}]}
        served("slow.0", [10**9] * 900, host="node1", annotations={"build": "v2"}, snapshot=snapshot).save(self.made)
        served("odd.0", [5, 6, 7], span=ODD_SPAN, program="odd", host="node4", state="incomplete",
               totals={"emitted": 6, "written": 6, "lost": None, "unknown": True}).save(self.made)
        for number in range(2):
            served(f"make.{number}", [], program="make", host="node4", job={"id": "j"}, start=number,
                   untraced=[{"cause": "refused", "count": 3}]).save(self.made)
        return lengths

    def assert_spans_match(self, rows, report):
        """`rows` are span_percentiles' for the runs of that report, whose percentiles are within 2%."""
        self.assertTrue(rows)
        self.assertCountEqual([(row["name"], row["spans"], row["max_ns"]) for row in rows],
                              [(span["name"], span["count"], span["max_ns"]) for span in report["spans"]])
        for row in rows:
            (span,) = (span for span in report["spans"] if span["name"] == row["name"])
            for key in ("p50_ns", "p99_ns"):
                self.assertAlmostEqual(row[key], span[key], delta=0.02 * row[key])
