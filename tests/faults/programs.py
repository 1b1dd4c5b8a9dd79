"""Programs that crash, fork, exec, daemonize, unload the library and churn through threads."""

import os
import re
import shutil
import signal
import struct

import harness
import stage
from harness import wait_for
from stage import BLOCK, marks


def plugin(library):
    return harness.BUILD / f"tests/bin/libplugin-{library}.so"


class Deaths(stage.Case):
    def test_a_crash_loses_nothing(self):
        self.collector()
        for number, cause in enumerate((signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL)):
            self.call("puppet", "mark=5000", f"raise={int(cause)}", status=-cause)
            self.lossless(f"puppet.{number}", 5000, "died")

    def test_an_exit_that_runs_no_handlers_is_no_death(self):
        self.collector()
        self.ask(self.puppet("mark=10"), "quit=0")  # and nobody reaps it
        self.lossless("puppet.0", 10, "exited")
        harness.need(tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 15), "Linux 6.15")
        self.call("puppet", "mark=10", "quit=3", status=3)
        self.lossless("puppet.1", 10, "exited")

    def test_a_kill_at_any_moment_keeps_every_committed_event(self):
        self.collector()
        for number, method in enumerate(("auto", "portable") * 3):
            puppet = self.puppet("publish",
                                 env={**BLOCK, "TICKTRAIL_RING_METHOD": method, "TICKTRAIL_RING_SIZE": "64K"})

            def committed():
                return struct.unpack("Q", (self.dir / f"count.{puppet.pid}").read_bytes())[0]
            self.ask(puppet, "mark=300000")
            wait_for(lambda: committed() > 2000, "marks")
            stage.kill(puppet)
            found = marks(self.whole(f"puppet.{number}", "died"))
            self.assertIn(len(found) - committed(), (0, 1))
            self.assertTrue(found == list(range(len(found))))

    def test_a_program_that_died_before_the_collector_looked(self):
        collector = self.collector()
        stage.freeze(collector)
        self.call("puppet", "mark=5000", "raise=9", status=-9)
        collector.send_signal(signal.SIGCONT)
        self.lossless("puppet.0", 5000, "died")


class DeathsOnPlainIo(Deaths):
    io = "plain"


class Changes(stage.Case):
    def setUp(self):
        super().setUp()
        self.daemon = self.collector()

    def children_have_their_own_runs(self, step):
        parent = self.puppet("mark=10")
        self.filed("puppet.0", 10)
        self.tell(parent, step)
        self.tell(parent, "mark=10")
        self.assertEqual(self.dismiss(parent), "")
        self.lossless("puppet.0", 20)
        child = self.lossless("puppet.1", 100)
        pid = harness.run_info(self.out / "puppet.1")["pid"]
        self.assertNotEqual(pid, parent.pid)
        self.assertEqual({(event["tid"], event["name"]) for event in child if event["type"] == "mark"}, {(pid, "step")})

    def test_fork(self):
        self.children_have_their_own_runs("child")

    def test_bare_clone(self):
        self.children_have_their_own_runs("child=1")

    def test_forks_while_another_thread_records(self):
        self.call("puppet", "busy-forks=40")
        counts = sorted(len(marks(self.whole(f"puppet.{number}"))) for number in range(41))
        self.assertEqual(counts, [0] + [100] * 40)

    def test_exec_of_a_traced_program(self):
        self.call("puppet", "mark=10", "exec", "mark=20")
        self.lossless("puppet.0", 10, "exec")
        self.lossless("puppet.1", 20)

    def test_exec_of_an_untraced_program_leaves_it_nothing(self):
        puppet = self.puppet("mark=10")
        self.ask(puppet, "exec=1")
        self.lossless("puppet.0", 10, "exec")
        wait_for(lambda: stage.descriptors(puppet.pid) == 3, "only the standard streams to be open")

    def test_a_daemon_that_closes_and_reuses_descriptors(self):
        puppet = self.puppet("mark=10", env={**BLOCK, "TICKTRAIL_RING_SIZE": "16K"})
        self.filed("puppet.0", 10)
        for step in ("detach", "reuse", "mark=3000", "inspect", "reuse", "mark=3000", "child", "inspect"):
            self.tell(puppet, step)
        self.lossless("puppet.0", 10)
        self.assertEqual(self.dismiss(puppet), "")
        self.lossless("puppet.1", 6000)
        self.lossless("puppet.2", 100)

    def test_closed_descriptors_and_a_new_collector_are_explained(self):
        puppet = self.puppet("mark=10", "reuse")
        self.filed("puppet.0", 10)
        stage.kill(self.daemon)
        self.collector()
        wait_for(lambda: self.tell(puppet, "mark=1") and "closed its segment's descriptor" in self.log(), "the log")
        self.status()  # by its answer, the collector has hung up on the program
        self.tell(puppet, "inspect")
        self.assertIn("the program has closed our descriptor", self.dismiss(puppet))

    def test_dlclose_of_the_shared_library(self):
        self.call("plugin_host", *[plugin("ticktrail")] * 3)
        self.lossless("plugin_host.0", 6)

    def test_dlclose_of_static_copies(self):
        second = shutil.copy(plugin("ticktrail-static"), self.dir / "second.so")
        self.call("plugin_host", plugin("ticktrail-static"), second, plugin("ticktrail"), second,
                  plugin("ticktrail-static"))
        self.lossless("plugin_host.0", 10)
        self.assertEqual(len(self.runs()), 1)

    def test_a_static_and_a_preloaded_copy_share_a_run(self):
        puppet = self.puppet("mark=10", name="puppet-static",
                             env={"LD_PRELOAD": str(harness.BUILD / "lib/libticktrail.so")})
        self.filed("puppet-static.0", 10)
        self.assertEqual(len(self.status()["runs"]), 1)
        self.tell(puppet, "child")
        self.assertEqual(self.dismiss(puppet), "")
        self.lossless("puppet-static.0", 10)
        self.lossless("puppet-static.1", 100)

    def test_a_hundred_thousand_threads_leak_nothing(self):
        puppet = self.puppet("churn=1000", env=BLOCK)
        before = stage.descriptors(puppet.pid), stage.memory_kib(puppet.pid)
        self.tell(puppet, "churn=99000")
        self.assertEqual(stage.descriptors(puppet.pid), before[0])
        self.assertLess(stage.memory_kib(puppet.pid), before[1] + 512)  # 8 bytes a thread would be more
        self.assertEqual(self.dismiss(puppet), "")
        self.lossless("puppet.0", 100000)


if __name__ == "__main__":
    harness.main()
