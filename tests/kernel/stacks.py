"""Sampled stacks name the right code, whatever kind of program it is."""

import os
import shutil
from pathlib import Path

import harness
import recorded

HERE = Path(__file__).resolve().parent


class Stacks(recorded.Case):
    def check_whole(self, run, least=30):
        stacks = run.stacks_in("burn")
        self.assertGreater(len(stacks), least)
        for stack in stacks:
            self.assertEqual(stack[1:3], ["inner", "outer"])
            self.assertNotEqual(stack[-1], "cut")

    def test_samples_reach_the_entry_and_count_cpu_time(self):
        run = self.scene("stacks")
        self.check_whole(run)
        period, worker = int(run.annotations["kernel.period_ns"]), run.tid("worker")
        self.assertAlmostEqual(period, 1e6, delta=1e4)
        self.assertLessEqual(len(run.of("sample", tid=worker)), run.cpu_ns()[worker] / period + 2)
        self.assertLess(len(run.frames), len(run.of("sample")) + 100)
        self.check_whole(self.record("-r", 5000, recorded.SCENES, "stacks"), least=150)

    def test_other_builds(self):
        for build in ("static", "debug_frame"):
            with self.subTest(build):
                self.check_whole(self.record(harness.program(f"kernel_scenes_{build}"), "stacks"))

    def test_a_deep_stack_is_cut(self):
        stacks = self.scene("deep").stacks_in("burn")
        self.assertTrue(stacks)
        for stack in stacks:
            self.assertEqual((set(stack[1:-1]), stack[-1]), ({"recurse"}, "cut"))

    def test_a_signal_handler_leads_to_what_it_interrupted(self):
        stacks = self.scene("signalled").stacks_in("burn")
        self.assertTrue(stacks)
        for stack in stacks:
            self.assertEqual((stack[1], stack[-1]), ("on_signal", "_start"))
            self.assertIn("signalled", stack)

    def test_the_vdso(self):
        run = self.scene("vdso")
        self.assertIn("[vdso]", run.paths.values())
        self.assertEqual({stack[-1] for stack in run.stacks_in("[vdso]")}, {"_start"})

    def test_a_library_that_is_loaded_later(self):
        stacks = self.scene("plugin", harness.program("libkernel_plugin.so")).stacks_in("burn")
        self.assertEqual({(stack[1], stack[-1]) for stack in stacks}, {("plugin_call", "_start")})

    def test_generated_code_belongs_to_its_process(self):
        run = self.scene("jit")
        pid, address = map(int, run.stdout.split()[1:])
        self.assertEqual(run.paths[f"perf-{pid}.map"], f"/tmp/perf-{pid}.map")
        samples = [sample for sample in run.of("sample") if run.stack(sample)[0] == "burn"]
        self.assertTrue(samples)
        for sample in samples:
            module, offset = run.sites(sample)[1].split("+")
            self.assertEqual((module, run.stack(sample)[2]), (f"perf-{pid}.map", "jit"))
            self.assertIn(int(offset, 16) - address, range(20))

    def test_one_file_is_one_module_with_its_build_id(self):
        run = self.record("sh", "-c", f"for i in 1 2 3 4 5; do {recorded.SCENES} spin 10; done")
        modules = [module for module in run.info["modules"] if module["path"] == os.path.realpath(recorded.SCENES)]
        self.assertEqual(len(modules), 1)
        self.assertIn(f"Build ID: {modules[0]['build_id']}\n", self.call("readelf", "-n", recorded.SCENES).stdout)

    def test_a_program_that_was_replaced_keeps_its_own_stacks(self):
        path = shutil.copy(recorded.SCENES, self.dir / "program")
        target = self.talk(path, "on_request")
        os.replace(shutil.copy(harness.program("kernel_scenes_static"), self.dir), path)
        recorder = self.talk("record_kernel", "-p", target.pid)
        target.stdin.close()
        self.assertEqual(recorder.wait(60), 0)
        run = self.collected()
        module = next(module for module in run.info["modules"] if module["name"].startswith("program"))
        self.assertIn(f"Build ID: {module['build_id']}\n", self.call("readelf", "-n", recorded.SCENES).stdout)
        run.paths[module["name"]] = recorded.SCENES
        self.check_whole(run)

    def test_go(self):
        if not shutil.which("go") or os.uname().machine != "x86_64" or harness.SANITIZE:
            self.skipTest("needs Go on x86-64, and adds nothing under a sanitizer")
        for name, flags in (("with_tables", ""), ("without", "-w")):
            self.call("go", "build", f"-ldflags={flags}", "-o", name, HERE / "goroutine.go")
            run = self.record(self.dir / name)
            stacks = [stack for stack in run.stacks_in("main.leaf") if len(stack) > 2]
            self.assertGreater(len(stacks), 10)
            self.assertEqual({(stack[1], stack[-1]) for stack in stacks}, {("main.caller", "runtime.goexit.abi0")})
            if self.level == "full":
                self.assertTrue(any("select" in event["name"] for event in run.of("switch_out")))


if __name__ == "__main__":
    harness.main()
