"""Programs under tight limits, in namespaces, and on clocks that cannot be trusted."""

import os
import resource
import time

import harness
import stage

CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 0x10000000, 0x20000000, 0x40000000
CLOCKSOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"


class Shortages(stage.Case):
    def limited(self, limit, value, words):
        self.collector()
        said = self.call("puppet-static", "mark=10",
                         preexec_fn=lambda: resource.setrlimit(limit, (value, value))).stderr
        self.assertRegex(said, rf"\Aticktrail: .*{words}.*\n\Z")

    def test_little_address_space(self):
        self.limited(resource.RLIMIT_AS, 64 << 20, r"ulimit -v.*using rings of")
        self.lossless("puppet-static.0", 10)

    def test_a_low_file_size_limit(self):
        self.limited(resource.RLIMIT_FSIZE, 8 << 20, r"ulimit -f.*using rings of")
        self.lossless("puppet-static.0", 10)

    def test_no_file_size_at_all(self):
        self.limited(resource.RLIMIT_FSIZE, 0, r"ulimit -f.*Running untraced")

    def test_even_the_complaint_raises_no_signal(self):
        reading, writing = os.pipe()
        os.close(reading)
        with open(self.dir / "errors", "w") as file, open(writing) as broken:
            for stream in (file, broken):
                self.call("puppet", "mark=10", stderr=stream,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))

    def test_no_descriptor_for_the_socket(self):
        self.limited(resource.RLIMIT_NOFILE, 4, "cannot open a socket.*Too many open files")

    def test_no_descriptor_for_a_child_s_rings(self):
        self.collector()
        said = self.call("puppet", "mark=10", "descriptors=3", "child", "mark=10").stderr
        self.assertRegex(said, r"\Aticktrail: .*Too many open files. Running untraced.\n\Z")
        self.lossless("puppet.0", 20)

    def test_a_control_group_s_memory_limit(self):
        self.need_root()
        self.collector()
        self.mount("-t", "tmpfs", "tmpfs", "/sys/fs/cgroup")
        os.mkdir("/sys/fs/cgroup/memory")
        for name in ("memory.max", "memory/memory.limit_in_bytes"):
            with open(f"/sys/fs/cgroup/{name}", "w") as file:
                print(32 << 20, file=file)
        self.assertIn("control group's memory limit", self.call("puppet", "mark=10").stderr)
        self.lossless("puppet.0", 10)


class LockedMemory(stage.Case):
    def locks(self, name, when, privileged=False, **options):
        """Under the usual limit, which is 8 MiB. Returns what the program was told."""
        limit = 8 << 20
        harness.need(resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] not in range(limit), "ulimit -l of 8 MiB")
        drop = ["--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock"] if os.geteuid() == 0 and not privileged else []
        self.collector()
        result = self.call("setpriv", *drop, harness.program(name), when, **options,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (limit, limit)))
        self.assertLess(int(result.stdout) << 10, limit)
        self.lossless(f"{name}.0", 2)
        return result.stderr

    def test_a_program_that_imports_mlockall_gets_small_rings(self):
        self.assertRegex(self.locks("locker", "late"), r"\Aticktrail: .*mlockall.*using rings of.*\n\Z")

    def test_a_privileged_one_does_too(self):
        self.locks("locker", "late", privileged=True)

    def test_rings_that_are_made_afterwards_are_not_locked(self):
        self.assertEqual(self.locks("locker-unseen", "early"), "")

    def test_small_rings_can_be_asked_for(self):
        self.assertEqual(self.locks("locker-unseen", "late", env=stage.SMALL_RINGS), "")


class Case(stage.Case):
    def timed(self, name, *command, **options):
        """Checks that ts keeps pace with this process's clock. Returns the clock that the run used."""
        began = time.monotonic_ns()
        puppet = self.puppet(*command[1:], "mark=1", name=command[0], **options)
        first = time.monotonic_ns()
        time.sleep(0.2)
        second = time.monotonic_ns()
        self.tell(puppet, "mark=1")
        ended = time.monotonic_ns()
        self.assertEqual(self.dismiss(puppet), "")
        early, late = (event["ts"] for event in self.lossless(name, 2) if event["type"] == "mark")
        self.assertTrue(0.99 * (second - first) < late - early and late < 1.01 * (ended - began), (early, late))
        return harness.run_info(self.out / name)["clock"]["source"]


class Namespaces(Case):
    def setUp(self):
        super().setUp()
        self.need_root()
        self.collector()

    def test_entering_them_mid_run(self):
        flags = CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | stage.CLONE_NEWNS
        puppet = self.puppet("mark=10")
        self.filed("puppet.0", 10)
        for step in (f"unshare={flags}", "child", "mark=10"):
            self.tell(puppet, step)
        self.assertEqual(self.dismiss(puppet), "")
        self.lossless("puppet.0", 20)
        self.lossless("puppet.1", 100)

    def test_starting_inside_them(self):
        self.timed("puppet.0", "unshare", "--pid", "--fork", "--mount-proc", "--net", "--ipc",
                   harness.program("puppet"))

    def test_time_namespaces(self):
        harness.need(os.path.exists("/proc/self/ns/time"), "time namespaces")
        cases = [(offset, clock) for offset in (100000, -int(time.monotonic() / 2)) for clock in ("auto", "monotonic")]
        for number, (offset, clock) in enumerate(cases):
            self.timed(f"puppet.{number}", "unshare", "--time", "--fork", f"--monotonic={offset}",
                       harness.program("puppet"), env={"TICKTRAIL_CLOCK": clock})

    def test_a_child_without_proc_in_a_time_namespace(self):
        harness.need(os.path.exists("/proc/self/ns/time"), "time namespaces")
        inside = self.dir / self.socket.relative_to("/")
        inside.parent.mkdir(parents=True)
        os.link(self.socket, inside)
        self.timed("puppet.0", "unshare", "--time", "--fork", "--monotonic=100000",
                   harness.program("puppet"), "jail", "detach")


class Clocks(Case):
    def test_asking_for_the_monotonic_clock(self):
        self.collector()
        self.assertEqual(self.timed("puppet.0", "puppet", env={"TICKTRAIL_CLOCK": "monotonic"}), "monotonic")
        self.call("puppet", "churn=2000", env={"TICKTRAIL_CLOCK": "monotonic"})
        self.lossless("puppet.1", 2000)

    def test_a_kernel_that_distrusts_the_counter(self):
        self.need_root()
        (self.dir / "clocksource").write_text("hpet\n")
        self.mount("--bind", self.dir / "clocksource", CLOCKSOURCE)
        self.collector()
        self.assertEqual(self.timed("puppet.0", "puppet"), "monotonic")


if __name__ == "__main__":
    harness.main()
