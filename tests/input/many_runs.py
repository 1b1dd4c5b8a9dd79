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
