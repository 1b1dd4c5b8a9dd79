"""`go tool pprof` reads the export, and finds the report's figures in it."""

import collections
import re
import shutil

import exporting
import harness
from exporting import HOSTILE, made


class Pprof(exporting.Case):
    def pprof(self, profile, *flags):
        harness.need(shutil.which("go"), "go")
        result = self.call("go", "tool", "pprof", "-unit=ns", "-nodefraction=0", *flags, profile,
                           env={"PPROF_TMPDIR": str(self.dir)})
        self.assertNotRegex(result.stderr, "(?i)symboli|error")
        return result.stdout

    def top(self, profile, *flags):
        """Each function's flat and cumulative time."""
        rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(.*?)(?: \(\S*inline\))?$",
                          self.pprof(profile, "-top", *flags), re.M)
        return {name: (int(flat), int(total)) for flat, total, name in rows}

    def compare(self, run, stacks, rows):
        shown = self.top(self.export("pprof", run, "--stacks", stacks), "-tagignore=activity=spinning")
        totals = collections.Counter()
        for row in rows:
            totals[row["function"]] += row["total_ns"]
        self.assertEqual({name: total for name, (_, total) in shown.items() if name != "[cut]"}, totals)
        return {name: flat for name, (flat, _) in shown.items() if flat}

    def test_cpu_time_and_the_path_are_the_reports(self):
        run = self.folder(exporting.relay())
        report = self.report(run)
        for stacks, rows, expected in (("samples", report["functions"], {"decoy": 45, "first": 40, "second": 20}),
                                       ("path", report["critical_path"]["functions"], {"first": 40, "second": 20})):
            self.assertEqual(self.compare(run, stacks, rows),
                             {f"[{name}]": ms * made.MS for name, ms in expected.items()})
        self.assertRegex(self.pprof(self.export("pprof", run, "--stacks", "path"), "-top"),
                         r"Type: critical_path\nDuration: 113ms")
        self.assertEqual(self.top(self.export("pprof", run, "--from", "95ms"))["[second]"], (15 * made.MS,) * 2)

    def test_a_recorded_program_has_its_functions_and_lines(self):
        run = self.record_planted()
        report = self.report(run)
        for stacks, rows in (("samples", report["functions"]), ("path", report["critical_path"]["functions"])):
            flat = self.compare(run, stacks, rows)
            self.assertEqual(sum(flat.values()), sum(row["self_ns"] for row in rows))
        hottest = report["critical_path"]["lines"][0]
        lines = self.top(self.export("pprof", run, "--stacks", "path"), "-lines")
        self.assertIn(hottest["self_ns"], [total for name, (_, total) in lines.items()
                                           if re.fullmatch(rf"planted .*burn\.h:{hottest['line']}", name)])

    def test_tags_tell_programs_and_spinning_apart(self):
        events = made.Kernel().program(0, 10, "sh").fork(0, 10, 11, "process").program(0, 11, "cc")
        events.work(0, 7, 10, "main;libgomp.so.1").work(0, 5, 11, "main;parse").exit(5, 11).exit(7, 10)
        profile = self.export("pprof", self.folder(events))
        self.assertEqual(self.top(profile)["[main]"], (0, 12 * made.MS))
        self.assertEqual(self.top(profile, "-tagfocus=program=cc")["[main]"], (0, 5 * made.MS))
        self.assertEqual(self.top(profile, "-tagfocus=activity=spinning")["[main]"], (0, 7 * made.MS))

    def test_without_samples_it_has_units_or_spans(self):
        run = self.folder(made.two_cores().span(300, 700, HOSTILE, 1, vp=2).span(400, 500, "x" * 200, 1, vp=2))
        self.assertEqual(self.top(self.export("pprof", run))["thread.exit"], (700, 700))
        self.assertEqual(self.top(self.export("pprof", run, "--stacks", "spans")),
                         {HOSTILE: (300, 400), "x" * 200: (100, 100)})

    def test_a_loss_is_in_the_comments(self):
        events = exporting.relay().add(50 * made.MS, "lost", 0, tid=None, name="ring", arg=1234)
        self.assertIn("1,234 events were lost", self.pprof(self.export("pprof", self.folder(events)), "-comments"))


if __name__ == "__main__":
    harness.main()
