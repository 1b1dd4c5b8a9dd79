"""`ticktrail units` and `ticktrail diff` on files written by hand, and wrong calls."""

import csv
import io
import json

import harness
import made
from made import Events


class Units(made.Case):
    def test_a_row_has_the_whole_life_of_its_unit(self):
        rows = self.units(self.folder(made.two_cores()))
        self.assertEqual([(row["vp"], row["unit"]) for row in rows], [(1, 0), (1, 1), (2, 0), (1, 2)])
        self.assertHas(rows[3], kind="unit", site="0xd", name="thread.exit", previous_site="0xb", start_ns=850,
                       blocked_ns=600, ready_ns=40, assigner_ns=4, work_ns=50, guard_ns=3, handler_ns=7, cycles=100,
                       instructions=150, off_cpu_ns=None)
        self.assertHas(rows[2], blocked_ns=None, ready_ns=40, assigner_core=1, core=1, handler_core=1)
        self.assertHas(rows[1], blocked_ns=0, ready_ns=8)

    def test_the_three_formats_agree(self):
        run = self.folder(made.two_cores().span(300, 400, 'a "b", c', core=1, vp=2))
        table = csv.DictReader(io.StringIO(self.call("ticktrail", "units", run).stdout), strict=True)
        self.assertEqual([{key: cell for key, cell in row.items() if cell} for row in table],
                         [{key: str(value) for key, value in row.items()} for row in self.units(run)])
        blocks = self.call("ticktrail", "units", "--text", run).stdout.strip().split("\n\n")
        self.assertEqual(len(blocks), 5)
        self.assertRegex(blocks[4], r"(?s)^unit at 0xd.*blocked +600 ns.*ready but waiting +40 ns.*instructions +150")

    def test_filters(self):
        run = self.folder(made.two_cores().span(300, 400, "s", core=1, vp=2))
        self.assertEqual([row["duration_ns"] for row in self.units(run, "--slower-than", "85ns")], [90, 100, 650])
        self.assertEqual([row["kind"] for row in self.units(run, "--only", "spans")], ["span"])
        self.assertEqual([row["work_ns"] for row in self.units(run, "--from", "500ns", "--to", "600ns")], [650])
        self.assertRegex(self.call("ticktrail", "units", run, "--slower-than", "1h").stdout, r"^kind,[a-z_,]*\n$")

    def test_missing_rows_are_owned_up_to(self):
        run = self.folder(Events().unit(0, 5, 1).add(9, "lost", arg=7, name="ring", tid=None))
        self.assertIn("7 events were lost", self.call("ticktrail", "units", run).stderr)


class Diff(made.Case):
    def runs_with(self, *lengths):
        return [self.folder(Events().unit(0, 5000, 1, site="0xa").unit(0, site, 2, site="0xb", core=1)
                            .span(0, span, "parse").span(4000, 4000 + tiny, "tiny"), end=10000)
                for site, span, tiny in lengths]

    def test_changes_by_site_and_span(self):
        a, b = self.runs_with((1000, 2000, 1), (1300, 1000, 1))
        result = json.loads(self.call("ticktrail", "diff", "--json", a, b).stdout)
        self.assertHas(result["sites"][0], name="0xb", change_percent=30, a={"total_ns": 1000, "count": 1})
        self.assertHas(result["spans"][0], name="parse", change_percent=-50)
        self.assertRegex(self.call("ticktrail", "diff", a, b).stdout, r"1.00 us +1.30 us +\+30.0% .* 0xb")

    def test_fail_over(self):
        a, site, span, tiny = self.runs_with((1000, 2000, 1), (1300, 2000, 1), (1000, 2600, 1), (1000, 2000, 9))
        self.call("ticktrail", "diff", a, a, "--fail-over", 0)
        self.call("ticktrail", "diff", a, site, "--fail-over", 30)
        self.call("ticktrail", "diff", site, a, "--fail-over", 1)
        self.assertIn("0xb grew by 30.0%", self.call("ticktrail", "diff", a, site, "--fail-over", 29, status=1).stderr)
        self.assertIn("parse grew", self.call("ticktrail", "diff", a, span, "--fail-over", "10%", status=1).stderr)
        self.call("ticktrail", "diff", a, tiny, "--fail-over", 10)
        self.call("ticktrail", "diff", a, tiny, "--fail-over", 10, "--floor", 0, status=1)

    def test_new_work_fails_through_the_total(self):
        a = self.folder(Events().unit(0, 100, 1, site="0xa"), 999)
        b = self.folder(Events().unit(0, 500, 1, site="0xb"), 999)
        result = self.call("ticktrail", "diff", a, b, "--fail-over", 50, status=1)
        self.assertRegex(result.stdout, r"(?s)new .*0xb.*gone .*0xa")
        self.assertIn("work grew by 400.0%", result.stderr)

    def test_raw_sites_pair_by_request_only_where_that_is_unique(self):
        a, b = (self.folder(Events().unit(0, ns, 1, site=f"0x{at}0", name="lock")
                            .unit(500, 510, 2, 0, f"0x{at}1", 0, "send")
                            .unit(600, 610, 3, 0, f"0x{at}2", 0, "send")) for ns, at in ((100, 1), (200, 2)))
        sites = json.loads(self.call("ticktrail", "diff", "--json", a, b).stdout)["sites"]
        self.assertEqual([site.get("change_percent") for site in sites], [100, None, None, None, None])

    def test_an_empty_run_does_not_pass(self):
        a, empty = self.folder(Events().unit(0, 100, 1)), self.folder(Events(), 5)
        self.assertIn("no events", self.call("ticktrail", "diff", a, empty, "--fail-over", 5, status=1).stderr)


class Calls(made.Case):
    def test_wrong_calls_say_what_is_wrong(self):
        run = self.folder(made.two_cores())
        before = (run / "events.csv").read_bytes()
        for words, message in ((["units", run, "--format", "xml"], "csv, jsonl or text"),
                               (["units", run, "--slower-than", "soon"], "takes a time"),
                               (["report", run, "--rows", "0"], "from 1 up"), (["report", run, "--html"], "a value"),
                               (["report", "--html", run / "events.csv", run], "would overwrite"),
                               (["diff", run], "two runs"), (["diff", run, run, "--fail-over", "-3"], "percentage"),
                               (["top", "--interval", "0"], "takes a time")):
            self.assertIn(message, self.call("ticktrail", *words, status=2).stderr)
        self.assertEqual((run / "events.csv").read_bytes(), before)

    def test_failures_name_their_cause(self):
        run = self.folder(made.two_cores())
        for words in (["units"], ["report"], ["top"], ["diff", run]):
            self.assertIn("nowhere", self.call("ticktrail", *words, "nowhere", status=1).stderr)
        self.assertIn("No such file", self.call("ticktrail", "report", run, "--html", "no/page.html", status=1).stderr)


harness.main()
