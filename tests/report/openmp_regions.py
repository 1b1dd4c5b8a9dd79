"""OpenMP's regions and loops, on traces whose answers are known exactly."""

import random
import re

import harness
import made
from made import MS


class Program:
    """What the adapter records, in milliseconds. Thread N is on core N, and keeps its own time."""

    def __init__(self):
        self.events = made.Events(["task-clock"], annotations={"adapter.openmp": "made"})
        self.now, self.cpu, self.vps, self.made = {0: 0}, {0: 0}, {0: 1}, 1
        self.add(0, "vp_create", vp=1).add(0, "work_start", vp=1)

    def add(self, thread, type, **fields):
        self.events.add(round(self.now[thread] * MS), type, thread, **fields,
                        **{"task-clock": round(self.cpu[thread] * MS)})
        return self

    def work(self, *cpu, off=()):
        for thread, ms in enumerate(cpu):
            self.cpu[thread] += ms
            self.now[thread] += ms + (off[thread] if off else 0)
        return self

    def wait(self, thread, request, site):
        return self.add(thread, "work_end", vp=self.vps[thread], name=request, site=site).add(
            thread, "block", vp=self.vps[thread], arg=7)

    def wake(self, thread, at, waker):
        """It has spun until then."""
        self.cpu[thread] += at - self.now[thread]
        self.now[thread] = at
        return self.add(thread, "unblock", vp=self.vps[thread], arg=waker).add(thread, "work_start",
                                                                               vp=self.vps[thread])

    def create(self, thread, creator, site):
        self.made += 1
        self.add(thread, "vp_create", vp=self.made, arg=creator, site=site)
        return self.made

    def fork(self, site, threads=2):
        self.site = site
        self.wait(0, "omp.parallel", site)
        for thread in range(threads):
            self.now[thread] = self.now[0]
            self.cpu.setdefault(thread, 0)
            self.vps[thread] = self.create(thread, 1, site)
            self.add(thread, "work_start", vp=self.vps[thread])
        return self

    def loop(self, site, schedule, *cpu, off=(), tails=(), chunk=0):
        for thread, vp in self.vps.items():
            self.add(thread, "begin", vp=vp, name=f"omp.loop.{schedule}", site=site, arg=chunk)
        self.work(*cpu, off=off)
        for thread, vp in self.vps.items():
            self.add(thread, "end", vp=vp, name=f"omp.loop.{schedule}", arg=round(tails[thread] * MS) if tails else 0)
        return self

    def mark(self, name, site=None):
        return self.add(0, "mark", vp=self.vps[0], name=name, site=site, arg=0)

    def arrive(self, site):
        for thread in self.vps:
            self.wait(thread, "omp.barrier", site)
        last = max(self.vps, key=self.now.get)
        return self.now[last], self.vps[last]

    def barrier(self, site="0xb"):
        at, last = self.arrive(site)
        for thread in self.vps:
            self.wake(thread, at, last)
        return self

    def join(self, overhead=0, arrived=None):
        at, last = arrived or self.arrive(self.site)
        self.now[0] = at + overhead
        for vp in self.vps.values():
            self.add(0, "vp_exit", vp=vp)
        self.vps = {0: 1}
        return self.wake(0, self.now[0], last)

    def end(self):
        return self.add(0, "work_end", vp=1, name="process.exit").add(0, "vp_exit", vp=1).events


def efficiencies(report):
    keys = ("parallel", "load_balance", "serialisation", "transfer")
    return {region["site"]: [region["efficiency"][key] for key in keys] for region in report["openmp"]["regions"]}


def gains(report):
    return {loop["site"]: loop["gain_ns"] / MS for loop in report["openmp"]["loops"]}


class Regions(made.Case):
    def test_each_loss_has_its_own_efficiency(self):
        program = Program().fork("0x1").work(20, 60).join()
        program.fork("0x2").work(10, 30).barrier().work(30, 10).join()
        program.fork("0x3").work(30, 30).join(overhead=10)
        program.fork("0x4").work(10, 50).barrier().work(30, 10).join(overhead=20)
        self.assertEqual(efficiencies(self.report(program.end())),
                         {"0x1": [0.6667, 0.6667, 1, 1], "0x2": [0.6667, 1, 0.6667, 1], "0x3": [0.75, 1, 1, 0.75],
                          "0x4": [0.5, 0.8333, 0.75, 0.8]})

    def test_the_end_of_a_region_waits_for_every_member(self):
        program = Program().fork("0x1").work(30, 50)
        program.wait(0, "omp.barrier", "0xa").wait(1, "omp.barrier", "0xb")
        run = self.folder(program.join(arrived=(50, program.vps[1])).work(20).end())
        self.assertEqual(self.whatif(run, "--faster", "0xb=5")["predicted_wall_ns"], 50 * MS)

    def test_the_work_before_a_region_is_predicted_apart_from_its_body(self):
        run = self.folder(Program().work(60).fork("0x1").work(40, 40).join().end())
        self.assertRegex(made.finding(self.report(run), "serial_phase"), r"70.0 ms rather than 100 ms\.$")
        listed = re.findall(r"--faster ([^)\s]+)", self.call("ticktrail", "whatif", run).stdout)
        self.assertEqual([(name, self.whatif(run, "--faster", name)["predicted_wall_ns"] / MS)
                          for name in [*listed, "0x1=2"]],
                         [("0x1@omp.parallel=2", 70), ("0x1@omp.barrier=2", 80), ("0x1=2", 50)])
        self.assertIn("'0x1@omp.lock' is no function",
                      self.call("ticktrail", "whatif", "--faster", "0x1@omp.lock=2", run, status=1).stderr)

    def test_executions_add_up_and_threads_that_take_turns_to_be_late_are_uneven(self):
        program = Program().fork("0x1").work(10, 30).join().work(5).fork("0x1").work(30, 10).join()
        run = self.folder(program.fork("0x2", threads=1).work(7).join().end())
        first, second = self.report(run)["openmp"]["regions"]
        self.assertHas(first, site="0x1", count=2, threads=2, total_ns=60 * MS)
        self.assertHas(first["efficiency"], load_balance=0.6667)
        self.assertHas(second, site="0x2", count=1, threads=1, total_ns=7 * MS)
        self.assertRegex(self.call("ticktrail", "report", run).stdout, r"60.0 ms +2 +2 +67% +67% +100% +100%  0x1\n")

    def test_waiting_for_a_turn_is_serialisation(self):
        for request in ("omp.critical", "omp.ordered", "omp.doacross"):
            program = Program().fork("0x1").wait(1, request, "0xc").work(20)
            program.wake(1, 20, program.vps[0]).work(0, 20).join()
            self.assertEqual(efficiencies(self.report(program.end())), {"0x1": [0.5, 1, 0.5, 1]})

    def test_a_task_is_the_work_of_its_thread_and_follows_its_creation(self):
        program = Program().fork("0x1").wait(1, "omp.barrier", "0x1").work(10)
        task = program.create(0, program.vps[0], "0x7")
        program.work(10).wait(0, "omp.barrier", "0x1")
        program.now[1] = 10.000001
        program.add(1, "work_start", vp=task).work(0, 30).add(1, "work_end", vp=task, name="omp.task_end", site="0x7")
        program.add(1, "vp_exit", vp=task).join(arrived=(program.now[1], task))
        self.assertEqual(efficiencies(self.report(program.end())), {"0x1": [0.625, 0.8333, 0.75, 1]})

    def test_time_off_the_cpu_lowers_only_the_transfer(self):
        program = Program().fork("0x1").loop("0xa", "static", 20, 20, off=(60, 0)).join()
        program.fork("0x2").loop("0xb", "dynamic", 10, 70, off=(70, 10)).join()
        report = self.report(program.end())
        self.assertEqual(efficiencies(report), {"0x1": [0.25, 1, 1, 0.25], "0x2": [0.5, 1, 1, 0.5]})
        self.assertEqual(gains(report), {"0xa": 0, "0xb": 0})
        self.assertFalse({"imbalance", "serial_chain"} & set(made.kinds(report)))

    def test_a_window_cuts_a_region(self):
        program = Program().fork("0x1").work(10, 10).join().fork("0x2").work(40, 20).join()
        report = self.report(program.fork("0x3").work(10, 10).join().end(), "--from", "20ms", "--to", "40ms")
        self.assertEqual(efficiencies(report), {"0x2": [0.75, 0.75, 1, 1]})

    def test_what_follows_a_loss_or_never_ends_counts_up_to_its_last_barrier(self):
        program = Program().fork("0x1").loop("0xa", "static", 10, 30).barrier().work(1, 1)
        program.events.add(31 * MS, "lost", 1, tid=None, name="ring", arg=2)
        program.loop("0xb", "static", 90, 10).join()
        report = self.report(program.fork("0x2").work(5, 5).barrier().work(50, 1).mark("last").events)
        self.assertEqual([(region["site"], region["total_ns"]) for region in report["openmp"]["regions"]],
                         [("0x1", 30 * MS), ("0x2", 5 * MS)])
        self.assertEqual(gains(report), {"0xa": 10})

    def test_figures_stay_within_their_range_whichever_events_are_missing(self):
        for seed in range(30):
            chance, program = random.Random(seed), Program()
            for _ in range(6):
                program.fork(chance.choice(["0x1", "0x2"]), threads=3).mark("omp.inlined_loop", "0xa")
                for _ in range(4):
                    cpu, off = ([chance.randrange(30) for _ in range(3)] for _ in range(2))
                    program.loop("0xb", chance.choice(["static", "guided", "unheard_of"]), *cpu, off=off)
                    chance.choice([program.barrier, lambda: program.work(*off)])()
                program.join()
            events = program.end()
            events.rows = [row for row in events.rows if chance.random() > seed / 100]
            report = self.report(events)
            for parallel, *factors in efficiencies(report).values():
                self.assertTrue(all(0 <= factor <= 1 for factor in factors), seed)
                self.assertAlmostEqual(parallel, factors[0] * factors[1] * factors[2], 3)
            for loop in report["openmp"]["loops"]:
                self.assertLessEqual(loop["gain_ns"], loop["max_ns"], seed)


class Overhead(made.Case):
    @staticmethod
    def regions(*cpu, serial=0, overhead=0.001):
        program = Program()
        for _ in range(60):
            program.work(serial).fork("0x1", threads=len(cpu)).work(*cpu).join(overhead)
        return program.end()

    def test_regions_too_small_for_their_overhead(self):
        report = self.report(self.regions(*[0.01] * 8, serial=1e-6, overhead=0.02))
        self.assertAlmostEqual(report["overhead_per_request_ns"], 20000, delta=400)
        self.assertIn("small_units", made.kinds(report))

    def test_waiting_for_a_serial_phase_or_a_straggler_is_no_overhead(self):
        for events, kind in ((self.regions(*[1] * 8, serial=4), "serial_phase"),
                             (self.regions(*[1] * 7, 8, serial=1e-6), "imbalance")):
            report = self.report(events)
            self.assertAlmostEqual(report["overhead_per_request_ns"], 1000, delta=20)
            self.assertEqual({kind, "small_units"} & set(made.kinds(report)), {kind})

    def test_threads_that_take_turns_on_a_core_are_oversubscribed(self):
        program = Program()
        program.cpu[1] = 0
        for _ in range(60):
            program.work(1e-6).wait(0, "omp.parallel", "0x1")
            for thread in (0, 1):
                program.now[thread] = program.now[0] + thread * 0.02  # the first spins before it yields
                program.vps[thread] = program.create(thread, 1, "0x1")
                program.add(thread, "work_start", vp=program.vps[thread]).work(*[0] * thread, 0.1)
                program.wait(thread, "omp.barrier", "0x1")
            program.join(0.02, arrived=(program.now[1], program.vps[1]))
        events = program.end()
        self.assertNotIn("oversubscribed", made.kinds(self.report(events)))
        for row in events.rows:
            row["core"] = 0
        report = self.report(events)
        self.assertRegex(made.finding(report, "oversubscribed"), "took turns on a core.* waited 8.40 ms")
        self.assertNotIn("small_units", made.kinds(report))


class Loops(made.Case):
    def test_an_uneven_loop_is_named_with_its_schedule_and_gain(self):
        program = Program().work(10)
        for _ in range(2):
            program.fork("0x1").loop("0xa", "static", 25, 25).loop("0xb", "runtime.static", 10, 50, chunk=8).join()
        report = self.report(program.end())
        uneven, even = report["openmp"]["loops"]
        self.assertHas(uneven, site="0xb", schedule="static", chunk=8, runtime=True, inferred=False, count=2,
                       work_ns=120 * MS, mean_ns=60 * MS, max_ns=100 * MS, gain_ns=40 * MS)
        self.assertHas(even, site="0xa", chunk=None, runtime=False, gain_ns=0)
        self.assertEqual(made.kinds(report).count("imbalance"), 1)
        self.assertRegex(made.finding(report, "imbalance"), r"at 0xb in the region at 0x1 .*schedule\(static,8\).*"
                                                            r"OMP_SCHEDULE=dynamic.* 120 ms rather than 160 ms\.$")
        self.assertEqual((report["spans"], report["unpaired"]), ([], 0))
        page = (harness.SOURCE / "docs/openmp.md").read_text()
        region, = report["openmp"]["regions"]
        keys = {*report["openmp"], *uneven, *region, *region["efficiency"]} - {"site", "label"}
        self.assertEqual([key for key in keys if f"`{key}`" not in page], [])

    def test_on_a_busy_machine_the_gain_is_the_same(self):
        report = self.report(Program().fork("0x1").loop("0xa", "static", 20, 100, off=(300, 100)).join().end())
        self.assertRegex(made.finding(report, "imbalance"), "60.0 ms rather than 100 ms, counting CPU time only")

    def test_a_loop_that_the_next_makes_up_for_gains_nothing(self):
        program = Program().fork("0x1").loop("0xa", "static", 10, 50).loop("0xb", "static", 50, 10).barrier()
        report = self.report(program.loop("0xc", "static", 10, 50).loop("0xd", "dynamic", 50, 10).join().end())
        self.assertEqual(gains(report), {"0xa": 0, "0xb": 0, "0xc": 0, "0xd": 0})
        self.assertNotIn("imbalance", made.kinds(report))

    def test_work_beside_a_loop_is_not_the_loops(self):
        report = self.report(Program().fork("0x1").loop("0xa", "static", 10, 10).work(80, 0).join().end())
        self.assertEqual(gains(report), {"0xa": 0})

    def test_a_dynamic_loop_is_uneven_by_what_follows_its_last_chunk(self):
        program = Program().fork("0x1").loop("0xa", "dynamic", 20, 100, chunk=1).barrier()
        program.loop("0xb", "guided", 20, 100, off=(40, 200), tails=(0, 60))
        report = self.report(program.join().end())
        self.assertEqual(gains(report), {"0xa": 40, "0xb": 30})
        self.assertRegex(made.finding(report, "imbalance"), r"0xa .*schedule\(dynamic,1\).*longest iterations")

    def test_more_threads_than_cores_even_a_loop_out(self):
        events = Program().fork("0x1", threads=4).loop("0xa", "static", 10, 10, 10, 50).join().end()
        self.assertEqual(gains(self.report(events)), {"0xa": 30})
        for row in events.rows:
            row["core"] %= 2
        self.assertEqual(gains(self.report(events)), {"0xa": 10})

    def test_gccs_static_loops_are_the_work_between_barriers(self):
        program = Program().fork("0x1").mark("omp.inlined_loop", "0xa").work(20, 20).barrier()
        program.mark("omp.inlined_loop", "0xb").work(10, 70).barrier()
        program.mark("omp.inlined_loop", "0xc").mark("omp.no_loop").work(30, 0).barrier()
        program.mark("omp.inlined_loop", "0xd").work(1, 0).loop("0xe", "dynamic", 9, 10)
        report = self.report(program.join().end())
        self.assertEqual(gains(report), {"0xa": 0, "0xb": 30, "0xe": 0})
        self.assertHas(report["openmp"]["loops"][0], schedule="static", inferred=True)
        self.assertEqual(report["marks"], [])

    def test_any_number_of_loops_without_a_barrier(self):
        program = Program().fork("0x1")
        for site in [*range(0x10, 0x30), 0x10]:
            program.loop(hex(site), "static", 1, 3)
        report = self.report(program.join().end())
        self.assertEqual(efficiencies(report), {"0x1": [0.6667, 0.6667, 1, 1]})
        self.assertHas(report["openmp"]["loops"][0], site="0x10", count=2, gain_ns=2 * MS)

    def test_ranks_that_run_side_by_side_gain_once(self):
        for _ in range(2):
            self.folder(Program().fork("0x1").loop("0xa", "static", 10, 50).join().end())
        self.assertHas(self.report(self.dir)["openmp"]["loops"][0], count=2, gain_ns=20 * MS)


harness.main()
