"""Memory stays bounded where the input is not."""

import json
import os
import subprocess

import harness
import made

HEADER = ",".join(made.COLUMNS) + "\n"


class Limits(made.Case):
    def analyse(self, lines, *command):
        """Returns the JSON and the peak of memory in MB."""
        with open(self.dir / "events.csv", "w") as file:
            file.write(HEADER)
            file.writelines(f"{type},0,{seq},{seq * 10},{rest}\n" for seq, (type, rest) in enumerate(lines))
        process = self.start("ticktrail", *command, "--json", "events.csv", stdout=subprocess.PIPE)
        answer = json.load(process.stdout)
        return answer, os.wait4(process.pid, 0)[2].ru_maxrss / 1024

    def test_threads_that_come_and_go(self):
        report, peak = self.analyse(((type, f"{tid},,,job,,0") for tid in range(1, 400001)
                                     for type in ("begin", "end")), "report")
        self.assertEqual(report["spans"][0]["count"], 400000)
        self.assertLess(peak, 256)

    def test_a_name_for_every_span(self):
        report, peak = self.analyse(((type, f"1,,,job {number},,0") for number in range(300000)
                                     for type in ("begin", "end")), "report")
        self.assertEqual(len(report["spans"]), 32768)
        self.assertIn("267,232 with other names are left out", " ".join(report["notes"]))
        self.assertLess(peak, 256)

    def test_ends_that_match_no_open_span(self):
        lines = [("begin", "1,,,never,,0")] * 200000 + [("end", "1,,,other,,0")] * 200000
        report, peak = self.analyse(lines, "report")
        self.assertEqual(report["unpaired"], 400000)
        self.assertLess(peak, 256)


harness.main()
