"""ticktrail on an emulated arm64 machine, whose PMU counts instructions exactly. Each class is one boot."""

import json
import shutil
import statistics
import tempfile
import unittest
from pathlib import Path

import harness
from arm64 import rig
from counters import expectations
from counters.expectations import counter_columns, notes

AREAS = ("arm64", "counters", "runtime")
ADDR2LINE = "aarch64-linux-gnu-addr2line"

# The most instructions that recording adds to a unit, as docs/counters.md states them.
PROBE = {"user": 800, "read": 800, "papi": 1200}
COUNTED_MARK = 220


def traced(*command, counters="auto", method="auto", env=None, **options):
    env = {"TICKTRAIL_COUNTERS": counters, "TICKTRAIL_COUNTER_METHOD": method, **(env or {})}
    return rig.job("ticktrail", "run", "--out", "out", "--format", "csv", "--", *command, env=env, **options)


def lifetime_jobs(method):
    """PAPI can be opened neither in a handler nor after a fork, and the `user` method holds no descriptor."""
    unlimited = int(method != "papi")
    scenarios = [("churn", 50), ("destructor",), ("handler", unlimited), ("forks", unlimited), ("crowd",)]
    scenarios += [("reuse",)] * (method != "user") + [("cancelled",)]
    jobs = {f"{method} {scenario[0]}": traced("counted", *scenario, counters="instructions,cycles", method=method)
            for scenario in scenarios}
    jobs[f"{method} evicted"] = traced("counted", "evicted", counters="instructions", method=method)
    return jobs


def compiled_jobs(areas):
    tests = rig.compiled_tests(areas)
    assert tests, f"no compiled tests in {areas}"
    return {name: rig.job(*command) for name, command in tests.items()}


def setUpModule():
    rig.build(AREAS)


class Boot(unittest.TestCase):
    @classmethod
    def boot(cls, machine, jobs):
        folder = Path(tempfile.mkdtemp(prefix="tt-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        cls.results = rig.boot(folder, machine, jobs)

    def run_of(self, name):
        return min((self.results[name].dir / "out").glob("*.0"))

    def methods(self, name):
        return {entry["name"]: entry["method"] for entry in harness.run_info(self.run_of(name))["counters"]}

    def check_all_ended_well(self):
        for name, result in self.results.items():
            with self.subTest(name):
                self.assertEqual(result.status, 0, result.stdout[-2000:] + result.stderr[-2000:])
                for run in result.dir.glob("out/*"):
                    self.assertEqual(harness.account(harness.csv_events(run))[1], 0)

    def excess(self, name, counter):
        """(size, count - size) of each known unit but the first, which also binds symbols and warms caches."""
        events = harness.csv_events(self.run_of(name))
        units = [(start["arg"], count - start["arg"])
                 for start, count in expectations.stretches(events, "work_start", "work_end", counter)][1:]
        self.assertEqual((min(units)[0], max(units)[0]), (1000, 5000000000))
        return units

    def check_known_units(self, name, counter, method):
        self.assertEqual(self.methods(name)[counter], method)
        excess = self.excess(name, counter)
        print(name, counter, "adds", [extra for _, extra in excess])
        self.assertTrue(all(0 < extra <= PROBE[method] for _, extra in excess), excess)
        # After a quarter of a second, an event leaves the fast path to see whether CPU time has been asked for.
        steady = {extra for size, extra in excess if method != "user" or size < 250_000_000}
        self.assertEqual(len(steady), 1, f"the probe's share is not constant: {excess}")

    def check_eviction(self, method):
        name = f"{method} evicted"
        marks = {event["name"]: "instructions" in event for event in harness.csv_events(self.run_of(name))
                 if event["type"] == "mark"}
        self.assertEqual(marks, {"before": True, "after": False})
        self.assertIn("multiplexed", notes(self.run_of(name), "counters")["instructions"])
        self.assertEqual(self.results[name].stderr.count("instructions is missing"), 1)


class OneExactCore(Boot):
    @classmethod
    def setUpClass(cls):
        paths = {"TICKTRAIL_SITES": "call-path"}
        cls.boot(rig.EXACT, {
            **compiled_jobs(("counters",)),
            "auto": traced("known_units"),
            "none": traced("known_units", counters="none"),
            "read": traced("known_units", counters="instructions,cycles", method="read"),
            "mixed": traced("known_units", counters="page-faults,r8,cycles:k,instructions", user="nobody", paranoid=1),
            "no user access": traced("known_units", counters="instructions", user_access=0),
            "auto without user access": traced("counted", "pages", user_access=0),
            "user without user access": traced("counted", "pages", counters="cycles", method="user", user_access=0),
            "paranoid": traced("counted", "pages", counters="instructions", user="nobody", paranoid=3),
            "no such event": traced("counted", "pages", counters="cache-misses,page-faults", user="nobody"),
            "filtered": traced("counted", "filtered"),
            "command": rig.job("ticktrail", "counters", "--json"),
            "paths": traced("sited", rig.BUILD / "tests/bin/libframe-256.so", env=paths),
            "overhead": traced("overhead", "-t", 4, "-o", 20, "-i", 1000),
            **lifetime_jobs("user"), **lifetime_jobs("read")})

    def test_every_command_ends_well_and_loses_nothing(self):
        self.check_all_ended_well()

    def test_events_use_rseq_and_the_virtual_counter(self):
        info = harness.run_info(self.run_of("auto"))
        self.assertEqual((info["rings"]["method"], info["clock"]["source"]), ("rseq", "cntvct"))
        # An instruction takes a nanosecond here, and the kernel's ticks take a little more.
        events = harness.csv_events(self.run_of("auto"))
        longest = max(took for _, took in expectations.stretches(events, "work_start", "work_end", "ts"))
        self.assertTrue(5e9 <= longest < 5.5e9, longest)

    def test_auto_reads_cycles_and_instructions_from_user_space(self):
        self.assertEqual(counter_columns(self.run_of("auto")), ["cycles", "instructions"])
        self.check_known_units("auto", "instructions", "user")
        self.check_known_units("auto", "cycles", "user")

    def test_two_counters_add_little_but_their_reads_to_the_fast_path(self):
        def instructions(name):
            marks = [event["ts"] for event in harness.csv_events(self.run_of(name)) if event["type"] == "mark"]
            return statistics.median(later - earlier for earlier, later in zip(marks, marks[16:])) / 16
        plain, counted = instructions("none"), instructions("auto")
        print("instructions for a mark:", plain, "and with two counters", counted)
        self.assertTrue(0 < plain < counted <= COUNTED_MARK, (plain, counted))

    def test_one_read_gives_the_group(self):
        self.check_known_units("read", "instructions", "read")
        self.check_known_units("read", "cycles", "read")

    def test_methods_modes_and_raw_codes_mix(self):
        self.assertEqual(self.methods("mixed"),
                         {"page-faults": "read", "r8": "user", "cycles:k": "user", "instructions": "user"})
        for counter in ("r8", "instructions"):
            self.assertTrue(all(0 < extra < 2 * PROBE["read"] for _, extra in self.excess("mixed", counter)))
        self.assertTrue(all(size + extra < 5 for size, extra in self.excess("mixed", "page-faults")))
        size, extra = max(self.excess("mixed", "cycles:k"))
        self.assertTrue(0 < size + extra < size / 10)

    def test_without_user_access_only_named_counters_fall_back_to_read(self):
        self.check_known_units("no user access", "instructions", "read")
        for name, lines in (("auto without user access", 0), ("user without user access", 1)):
            self.assertEqual(counter_columns(self.run_of(name)), [])
            self.assertIn("perf_user_access=1", notes(self.run_of(name), "counters_missing")["cycles"])
            self.assertEqual(self.results[name].stderr.count("cannot count"), lines)

    def test_a_refused_counter_has_a_cause_and_no_column(self):
        self.assertEqual(counter_columns(self.run_of("paranoid")), [])
        self.assertRegex(self.results["paranoid"].stderr, "cannot count instructions: .*perf_event_paranoid=2")
        self.assertIn("does not offer", notes(self.run_of("no such event"), "counters_missing")["cache-misses"])
        expectations.check_thousand_faults(self, self.run_of("no such event"))

    def test_a_counter_that_missed_some_time_is_absent_from_then_on(self):
        self.check_eviction("user")
        self.check_eviction("read")

    def test_the_command_finds_user_space_cheaper(self):
        answer = json.loads(self.results["command"].stdout)
        methods = next(counter["methods"] for counter in answer["counters"] if counter["name"] == "instructions")
        self.assertEqual(answer["auto"], ["cycles", "instructions"])
        self.assertLess(methods["user"]["read_ns"], methods["read"]["read_ns"])

    def test_call_paths(self):
        expectations.check_paths(self, self.run_of("paths"), ADDR2LINE)

    def test_every_event_of_the_runtime_has_rising_counts(self):
        totals = {}
        for event in harness.csv_events(self.run_of("overhead")):
            if "tid" in event:
                self.assertGreater(event["instructions"], totals.get(event["tid"], 0), event)
                totals[event["tid"]] = event["instructions"]
        self.assertTrue(totals)
        self.assertNotIn("clock ticks", self.results["overhead"].stdout)


class Papi(Boot):
    @classmethod
    def setUpClass(cls):
        cls.boot(rig.KNOWN_TO_PAPI, {
            "user mode": traced("known_units", counters="instructions:u,page-faults", method="papi"),
            "preset": traced("known_units", counters="PAPI_TOT_INS,PAPI_NO_SUCH", method="papi", user="nobody"),
            "both modes": traced("known_units", method="papi"),
            **lifetime_jobs("papi")})

    def test_every_command_ends_well_and_loses_nothing(self):
        self.check_all_ended_well()

    def test_perfs_names_and_presets_count_known_units(self):
        self.check_known_units("user mode", "instructions:u", "papi")
        self.check_known_units("preset", "PAPI_TOT_INS", "papi")
        self.assertIn("user mode only", notes(self.run_of("preset"), "counters")["PAPI_TOT_INS"])
        self.assertIn("papi_avail", notes(self.run_of("preset"), "counters_missing")["PAPI_NO_SUCH"])

    def test_kernel_mode_counts_too_where_it_is_allowed(self):
        size, extra = max(self.excess("both modes", "instructions"))
        self.assertTrue(100 * PROBE["papi"] < extra < size / 10, extra)

    def test_a_counter_that_missed_some_time_is_absent_from_then_on(self):
        self.check_eviction("papi")


class TwoCores(Boot):
    @classmethod
    def setUpClass(cls):
        cls.boot(rig.TWO_CORES, {
            "vps": traced("paging_vps", counters="page-faults",
                          env={"TICKTRAIL_SITES": "call-path", "TICKTRAIL_DETAIL": "work"}),
            "plain": traced("overhead", "-t", 8, "-o", 20, "-i", 100, counters="none"),
            "migrate by user": traced("counted", "migrate", counters="cycles", method="user"),
            "migrate by read": traced("counted", "migrate", counters="cycles", method="read"),
            **compiled_jobs(("runtime",))})

    def test_every_command_ends_well_and_loses_nothing(self):
        self.check_all_ended_well()

    def test_a_vp_keeps_its_counts_and_its_paths_between_cores(self):
        expectations.check_moving_vps(self, self.run_of("vps"))
        expectations.check_vp_paths(self, self.run_of("vps"), ADDR2LINE)

    def test_the_fast_path_records_whole_units(self):
        events = harness.csv_events(self.run_of("plain"))
        units = [{(event["vp"], event["unit"]) for event in events if event["type"] == kind}
                 for kind in ("work_start", "work_end")]
        self.assertEqual(units[0], units[1])
        self.assertGreaterEqual(len(units[0]), 2 * 8 * 20)


harness.main()
