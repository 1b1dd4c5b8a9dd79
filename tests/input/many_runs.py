"""A job may have more runs at once than the reader may have descriptors."""

import json
import resource
import subprocess

import harness
from made import Run


def limited(descriptors):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))}


class ManyRuns(harness.Case):
    checks_invariants = False

    def long_runs(self):
        """Each is several times what the reader takes at once, even when packed."""
        for index in range(24):
            run = Run(f"app.{index}")
            for step in range(1500):
                run.add("mark", step * 100 + index, name=f"{step % 7}" * 200, arg=step)
            run.save(self.out)

    def start_reading(self):
        """It has opened every run, and then waits for room in the pipe."""
        reader = self.start("read_events", self.out, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **limited(24))
        while json.loads(reader.stdout.readline()).get("arg") != 1:
            pass
        return reader

    def test_1100_ranks_are_reported_on_one_screen_with_1024_descriptors(self):
        """Each file is longer than what the reader takes at once, so all are open together."""
        events = int(self.call("mpi_job", self.dir, 1100, 700_000, 1077, 4).stdout)
        self.assertGreater((self.dir / "halo.0/events.csv").stat().st_size, 32 * 2**20 / 1100)
        report = self.call("ticktrail", "report", self.dir, **limited(1024)).stdout
        self.assertIn(f" {events:,} events, 0 lost", report)
        self.assertRegex(report, r"\n +1\. (.|\n {5})*rank\s+1,?077\b")
        self.assertNotRegex(report, "match|cut short")
        self.assertLessEqual(report.count("\n"), 60)

    def test_a_merge_of_many_runs_keeps_every_event_in_order(self):
        expected = []
        for index in range(40):
            run = Run(f"app.{index}", ("cycles",), start=index * 50)
            for step in range(index):
                run.add("mark", step * (index + 7), name="m", arg=step, counters={"cycles": index})
                expected.append((index * 50 + step * (index + 7), index, step))
            run.save(self.out)
        events = map(json.loads, self.call("read_events", self.out).stdout.splitlines())
        marks = [(event["ts"], event["cycles"], event["arg"]) for event in events if event["type"] == "mark"]
        self.assertEqual([mark[0] for mark in marks], sorted(mark[0] for mark in expected))
        self.assertEqual(sorted(marks), sorted(expected))

    def test_runs_give_the_same_events_with_few_descriptors(self):
        self.long_runs()
        whole = self.call("read_events", self.out).stdout
        self.assertEqual(whole.count('"mark"'), 24 * 1500)
        self.assertTrue(self.call("read_events", self.out, **limited(24)).stdout == whole)
        self.call("ticktrail", "compress", self.out)
        self.assertTrue(self.call("read_events", self.out, **limited(24)).stdout == whole)

    def test_a_file_that_is_rotated_meanwhile_is_found_again(self):
        self.long_runs()
        reader = self.start_reading()
        for path in list(self.out.glob("*/events.csv")):
            path.rename(path.with_name("events.0.csv"))
            path.write_text("what came later\n" * 30000)
        self.assertEqual(reader.stdout.read().count(b'"arg":1499'), 24)
        self.assertEqual((reader.stderr.read(), reader.wait()), (b"", 0))

    def test_a_file_that_is_replaced_meanwhile_is_an_error(self):
        self.long_runs()
        reader = self.start_reading()
        for path in list(self.out.glob("*/events.csv")):
            text = path.read_text()
            path.unlink()
            path.write_text(text)
        self.assertRegex(reader.communicate()[1].decode(), "events.csv, line .*removed or packed meanwhile.*ulimit -n")
        self.assertEqual(reader.returncode, 1)


if __name__ == "__main__":
    harness.main()
