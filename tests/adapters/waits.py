"""The pthread adapter on futexes, sleeps, polls and held locks, and on a process's first and last work."""

import subprocess

import adapted
import harness


def marks(run, name):
    return [event["arg"] for event in harness.json_events(run) if event["type"] == "mark" and event["name"] == name]


def cpu_ns(vp):
    readings = [event["task-clock"] for unit in vp.units for event in unit if "task-clock" in event]
    return readings[-1] - readings[0]


class Waits(adapted.Case):
    def scenario(self, name, program="plain_waits"):
        self.result = self.trace(program, name, flags=["--pthread"])
        return self.closed_vps(self.result.run)

    def assert_sites(self, sites, *names, source="plain_waits.c"):
        self.assertEqual([adapted.line_of(self.result.run, site) for site in sites],
                         [adapted.marked_line(source, name) for name in names])

    def test_a_futex_wait_names_its_word_and_waker(self):
        main, thread = self.scenario("futexes")
        wait, = thread.waits
        self.assertEqual((wait.request, wait.waker, wait.object),
                         ("pthread.futex_wait", main.id, int(self.result.stdout)))
        self.assert_sites([wait.site], "futex")
        self.assertEqual([wait.waker for wait in main.waits_for("pthread.futex_wait")], [None, None])

    def test_each_of_a_crowd_of_waiters_names_its_waker(self):
        main, *threads = self.scenario("crowd")
        self.assertEqual([[wait.waker for wait in thread.waits_for("pthread.sem_wait")] for thread in threads],
                         [[main.id]] * 300)

    def test_sleeps_and_polls_end_a_unit_if_they_block(self):
        self.call("plain_waits", "outside")
        _, *threads = self.scenario("outside")
        self.assertEqual([[(each.request, each.waker) for each in thread.pauses if each.woken] for thread in threads],
                         [[(f"pthread.{kind}", None)] * count
                          for kind, count in [("sleep", 5), ("poll", 7), ("poll", 1), ("poll", 1)]])
        self.assert_sites([threads[0].pauses[1].site], "sleep")

    def test_they_alone_make_no_run(self):
        self.assertEqual(self.trace("plain_waits", "alone", flags=["--pthread"]).runs, [])

    def test_spinning_is_a_wait(self):
        main, thread = self.scenario("spinning")
        wait, = thread.waits
        self.assertEqual((wait.request, wait.waker), ("pthread.spin_lock", main.id))
        self.assertGreater(wait.woken - wait.began, 15e6)
        self.assert_sites([wait.site], "spin")

    def test_holds_are_recorded_from_the_first_wait(self):
        main, _, waiter, writer = self.scenario("holding")
        mutex, rwlock = waiter.waits[0].object, writer.waits[0].object
        self.assertEqual([(bool(acquire), release["arg"], release.get("name")) for acquire, release in main.holds],
                         [(False, mutex, None), (True, mutex, None), (True, mutex, None),
                          (False, rwlock, "shared"), (True, rwlock, "shared")])
        self.assert_sites([release["site"] for _, release in main.holds + waiter.holds],
                          "first", "long", "again", "reader", "second", "waiter")
        self.assertGreater(main.holds[1][1]["ts"] - main.holds[1][0]["ts"], 20e6)
        self.assertLess(main.holds[0][1]["ts"], waiter.holds[0][0]["ts"])

        path, offset = adapted.file_and_offset(self.result.run, waiter.waits[0].place)
        self.assertIn(f"{offset:016x} d mutex\n", subprocess.check_output(["nm", path], text=True))
        self.assertEqual({wait.place for wait in main.waits_for("pthread.join")} - {None}, set())

    def test_a_hot_lock_is_left_alone_until_it_has_rested(self):
        main, _, _, last = self.scenario("hot")
        self.assertLess(len(main.holds), 20000)
        self.assertEqual(marks(self.result.run, "adapter.holds_skipped"), [last.waits[0].object])
        self.assertIsNone(main.holds[-1][0])
        self.assertIsNotNone(last.holds[0][0])

    def test_a_running_thread_keeps_its_work_however_the_process_exits(self):
        for way in ("exit", "_exit", "_Exit", "quick_exit"):
            with self.subTest(way):
                main, thread = self.scenario(way)
                self.assertEqual(harness.run_info(self.result.run)["state"], "exited")
                self.assertEqual([vp.units[-1][1]["name"] for vp in (main, thread)], ["process.exit"] * 2)
                self.assertGreater(cpu_ns(thread), 49e6)
                (wall,), (cpu,) = (marks(self.result.run, f"adapter.startup{suffix}") for suffix in ("", "_cpu"))
                self.assertTrue(30e6 <= cpu <= wall, (cpu, wall))

    def test_all_of_a_process_s_cpu_time_is_in_its_trace(self):
        traced = sum(map(cpu_ns, self.scenario("whole"))) + marks(self.result.run, "adapter.startup_cpu")[0]
        self.assertAlmostEqual(traced / (int(self.result.stdout) * 1000), 1, delta=0.05)

    def test_a_library_s_constructor_and_destructor_are_traced(self):
        main, worker = self.scenario("", "pool_host")
        self.assertGreater(cpu_ns(worker), 59e6)
        self.assertEqual(worker.units[-1][1]["name"], "pthread.exit")
        self.assertGreater(cpu_ns(main), 9e6)
        self.assertGreater(marks(self.result.run, "adapter.startup_cpu")[0], 30e6)

    def test_sites_reach_the_program_through_the_standard_library(self):
        for level in ("-O0", "-O2"):
            with self.subTest(level):
                main, helper, _ = self.scenario("", adapted.compiled("g++", "std_threads.cc", level))
                sites = [helper.site, helper.units[-1][1]["site"], main.waits_for("pthread.cond_wait")[1].site,
                         helper.waits_for("pthread.mutex_lock")[0].site]
                self.assert_sites(sites, "start", "start", "wait", "guard", source="std_threads.cc")


harness.main()
