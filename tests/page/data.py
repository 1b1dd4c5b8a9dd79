"""The page's data, without a browser."""

import itertools
import json
import re

import harness
from viewing import HOSTILE, made


class Data(made.Case):
    def data(self, events, *flags):
        run = self.folder(events) if isinstance(events, made.Events) else events
        text = self.call("ticktrail", "report", "--html", "-", run, *flags, errors="strict").stdout
        self.assertEqual((text.count("</script"), text.count("<!--")), (3, 0))
        data = json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', text, re.S)[1])
        return data, self.report(run, *flags)

    def test_it_has_the_reports_figures_and_names_stay_text(self):
        events = made.two_cores().span(300, 400, HOSTILE, core=1, vp=2).span(410, 420, "x" + "é" * 200)
        data, report = self.data(events.add(5, "mark", name=HOSTILE).add(6, "value", name=HOSTILE, arg=1))
        splits = [site.pop("time_ns") for site in data["critical_path"]["sites"]]
        self.assertEqual({key: data[key] for key in report}, report)
        self.assertEqual([sum(split.values()) for split in splits],
                         [site["work_ns"] + site["wait_ns"] for site in report["critical_path"]["sites"]])
        self.assertLessEqual({HOSTILE, "x" + "é" * 119 + "…"}, set(data["texts"]))

    def test_close_ups_go_to_the_slowest_incidents_or_to_the_named_span(self):
        def close_ups(*flags):
            timeline = self.data(self.dir / "run", *flags)[0]["timeline"]
            self.assertTrue(all(each["from"] <= each["start"] and each["to"] > each["end"]
                                for each in timeline["close_ups"]))
            return sorted((each["end"] - each["start"] for each in timeline["close_ups"]), reverse=True)

        with open(self.dir / "run", "w") as run:
            run.write(",".join(made.COLUMNS) + "\n")
            rows = [(10 * at + 5 * is_end, is_end, 0, "tiny") for at in range(460000) for is_end in (0, 1)]
            slow = [(0, 4600000, 1, "whole"), (1000, 9000, 2, "MPI_Init"), (4000000, 100, 2, "asked")]
            slow += [(500000 * n, 1000 * n + core, core, "slow") for n in range(1, 7) for core in (2, 3)]
            rows += [(start + length * is_end, is_end, core, name)
                     for start, length, core, name in slow for is_end in (0, 1)]
            seq = [itertools.count() for _ in range(4)]
            run.writelines(f"{'end' if is_end else 'begin'},{core},{next(seq[core])},{ts},{100 + core},,,{name},,0\n"
                           for ts, is_end, core, name in sorted(rows))
        self.assertEqual(close_ups(), [6003, 5003, 4003, 3003, 2003])
        self.assertEqual(close_ups("--span", "asked"), [6003, 5003, 4003, 3003, 100])

    def test_what_is_past_a_limit_is_counted(self):
        kernel = made.Kernel().program(0, 1).at(0, "switch_in", 1)
        for child in range(2, 2101):
            kernel.fork(child, 1, child, "process").work(child, child + 1, child, f"main;f{child}")
            kernel.exit(child + 1, child)
        for number in range(300):
            kernel.at(1, "mark", 1, name=f"m{number}").at(1, "value", 1, name=f"g{number}", arg=number)
        timeline = self.data(kernel)[0]["timeline"]
        self.assertEqual([len(timeline[key]) for key in ("lanes", "gauges", "mark_names")], [2048, 64, 256])
        self.assertHas(timeline, lanes_left_out=52, has_more_gauges=True)


harness.main()
