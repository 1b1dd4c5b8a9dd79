"""The recorder on the emulated arm64 machine, whose kernel is Debian's and starts with tracefs not mounted."""

import shutil
import tempfile
import unittest
from pathlib import Path

import harness
import recorded
from arm64 import rig


def scene(*command, program="kernel_scenes", **options):
    return rig.job("ticktrail", "run", "--kernel", "--out=out", "--format=csv", "--", program, *command, **options)


class OnArm64(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        rig.build(["kernel"])
        folder = Path(tempfile.mkdtemp(prefix="tt-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        jobs = {name: scene(name) for name in ("stacks", "signalled", "jit", "thread_execs")}
        jobs.update(unwinder=rig.job("unwinder_matches_libdw"), loopback=rig.job("ifconfig", "lo", "up"),
                    waits=scene("waits", 0),
                    static=scene("stacks", program="kernel_scenes_static"),
                    debug_frame=scene("stacks", program="kernel_scenes_debug_frame"),
                    user=scene("waits", 200, user="nobody"), refused=scene("spin", 1, user="nobody", paranoid=3))
        cls.results = rig.boot(folder, rig.EXACT, jobs)

    def run_of(self, name):
        result = self.results[name]
        self.assertEqual(result.status, 0, result.stderr)
        return recorded.Run(next(result.dir.glob("out/**/kernel.0")))

    def test_the_unwinder_matches_libdw(self):
        self.assertEqual(self.results["unwinder"].status, 0, self.results["unwinder"])

    def test_stacks_reach_the_entry(self):
        for name, callers in (("stacks", {"inner", "outer"}), ("static", {"inner", "outer"}),
                              ("debug_frame", {"inner", "outer"}), ("signalled", {"on_signal", "signalled"})):
            stacks = self.run_of(name).stacks_in("burn")
            self.assertGreater(len(stacks), 20, name)
            for stack in stacks:
                self.assertTrue(callers <= set(stack) and stack[-1] != "cut", (name, stack))

    def test_generated_code_is_crossed_by_its_frame_pointer(self):
        self.assertEqual({(stack[1][:5], stack[2]) for stack in self.run_of("jit").stacks_in("burn")},
                         {("perf-", "jit")})

    def test_a_thread_that_execs(self):
        self.assertEqual(len(self.run_of("thread_execs").of("exec", name="true")), 1)

    def test_waits_are_named_with_and_without_privilege(self):
        for name, level in (("waits", "full"), ("user", "user")):
            run = self.run_of(name)
            self.assertEqual(run.annotations["kernel"], level)
            self.assertLessEqual({"futex", "read", "ppoll", "recvfrom", "clock_nanosleep"},
                                 {block["name"] for block in run.blocks(run.root)})
        run = self.run_of("waits")
        self.assertGreaterEqual(len(run.of("wakeup", tid=run.tid("waker"), arg=run.root)), 4)

    def test_debians_default_is_explained(self):
        self.assertIn("sysctl kernel.perf_event_paranoid=2", self.results["refused"].stderr)


if __name__ == "__main__":
    harness.main()
