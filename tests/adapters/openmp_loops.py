"""What the report says of the loops and tasks of one OpenMP program, as gcc and as clang build it."""

import os

import adapted
import harness

MS = 10**6


def line(mark):
    return adapted.marked_line("plain_loops.c", mark)


def imbalances(report):
    return [finding["text"] for finding in report["findings"] if finding["kind"] == "imbalance"]


class Scenarios:
    def setUp(self):
        super().setUp()
        adapted.adapter("openmp")
        self.program = adapted.compiled(self.compiler, "plain_loops.c", "-fopenmp", "-O2",
                                        "-fno-optimize-sibling-calls")
        self.env.update(OMP_WAIT_POLICY="passive", OMP_NUM_THREADS="2")

    def report(self, name, flags=("--openmp",), launcher=(), **env):
        result = self.trace(*launcher, self.program, name, flags=flags, env=env)
        if name in ("schedules", "taskloops", "untied", "doacross"):
            self.assertEqual(result.stdout, self.call(self.program, name, env=env).stdout)
        self.traced = next((run for run in result.runs if run.name.startswith("plain_loops")), None)
        if "--kernel" in flags and not any(run.name.startswith("kernel") for run in result.runs):
            self.skipTest("needs the kernel's events")
        return self.answer("report", self.traced or result.runs[0])

    def assert_about(self, ns, ms):
        """A hypervisor's pauses can count as CPU time."""
        self.assertAlmostEqual(ns / MS, ms, delta=ms * 0.3)

    def assert_blames_the_uneven_loop(self, report):
        text, = imbalances(report)
        self.assertIn(f"loop at uneven (plain_loops.c:{line('uneven')}) is uneven under schedule(static)", text)
        loops = report["openmp"]["loops"]
        self.assertEqual([(loop["line"], loop["count"]) for loop in loops],
                         [(line("uneven"), 2), (line("balanced"), 2)])
        self.assert_about(loops[0]["gain_ns"], 64)
        balance = {region["line"]: region["efficiency"]["load_balance"] for region in report["openmp"]["regions"]}
        self.assertAlmostEqual(balance[line("uneven")], 60 / 92, delta=0.1)
        self.assertGreater(balance[line("balanced")], 0.85)
        self.assertEqual([site["line"] for site in report["sites"][:2]], [line("uneven"), line("balanced")])

    def test_an_uneven_loop_is_blamed_and_its_fix_is_not_even_when_threads_share_a_core(self):
        for launcher in ([], ["taskset", "-c", str(min(os.sched_getaffinity(0)))]):
            self.assert_blames_the_uneven_loop(self.report("uneven", launcher=launcher, OMP_SCHEDULE="static"))
            self.assertEqual(imbalances(self.report("uneven", launcher=launcher, OMP_SCHEDULE="dynamic")), [])

    def test_the_same_with_the_kernels_events(self):
        adapted.two_cpus()
        flags = ["--openmp", "--kernel"]
        self.assert_blames_the_uneven_loop(self.report("uneven", flags, OMP_SCHEDULE="static"))
        self.assertEqual(imbalances(self.report("uneven", flags, OMP_SCHEDULE="dynamic")), [])

    def test_static_loops_in_one_region_are_told_apart_from_each_other_and_from_other_work(self):
        uneven, balanced = self.report("in_one_region")["openmp"]["loops"]
        self.assertIn(uneven["line"] - line("second"), (0, 1))
        self.assertIn(balanced["line"] - line("first"), (-2, 0, 1))
        self.assertEqual((uneven["region"]["line"], uneven["schedule"], uneven["inferred"]),
                         (line("shared"), "static", self.compiler == "gcc"))
        self.assert_about(uneven["gain_ns"], 32)

    def test_a_long_last_chunk_is_measured_in_cpu_time(self):
        report = self.report("long_chunk", launcher=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
        text, = imbalances(report)
        self.assertIn(f"plain_loops.c:{line('long_chunk')}) is uneven under schedule(dynamic,1)", text)
        self.assert_about(report["openmp"]["loops"][0]["gain_ns"], 80)

    def test_each_schedule_is_named(self):
        loops = sorted(self.report("schedules", OMP_SCHEDULE="guided,6")["openmp"]["loops"],
                       key=lambda loop: loop["chunk"])
        self.assertEqual([(loop["schedule"], loop["chunk"], loop["runtime"]) for loop in loops],
                         [("dynamic", 2, False), ("guided", 3, False), ("static", 4, False), ("dynamic", 5, False),
                          ("guided", 6, True)])
        self.assertEqual(len({loop["line"] for loop in loops}), 5)

    def test_nested_regions_each_have_their_own_figures(self):
        regions = self.report("nested", OMP_MAX_ACTIVE_LEVELS="2")["openmp"]["regions"]
        outer, inner = sorted(regions, key=lambda region: region["line"])
        self.assertEqual([(region["line"], region["count"]) for region in (outer, inner)],
                         [(line("outer"), 1), (line("inner"), 2)])
        self.assertAlmostEqual(inner["efficiency"]["load_balance"], 50 / 80, delta=0.1)
        self.assertAlmostEqual(outer["efficiency"]["serialisation"], 20 / 80, delta=0.1)

    def tasks(self, report, request="omp.task_end"):
        self.closed_vps(self.traced)
        return {site["line"]: site["count"] for site in report["sites"] if site.get("request") == request}

    def test_a_taskloops_tasks_are_at_its_line(self):
        for threads in "12":
            self.assertEqual(self.tasks(self.report("taskloops", OMP_NUM_THREADS=threads)),
                             {line("large"): 100, line("small"): 5, line("within"): 15})

    def test_an_untied_task_counts_once(self):
        for threads in "124":
            report = self.report("untied", OMP_NUM_THREADS=threads)
            self.assertEqual(self.tasks(report), {line("whole"): 600, line("yields"): 600})
            vps = [vp for vp in adapted.replay(self.traced) if vp.units[-1][1]["name"] == "omp.task_end"]
            self.assertEqual({len(vp.units) for vp in vps if vp.site == vps[0].site}, {1})


class Gcc(Scenarios, adapted.Case):
    compiler = "gcc"

    def test_on_libgomp_the_report_points_to_the_flag(self):
        report = self.report("uneven", ["--kernel"], OMP_SCHEDULE="static")
        self.assertNotIn("openmp", report)
        self.assertRegex(" ".join(report["notes"]), "ran on gcc's libgomp.*`--openmp`")


class Clang(Scenarios, adapted.Case):
    compiler = "clang"

    def test_a_doacross_wait_is_a_wait_for_the_iteration_before(self):
        report = self.report("doacross", OMP_WAIT_POLICY="active")
        self.assert_about(report["time_ns"]["work"], 100)
        self.assertEqual(list(self.tasks(report, "omp.doacross")), [line("sink")])
        self.assertLess(report["parallelism"]["bound"], 1.2)
        self.assertLess(report["openmp"]["regions"][0]["efficiency"]["serialisation"], 0.8)


harness.main()
