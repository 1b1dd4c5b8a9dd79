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
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
WITHOUT_PERF_EVENTS = ["strace", "-f", "-o", "/dev/null", "--seccomp-bpf", "-e", "trace=perf_event_open", "-e",
                       "inject=perf_event_open:error=EPERM"]
MS = 1_000_000
# On one core, the scheduler's fairness makes sure that the short decoys end before the planted function does.
PINNED = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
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

    def need_adapters(self):
        if harness.SANITIZE:
            self.skipTest("a sanitized adapter cannot be preloaded")

    def need_root(self):
        if os.getuid() != 0:
            self.skipTest("only root can become another user")

    def need_events_for_nobody(self):
        self.need_root()
        self.need_adapters()
        if PARANOID != 2:
            self.skipTest("needs perf_event_paranoid 2")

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


class Planted(Case):
    def setUp(self):
        super().setUp()
        self.need_full_events()
        self.ticktrail = ["ticktrail"]

    def record(self, *command):
        """Returns what it said."""
        return self.call(*self.ticktrail, "profile", "--out", self.out, *PINNED, *command).stderr

    def reports(self, *command):
        """Yields the JSON and the text, alone and then beside a busy process that is not part of the job."""
        for is_crowded in (False, True):
            neighbour = self.start(*PINNED, "sh", "-c", "while :; do :; done") if is_crowded else None
            said = self.record(*command)
            if neighbour:
                neighbour.kill()
            yield json.loads(self.call("ticktrail", "report", "--json", *self.jobs()[-1]["runs"]).stdout), said

    def check(self, *command, program=None):
        results = list(self.reports(*command))
        for report, said in results:
            path = report["critical_path"]
            self.assertRegex(report["functions"][0]["function"], r"\bdecoy\b", said)
            self.assertRegex(path["functions"][0]["function"], r"\bplanted\b", said)
            self.assertGreater(path["functions"][0]["self_ns"], 60 * MS, said)
            self.assertRegex(said, r"function, by self time\n.*\bplanted\b")
            if program:
                self.assertEqual(path["programs"][0]["program"], program, said)
        return results
