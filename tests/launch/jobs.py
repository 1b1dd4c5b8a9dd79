"""Jobs: `ticktrail ls`, the latest job, and --repeat."""

import json
import shutil
import subprocess

import harness
from harness import program, run_info

TICKER = program("ticker")


class Jobs(harness.Case):
    def setUp(self):
        super().setUp()
        self.out = self.dir / "ticktrail-out"

    def jobs(self, *folder):
        return json.loads(self.call("ticktrail", "ls", "--json", *folder).stdout)["jobs"]

    def events_reported(self, *inputs, **options):
        result = self.call("ticktrail", "export", "--format", "chrome", *inputs, **options)
        return {name for name in ("first", "second", "third") if f'"{name}"' in result.stdout}

    def test_the_runs_of_a_command_are_one_job(self):
        script = f"echo a 10 | {TICKER}; sleep 0.05; echo b 20 | {TICKER}"
        both, alone = self.trace("sh", "-c", script), self.trace("ticker", input="c 1\n")
        first, second = self.jobs()
        self.assertEqual((first["command"], second["command"]), (["sh", "-c", script], [TICKER]))
        for job, result in ((first, both), (second, alone)):
            self.assertEqual([self.dir / run for run in job["runs"]], result.runs)
            self.assertEqual({run_info(run)["job"]["id"] for run in result.runs}, {job["id"]})
            self.assertEqual(job["bytes"], sum(path.stat().st_size for run in result.runs for path in run.iterdir()))
        self.assertEqual((first["events"], first["lost"], first["running"]), (34, 0, False))
        self.assertGreater(first["wall_ns"], 50_000_000)
        self.assertRegex(self.call("ticktrail", "ls", self.out).stdout,
                         r"\Adate .*\n\d{4}-\d\d-\d\d \d\d:\d\d:\d\d .*s .*iB +0  \S*ticker\.0 \+1  sh -c 'echo a.*'\n"
                         r".*ticker\.2 +/\S*ticker\n\Z")

    def test_runs_without_a_job_and_losses_that_are_unknown(self):
        old = harness.SOURCE / "tests/input/recorded/version-1/pipeline.0"
        info = run_info(old)
        variants = {"old": info, "lossy": {**info, "totals": {**info["totals"], "lost": 1234},
                                           "untraced": [{"count": 2}, {"count": 1}]},
                    "open": {**info, "state": "running"},
                    "uncounted": {**info, "totals": {"lost": 0, "unknown": True}},
                    "odd": {"job": {"id": 5}, "command": ["a\nb", 7], "start": [], "totals": {"lost": -1}}, "torn": []}
        for name, variant in variants.items():
            shutil.copytree(old, self.out / name)
            (self.out / name / "run.json").write_text(json.dumps(variant))
        self.assertEqual({job["runs"][0].split("/")[1]: (job["id"], job["lost"]) for job in self.jobs()},
                         {**dict.fromkeys(variants, (None, None)), "old": (None, 0), "lossy": (None, 1234)})
        table = self.call("ticktrail", "ls").stdout
        self.assertEqual(len(table.splitlines()), 1 + len(variants))
        self.assertRegex(table, r"1,234  ticktrail-out/lossy.*3 of its processes untraced")
        self.assertRegex(table, r"running .* unknown  ticktrail-out/open")

    def test_no_jobs(self):
        self.assertEqual(self.jobs(), [])
        self.assertIn("no job in ticktrail-out", self.call("ticktrail", "ls").stderr)
        self.assertIn("No such file", self.call("ticktrail", "ls", "typo", status=1).stderr)
        self.assertIn("no job in ticktrail-out",
                      self.call("ticktrail", "report", stdin=subprocess.DEVNULL, status=2).stderr)

    def test_no_argument_is_the_latest_job_unless_data_comes_in(self):
        earlier = self.trace("ticker", input="first 1\n").run / "events.csv"
        self.trace("sh", "-c", f"echo second 1 | {TICKER}; echo third 1 | {TICKER}")
        self.assertEqual(self.events_reported(stdin=subprocess.DEVNULL), {"second", "third"})
        self.assertEqual(self.events_reported(input=""), {"second", "third"})
        self.assertEqual(self.events_reported(input=earlier.read_text()), {"first"})
        with open(earlier) as redirected:
            self.assertEqual(self.events_reported(stdin=redirected), {"first"})
        self.assertRegex(self.call("ticktrail", "report").stderr, "standard input is empty; .*latest job.*echo second")

    def test_a_slow_pipe_is_waited_for(self):
        earlier = self.trace("ticker", input="first 1\n").run / "events.csv"
        self.trace("ticker", input="second 1\n")
        export = self.start("ticktrail", "export", "--format", "chrome", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE)
        self.assertIn(b"waiting for events on standard input", export.stderr.readline())
        self.assertIn(b'"first"', export.communicate(earlier.read_bytes(), 60)[0])

    def test_repeats_are_jobs_and_stop_at_a_failure(self):
        script = f"echo a 1 | {TICKER} >>rounds; test $(wc -l <rounds) != 4 || exit 9"
        self.trace("sh", "-c", script, flags=["--repeat", "2"])
        result = self.trace("sh", "-c", script, flags=["--repeat", "5"], status=9)
        self.assertIn("stopped after repeat 2 of 5", result.stderr)
        self.assertEqual([(job["repeat"], len(job["runs"])) for job in self.jobs()], [(1, 1), (2, 1), (1, 1), (2, 1)])

    def test_a_huge_command_is_cut(self):
        self.trace("sh", "-c", TICKER, *["\x01" * 1000] * 200, input="a 1\n")
        self.assertEqual(self.jobs()[0]["command"][-2:], ["\x01" * 1000, "..."])

    def test_wrong_calls(self):
        for *words, cause in (("run", "--rate", "99", "true", "needs --kernel"), ("run", "--pid", "1", "profile --pid"),
                              ("run", "--repeat", "0", "true", "from 1"), ("profile", "or --pid"),
                              ("profile", "--rate", "fast", "true", "'fast'"), ("profile", "--pid", "-1", "from 1"),
                              ("profile", "--pid", "1", "true", "either"), ("ls", "a", "b", "one folder"),
                              ("profile", "--pid", "1", "--pthread", "running already"),
                              ("profile", "--pid", "1", "--repeat", "2", "--duration"),
                              ("profile", "--format", "none", "true", "nothing to report")):
            self.assertIn(cause, self.call("ticktrail", *words, status=2).stderr)
        self.assertIn("no user called", self.call("ticktrail", "run", "--user", "no one", "true", status=1).stderr)
        self.assertFalse(self.out.exists())


harness.main()
