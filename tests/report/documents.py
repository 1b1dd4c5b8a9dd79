"""Runs the queries of docs/analysis.md and the commands of docs/tutorial.md."""

import json
import os
import re
import shutil
from pathlib import Path

import harness
import made


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (harness.SOURCE / "docs" / page).read_text(), re.S | re.M)


class Documents(made.Case):
    def check_queries(self, longer_ns=0):
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        duckdb = shutil.which("duckdb", path=f"{cache}/ticktrail/duckdb/bin:{os.environ['PATH']}")
        harness.need(duckdb, "duckdb (scripts/fetch/duckdb)")
        # So small a ring makes the program stall.
        run = self.trace("primes", "each", 5000, env={"TICKTRAIL_RING_SIZE": "64K"}).run
        for name, arg in (("events.csv", r"^(stall,(?:[^,]*,){8})(\d+)"),
                          ("events.jsonl", r'^(\{"type":"stall".*"arg":)(\d+)')):
            text, count = re.subn(arg, lambda found: f"{found[1]}{int(found[2]) + longer_ns}",
                                  (run / name).read_text(), flags=re.M)
            self.assertGreater(count, 0)
            (run / name).write_text(text)
        from_jsonl, *queries = blocks("analysis.md", "sql")
        for name, load in (("events.csv", (run / "schema.sql").read_text()), ("events.jsonl", from_jsonl)):
            (totals,), (phases,), spans = (
                json.loads(self.call("sh", "-c", 'cd "$0" && exec "$1" -json -bail', run, duckdb,
                                     input=load + query).stdout) for query in queries)
            report = self.report(run / name)
            self.assertGreater(report["time_ns"]["stall"], 0)
            self.assertEqual(len(totals) + len(phases), 8)
            self.assertHas(report, **totals)
            report["time_ns"]["work"] += report["time_ns"].get("off_cpu", 0)
            self.assertHas(report["time_ns"], **{phase: ns or 0 for phase, ns in phases.items()})
            keys = ("name", "count", "total_ns")
            self.assertEqual(spans, [{key: span[key] for key in keys} for span in report["spans"]])

    def test_duckdb_gets_the_totals_of_the_report_from_both_formats(self):
        self.check_queries()

    def test_both_cut_a_stall_short_at_the_event_before_it(self):
        self.check_queries(longer_ns=500)

    def test_every_json_key_and_column_is_documented(self):
        run = self.folder(made.two_cores().span(1, 2, "MPI_Send"))
        page = (harness.SOURCE / "docs/analysis.md").read_text()
        columns = self.call("ticktrail", "units", run).stdout.split("\n")[0].split(",")[:-2]
        self.assertEqual([key for key in made.keys_of(self.report(run)) | set(columns) if f"`{key}`" not in page], [])

    def test_the_primes_example_gets_its_diagnoses(self):
        harness.need(len(os.sched_getaffinity(0)) > 1, "two cores")
        each = self.trace("primes", "each", flags=("--format", "csv")).run
        self.assertIn("small_units", made.kinds(self.report(each)))
        self.assertNotIn("lock_convoy", made.kinds(self.report(self.trace("primes", "batched").run)))
        # Long enough for a second core to join in even on a busy machine.
        first = self.report(self.trace("primes", "locked", 1000000).run)["findings"][0]
        self.assertEqual(first["kind"], "lock_convoy")
        self.assertIn("count_under_lock (primes.c:", first["text"])

    def follow_the_tutorial(self, *wrapper):
        harness.need(len(os.sched_getaffinity(0)) > 1, "two cores")
        self.env = {key: value for key, value in self.env.items() if not key.startswith("SUDO_")}
        (source,) = blocks("tutorial.md", "c")
        (self.dir / "collatz.c").write_text(source)
        env = {"PATH": f"{harness.BUILD / 'bin'}:{os.environ['PATH']}"}
        profiled, predicted, compared, _ = (self.call(*wrapper, "bash", "-ec", block, env=env)
                                            for block in blocks("tutorial.md", "sh"))
        quoted = re.search(r"worker \(collatz.c:\d+\)", (harness.SOURCE / "docs/tutorial.md").read_text())[0]
        self.assertRegex(" ".join(profiled.stderr.split()), rf"Lock contention on `total_lock`.*{re.escape(quoted)}")
        self.assertEqual(predicted.stdout.count("predicted:"), 2, predicted.stdout)
        self.assertTrue(compared.stdout.startswith(profiled.stdout), "the fix keeps the program's result")
        self.assertRegex(compared.stdout, r"-\d+\.\d% +longest_chain")
        self.assertNotIn("lock_convoy", made.kinds(self.report(self.dir / "after")))
        self.assertIn("<html", (self.dir / "before.html").read_text())

    def test_the_tutorial(self):
        self.follow_the_tutorial()

    def test_the_tutorial_where_perf_events_are_refused(self):
        harness.need(shutil.which("strace"), "strace")
        self.follow_the_tutorial("strace", "-f", "-o", "/dev/null", "--seccomp-bpf", "-e", "trace=perf_event_open",
                                 "-e", "inject=perf_event_open:error=EPERM")
        self.assertEqual(self.report(self.dir / "before")["kernel"], "none")


harness.main()
