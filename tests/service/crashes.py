"""Under a stand-in for systemd's descriptor store, a run that crashes the collector is given up, and no other."""

import os
import re
import resource
import signal
import socket
import subprocess
import threading

import harness
from harness import run_info, wait_for
from support import Case, kill, tell


class Store(Case):
    def setUp(self):
        super().setUp()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        self.stored = {}
        self.manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.addCleanup(self.manager.close)
        self.manager.bind(str(self.dir / "notify"))
        self.caught_up = threading.Semaphore(0)
        keeper = threading.Thread(target=self.keep_descriptors, daemon=True)
        keeper.start()
        self.addCleanup(keeper.join)
        self.addCleanup(self.manager.shutdown, socket.SHUT_RD)

    def keep_descriptors(self):
        while True:
            message, fds, _, _ = socket.recv_fds(self.manager, 4096, 1)
            if not message:
                return
            fields = dict(line.split("=") for line in message.decode().splitlines())
            if "FDSTOREREMOVE" in fields and fields["FDNAME"] in self.stored:
                os.close(self.stored.pop(fields["FDNAME"]))
            if fds and self.stored.setdefault(fields["FDNAME"], fds[0]) != fds[0]:
                os.close(fds[0])
            if "CAUGHT_UP" in fields:
                self.caught_up.release()

    def store(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(b"CAUGHT_UP=1", str(self.dir / "notify"))
        self.assertTrue(self.caught_up.acquire(timeout=60))
        return dict(self.stored)

    def restart(self):
        store = self.store()
        opens = "".join(f"{at}<&{fd} " for at, fd in enumerate(sorted(store.values()), 3))
        passed = {"LISTEN_FDS": str(len(store)), "LISTEN_FDNAMES": ":".join(sorted(store, key=store.get))}
        with open(self.dir / "log", "ab") as log:
            return self.start("bash", "-c", f'LISTEN_PID=$$ exec "$@" {opens}', "bash", harness.program("fragile"),
                              "--socket", self.socket, "--out", self.out, stderr=log, pass_fds=store.values(),
                              env={"NOTIFY_SOCKET": str(self.dir / "notify"), **(passed if store else {})})

    def serving(self):
        """Restarts the collector until one answers, which it does only after a turn of each stored run."""
        for _ in range(10):
            collector = self.restart()
            wait_for(lambda: collector.poll() is not None or self.answers(), "the collector")
            if self.answers():
                return collector
            collector.wait(60)
        self.fail("the collector crashes for ever")

    def answers(self):
        return self.call("ticktrail", "status", status=None).returncode == 0

    def poisoner(self):
        return self.start("on_demand", "poison", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True)

    def test_a_dead_program_s_segment(self):
        collector, healthy, poisoner = self.serving(), self.app(), self.poisoner()
        run = self.record(healthy, 100)
        tell(poisoner, 1)
        self.assertEqual(collector.wait(60), -signal.SIGABRT)
        kill(poisoner)
        tell(healthy, 100)
        kill(healthy)
        self.serving()
        self.assertEqual(self.check(self.ended(run.name), "died"), list(range(200)))
        self.assertEqual(run_info(self.ended("on_demand.1"))["state"], "incomplete")
        self.assertIn(f"pid {poisoner.pid}: it has crashed the collector", self.log())
        wait_for(lambda: not self.store(), "the store to be empty")

    def test_a_live_program_cannot_bring_it_back(self):
        collector, poisoner = self.serving(), self.poisoner()
        tell(poisoner, 1)
        collector.wait(60)
        self.serving()
        wait_for(lambda: tell(poisoner, 1) and self.status()["refused"], "the refusal")
        self.assertIn("crashed the collector", poisoner.communicate()[1])

    def test_the_names_of_a_full_store_fit_one_variable_and_old_names_still_work(self):
        collector, app = self.serving(), self.app()
        run = self.record(app, 100)
        [(name, fd)] = self.store().items()
        for unit in harness.SOURCE.glob("systemd/*/ticktraild.service.in"):
            most = int(re.search(r"FileDescriptorStoreMax=(\d+)", unit.read_text())[1])
            self.assertLess(len("LISTEN_FDNAMES=ticktraild.socket") + most * len(f":{name}"), 128 << 10)
        kill(collector)
        self.stored = {f"run-{os.getuid()}-{app.pid}-123456789012345-{os.fstat(fd).st_ino}": fd}
        self.serving()
        self.assertEqual(list(self.store()), [name])
        tell(app, 100)
        kill(app)
        self.assertEqual(self.check(self.ended(run.name), "died"), list(range(200)))
        wait_for(lambda: not self.store(), "the store to be empty")

    def test_kills_are_not_held_against_a_run(self):
        collector, app = self.serving(), self.app()
        run = self.record(app, 100)
        for how in [signal.SIGKILL] * 8 + [signal.SIGABRT] * 2:
            total = tell(app, 5000)
            collector.send_signal(how)
            self.assertEqual(collector.wait(60), -how)
            collector = self.serving()
        kill(app)
        self.assertEqual(self.check(self.ended(run.name), "died"), list(range(total)))


harness.main()
