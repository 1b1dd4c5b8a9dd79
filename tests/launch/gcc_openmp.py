"""Under --openmp, a program that gcc built prints what it prints untraced: on libomp if it can, or else on libgomp."""

import re
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness

SOURCE = Path(__file__).with_name("gcc_scenes.c")
ON_LIBGOMP = {"scan": "GOMP_loop_start", "conditional_lastprivate": "GOMP_sections2_start", "league": "GOMP_teams_reg",
              "detached_task": "omp_fulfill_event", "places": r"omp_get_\w+", "schedule_query": "omp_get_schedule",
              "level_limit": "omp_get_max_active_levels", "doacross": r"GOMP_\w*doacross_\w+"}


class GccOpenmp(harness.Case):
    @classmethod
    def setUpClass(cls):
        harness.need((harness.BUILD / "lib/libticktrail-openmp.so").exists(), "the OpenMP adapter")
        cls.built = Path(tempfile.mkdtemp(prefix="tt-"))
        cls.addClassCleanup(shutil.rmtree, cls.built)
        subprocess.run(["gcc", "-O1", "-D_GNU_SOURCE", "-fopenmp", "-ffunction-sections", "-c", SOURCE], cwd=cls.built,
                       check=True)

    def setUp(self):
        super().setUp()
        self.env = {key: value for key, value in self.env.items() if not key.startswith(("OMP_", "KMP_", "GOMP_"))}
        self.env["OMP_WAIT_POLICY"] = "passive"  # teams are larger than the machine

    def scene(self, name):
        if not (self.built / name).exists():
            subprocess.run(["gcc", "gcc_scenes.o", "-fopenmp", "-lm", f"-Wl,--gc-sections,--defsym=main={name}", "-o",
                            name], cwd=self.built, check=True)
        return self.built / name

    def same(self, name, *launcher, **options):
        plain = self.call(self.scene(name), **options)
        traced = self.trace(*launcher, self.scene(name), flags=["--openmp", "--format", "csv"], **options)
        self.assertEqual(traced.stdout, plain.stdout)
        self.assertEqual([line for line in traced.stderr.splitlines() if not line.startswith(("ticktrail: ", "  "))],
                         [line for line in plain.stderr.splitlines() if not line.startswith("  ")])
        return traced

    def assert_same_on_libomp(self, name, **options):
        with self.subTest(name, **options):
            self.assertIn("running on libomp", harness.run_info(self.same(name, **options).run)["annotations"]
                          ["adapter.openmp"])

    def test_constructs_that_libomp_can_run(self):
        for name in re.findall(r"^SCENE\((\w+)\)", SOURCE.read_text(), re.M):
            if name not in ON_LIBGOMP and name != "static_shares":
                self.assert_same_on_libomp(name)

    def test_the_others_stay_on_libgomp_with_their_threads_traced(self):
        for name, call in ON_LIBGOMP.items():
            with self.subTest(name):
                result = self.same(name)
                self.assertRegex(result.stderr, f"needs {call}@.*Running it on libgomp")
                if name != "league":  # whose teams take turns on one thread
                    self.assertIn("stay on libgomp", harness.run_info(result.run)["annotations"]["adapter.stopped"])

    def test_also_behind_a_script_and_with_threads_bound(self):
        for name in ("scan", "places"):
            result = self.same(name, "sh", "-c", 'exec "$0"', env={"OMP_PROC_BIND": "true"})
            self.assertRegex(result.stderr, f"needs {ON_LIBGOMP[name]}@")

    def test_variables(self):
        for env in ({"OMP_NUM_THREADS": "3,2"}, {"OMP_NUM_THREADS": "many"}, {"OMP_NUM_THREADS": "3x"},
                    {"OMP_NUM_THREADS": "4", "OMP_THREAD_LIMIT": "3"}, {"OMP_NESTED": "true"}, {"OMP_NESTED": "1"},
                    {"OMP_MAX_ACTIVE_LEVELS": "2"}, {"OMP_MAX_TASK_PRIORITY": "9"}, {"OMP_DISPLAY_ENV": "true"},
                    {"KMP_ALL_THREADS": "1", "KMP_SETTINGS": "true", "KMP_AFFINITY": "verbose,compact"}):
            self.assert_same_on_libomp("settings", env=env)
        for schedule in ("static", "static,3"):
            self.assert_same_on_libomp("static_shares", env={"OMP_SCHEDULE": schedule})
        for name, variable, value in (("cancellation", "OMP_CANCELLATION", "TRUE"),
                                      ("settings", "OMP_MAX_ACTIVE_LEVELS", "0"),
                                      ("static_shares", "OMP_SCHEDULE", "auto")):
            for launcher in ([], ["sh", "-c", 'exec "$0"']):
                self.assertIn(f"{variable} is set", self.same(name, *launcher, env={variable: value}).stderr)

    def test_stack_sizes(self):
        for env in ({"OMP_STACKSIZE": "20M"}, {"GOMP_STACKSIZE": "20480"}, {"KMP_STACKSIZE": "1M"}):
            self.assert_same_on_libomp("stack_size", env=env)
        hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
        for soft in {hard, 512 << 20 if hard == resource.RLIM_INFINITY else hard}:
            self.assert_same_on_libomp("stack_size",
                                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (soft, hard)))


harness.main()
