"""The collector of `ticktrail run`: it is succeeded when it dies, and whatever it does not trace, it counts."""

import os
import resource
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import harness
import stage
from harness import program, run_info, wait_for

ADA = 61001
AS_ADA = {"user": ADA, "group": ADA, "extra_groups": []}
SETPRIV = f"setpriv --reuid={ADA} --regid={ADA} --clear-groups"


class Succession(stage.Case):
    def test_a_program_that_waits_for_room_goes_on(self):
        job = self.job()
        puppet = self.puppet("mark=100", env={**stage.BLOCK, **stage.SMALL_RINGS})
        for _ in range(3):
            self.ask(puppet, "pace=5000")
            self.kill_private(job)
            count = self.done(puppet)
        self.assertEqual(self.dismiss(puppet), "")
        self.assertRegex(self.end_job(job), r"another has taken over\n(.*\n)*.*puppet.0: .*, 0 lost, exited")
        self.lossless("puppet.0", count)

    def test_signals_to_all_of_a_batch_job_leave_it_running(self):
        job = self.job()
        self.call("puppet", "mark=10")
        self.lossless("puppet.0", 10)
        collector, standby = self.private_collector(job)
        for how in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            os.kill(standby, how)
            os.kill(collector, how)
            wait_for(lambda: not stage.is_pending(collector, how), "the signal to be taken")
            self.assertEqual(self.status()["pid"], collector)
        self.assertNotIn("taken over", self.end_job(job))
        self.assertNotIn("untraced", run_info(self.out / "puppet.0"))

    def test_such_a_signal_does_not_swallow_the_order_to_finish(self):
        job = self.job()
        collector, _ = self.private_collector(job)
        os.kill(collector, signal.SIGSTOP)
        wait_for(lambda: "(stopped)" in Path(f"/proc/{collector}/status").read_text(), "the collector to stop")
        os.kill(collector, signal.SIGUSR1)
        job.stdin.close()
        try:
            wait_for(lambda: stage.is_pending(collector, signal.SIGRTMIN), "the order")
        finally:
            os.kill(collector, signal.SIGCONT)
        self.assertEqual(job.wait(60), 0)

    def test_a_killed_launcher_leaves_whole_runs_and_no_socket(self):
        job = self.job()
        puppet = self.puppet("mark=10")
        stage.kill(job)
        self.tell(puppet, "mark=10")
        self.dismiss(puppet)
        self.lossless("puppet.0", 20)
        wait_for(lambda: not os.path.exists(os.path.dirname(self.env["TICKTRAIL_SOCKET"])), "the socket to go")

    def test_a_launcher_that_is_slow_to_notice_starts_no_second_successor(self):
        job = self.job()
        stage.freeze(job)
        self.kill_private(job)
        self.kill_private(job)
        self.private_collector(job)
        job.send_signal(signal.SIGCONT)
        wait_for(lambda: "taken over" in (self.dir / "said").read_text(), "the launcher to notice")
        self.assertEqual(len(stage.children(job.pid, "ticktrail.*")), 1)
        self.end_job(job)

    def test_programs_that_ended_before_the_kill_lose_nothing(self):
        job = self.job()
        self.call("puppet", "mark=10")
        self.lossless("puppet.0", 10)
        known = self.puppet("mark=20")
        self.filed("puppet.1", 20)
        collector, _ = self.private_collector(job)
        os.kill(collector, signal.SIGSTOP)
        self.tell(known, "mark=20")
        stage.kill(known)
        self.call("puppet", "mark=30")
        self.kill_private(job)
        said = self.end_job(job)
        self.lossless("puppet.1", 40, "died")
        self.lossless("puppet.2", 30)
        for name in ("puppet.0", "puppet.1", "puppet.2"):
            self.assertEqual(said.count(f"{name}: "), 1, said)
        self.assertEqual(len({run_info(run)["job"]["id"] for run in self.runs()}), 1)

    def test_with_the_standby_killed_too_the_living_go_on_and_the_rest_is_unknown(self):
        job = self.job()
        living = self.puppet("mark=10")
        self.filed("puppet.0", 10)
        dead = self.puppet("mark=10")
        self.filed("puppet.1", 10)
        collector, standby = self.private_collector(job)
        os.kill(collector, signal.SIGSTOP)
        self.tell(living, "mark=10")
        self.tell(dead, "mark=10")
        stage.kill(dead)
        os.kill(standby, signal.SIGKILL)
        os.kill(collector, signal.SIGKILL)
        self.filed("puppet.0", 20)
        self.dismiss(living)
        self.assertRegex(self.end_job(job), "puppet.1: .* an unknown number lost, incomplete")
        self.lossless("puppet.0", 20)
        self.whole("puppet.1", "incomplete")
        self.assertEqual(run_info(self.out / "puppet.1")["job"], run_info(self.out / "puppet.0")["job"])

    def test_with_the_standby_killed_too_a_run_without_a_folder_is_counted(self):
        job = self.job()
        self.call("puppet")
        dead = self.puppet()
        wait_for(lambda: [run["pid"] for run in self.status()["runs"]] == [dead.pid], "its rings to arrive")
        collector, standby = self.private_collector(job)
        os.kill(collector, signal.SIGSTOP)
        self.tell(dead, "mark=10")
        stage.kill(dead)
        os.kill(standby, signal.SIGKILL)
        os.kill(collector, signal.SIGKILL)
        self.assertRegex(self.end_job(job), r"with no standby.*\n(.*\n)*.* 1 process untraced: .* both killed")

    def test_max_size_counts_documents_and_what_predecessors_wrote(self):
        job = self.job("--max-size", "200K")
        for number in range(30):
            self.call("puppet", "mark=10")
            if number == 5:
                self.whole("puppet.5")
                self.kill_private(job)
        said = self.end_job(job)
        taken = sum(-(-path.stat().st_size // 4096) * 4096 if path.is_file() else 4096 for path in self.out.rglob("*"))
        self.assertIn(taken, range(150 << 10, 220 << 10))
        self.assertLess(taken + 4096 * len(self.runs()), 224 << 10, "no room is left for the stored names")
        [untraced] = run_info(self.runs()[0])["untraced"]
        self.assertEqual(untraced["count"] + len(self.runs()), 30)
        self.assertIn(f"{untraced['count']} processes untraced: --max-size", said)


class Untraced(stage.Case):
    def test_refusals_are_counted_with_their_cause(self):
        job = self.job(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (80, 80)))
        puppets = [self.puppet("mark=1") for _ in range(12)]
        wait_for(lambda: self.status()["refused"] + self.status()["totals"]["runs"] == 12, "all to be heard")
        for puppet in puppets:
            self.dismiss(puppet)
        said, missing = self.end_job(job), 12 - len(self.runs())
        self.assertRegex(said, rf"ticktrail: {missing} processes untraced: .*ulimit -n")
        for run in self.runs():
            self.assertEqual([(entry["count"], "ulimit -n" in entry["cause"]) for entry in run_info(run)["untraced"]],
                             [(missing, True)])

    def test_a_process_that_cannot_make_its_rings_is_counted(self):
        result = self.trace("sh", "-c", f"{program('puppet')} mark=1; ulimit -f 1; {program('puppet')} mark=1")
        self.assertIn("1 process untraced: it could not make its rings", result.stderr)

    def test_even_if_it_is_killed_and_no_other_reason_is_guessed(self):
        result = self.call("ticktrail", "run", "--", "sh", "-c", f"ulimit -f 1; {program('puppet')} mark=1 raise=9; :")
        self.assertRegex(result.stderr, r"1 process untraced: it could not make its rings.*\n.*nothing was recorded\n$")

    def test_so_is_an_image_or_a_child_whose_forerunner_had_rings(self):
        job = self.job()
        self.env["TICKTRAIL_JOB_KEY_"] = "0"
        collector, _ = self.private_collector(job)
        os.kill(collector, signal.SIGSTOP)
        self.call("puppet", "mark=1", "file-size=1", "exec", "mark=1")
        self.call("puppet", "mark=1", "file-size=1", "child")
        os.kill(collector, signal.SIGCONT)
        self.assertIn("2 processes untraced: it could not make its rings", self.end_job(job))

    def test_programs_that_close_their_descriptors_are_not_counted(self):
        job = self.job()
        puppets = [self.puppet("mark=1", "reuse") for _ in range(3)]
        wait_for(lambda: self.taken() == 3, "their events")
        collector, _ = self.private_collector(job)
        os.kill(collector, signal.SIGSTOP)
        for _ in range(500):  # so their last calls are heard after their runs have ended
            self.connect().close()
        for puppet in puppets:
            self.dismiss(puppet)
        os.kill(collector, signal.SIGCONT)
        self.assertNotIn("untraced", self.end_job(job))

    def test_a_process_that_outlives_the_capture_is_counted(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, writer)
        result = self.trace("bash", "-c", f"{program('puppet')} mark=1; cat <&{reader} >/dev/null 2>&1 &",
                            pass_fds=[reader])
        os.close(reader)
        self.assertIn("1 process untraced: still running", result.stderr)
        self.assertEqual([entry["count"] for entry in run_info(result.run)["untraced"]], [1])
        self.assertNotIn("untraced", run_info(self.trace("puppet", "mark=1").run))


class Quiet(stage.Case):
    @unittest.skipUnless(harness.IN_CI and not harness.SANITIZE, "takes 10 s, so it is left to CI")
    def test_a_successor_keeps_the_connection_that_a_jailed_program_s_children_need(self):
        self.need_root()
        job = self.job()
        puppet = self.puppet("mark=1", "jail")
        self.filed("puppet.0", 1)
        self.kill_private(job)
        self.assertEqual(self.connect().recv(1), b"")  # a caller that says nothing is dropped, after 10 s
        self.tell(puppet, "child")
        self.dismiss(puppet)
        self.end_job(job)
        self.lossless("puppet.1", 100)


class OtherUsers(stage.Case):
    def setUp(self):
        super().setUp()
        self.need_root()
        self.dir.chmod(0o755)
        # The build folder may be closed to other users.
        self.app = shutil.copy(program("puppet-static"), self.dir / "app")
        self.cli = shutil.copy(program("ticktrail"), self.dir / "cli")
        (self.dir / "closed").mkdir(0o700)
        self.env["TMPDIR"] = str(self.dir / "closed")

    def users_of(self, result):
        self.assertNotIn("untraced", result.stderr)
        return sorted((run_info(run)["uid"], run_info(run)["totals"]["written"] >= 100) for run in result.runs)

    def test_descendants_are_traced_whatever_user_they_become(self):
        self.assertEqual(self.users_of(self.trace(self.app, "mark=1", f"user={ADA}", "child")),
                         [(0, False), (ADA, True)])
        short_lived = f"for i in 1 2 3 4 5; do {SETPRIV} {self.app} mark=100; done"
        self.assertEqual(self.users_of(self.trace("sh", "-c", short_lived)), [(ADA, True)] * 5)

    def test_a_child_that_cannot_reach_the_socket_s_path(self):
        result = self.trace("env", "ASAN_OPTIONS=detect_leaks=0",  # which needs /proc
                            self.app, "mark=1", "jail", f"user={ADA}", "child")
        self.assertEqual(self.users_of(result), [(0, False), (ADA, True)])

    def test_a_descendant_that_has_lost_the_key(self):
        job = self.start("ticktrail", "run", "--out", self.out, "env", "-u", "TICKTRAIL_JOB_KEY_", *SETPRIV.split(),
                         self.app, "mark=10", "serve", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        self.filed("app.0", 10)
        job.communicate(timeout=60)
        self.lossless("app.0", 10)

    def test_a_stranger_who_knows_the_path_stays_out(self):
        job = self.job()
        stranger = self.puppet("mark=10", name=self.app, **AS_ADA)
        wait_for(lambda: self.status()["refused"], "the refusal")
        self.assertIn("refused", self.dismiss(stranger))
        self.assertIn("private", self.call(self.cli, "status", status=1, **AS_ADA).stderr)
        self.call("ls", os.path.dirname(self.env["TICKTRAIL_SOCKET"]), status=2, **AS_ADA)
        self.assertNotIn("untraced", self.end_job(job))
        self.assertEqual(self.runs(), [])


harness.main()
