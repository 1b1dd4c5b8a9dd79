"""Adapters beside what else wants to be loaded first: sanitizers, and a script's own LD_PRELOAD."""

import shutil
from pathlib import Path

import harness

SOURCE = Path(__file__).with_name("sanitized.c")


class Preloading(harness.Case):
    def build(self, *flags, compiler="gcc"):
        harness.need(shutil.which(compiler), compiler)
        self.call(compiler, "-g", "-pthread", *flags, SOURCE, "-o", "app")

    def assert_traced(self, *command, **options):
        result = self.trace(*command, flags=["--pthread"], **options)
        self.assertEqual(result.stdout, "100 100 2 0\n")
        self.assertNotIn("Sanitizer", result.stderr)
        self.assertIn("pthread.cond_wait", {event.get("name") for event in harness.csv_events(result.run)})

    def check_sanitizers(self, compiler, **findings):
        for sanitizer, finding in findings.items():
            with self.subTest(sanitizer):
                self.build(f"-fsanitize={sanitizer}", compiler=compiler)
                self.assert_traced("./app")
                self.assertIn(finding, self.trace("./app", "faulty", flags=["--pthread"], status=None).stderr)

    def test_sanitizers_of_gcc(self):
        self.check_sanitizers("gcc", address="heap-buffer-overflow", thread="data race")

    def test_sanitizers_of_clang(self):
        self.check_sanitizers("clang", address="heap-buffer-overflow")

    def test_asan_with_options_from_the_caller_a_script_or_the_program(self):
        self.build("-fsanitize=address")
        self.trace("./app", "faulty", flags=["--pthread"], env={"ASAN_OPTIONS": "exitcode=42"}, status=42)
        self.assert_traced("sh", "-c", "ASAN_OPTIONS=detect_leaks=0 ./app")
        self.build("-fsanitize=address", "-DOWN_OPTIONS")
        self.assert_traced("sh", "-c", "./app")

    def test_a_lost_preload_is_among_the_reasons_for_silence(self):
        self.build()
        (self.dir / "start").write_text("#!/bin/sh\nexport LD_PRELOAD=libm.so.6\nexec ./app\n")
        (self.dir / "start").chmod(0o755)
        for *command, is_visible in (("./start", True), ("env", "LD_PRELOAD=", "./app", True),
                                     ("sh", "-c", "./start", False), ("env", "-i", "./app", False)):
            said = self.trace(*command, flags=["--pthread"]).stderr
            self.assertRegex(said, r"(?s)one of these reasons.*another LD_PRELOAD.*`ticktrail profile`")
            self.assertEqual("the command sets LD_PRELOAD" in said, is_visible)


harness.main()
