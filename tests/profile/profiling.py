"""What the tests of `ticktrail profile` share."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness

HERE = Path(__file__).resolve().parent
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
NOBODY = 65534
COMPILED = tempfile.TemporaryDirectory(prefix="tt-compiled-")


@functools.lru_cache(maxsize=None)
def compiled(compiler, source, *flags):
    harness.need(shutil.which(compiler), compiler)
    output = Path(tempfile.mkdtemp(dir=COMPILED.name)) / "app"
    subprocess.run([compiler, "-O2", "-g", "-D_GNU_SOURCE", f"-I{harness.SOURCE}", HERE / source, "-o", output,
                    "-pthread", *flags], check=True)
    return output


class Case(harness.Case):
    level = None

    def setUp(self):
        super().setUp()
        self.env = {key: value for key, value in self.env.items() if not key.startswith(("SUDO_", "MAKE"))}

    def need_full_events(self):
        """Not harness.need(): no package gives a container these."""
        if Case.level is None:
            self.call("ticktrail", "run", "--kernel", "--out", "probe", "true")
            run = self.dir / "probe/kernel.0"
            Case.level = harness.run_info(run)["annotations"]["kernel"] if run.exists() else "none"
        if Case.level != "full":
            self.skipTest("needs all of the kernel's events")

    def build(self, compiler, source, *flags, name="app"):
        return Path(shutil.copy(compiled(compiler, source, *flags), self.dir / name))

    def profile(self, *words, **options):
        return self.call("ticktrail", "profile", "--out", self.out, *words, **options)

    def jobs(self):
        return json.loads(self.call("ticktrail", "ls", "--json", self.out).stdout)["jobs"]

    def open_to_nobody(self):
        """Gives the folder to another user, with a copy of ticktrail that they can reach. Returns that."""
        prefix = Path(tempfile.mkdtemp(dir=self.dir))
        shutil.copytree(harness.BUILD / "lib", prefix / "lib", symlinks=True, ignore=shutil.ignore_patterns("*.a"))
        (prefix / "bin").mkdir()
        for name in ("ticktrail", "ticktraild"):
            shutil.copy(harness.program(name), prefix / "bin")
        for folder in (self.dir, prefix):
            os.chown(folder, NOBODY, NOBODY)
        return prefix / "bin/ticktrail"
