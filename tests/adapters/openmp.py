"""The OpenMP adapter, on one program as gcc and as clang build it."""

import adapted
import harness


class Scenarios:
    def setUp(self):
        super().setUp()
        adapted.adapter("openmp")
        self.program = adapted.compiled(self.compiler, "plain_openmp.c", "-fopenmp")
        self.env["OMP_WAIT_POLICY"] = "passive"  # teams are larger than the machine

    def run_both(self, name, flags=(), **options):
        self.result = self.trace(self.program, name, flags=["--openmp", *flags], **options)
        self.assertEqual(self.result.stdout, self.call(self.program, name, **options).stdout)
        self.assertNotIn("OMP:", self.result.stderr)

    def scenario(self, name, **options):
        self.run_both(name, **options)
        return self.closed_vps(self.result.run)

    def assert_site(self, site, mark):
        """gcc gives a directive's call the line before it, at times."""
        self.assertAlmostEqual(adapted.line_of(self.result.run, site), adapted.marked_line("plain_openmp.c", mark),
                               delta=self.line_slack)

    def test_a_region_is_a_team_and_a_barrier_names_the_last_to_arrive(self):
        main, *team, alone = self.scenario("regions")
        leader, worker = sorted(team, key=lambda vp: vp.start["tid"] != main.start["tid"])
        self.assertEqual({vp.creator for vp in (leader, worker, alone)}, {main.id})
        self.assertEqual([(wait.request, wait.waker) for wait in main.waits],
                         [("omp.parallel", leader.id), ("omp.parallel", alone.id)])
        self.assertEqual((leader.waits[0].waker, worker.waits[0].waker), (worker.id, None))
        self.assert_site(main.waits[0].site, "region")
        self.assertEqual(worker.waits[1].site, main.waits[0].site)
        self.assert_site(worker.waits[0].site, "barrier")
        exits = {event["vp"]: event["ts"] for event in harness.json_events(self.result.run)
                 if event["type"] == "vp_exit"}
        self.assertLess(exits[worker.id], main.waits[0].woken)
        annotations = harness.run_info(self.result.run)["annotations"]
        self.assertNotIn("adapter.stopped", annotations)
        note = annotations["adapter.openmp"]
        self.assertEqual(("libgomp" in note, "libgomp" in self.result.stderr), (self.compiler == "gcc",) * 2)

    def test_a_taskwait_depends_on_every_child(self):
        vps = self.scenario("tasks")
        self.assertEqual(len(vps), 3 + 464)
        self.assert_site(next(vp for vp in vps[1:] if vp.creator != vps[0].id).site, "task")
        parents = [vp for vp in vps if vp.waits_for("omp.taskwait")]
        self.assertEqual(len(parents), 232)
        for parent in parents:
            wait, = parent.waits_for("omp.taskwait")
            self.assertEqual({wait.waker, *parent.depends} - {None}, {vp.id for vp in vps if vp.creator == parent.id})

    def test_dependences_give_every_edge(self):
        vps = self.scenario("dependences")
        top, left, right, bottom, late = [vp for vp in vps[1:] if vp.creator != vps[0].id]
        edges = [sorted([wait.waker for wait in vp.waits] + vp.depends) for vp in (top, left, right, bottom, late)]
        self.assertEqual(edges, [[], [top.id], [top.id], sorted([left.id, right.id]), [bottom.id]])
        self.assertEqual([len(vp.waits) for vp in (left, right, bottom, late)], [1, 1, 1, 0])
        creator = next(vp for vp in vps if vp.id == top.creator)
        self.assertIn(late.id, [creator.waits_for("omp.taskwait")[0].waker, *creator.depends])

    def test_only_a_lock_that_is_held_is_a_wait(self):
        main, *team = self.scenario("locks")
        holder, waiter = sorted(team, key=lambda vp: vp.start["tid"] != main.start["tid"])
        self.assertEqual([wait.request for wait in holder.waits], ["omp.barrier"])
        lock, critical, _ = waiter.waits
        self.assertEqual([(wait.request, wait.waker) for wait in (lock, critical)],
                         [("omp.lock", holder.id), ("omp.critical", holder.id)])
        self.assert_site(lock.site, "lock")
        self.assert_site(critical.site, "critical")

    def test_nesting_groups_loops_and_other_threads(self):
        for flags in ([], ["--pthread"]):
            waits = [wait for vp in self.scenario("medley", flags=flags) for wait in vp.waits]
            self.assertLessEqual({"omp.taskgroup", "omp.ordered", "omp.task_switch"}, {wait.request for wait in waits})
            sites = {wait.site for wait in waits if wait.site and wait.request.startswith("omp.")}
            self.assertEqual({site.split("+")[0] for site in sites}, {"plain_openmp"})

    def test_untied_tasks(self):
        self.assertEqual(len(self.scenario("untied")), 3 + 1000)

    def test_a_taskwait_with_dependences_inside_the_closing_barrier(self):
        main, *others = self.scenario("late_taskwait")
        waiter, writer = [vp for vp in others if vp.creator != main.id]
        self.assertEqual([wait.waker for wait in waiter.waits], [writer.id])

    def test_mutexinoutset_on_undeferred_tasks(self):
        self.assertEqual(len(self.scenario("exclusive")), 3 + 200)

    def test_exit_inside_a_region(self):
        self.run_both("exit_inside", status=9)
        self.assertEqual(adapted.replay(self.result.run)[0].state, "exited")

    def test_with_the_pthread_adapter_a_mutex_suspends_the_task(self):
        vps = self.scenario("with_mutex", flags=["--pthread"])
        team = [vp for vp in vps if vp.waits_for("omp.barrier")]
        waiter, holder = sorted(team, key=lambda vp: vp.start["tid"] == vps[0].start["tid"])
        self.assertIn(holder.id, [wait.waker for wait in waiter.waits_for("pthread.mutex_lock")])
        pool, = [vp for vp in vps[1:] if vp not in team]
        self.assertEqual(pool.units[-1][1]["name"], "omp.worker")

    def test_binding_leaves_the_team_its_size(self):
        adapted.two_cpus()
        self.assertGreater(len(self.scenario("count_cpus", env={"OMP_PROC_BIND": "true"})), 2)

    def test_a_program_with_no_region_has_no_run(self):
        self.run_both("serial")
        self.assertEqual(self.result.runs, [])
        self.assertIn("entered no OpenMP parallel region", self.result.stderr)

    def test_the_critical_path_goes_through_the_slow_member(self):
        self.scenario("imbalance")
        site = self.answer("report", self.result.run)["critical_path"]["sites"][0]
        self.assertEqual(site["function"], "imbalance")
        self.assertGreater(site["work_ns"], 280e6)


class Gcc(Scenarios, adapted.Case):
    compiler, line_slack = "gcc", 2

    def test_a_symbol_that_libomp_lacks_keeps_it_on_libgomp(self):
        program = adapted.compiled("gcc", "needs_libgomp.c", "-fopenmp")
        for launcher in ([], ["env", "A=1", "nice", "-n", "1"]):
            result = self.trace(*launcher, program, flags=["--openmp"])
            self.assertRegex(result.stderr, "needs omp_(alloc|free)@OMP_5.*Running it on libgomp")
            self.assertEqual((result.stdout, len(adapted.replay(result.run))), ("2\n", 2))

    def test_events_go_on_after_a_hard_pause(self):
        self.assertEqual(len(self.scenario("hard_pause")), 1 + 2 * (2 + 464))

    def test_behind_a_script_it_runs_on_libgomp_instead(self):
        program = adapted.compiled("gcc", "needs_libgomp.c", "-fopenmp")
        result = self.trace("sh", "-c", f"{program} && {self.program} tasks", flags=["--openmp"])
        self.assertRegex(result.stderr, "needs omp_(alloc|free)@OMP_5.*Running it on libgomp")
        self.assertEqual((result.stdout, [run.name for run in result.runs]), ("2\n144\n", ["plain_openmp.0"]))


class Clang(Scenarios, adapted.Case):
    compiler, line_slack = "clang", 0

    def test_a_forked_child_is_a_run_of_its_own(self):
        self.run_both("forks")
        self.assertEqual([len(self.closed_vps(run)) for run in self.result.runs], [3 + 464] * 2)

    def test_a_hard_pause_is_the_end_of_the_events_and_says_so(self):
        self.run_both("hard_pause")
        self.assertIn("omp_pause_hard", harness.run_info(self.result.run)["annotations"]["adapter.stopped"])

    def test_teams(self):
        self.assertGreater(len(self.scenario("teams")), 2)


harness.main()
