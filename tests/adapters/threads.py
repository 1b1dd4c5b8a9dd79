"""The pthread adapter, on programs whose every wait is known."""

import ctypes.util
import platform
import signal

import adapted
import harness


class Threads(adapted.Case):
    def scenario(self, name, **options):
        self.result = self.trace("plain_threads", name, flags=["--pthread"], **options)
        return self.closed_vps(self.result.run)

    def assert_site(self, site, mark):
        self.assertEqual(adapted.line_of(self.result.run, site), adapted.marked_line("plain_threads.c", mark))

    def test_each_wait_names_its_waker_and_site(self):
        main, *threads = self.scenario("wakers")
        expected = [("mutex_lock", "mutex"), ("rwlock_rdlock", "read"), ("rwlock_wrlock", "write"),
                    ("cond_wait", "condition"), ("sem_wait", "semaphore"), ("barrier_wait", "barrier")]
        self.assertEqual(len(threads), len(expected))
        for thread, (request, mark) in zip(threads, expected):
            wait, = thread.waits
            self.assertEqual((thread.creator, wait.request, wait.waker), (main.id, f"pthread.{request}", main.id))
            self.assert_site(wait.site, mark)
        held_after_signal, = threads[3].waits
        self.assertGreater(held_after_signal.woken - held_after_signal.began, 30e6)
        self.assertIsNone(main.waits_for("pthread.barrier_wait")[0].waker)
        self.assertIn("glibc", harness.run_info(self.result.run)["annotations"]["adapter.pthread"])

    def test_join_blocks_or_depends(self):
        main, slow, quick = self.scenario("joins")
        self.assertEqual([(wait.request, wait.waker) for wait in main.waits], [("pthread.join", slow.id)])
        self.assertEqual(main.depends, [quick.id])

    def test_uncontended_locks_record_nothing(self):
        _, thread = self.scenario("uncontended_in_thread")
        self.assertEqual(len(thread.units), 1)
        self.assertEqual(self.trace("plain_threads", "uncontended", flags=["--pthread"]).runs, [])

    def test_timed_and_clock_waits_time_out_with_no_waker(self):
        main, thread, _ = self.scenario("timeouts")
        kinds = ["mutex_lock", "rwlock_rdlock", "rwlock_wrlock", "cond_wait", "sem_wait"]
        self.assertEqual([(wait.request, wait.waker) for wait in thread.waits],
                         [(f"pthread.{kind}", None) for kind in kinds for _ in range(2)])
        self.assertEqual([wait.waker for wait in main.waits].count(None), 2)

    def test_errors_are_libc_s(self):
        self.call("plain_threads", "errors")
        _, died, never_started = self.scenario("errors")
        self.assert_site(died.units[-1][1]["site"], "exit")
        self.assertEqual(never_started.units, [])

    def test_cancellation_ends_the_wait_and_the_vp(self):
        _, *threads = self.scenario("cancellation")
        self.assertEqual([[(wait.request, wait.waker) for wait in thread.waits] for thread in threads],
                         [[(f"pthread.{kind}", None)] for kind in ("cond_wait", "sem_wait", "join")])
        self.assertEqual({thread.units[-1][1]["name"] for thread in threads}, {"pthread.exit"})

    def test_a_signal_handler_may_jump_out_of_a_wait(self):
        main, thread = self.scenario("long_jump")
        self.assertEqual([wait.waker for wait in thread.waits], [None, main.id])

    def test_a_thread_that_a_signal_holds_stops_no_other(self):
        self.trace("plain_threads", "stop_the_world", flags=["--pthread"])

    def test_a_plugin_s_constructor_may_wait_for_a_thread(self):
        vps = self.scenario("plugin", env={"PLUGIN": harness.program("libthreaded_plugin.so")})
        self.assertEqual((len(vps), self.result.stdout), (2, "loaded\n"))

    def test_threads_that_are_never_joined_are_closed(self):
        main, *threads = self.scenario("abandon", status=7)
        self.assertEqual((len(threads), main.units[-1][1]["name"]), (3, "process.exit"))

    def test_main_may_leave_first(self):
        self.assertEqual(len(self.scenario("main_leaves")), 2)
        self.assertEqual(self.result.stdout, "after main\n")

    def test_a_fatal_signal_stays_fatal(self):
        result = self.trace("plain_threads", "killed", flags=["--pthread"], status=None)
        self.assertIn(result.returncode, (-signal.SIGUSR1, 128 + signal.SIGUSR1))
        self.assertEqual(len(adapted.replay(result.run)), 2)

    def test_a_forked_child_is_a_run_only_if_it_is_parallel(self):
        result = self.trace("plain_threads", "forks", flags=["--pthread"])
        self.assertEqual([len(self.closed_vps(run)) for run in result.runs], [3, 2])

    def test_a_child_may_return_into_the_wait_in_which_a_signal_handler_forked(self):
        for env in ({}, {"TICKTRAIL_RING_METHOD": "portable"}):
            result = self.trace("plain_threads", "forks_in_waits", flags=["--pthread", "--format", "csv"], env=env)
            self.assertEqual([harness.run_info(run)["state"] for run in result.runs], ["exited"] * 201)

    def test_an_earlier_fork_handler_may_start_a_thread_and_wait(self):
        result = self.trace("forking_host", flags=["--pthread"])
        self.assertEqual([len(self.closed_vps(run)) for run in result.runs], [2, 2])

    def check_crowd(self, **options):
        vps = self.scenario("crowd", **options)
        self.assertEqual(self.result.stdout, "9000 0\n")
        waits = [wait for vp in vps for wait in vp.waits if wait.request != "pthread.barrier_wait"]
        self.assertGreaterEqual(sum(wait.waker is not None for wait in waits), 0.9 * len(waits))
        rounds = [wait.waker for vp in vps for wait in vp.waits_for("pthread.barrier_wait")]
        self.assertEqual((len(rounds), rounds.count(None)), (6 * 94, 94))
        return waits

    def test_a_crowd_under_signals(self):
        self.check_crowd()

    def test_an_allocator_that_locks(self):
        waits = self.check_crowd(env={"LD_PRELOAD": harness.program("liblocking_malloc.so")})
        self.assertTrue(any(wait.site.startswith("liblocking_malloc") for wait in waits))

    def test_jemalloc(self):
        jemalloc = ctypes.util.find_library("jemalloc")
        harness.need(jemalloc, "jemalloc")
        self.check_crowd(env={"LD_PRELOAD": jemalloc, "MALLOC_CONF": "narenas:1,tcache:false"})

    def test_the_old_condition_variable_is_left_alone(self):
        if platform.machine() != "x86_64":
            self.skipTest("only x86-64 has one")
        self.assertEqual(self.trace("old_conditions", flags=["--pthread"]).runs, [])

    def test_c11_threads(self):
        main, thread = self.scenario("c11")
        self.assertEqual([(wait.request, wait.waker) for wait in thread.waits],
                         [("pthread.mutex_lock", main.id), ("pthread.cond_wait", None), ("pthread.cond_wait", main.id)])

    def test_std_thread(self):
        result = self.trace(adapted.compiled("g++", "std_threads.cc"), flags=["--pthread"])
        main, helper, _ = self.closed_vps(result.run)
        self.assertEqual(result.stdout, "42\n")
        self.assertEqual([wait.waker for wait in main.waits_for("pthread.cond_wait")], [None, helper.id])

    def test_loaded_by_hand_it_reports_to_a_collector(self):
        collector = self.collector()
        self.call("plain_threads", "joins", env={"LD_PRELOAD": adapted.adapter("pthread")})
        self.assertEqual(len(self.closed_vps(self.ended("plain_threads.0"))), 3)
        self.stop(collector)

    def test_without_a_collector_the_program_runs_on(self):
        result = self.call("plain_threads", "crowd", env={"LD_PRELOAD": adapted.adapter("pthread")})
        self.assertEqual(result.stdout, "9000 0\n")

    def test_time_off_the_cpu_is_not_work(self):
        self.scenario("off_cpu", env={"TICKTRAIL_COUNTERS": "auto"})
        harness.need("task-clock" in str(harness.run_info(self.result.run)["counters"]), "a run with CPU time")
        times = self.answer("report", self.result.run)["time_ns"]
        self.assertAlmostEqual(times["work"], 600e6, delta=120e6)
        self.assertGreater(times["off_cpu"], 6 * 290e6)

    def test_the_critical_path_follows_the_wakers(self):
        self.scenario("relay")
        path = self.answer("report", self.result.run)["critical_path"]
        self.assertGreater(path["total_ns"], 400e6)
        self.assertEqual(path["sites"][0]["line"], adapted.marked_line("plain_threads.c", "barrier"))
        self.assertGreater(path["sites"][0]["work_ns"], 380e6)


harness.main()
