"""`ticktrail profile` puts the planted function first on the critical path, though a decoy has more of the CPU."""

import shutil
import signal
import subprocess
import sys

import harness
import profiling
from profiling import AS_NOBODY, HERE, MS, PINNED


class Answers(profiling.Planted):
    def stages(self):
        shutil.copy(self.build("gcc", "planted.c", name="planted_stage"), self.dir / "decoy_stage")

    def test_a_raw_futex(self):
        self.check(self.build("gcc", "planted.c"), "futex")

    def test_a_pipe(self):
        self.check(self.build("gcc", "planted.c"), "pipe")

    def test_a_static_binary(self):
        self.check(self.build("gcc", "planted.c", "-static"), "futex")

    def test_std_thread(self):
        self.check(self.build("g++", "planted.cc"))

    def test_a_serial_phase(self):
        self.check(self.build("gcc", "planted.c"), "serial")

    def test_a_lock_has_its_name_and_its_holder(self):
        for report, said in self.check(self.build("gcc", "planted.c"), "lock"):
            lock = report["locks"][0]
            self.assertEqual((lock["name"], lock["holders"][0]["function"]), ("guard", "hold_guard"), said)

    def test_a_sleep_has_its_caller(self):
        for flags in ([], ["-static"]):
            for report, said in self.reports(self.build("gcc", "planted.c", *flags), "sleep"):
                sleep = next(wait for wait in report["critical_path"]["waits"] if wait["reason"] == "sleep")
                self.assertEqual(sleep["function"], "fetch", said)
                self.assertGreater(sleep["wait_ns"], 75 * MS, said)

    def as_nobody(self):
        self.need_events_for_nobody()
        self.ticktrail = [*AS_NOBODY, self.open_to_nobody()]

    def test_without_privilege_the_adapter_gives_the_wakers(self):
        self.as_nobody()
        self.check(self.build("gcc", "planted.c"), "futex")
        self.check(self.build("g++", "planted.cc"))

    def test_without_wakers_samples_are_weighed_and_that_is_said(self):
        self.as_nobody()
        for report, said in self.reports(self.build("gcc", "planted.c", "-static"), "futex"):
            self.assertTrue(report["critical_path"]["weighted"], said)
            self.assertEqual(report["functions"][0]["function"], "decoy", said)
            self.assertEqual(report["critical_path"]["functions"][0]["function"], "planted", said)
            self.assertRegex(said, "weigh")

    def test_multiprocessing(self):
        self.check(sys.executable, "-IS", HERE / "pool.py", self.build("gcc", "planted.c", "-shared", "-fPIC"))

    def test_a_shell_pipeline(self):
        self.stages()
        self.check("sh", "-c", "echo | " + "./decoy_stage | " * 5 + "./planted_stage | cat", program="planted_stage")

    def test_make(self):
        self.stages()
        (self.dir / "Makefile").write_text("all: a b slow c d e\n\t@true\n"
                                           "slow:\n\t@./planted_stage </dev/null\n"
                                           "a b c d e:\n\t@./decoy_stage </dev/null\n")
        self.check("make", "-j6", program="planted_stage")


class Attached(profiling.Planted):
    def record(self, server):
        """Eight requests or more. One is under way at each end."""
        def serve(count):
            server.stdin.write(b"?" * count)
            self.assertEqual(b"".join(server.stdout.read(1) for _ in range(count)), b"?" * count)
        serve(1)
        server.stdin.write(b"?")
        profile = self.start("ticktrail", "profile", "--out", self.out, "--pid", server.pid, stderr=subprocess.PIPE,
                             text=True)
        self.assertIn("until Ctrl-C", profile.stderr.readline())
        serve(9)
        profile.send_signal(signal.SIGINT)
        self.assertEqual(server.stdout.read(1), b"?")
        return profile.stderr.read()

    def test_a_server_under_load(self):
        self.check(self.start(*PINNED, self.build("gcc", "planted.c"), "server", stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, bufsize=0))


harness.main()
