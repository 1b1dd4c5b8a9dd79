"""Overflows, deadlocks, the limit on guards, and bad settings."""

import errno
import os
import platform
import re
import signal
from pathlib import Path

import sites
from harness import SANITIZE, Case, main, need
from sites import SCENES

KERNELS = ({}, {"OLD_KERNEL": "refuses"}, {"OLD_KERNEL": "ignores"})
# Sanitizers end a faulting program in their own way.
KILLED = None if SANITIZE else -signal.SIGSEGV


class Faults(Case):
    def test_an_overflow_names_the_vp_with_either_kind_of_guard(self):
        for env in KERNELS[:1] if SANITIZE else KERNELS:
            result = self.call(SCENES, "overflow", env=env, status=KILLED)
            self.assertIn(f"VP {int(result.stdout)} overflowed its stack of 256 KiB", result.stderr)
            self.assertNotEqual(result.returncode, 0)

    def test_a_large_frame_cannot_step_over_the_guard(self):
        result = self.call(SCENES, "big-frame", status=KILLED)
        self.assertIn(f"VP {int(result.stdout)} overflowed its stack", result.stderr)

    def test_the_programs_handler_still_gets_an_overflow(self):
        self.assertIn("overflowed", self.call(SCENES, "overflow", env={"OWN_HANDLER": "1"}, status=42).stderr)

    def test_the_programs_handler_can_mend_a_fault(self):
        self.assertEqual(self.call(SCENES, "fault", env={"OWN_HANDLER": "1"}).stderr, "")

    def test_other_faults_still_kill(self):
        for scene in ("fault", "raise"):
            self.assertNotIn("overflowed", self.call(SCENES, scene, status=KILLED).stderr)


class Deadlocks(Case):
    def test_a_deadlock_says_who_waits_where(self):
        text = self.call(SCENES, "deadlock", status=errno.EDEADLK).stderr
        self.assertIn("deadlock: 122 VPs", text)
        locks = re.findall(r"VP (\d+) waits in thread.mutex_lock at (\S+),", text)
        self.assertEqual([sites.label(site) for _, site in locks], ["deadlock-first", "deadlock-second"])
        self.assertEqual(locks[0][0], "1")
        self.assertEqual(text.count("waits in channel.receive"), 98)
        self.assertIn("and 22 more", text)

    def test_an_assigner_that_keeps_a_vp_is_blamed(self):
        self.assertIn("VP 1 could run, but its assigner", self.call(SCENES, "forgotten", status=errno.EDEADLK).stderr)


class Crowds(Case):
    def setUp(self):
        if SANITIZE:
            self.skipTest("too many stacks for a sanitizer")
        super().setUp()

    def expect_limit(self, result):
        limit = int(Path("/proc/sys/vm/max_map_count").read_text()) // 16 * 7
        if limit > 100_100:
            self.assertEqual(result.stdout, "100000 Success\n")
            return
        count, error = result.stdout.split()
        self.assertEqual(error, "EAGAIN")
        self.assertAlmostEqual(int(count), limit, delta=100)
        self.assertEqual(result.stderr.count("TT_UNGUARDED_STACKS"), 1)

    def test_guards_are_no_limit_on_a_new_kernel(self):
        result = self.call(SCENES, "crowd")
        if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (6, 13):
            self.assertEqual(result.stdout, "100000 Success\n")
        elif result.stdout != "100000 Success\n":
            self.expect_limit(result)

    def test_an_old_kernel_gives_eagain_and_leaves_mappings(self):
        self.expect_limit(self.call(SCENES, "crowd", env=KERNELS[1]))

    def test_an_old_kernel_holds_them_without_guards(self):
        self.assertEqual(self.call(SCENES, "unguarded-crowd", env=KERNELS[1]).stdout, "100000 Success\n")

    def test_memory_does_not_grow_with_history(self):
        few, many = (int(self.call(SCENES, "churn", env={"ROUNDS": rounds, "TICKTRAIL_DETAIL": "off"}).stdout)
                     for rounds in ("1000", "1000000"))
        self.assertLess(many, few + 4096)


class Settings(Case):
    def cores(self, **options):
        return int(self.call(SCENES, "cores", **options).stdout)

    def test_the_cores_are_those_allowed(self):
        allowed = os.sched_getaffinity(0)
        self.assertEqual(self.cores(), len(allowed))
        self.assertEqual(self.cores(env={"TICKTRAIL_CORES": " All "}), len(allowed))
        self.assertEqual(self.cores(env={"TICKTRAIL_CORES": " 1"}), 1)
        need(len(allowed) > 1, "two CPUs")
        self.assertEqual(self.cores(preexec_fn=lambda: os.sched_setaffinity(0, {max(allowed)})), 1)

    def test_a_bad_value_gets_one_line_and_the_default(self):
        for variable in ("TICKTRAIL_CORES", "TICKTRAIL_SLOTS"):
            for value in ("0", "-1", "many", "99999", "1x"):
                result = self.call(SCENES, "cores", env={variable: value})
                self.assertRegex(result.stderr, rf"\Aticktrail: {variable} takes a number from 1 to .*\n\Z")
                self.assertEqual(int(result.stdout), len(os.sched_getaffinity(0)))


if __name__ == "__main__":
    main()
