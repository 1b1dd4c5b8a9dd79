"""The command of `ticktrail run` starts as it would have without it."""

import os
import resource
import signal
import subprocess

import harness
from harness import program

# grep is the command itself, since a shell would reset some of this.
STATE = ["grep", "-hE", "^(Sig(Blk|Ign)|Umask|Cpus_allowed|NoNewPrivs|Seccomp|Max |Uid|Groups)", "/proc/self/status",
         "/proc/self/limits"]


def unusual_state():
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGRTMIN})
    for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGPIPE, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    os.umask(0o027)


class Inheritance(harness.Case):
    def assert_same(self, *command, **options):
        for flags in ([], ["--kernel"]):
            self.assertEqual(self.trace(*command, flags=flags, **options).stdout, self.call(*command, **options).stdout)

    def test_masks_dispositions_and_limits(self):
        self.assert_same(*STATE)
        self.assert_same(*STATE, preexec_fn=unusual_state)

    def test_descriptors_open_and_closed(self):
        with open(self.dir / "extra", "w") as extra:
            self.assert_same("ls", "/proc/self/fd", pass_fds=[extra.fileno()])
        self.assert_same("ls", "/proc/self/fd", preexec_fn=lambda: (os.close(0), os.close(2)))

    def test_the_environment_gains_only_our_variables(self):
        plain, traced = (set(run("env", "-0").stdout.split("\0")) for run in (self.call, self.trace))
        self.assertEqual({entry.split("_")[0] for entry in plain ^ traced}, {"TICKTRAIL"})

    def test_what_the_command_closes_is_closed(self):
        reader, writer = os.pipe()
        run = self.start("ticktrail", "run", "--out", self.out, "--kernel", "bash", "-c",
                         f"exec >&- {writer}>&-; read -r line", pass_fds=[writer], stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        os.close(writer)
        with open(reader, "rb") as extra:
            for stream in (run.stdout, extra):
                os.set_blocking(stream.fileno(), False)
                harness.wait_for(lambda: stream.read() == b"", "the end of file")
        run.communicate(b"\n", 60)
        self.assertEqual(run.returncode, 0)

    def test_every_repeat_has_the_streams(self):
        result = self.trace("sh", "-c", f"read -r line; echo $line | {program('ticker')}", flags=["--repeat", "3"],
                            input="a 1\nb 1\nc 1\n")
        self.assertEqual(result.stdout, "a 1\nb 1\nc 1\n")


harness.main()
