"""The installed queries on a Spark master with two workers, beside DuckDB and `ticktrail report`."""

import contextlib
import json
import os
import signal
import subprocess

import harness
import lakes
from harness import wait_for

PREFIX = lakes.made.CACHE / "spark"
MASTER = "spark://127.0.0.1:7077"
NAMES = ("span_percentiles", "outlier_hosts", "critical_functions", "losses")
EVENTS = """SELECT date, host, type, count(*) AS n, count(core) AS cores, count(vp) AS vps, count(site) AS sites,
                   max(ts) AS ts, CAST(max(arg) AS STRING) AS arg, max(name) AS name
            FROM events GROUP BY date, host, type ORDER BY date, host, type;"""


def as_spark_prints(cell):
    return "NULL" if cell is None else json.dumps(cell) if isinstance(cell, bool) else str(cell)


class Cluster(lakes.Case):
    def inside(self, name, *args):
        return ["nsenter", f"--net=/proc/{self.network.pid}/ns/net", self.home / "bin" / name, *args]

    def serve(self, log, kind, *args):
        command = self.inside("spark-class", f"org.apache.spark.deploy.{kind}", "-h", "127.0.0.1", *args)
        with open(self.dir / log, "w") as out:
            server = self.start(*command, stdout=out, stderr=out)
        self.addCleanup(self.end_group, server)

    @staticmethod
    def end_group(server):
        """A worker's executors can outlive it."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)

    def said(self, log):
        return (self.dir / log).read_text(errors="replace")

    def start_cluster(self):
        """In a network of its own, so that its ports are free and nobody else can reach it."""
        (self.home,) = {path.resolve() for path in PREFIX.glob("lib/python3*/site-packages/pyspark")}
        self.env.update(JAVA_HOME=str(PREFIX / "lib/jvm"), SPARK_HOME=str(self.home), SPARK_LOCAL_IP="127.0.0.1",
                        SPARK_LOCAL_HOSTNAME="localhost", SPARK_LOCAL_DIRS=str(self.dir), LC_ALL="C.UTF-8",
                        JAVA_TOOL_OPTIONS=f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir={self.dir}")
        self.network = self.start("unshare", "--net", "sh", "-ec", "ip link set lo up; echo up; exec cat",
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.assertEqual(self.network.stdout.readline(), b"up\n")
        self.serve("master.log", "master.Master", "-p", 7077)
        wait_for(lambda: "ALIVE" in self.said("master.log"), "the master", 300)
        for worker in ("a", "b"):
            self.serve(f"{worker}.log", "worker.Worker", "-c", 1, "-m", "1g", "-d", self.dir / worker, MASTER)
        wait_for(lambda: self.said("master.log").count("Registering worker") == 2, "the workers", 300)

    def spark(self, texts):
        """All in one session, since it takes long to start. Returns each one's rows."""
        (self.dir / "all.sql").write_text("".join(f"SELECT '== next';\n{text}\n" for text in texts))
        settings = ("executor.memory=800m", "sql.shuffle.partitions=4", "ui.enabled=false", "cores.max=2",
                    "scheduler.minRegisteredResourcesRatio=1", "scheduler.maxRegisteredResourcesWaitingTime=300s",
                    f"hadoop.hive.exec.scratchdir={self.dir}/hive")
        options = [word for each in settings for word in ("--conf", f"spark.{each}")]
        result = self.call(*self.inside("spark-sql", "--master", MASTER, "-i", self.queries / "tables.spark.sql", "-f",
                                        "all.sql", *options),
                           env={"LAKE": str(self.lake)}, timeout=900)
        return [[line.split("\t") for line in part.splitlines()] for part in result.stdout.split("== next\n")[1:]]

    def test_spark_agrees_with_duckdb_and_the_report(self):
        harness.need(os.geteuid() == 0, "root, for a network namespace")
        harness.need((PREFIX / "installed").exists(), "Spark (scripts/fetch/spark)")
        self.call("cmake", "--install", harness.BUILD / "queries", "--prefix", self.dir / "prefix")
        self.queries = self.dir / "prefix/share/ticktrail/queries"
        self.plant_fleet()
        job, real = self.profile_planted(), self.trace("primes", "each", 1000).run
        self.export(self.made, self.out)
        (self.lake / ".drafts/dead").mkdir()
        (self.lake / ".drafts/dead/spans.parquet").write_text("half a file")
        texts = [(self.queries / f"{name}.sql").read_text() for name in NAMES] + [EVENTS]
        expected = [self.sql(text) for text in texts]

        self.start_cluster()
        answers = self.spark(texts)
        self.assertEqual(len(answers), len(texts))
        for name, rows, answer in zip((*NAMES, "events"), expected, answers):
            self.assertTrue(rows, name)
            self.assertEqual(answer, [list(map(as_spark_prints, row.values())) for row in rows], name)
        for worker in ("a", "b"):
            self.assertTrue(any("Reading File path" in log.read_text(errors="replace")
                                for log in (self.dir / worker).glob("*/*/stderr")), f"worker {worker} read nothing")

        spans, _, functions, losses = expected[:4]
        self.assert_spans_match([row for row in spans if row["program"] == "primes"], self.report(real))
        self.assert_spans_match([row for row in spans if row["build"] == "v2"],
                                self.report(*self.made.glob("*/server.1")))
        self.assertEqual(sum(row["lost"] for row in losses),
                         sum(self.report(runs)["lost"] for runs in (self.made, self.out)))
        if job:
            first = self.report(job)["critical_path"]["functions"][0]
            self.assertEqual(next((row["function"], row["path_ns"]) for row in functions if row["source"] != "units"),
                             (first["function"], first["self_ns"]))


harness.main()
