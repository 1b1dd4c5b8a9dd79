"""A signal reaches the command of `ticktrail run` as it would have without it."""

import ctypes
import os
import pty
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import harness
from harness import program, wait_for


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Signals(harness.Case):
    def launch(self, *command, flags=()):
        self.env["TMPDIR"] = str(self.dir)
        run = self.start("ticktrail", "run", "--out", self.out, *flags, "--", *command, stdout=subprocess.PIPE,
                         stderr=subprocess.DEVNULL, text=True)
        return run, int(run.stdout.readline())

    def assert_next(self, run, number, value=0):
        self.assertEqual(run.stdout.readline(), f"{number} {value}\n")

    def assert_no_more(self, run):
        run.send_signal(signal.SIGRTMAX)
        self.assertEqual((run.stdout.read(), run.wait(60)), ("", 0))

    def test_each_arrives_once_whether_sent_to_the_group_or_to_us(self):
        run, _ = self.launch(program("signal_log"))
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGALRM,
                       signal.SIGWINCH, signal.SIGPIPE, signal.SIGTSTP, signal.SIGCONT, signal.SIGRTMIN + 1) * 3:
            for send in (os.killpg, os.kill):
                send(run.pid, number)
                self.assert_next(run, number)
                # This is relayed after the other, so a second copy of that would show first.
                os.kill(run.pid, signal.SIGRTMAX - 1)
                self.assert_next(run, signal.SIGRTMAX - 1)
        self.assert_no_more(run)

    def test_queued_signals_keep_their_count_and_value(self):
        run, _ = self.launch(program("signal_log"))
        for _ in range(50):
            os.killpg(run.pid, signal.SIGRTMIN)
        for _ in range(50):
            self.assert_next(run, signal.SIGRTMIN)
        ctypes.CDLL(None).sigqueue(run.pid, signal.SIGRTMIN + 1, ctypes.c_void_p(77))
        self.assert_next(run, signal.SIGRTMIN + 1, 77)
        self.assert_no_more(run)

    def test_a_command_that_would_have_led_the_group_still_gets_its_signals(self):
        run, pid = self.launch(program("signal_log"), "own-group")
        self.addCleanup(lambda: run.poll() is None and os.kill(pid, signal.SIGKILL))
        os.killpg(run.pid, signal.SIGTERM)
        self.assert_next(run, signal.SIGTERM)
        self.assert_no_more(run)

    def test_only_we_go_by_our_name_in_the_group(self):
        run, pid = self.launch(program("signal_log"))
        (witness,) = [child for child in children(run.pid) if child != pid and os.getpgid(child) == run.pid]
        wait_for(lambda: all("ticktrail" not in Path(f"/proc/{witness}/{name}").read_text()
                             for name in ("comm", "cmdline")), "the witness's new name")
        os.kill(witness, signal.SIGKILL)
        os.kill(run.pid, signal.SIGTERM)
        self.assert_next(run, signal.SIGTERM)
        self.assert_no_more(run)

    def test_we_stop_with_the_command_and_either_continues_both(self):
        run, pid = self.launch(program("signal_log"))
        for continued in (run.pid, pid, -run.pid):
            os.kill(pid, signal.SIGSTOP)
            self.assertEqual(os.WSTOPSIG(os.waitpid(run.pid, os.WUNTRACED)[1]), signal.SIGSTOP)
            os.kill(continued, signal.SIGCONT)
            self.assert_next(run, signal.SIGCONT)
            os.kill(run.pid, signal.SIGRTMAX - 1)
            self.assert_next(run, signal.SIGRTMAX - 1)
        self.assert_no_more(run)

    def test_the_command_outlives_us_and_our_helpers_do_not(self):
        run, pid = self.launch(program("signal_log"))
        self.addCleanup(os.kill, pid, signal.SIGKILL)
        helpers = set(children(run.pid)) - {pid}
        run.kill()
        wait_for(lambda: {state(helper) for helper in helpers} == {"Z"}, "the helpers' end")
        os.kill(pid, signal.SIGUSR1)
        self.assert_next(run, signal.SIGUSR1)

    def test_word_that_it_is_ready_reaches_our_parent(self):
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        self.addCleanup(signal.pthread_sigmask, signal.SIG_UNBLOCK, {signal.SIGUSR2})
        self.trace("sh", "-c", "kill -USR2 $PPID")
        self.assertIsNotNone(signal.sigtimedwait({signal.SIGUSR2}, 0))

    def press(self, key, script, mode="+m", ready=b"ready", then=lambda: None):
        """Once the script has printed `ready`. Returns all that it printed."""
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        take_terminal = ("import fcntl, os, signal, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0);"
                         "[signal.signal(each, signal.SIG_DFL) for each in (signal.SIGINT, signal.SIGTSTP)];"
                         "os.execvp('bash', sys.argv[1:])")
        self.start(sys.executable, "-c", take_terminal, "bash", mode, "-c", script, stdin=slave, stdout=slave,
                   stderr=slave)
        os.close(slave)
        seen = b""
        while ready not in seen:
            seen += os.read(master, 4096)
        os.write(master, key)
        try:
            while b"^" not in seen:  # the echo follows the signal, which may have ended the script already
                seen += os.read(master, 4096)
            then()
            while chunk := os.read(master, 4096):
                seen += chunk
        except OSError:
            pass
        return seen.decode()

    def traced_python(self, code):
        return shlex.join([program("ticktrail"), "run", "--out", str(self.out), sys.executable, "-c", code])

    def test_ctrl_z_stops_the_job_and_fg_continues_it(self):
        command = self.traced_python("import signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCONT});"
                                     "print('ready', flush=True); signal.sigwait({signal.SIGCONT}); sys.exit(7)")
        self.assertRegex(self.press(b"\x1a", f"{command}; echo status $?; fg >/dev/null; echo status $?", mode="-m"),
                         rf"(?s)status {128 + signal.SIGTSTP}\s.*status 7\s")

    def test_ctrl_c_ends_a_loop_unless_the_command_handles_it(self):
        for handler, goes_on in (("signal.SIG_DFL", False), ("lambda *_: os._exit(0)", True)):
            code = f"import os, signal, time; signal.signal(2, {handler}); print('ready', flush=True); time.sleep(60)"
            self.assertEqual("next round" in self.press(b"\x03", f"{self.traced_python(code)}; echo next round"),
                             goes_on)

    def press_while_starting(self, key, script, **options):
        """The script's `traced` has a collector that is slow to start."""
        shutil.copy(program("ticktrail"), self.dir)
        os.mkfifo(self.dir / "go")
        collector = self.dir / "ticktraild"
        collector.write_text(f'#!/bin/sh\necho ready >&2\ncat go\nexec {program("ticktraild")} "$@"\n')
        collector.chmod(0o755)
        return self.press(key, script.replace("traced", "./ticktrail run --out out"),
                          then=lambda: (self.dir / "go").write_text(""), **options)

    def test_ctrl_c_before_the_command_starts(self):
        self.assertNotRegex(self.press_while_starting(b"\x03", "traced echo started; echo next round"), "started|round")

    def test_ctrl_z_before_the_command_starts(self):
        said = self.press_while_starting(b"\x1a", "traced missing; echo status $?; fg; echo status $?", mode="-m")
        self.assertRegex(said, rf"(?s)status {128 + signal.SIGTSTP}\s.*cannot run missing.*status 127\s")

    def test_ctrl_c_after_the_command_has_ended(self):
        os.mkfifo(self.dir / "lines")
        os.mkfifo(self.dir / "started")
        lines = os.open(self.dir / "lines", os.O_RDWR)
        self.addCleanup(os.close, lines)
        os.write(lines, b"a 1\n")
        script = (f"{program('ticktrail')} run --out out sh -c 'setsid {program('ticker')} <lines >started 2>&1 & "
                  "read line <started'; echo next round")
        self.assertNotIn("next round", self.press(b"\x03", script, ready=b"Ctrl-C closes"))

    def test_another_death_by_sigint_is_a_status(self):
        self.trace(sys.executable, "-c", "import signal; signal.signal(2, signal.SIG_DFL); signal.raise_signal(2)",
                   status=128 + signal.SIGINT)

    def test_a_signal_ends_the_repeats_though_the_command_survives_it(self):
        run, _ = self.launch(program("signal_log"), flags=["--repeat", "3"])
        os.killpg(run.pid, signal.SIGTERM)
        self.assert_next(run, signal.SIGTERM)
        run.send_signal(signal.SIGRTMAX)
        self.assertEqual((run.stdout.read(), run.wait(60)), ("", 128 + signal.SIGTERM))


harness.main()
