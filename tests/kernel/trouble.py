"""Without privilege, without room, or without a collector, the recorder says what it lacks and harms nothing."""

import errno
import os
import shutil
import signal
from pathlib import Path

import harness
import recorded
from recorded import AS_NOBODY, NOBODY


class Privilege(recorded.Case):
    def need_unprivileged_events(self):
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) not in range(3):
            self.skipTest("needs perf_event_paranoid at 2 or less")

    def test_without_privilege_long_waits_are_still_named(self):
        recorder, scenes = self.share()
        self.need_unprivileged_events()
        self.call(*AS_NOBODY, "sh", "-c", f"ulimit -l 64 && {recorder} {scenes} stacks")
        run = self.collected()
        self.assertEqual(run.annotations["kernel"], "user")
        self.assertEqual({stack[2] for stack in run.stacks_in("burn")}, {"outer"})
        self.assertFalse(run.of("wakeup") or run.of("sample", name="kernel"))
        yama = Path("/proc/sys/kernel/yama/ptrace_scope")
        if not yama.exists() or int(yama.read_text()) <= 1:
            self.call(*AS_NOBODY, recorder, scenes, "waits", 100)
            run = self.collected()
            self.assertLessEqual({"futex", "read", "ppoll", "recvfrom", "clock_nanosleep"},
                                 {block["name"] for block in run.blocks(run.root)})

    def test_root_can_be_dropped_once_the_events_are_open(self):
        scenes = self.share()[1]
        run = self.record("-u", NOBODY, scenes, "waits", 0)
        self.assertEqual((run.annotations["kernel"], run.info["uid"]), ("full", NOBODY))
        self.assertLessEqual({"futex", "read"}, {block["name"] for block in run.blocks(run.root)})
        self.assertTrue(run.of("wakeup", arg=run.root))

    def test_the_documented_capabilities_are_enough_and_nothing_gets_mounted(self):
        recorder, scenes = self.share()
        wanted = "+perfmon,+sys_admin,+dac_read_search"
        mounts = self.call(*AS_NOBODY, f"--inh-caps={wanted}", f"--ambient-caps={wanted}", recorder,
                           "grep", "-c", "tracefs", "/proc/mounts", status=None).stdout
        self.assertEqual(mounts.split(), ["full", str(Path("/proc/mounts").read_text().count(" tracefs "))])

    def test_a_process_that_is_gone_or_not_ours(self):
        gone = self.start("true")
        gone.wait()
        self.assertIn(f"no process {gone.pid}", self.call("record_kernel", "-p", gone.pid, status=2).stderr)
        recorder = self.share()[0]
        self.need_unprivileged_events()
        target = self.talk(recorded.SCENES, "on_request")
        self.assertIn("another user", self.call(*AS_NOBODY, recorder, "-p", target.pid, status=2).stderr)

    def test_a_seccomp_refusal(self):
        result = self.call("record_kernel", "-e", errno.EPERM, "true", status=2)
        self.assertRegex(result.stderr, "seccomp.*--cap-add PERFMON")

    def test_a_program_that_the_kernel_hides_is_told_of(self):
        recorder, scenes = self.share()
        self.need_unprivileged_events()
        hidden = Path(shutil.copy(harness.program("kernel_scenes_static"), self.dir / "hidden"))
        hidden.chmod(0o711)
        result = self.call(*AS_NOBODY, recorder, "sh", "-c", f"{hidden} spin 300; true")
        self.assertIn("set-uid or unreadable", result.stderr)
        self.assertEqual(self.collected().annotations["kernel.unfollowed"], "1")


class Losses(recorded.Case):
    ROUNDS = 18000

    def flood(self, rounds=ROUNDS):
        target = self.talk(recorded.SCENES, "flood", rounds)
        return target, self.talk("record_kernel", "-p", target.pid)

    def play(self, target):
        target.stdin.write("\n")
        self.assertEqual(target.stdout.readline(), "done\n")

    def test_what_the_kernel_drops_is_counted(self):
        for ends_unseen in (False, True):
            if ends_unseen and int(os.uname().release.split(".")[0]) < 6:
                continue
            target, recorder = self.flood()
            recorder.send_signal(signal.SIGSTOP)
            self.play(target)
            if ends_unseen:
                target.stdin.close()
                target.wait(60)
            recorder.send_signal(signal.SIGCONT)
            harness.wait_for((self.out / f"kernel.{self.count}").exists, "the run")
            target.stdin.close()
            self.assertEqual(recorder.wait(60), 0)
            run = self.collected()
            self.assertGreater(run.lost, 0)
            self.assertGreater(run.written + run.lost, 4 * self.ROUNDS)
            self.assertEqual(run.info["totals"]["lost"], run.lost)

    def test_a_stopped_collector_loses_events_but_no_frames(self):
        target, recorder = self.flood()
        self.daemon.send_signal(signal.SIGSTOP)
        self.play(target)
        target.stdin.close()
        self.assertEqual(recorder.wait(60), 0)
        self.daemon.send_signal(signal.SIGCONT)
        run = self.collected()
        self.assertGreater(run.lost, 0)
        self.assertGreater(run.written + run.lost, 4 * self.ROUNDS)

    def test_the_next_collector_goes_on(self):
        target, recorder = self.flood(100)
        self.play(target)
        harness.wait_for((self.out / f"kernel.{self.count}/run.json").exists, "the run")
        self.stop(self.daemon)
        self.collector("--format", "csv")
        target.stdin.close()
        self.assertEqual(recorder.wait(60), 0)
        folder = self.out / f"kernel.{self.count}"
        harness.wait_for(lambda: harness.run_info(folder)["state"] == "exited", "the end")
        run = self.collected()
        self.assertEqual((run.lost, len(run.of("exit"))), (0, 2))

    def test_the_target_outlives_a_killed_recorder(self):
        target, recorder = self.flood(100)
        harness.wait_for((self.out / f"kernel.{self.count}/run.json").exists, "the run")
        recorder.kill()
        self.play(target)
        target.stdin.close()
        self.assertEqual(target.wait(60), 0)
        self.assertEqual(self.collected().info["state"], "died")

    def test_no_collector(self):
        result = self.call("record_kernel", "echo", "ran", env={"TICKTRAIL_SOCKET": str(self.dir / "none")}, status=1)
        self.assertIn(f"no collector answers at {self.dir}/none", result.stderr)
        self.assertIn("ran", result.stdout)


if __name__ == "__main__":
    harness.main()
