"""`ticktrail profile` and `run --kernel`: what they record, as whom, and with how little privilege."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import harness
import profiling
from harness import csv_events, program, run_info, wait_for
from profiling import AS_NOBODY, NOBODY

THREADS = "-Wl,-u,pthread_create"


class Commands(profiling.Case):
    def setUp(self):
        super().setUp()
        self.need_full_events()

    def samples(self, run):
        return sum(event["type"] == "sample" for event in csv_events(run))

    def server(self):
        server = self.start(self.build("gcc", "planted.c"), "server", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                            bufsize=0)
        self.assert_serves(server)
        return server

    def assert_serves(self, server):
        server.stdin.write(b"?")
        self.assertEqual(server.stdout.read(1), b"?")

    def attach(self, server):
        profile = self.start("ticktrail", "profile", "--out", self.out, "--pid", server.pid, stderr=subprocess.PIPE,
                             text=True, env={"TMPDIR": str(self.dir)})
        self.assertIn("until Ctrl-C", profile.stderr.readline())
        self.assert_serves(server)
        return profile

    def test_the_report_is_of_its_own_job_and_the_output_and_status_are_the_commands(self):
        self.profile(self.build("gcc", "planted.c", name="earlier"), "futex")
        result = self.profile("sh", "-c", f"{self.build('gcc', 'planted.c')} futex; echo out; exit 5", status=5)
        self.assertEqual(result.stdout, "out\n")
        summary, report = result.stderr.split("\n", 1)
        self.assertRegex(summary, r"^ticktrail: .* events.* 0 lost")
        again = self.call("ticktrail", "report", *self.jobs()[-1]["runs"])
        self.assertEqual(report, again.stderr + again.stdout)
        self.assertEqual([path.name for path in (self.out / "kernel.1").glob("events.*")], ["events.csv"])

    def test_a_run_keeps_its_names(self):
        run = self.trace(self.build("gcc", "planted.c"), "futex", flags=["--kernel"]).run
        self.assertIn("run_planted", self.call("zstd", "-dc", run / "symbols.tsv.zst").stdout)

    def test_kernel_events_join_an_instrumented_programs_and_rate_sets_the_samples(self):
        script = f"echo a 1 | {program('ticker')}; {self.build('gcc', 'planted.c')} futex"
        for flags in ([], ["--rate", "200"]):
            self.trace("sh", "-c", script, flags=["--kernel", *flags])
        usual, slow = [[Path(run) for run in job["runs"]] for job in self.jobs()]
        self.assertEqual([run.name for run in usual + slow], ["kernel.0", "ticker.0", "kernel.1", "ticker.1"])
        self.assertGreater(self.samples(usual[0]), 3 * self.samples(slow[0]))
        self.assertGreater(self.samples(slow[0]), 0)

    def test_repeats_are_recorded_and_the_last_is_reported(self):
        result = self.profile("--repeat", "3", "true")
        self.assertEqual([job["repeat"] for job in self.jobs()], [1, 2, 3])
        self.assertTrue(result.stderr.endswith(self.call("ticktrail", "report", self.out / "kernel.2").stdout))

    def test_a_command_that_is_not_there_leaves_no_job(self):
        self.assertIn("cannot run no-such-program", self.profile("no-such-program", status=127).stderr)
        self.assertEqual(self.jobs(), [])

    def test_what_is_left_running_is_left_alone(self):
        os.mkfifo(self.dir / "fifo")
        with open(self.dir / "said", "w") as said:
            profile = self.start("ticktrail", "profile", "--out", self.out, "sh", "-c", "cat fifo >copied &",
                                 stderr=said)
        self.assertEqual(profile.wait(60), 0)
        (self.dir / "fifo").write_text("still here")
        wait_for(lambda: (self.dir / "copied").read_text() == "still here", "the copy")
        self.assertIn("left processes running", (self.dir / "said").read_text())

    def test_ctrl_c_or_the_targets_exit_ends_in_a_report(self):
        server = self.server()
        for end in (lambda: os.killpg(profile.pid, signal.SIGINT), server.stdin.close):
            profile = self.attach(server)
            end()
            said = profile.stderr.read()
            self.assertEqual(profile.wait(60), 0, said)
            job = self.jobs()[-1]
            self.assertEqual((job["pid"], job["command"], job["lost"]), (server.pid, server.args, 0))
            self.assertIn(self.call("ticktrail", "report", *job["runs"]).stdout, said)
            self.assertGreater(self.samples(job["runs"][0]), 0)
        self.assertEqual(server.wait(60), 0)

    def test_an_idle_target_is_called_idle(self):
        sleeper = self.start("sleep", "600")
        wait_for(lambda: "(sleep) S " in Path(f"/proc/{sleeper.pid}/stat").read_text(), "its sleep")
        self.assertIn("The process was idle", self.profile("--pid", sleeper.pid, "--duration", "100ms").stderr)

    def test_the_target_and_the_files_survive_our_death(self):
        server = self.server()
        profile = self.attach(server)
        wait_for(self.runs, "the run")
        profile.kill()
        profile.stderr.read()  # which the recorder and the collector hold
        self.assert_serves(server)
        self.assertNotEqual(run_info(self.runs()[0])["state"], "running")

    def test_a_duration_counts_from_the_attachment(self):
        self.profile("--pid", self.server().pid, "--duration", "2ms", "--repeat", "2")
        self.assertEqual([job["wall_ns"] // profiling.MS for job in self.jobs()], [2, 2])

    def test_a_pid_that_is_gone(self):
        gone = self.start("true")
        gone.wait()
        self.assertIn("no such process", self.profile("--pid", gone.pid, status=1).stderr)

    def adapters_of(self, *command, before=(), ticktrail="ticktrail", flags=()):
        """`command` prints its environment."""
        result = self.call(*before, program(ticktrail), "profile", "--out", self.out, *flags, *command)
        preload = dict(line.partition("=")[::2] for line in result.stdout.splitlines()).get("LD_PRELOAD", "")
        return [Path(path).name.split(".")[0].removeprefix("libticktrail-") for path in preload.split(":") if path]

    def linked_to(self, *libraries):
        (self.dir / "env.c").write_text("int puts(const char *);\n"
                                        "int main(int n, char **a, char **e) { while (*e) puts(*e++); return 0; }")
        built = self.call("gcc", "env.c", "-o", "linked", "-Wl,--no-as-needed", *libraries, status=None)
        harness.need(built.returncode == 0, " ".join(libraries))
        return "./linked"

    def test_adapters_are_chosen_only_where_they_help_and_change_nothing(self):
        self.need_adapters()
        self.assertEqual(self.adapters_of("env"), [])
        self.assertEqual(self.adapters_of(self.linked_to(THREADS)), ["pthread"])
        self.assertEqual(self.adapters_of("sh", "-c", "./linked"), [])
        self.assertEqual(self.adapters_of(self.linked_to("-lgomp")), ["pthread"])
        self.assertEqual(self.adapters_of("./linked", flags=["--openmp"])[0], "openmp")
        self.assertEqual(self.adapters_of("nice", self.linked_to("-l:libomp.so.5", "-lmpi")),
                         ["pthread", "openmp", "mpi"])
        self.assertEqual(self.adapters_of("./linked", flags=["--pthread"]), ["pthread"])

    def test_no_adapter_is_chosen_that_could_not_be_loaded(self):
        self.need_adapters()
        loader = re.search(r"interpreter: (.*)]", self.call("readelf", "-l", self.linked_to(THREADS)).stdout)[1]
        for flag in ("-static", f"-Wl,--dynamic-linker={shutil.copy(loader, self.dir)}", "-Wl,--defsym=__msan_init=0"):
            self.assertEqual(self.adapters_of(self.linked_to(THREADS, flag)), [], flag)
        self.need_root()
        prefix = self.open_to_nobody().parents[1]
        prefix = prefix.rename(prefix.with_name("with:colon"))
        self.assertEqual(self.adapters_of(self.linked_to(THREADS), ticktrail=prefix / "bin/ticktrail"), [])
        shutil.rmtree(self.out)
        ticktrail = self.open_to_nobody()
        self.assertEqual(self.adapters_of("./linked", ticktrail=ticktrail, flags=["--user=nobody"]), ["pthread"])
        (ticktrail.parents[1] / "lib").chmod(0o700)
        self.assertEqual(self.adapters_of("./linked", ticktrail=ticktrail, flags=["--user=nobody"]), [])
        self.assertIn("cannot read", self.call(ticktrail, "run", "--user=nobody", "--pthread", "true", status=1).stderr)

    def test_no_code_of_another_users_program_runs_as_root(self):
        self.need_root()
        self.need_adapters()
        (self.dir / "audit.c").write_text("#include <fcntl.h>\n#include <stdio.h>\n#include <unistd.h>\n"
                                          "unsigned la_version(unsigned version) { char name[32];"
                                          'sprintf(name, "ran-as-%d", getuid()); creat(name, 0666); return version; }')
        self.call("gcc", "-shared", "-fPIC", "audit.c", "-o", "audit.so")
        self.adapters_of(self.linked_to(f"-Wl,--audit={self.dir}/audit.so"), ticktrail=self.open_to_nobody(),
                         flags=["--user=nobody"])
        self.assertEqual([path.name for path in self.dir.glob("ran-as-*")], [f"ran-as-{NOBODY}"])

    def test_without_perf_events_the_adapters_record_alone(self):
        self.need_adapters()
        refused = [*profiling.WITHOUT_PERF_EVENTS, program("ticktrail")]
        result = self.call(*refused, "profile", "--out", self.out, self.build("gcc", "planted.c"), "futex")
        self.assertEqual([run.name for run in self.runs()], ["app.0"])
        self.assertRegex(result.stderr, r"\Aticktrail: recording without the kernel's events: \S.*\n")
        self.assertIn(self.call("ticktrail", "report", self.out).stdout, result.stderr)
        self.assertNotIn("ticktrail profile", self.call(*refused, "run", "--kernel", "true").stderr)
        self.assertIn("only the kernel's events", self.call(*refused, "profile", "--pid", os.getpid(), status=1).stderr)

    def test_an_ordinary_user_gets_wakers_from_the_adapter_and_no_process_of_another(self):
        self.need_events_for_nobody()
        ticktrail = self.open_to_nobody()
        self.assertEqual(self.adapters_of("env", before=AS_NOBODY, ticktrail=ticktrail), ["pthread"])
        self.assertEqual(run_info(self.runs()[0])["annotations"]["kernel"], "user")
        result = self.call(*AS_NOBODY, ticktrail, "profile", "--out", self.out, "--pid", os.getpid(), status=1)
        self.assertIn("another user", result.stderr)
        self.assertIn("only root", self.call(*AS_NOBODY, ticktrail, "run", "--user", "root", "id", status=1).stderr)

    def test_under_sudo_all_is_the_callers(self):
        self.need_root()
        ticktrail, sudo = self.open_to_nobody(), {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "USER": "root"}
        for words, env, uid in ((["profile", "--repeat", "2"], sudo, NOBODY), (["run", "--kernel"], sudo, NOBODY),
                                (["profile", "--user", "nobody"], {}, NOBODY),
                                (["profile", "--user", "root"], sudo, 0)):
            with self.subTest(words):
                shutil.rmtree(self.out, ignore_errors=True)
                result = self.call(ticktrail, *words, "--out", self.out, "sh", "-c", "echo $(id -u) $(id -G) $USER",
                                   env=env)
                self.assertEqual(result.stdout.split()[:2], [str(uid)] * 2)
                self.assertEqual("root" in result.stdout or "0" in result.stdout.split(), uid == 0)
                self.assertEqual({path.stat().st_uid for path in [self.out, *self.out.rglob("*")]}, {uid})
                self.assertEqual(run_info(self.runs()[-1])["annotations"]["kernel"], "full")
        self.assertEqual(self.call(ticktrail, "run", "--out", self.out, "id", "-u", env=sudo).stdout, "0\n")


harness.main()
