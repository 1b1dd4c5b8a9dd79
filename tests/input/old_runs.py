"""Every later version must read what earlier ones recorded. Never change recorded/version-N; add another beside it."""

import json

import harness

VERSION_1 = harness.SOURCE / "tests/input/recorded/version-1"
RUN = VERSION_1 / "pipeline.0"
FORMS = {"CSV": [RUN], "JSON Lines": [RUN / "events.0.jsonl.zst", RUN / "events.jsonl"],
         "live": [VERSION_1 / "live.jsonl.zst"]}


class Version1(harness.Case):
    def test_each_form_gives_the_same_report(self):
        for form, paths in FORMS.items():
            with self.subTest(form):
                report = json.loads(self.call("ticktrail", "report", "--json", *paths).stdout)
                self.assertEqual((report["events"], report["lost"], report["wall_ns"]), (342, 0, 16243799))
                self.assertEqual([(span["name"], span["count"], span["total_ns"]) for span in report["spans"]],
                                 [("count", 13, 501581), ("check", 13, 347031)])
                self.assertEqual((report["time_ns"]["handler"], report["time_ns"]["guard"]), (156263, 92566))

    def test_each_form_gives_the_same_events(self):
        read = [[json.loads(line) for line in self.call("read_events", *paths).stdout.splitlines()]
                for paths in FORMS.values()]
        self.assertEqual(read[1:], [read[0]] * 2)
        self.assertEqual(harness.account(read[0]), (342, 0))
        self.assertLessEqual({"task-clock", "page-faults", "site"}, {key for event in read[0] for key in event})

    def test_the_other_commands_take_it(self):
        self.assertEqual(len(self.call("ticktrail", "export", "--format", "vms-records", RUN).stdout.split()), 21)
        self.assertIn("channel.send", self.call("ticktrail", "units", RUN).stdout)
        self.assertIn("count", self.call("ticktrail", "diff", RUN, RUN).stdout)
        self.assertGreater(json.loads(self.call("ticktrail", "variance", "--json", RUN).stdout)["coverage"], 0)


if __name__ == "__main__":
    harness.main()
