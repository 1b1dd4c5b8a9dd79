"""Real programs with one slow request, whole and as snapshots. The report has to name the planted cause."""

import re

import harness
import made
from made import MS

LINES = (harness.SOURCE / "tests/report/slow_spans.c").read_text().splitlines()
SLOW = 30


def line_of(word):
    return next(number for number, line in enumerate(LINES, 1) if line.endswith(f"/* {word} */"))


def part(parts, *kinds):
    """The longest of the first kind, within that the longest of the second, and so on."""
    found = next((each for each in parts if each["kind"] == kinds[0]), None)
    assert found, f"no {kinds[0]} among {parts}"
    return part(found.get("parts", []), *kinds[1:]) if kinds[1:] else found


class Case(made.Case):
    def record(self, program, cause, *flags):
        if "--kernel" in flags:
            self.call("ticktrail", "run", "--kernel", "--out", "tried", "--", "true", status=None)
            levels = [harness.run_info(run)["annotations"]["kernel"] for run in self.dir.glob("tried/kernel.*")]
            if levels != ["full"]:
                self.skipTest("needs the kernel's wake-ups")
        return self.trace(f"report-slow-{program}", cause, flags=("--format", "csv", *flags),
                          status=128 + 9 if cause == "deadlock" else 0).runs

    def check(self, span):
        self.assertHas(span, arg=SLOW, line=line_of("request"))
        self.assertEqual(sum(each["ns"] for each in span["path"]), span["duration_ns"])
        self.assertNotRegex(span["text"], "decoy|contend")
        return span


class Whole(Case):
    def explain(self, *how):
        self.record(*how)
        # A busy machine can make another request slower still.
        row = next(row for row in self.units(self.out, "--only", "spans") if row["arg"] == SLOW)
        window = ("--from", f"{row['start_ns']}ns", "--to", f"{row['end_ns'] + 1}ns")
        return self.check(self.report(self.out, "--span", "request", *window)["span"])

    def test_only_spans_and_marks(self):
        span = self.explain("spans", "sleep")
        self.assertHas(part(span["inner"], "span", "mark"), name="cache_miss", line=line_of("mark"))
        self.assertRegex(span["text"], 'in "db".*"cache_miss".*Nothing was recorded')

    def test_a_chain_through_a_lock(self):
        for program, *flags in (("spans", "--pthread"), ("vps",)):
            self.out = self.dir / "out" / program
            path = self.explain(program, "chain", *flags)["path"]
            self.assertHas(part(path, "wait"), line=line_of("client"), within="db")
            self.assertHas(part(path, "wait", "waker", "lock"), line=line_of("backend"))
            holder = part(path, "wait", "waker", "lock", "holder")
            self.assertHas(holder, line=line_of("holder"))
            self.assertHas(part(holder["parts"], "work"), within="compaction")
            self.assertGreater(part(holder["parts"], "work")["ns"], 50 * MS)

    def test_a_function(self):
        self.assertHas(part(self.explain("spans", "work", "--kernel")["path"], "work", "function"), function="planted")

    def test_a_system_call_and_its_waker(self):
        path = self.explain("spans", "pipe", "--kernel")["path"]
        self.assertHas(part(path, "wait"), call="read", line=line_of("reader"))
        self.assertHas(part(path, "wait", "waker", "work", "function"), function="planted")


class Snapshots(Case):
    def explain(self, *how):
        """The window is so short that it starts with threads blocked and locks held."""
        runs = self.record(*how, "--keep-last", "70ms", "--trigger", "request>50ms")
        reports = {run: self.report(run) for run in runs}
        run = next(run for run, report in reports.items() if report.get("span", {}).get("arg") == SLOW)
        report = reports[run]
        self.assertHas(report, unpaired=0, lost=0, contradictions=[],
                       runs=sum(harness.run_info(other)["job"] == harness.run_info(run)["job"] for other in runs))
        self.assertEqual([note for note in report["notes"] if not re.search("snapshot cuts|died", note)], [])
        for command in (("units",), ("variance",), ("export", "--format", "chrome"),
                        ("export", "--format", "folded", "--stacks", "spans"),
                        ("report", "--html", "page.html")):
            self.assertEqual(self.call("ticktrail", *command, run).stderr, "")
        return self.check(report["span"])

    def test_a_sleep(self):
        for program, *flags in (("spans", "--pthread"), ("vps",)):
            self.assertHas(part(self.explain(program, "sleep", *flags)["path"], "blocked"), reason="sleep",
                           line=line_of("sleeper"))

    def test_a_lock_and_what_its_holder_ran(self):
        for program, *flags in (("spans", "--pthread"), ("vps",)):
            path = self.explain(program, "lock", "--kernel", *flags)["path"]
            self.assertHas(part(path, "lock"), line=line_of("victim"), name="table_lock" if flags else None)
            self.assertHas(part(path, "lock", "holder"), line=line_of("holder"))
            self.assertHas(part(path, "lock", "holder", "work", "function"), function="planted")

    def test_a_span_that_never_ends(self):
        span = self.explain("spans", "deadlock", "--pthread")
        self.assertHas(span, unfinished=True, triggered=True)
        self.assertHas(part(span["path"], "lock"), name="table_lock", line=line_of("victim"))


harness.main()
