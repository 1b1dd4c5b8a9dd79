"""The critical path and the bound on parallelism, against answers worked out by hand or by a plain search."""

import collections
import random

import harness
import made
from made import Events


class Paths(made.Case):
    def test_the_path_goes_through_the_waker_and_the_creator(self):
        report = self.report(made.two_cores(), end=1000)
        self.assertEqual(made.path_sites(report), [("0xc", 650), ("0xa", 90), ("0xd", 50)])
        self.assertHas(report["critical_path"], total_ns=900, time_ns={"work": 790, "scheduler": 20, "ready": 90})
        self.assertHas(report["parallelism"], longest_chain_ns=790, bound=round(870 / 790, 4), achieved=0.87)

    def test_work_that_the_program_s_end_cut_short_is_named_so(self):
        def text(events):
            return self.call("ticktrail", "report", self.folder(events, 1000)).stdout

        unfinished = Events().unit(0, 100, 1, site="0xa").add(100, "work_start", vp=1, unit=1).add(900, "mark")
        exited = Events().unit(0, 900, 1, site=None, name="process.exit")
        for events in (unfinished, exited):
            self.assertRegex(text(events), r"waits +\S+  \(the program's end\)")
        self.assertIn("and the work up to the program's end is", text(exited))
        self.assertIn("(no site)", text(Events().unit(0, 900, 1, site=None)))

    def test_a_unit_is_split_where_it_creates_or_wakes(self):
        events = Events().unit(0, 1000, 1, site="0xa").add(100, "vp_create", vp=2, arg=1)
        events.unit(100, 200, 2, 0, "0xb", core=1).add(200, "block", 1, vp=2, unit=0)
        report = self.report(events.add(300, "unblock", vp=2, unit=1, arg=1).unit(310, 1200, 2, 1, "0xc", core=1))
        self.assertEqual(made.path_sites(report), [("0xc", 890), ("0xa", 300)])
        self.assertEqual(report["parallelism"]["longest_chain_ns"], 1190)

    def test_a_wake_up_that_the_waiter_records_splits_the_waker_too(self):
        events = Events().unit(0, 1000, 1, site="0xa").unit(0, 50, 2, 0, "0xb", core=1).add(50, "block", 1, vp=2)
        report = self.report(events.add(600, "unblock", 1, vp=2, arg=1).unit(600, 1100, 2, 1, "0xc", core=1))
        self.assertEqual(made.path_sites(report), [("0xa", 600), ("0xc", 500)])

    def test_a_join_that_did_not_wait_is_still_a_dependency(self):
        events = Events().unit(0, 10, 1, site="0xa").add(10, "vp_create", vp=2, arg=1).add(10, "vp_create", vp=3, arg=1)
        events.add(10, "timestamp_start").unit(10, 510, 2, site="0xb").add(510, "vp_exit", vp=2)
        events.unit(510, 610, 3, site="0xc").add(610, "vp_exit", vp=3).unit(610, 620, 1, 1, "0xd")
        events.add(620, "depend", vp=1, arg=2).add(620, "depend", vp=1, arg=3).unit(620, 650, 1, 2, "0xe")
        report = self.report(events)
        self.assertEqual(made.path_sites(report), [("0xb", 500), ("0xe", 30), ("0xa", 10)])
        self.assertHas(report["parallelism"], longest_chain_ns=540, bound=round(650 / 540, 4))

    def test_a_sleep_on_the_path_is_a_wait_at_its_site(self):
        events = Events().unit(0, 10, 1, site="0xa").add(10, "block", vp=1).unit(20, 400, 2, site="0xb")
        report = self.report(events.add(900, "unblock", vp=1).unit(900, 920, 1, 1, "0xc"))
        self.assertEqual(report["critical_path"]["time_ns"], {"work": 30, "blocked": 890})
        self.assertIn("0xa", report["findings"][0]["text"])
        self.assertEqual(made.kinds(report)[0], "sleep")

    def test_a_long_run_gives_what_a_search_of_the_whole_graph_does(self):
        """Long enough for many compactions, some of them while a split unit has no site yet."""
        generator, events = random.Random(5), Events()
        cores, waiting, ready, numbers = [None] * 4, [], collections.deque(range(1, 13)), collections.Counter()
        chain, depth = {vp: None for vp in ready}, collections.Counter()

        def account(unit, ts):
            chain[unit["vp"]] = (unit["site"], ts - unit["since"], chain[unit["vp"]])
            depth[unit["vp"]] += ts - unit["since"]
            unit["since"] = ts

        ts, last = 0, None
        while ts < 1500000 or any(cores):
            ts += generator.randrange(1, 20)
            core = generator.randrange(4)
            unit = cores[core]
            if not unit and ready and ts < 1500000:
                vp = ready.popleft()
                cores[core] = {"vp": vp, "since": ts, "site": f"0x{generator.randrange(1, 9)}"}
                events.add(ts, "work_start", core, vp=vp, unit=numbers[vp])
            elif unit and waiting and generator.random() < 0.3:
                account(unit, ts)
                vp = waiting.pop(generator.randrange(len(waiting)))
                chain[vp], depth[vp] = chain[unit["vp"]], max(depth[vp], depth[unit["vp"]])
                ready.append(vp)
                events.add(ts, "unblock", core, vp=vp, arg=unit["vp"])
            elif unit:
                account(unit, ts)
                vp, cores[core], last = unit["vp"], None, chain[unit["vp"]]
                events.add(ts, "work_end", core, vp=vp, unit=numbers[vp], site=unit["site"])
                numbers[vp] += 1
                if len(waiting) < 8 and generator.random() < 0.5:
                    waiting.append(vp)
                    events.add(ts, "block", core, vp=vp)
                else:
                    ready.append(vp)
        expected = collections.Counter()
        while last:
            site, ns, last = last
            expected[site] += ns
        run = self.folder(events)
        for flags in ([], ["--html", self.dir / "page.html"]):
            report = self.report(run, *flags)
            self.assertEqual(made.path_sites(report), expected.most_common())
            self.assertEqual(report["parallelism"]["longest_chain_ns"], max(depth.values()))

    def test_vps_that_ended_long_ago_are_forgotten_and_the_report_says_so(self):
        events = Events()
        for vp in range(1, 110001):
            events.unit(10 * vp, 10 * vp + 5, vp)
            if vp % 2:
                events.add(10 * vp + 5, "vp_exit", vp=vp)
        for vp in (2, 50001, 100000):
            events.add(2 * 10**6, "depend", vp=110000, arg=vp)
        report = self.report(events)
        self.assertEqual(report["time_ns"]["work"], 550000)
        self.assertRegex(report["notes"][0], "ended too long before: 1\\.")


harness.main()
