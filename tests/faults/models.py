"""Has spin search each model whole, and again without each of the barriers and steps that it lists."""

import re
import shutil
from pathlib import Path

import harness


class Models(harness.Case):
    def errors(self, model, without):
        self.call("spin", f"-DWITHOUT={without}", "-a", shutil.copy(model, self.dir))
        self.call("cc", "-w", "-DSAFETY", "-o", "pan", "pan.c")
        report = self.call(self.dir / "pan", "-n", "-w22", status=None).stdout
        self.assertNotRegex(report, "max search depth too small|out of memory|invalid array index")
        return int(re.search(r"errors: (\d+)", report)[1]), report

    def verify(self, name):
        harness.need(shutil.which("spin"), "spin")
        model = Path(__file__).with_name(name)
        errors, report = self.errors(model, 0)
        self.assertEqual(errors, 0, report)
        steps = re.findall(r"^#define (\w+) +[1-9]\b", model.read_text().split("#ifndef WITHOUT")[0], re.MULTILINE)
        self.assertGreater(len(steps), 5)
        for step in steps:
            self.assertEqual(self.errors(model, step)[0], 1, f"the model holds without {step}")

    def test_the_ring(self):
        self.verify("ring.pml")

    def test_resuming(self):
        self.verify("resume.pml")


if __name__ == "__main__":
    harness.main()
