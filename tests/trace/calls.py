"""What each call of trace.h puts in the files."""

import os
import resource
import shutil
import statistics

from harness import SOURCE, Case, account, csv_events, json_events, main, need, program, run_info


class Calls(Case):
    def events(self, *args, name="scenes", **options):
        self.result = self.trace(name, *args, **options)
        events = json_events(self.result.run)
        self.assertEqual(events, csv_events(self.result.run))
        self.assertEqual(account(events)[1], 0)
        self.assertEqual((events[0]["type"], events[-1]["type"], events[-1]["name"]),
                         ("run_start", "run_end", "exited"))
        return [event for event in events[1:-1] if event["type"] not in ("host_steal", "stall")]

    def test_fields_are_exact_and_absent_when_they_do_not_apply(self):
        for name in ("scenes", "scenes-static"):
            events = self.events("calls", name=name)
            self.assertEqual({event["tid"] for event in events}, {int(self.result.stdout)})
            self.assertEqual([[event.get(key) for key in ("type", "vp", "unit", "name", "arg")] for event in events], [
                ["begin", None, None, "step", 0], ["value", None, None, "step", 1],
                ["mark", None, None, "step", 2**64 - 1], ["end", None, None, "step", 7], ["steal", 9, None, None, 0]])
            self.assertEqual(events[-1]["site"], "0x1234")
            info = run_info(self.result.run)
            self.assertEqual((info["rank"], info["command"]), (3, [program(name), "calls"]))

    def test_a_site_is_the_line_of_the_call_even_when_that_comes_last(self):
        need(shutil.which("addr2line"), "addr2line")
        source = (SOURCE / "tests/trace/scenes.c").read_text().splitlines()
        events = self.events("calls")
        for event, comment in ((events[0], "site: begin"), (events[2], "site: last call")):
            module, offset = event["site"].split("+")
            self.assertEqual(module, "scenes")
            place = self.call("addr2line", "-e", program("scenes"), hex(int(offset, 16) - 1)).stdout
            self.assertIn(comment, source[int(place.split(":")[1].split()[0]) - 1])

    def test_a_plugin_s_file_is_found_however_it_was_opened(self):
        path = os.path.realpath(program("libmarking_plugin.so"))
        mark, = self.events("plugin", os.path.dirname(path), "./libmarking_plugin.so")
        modules = {module["name"]: module["path"] for module in run_info(self.result.run)["modules"]}
        self.assertEqual(modules[mark["site"].split("+")[0]], path)

    def test_our_descriptors_are_out_of_a_script_s_way(self):
        self.collector()
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        for limit, ours in ((64, [48, 49]), (1024, [992, 993]), (hard, [992, 993])):
            result = self.call("scenes", "descriptors", env={"TICKTRAIL_COUNTERS": "none"},
                               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard)))
            self.assertEqual(list(map(int, result.stdout.split())), ours)

    def test_recording_raises_no_floating_point_flag(self):
        self.assertIn("task-clock", self.events("flags")[-1])

    def test_a_name_stays_text(self):
        names = {b'a,"b"': 'a,"b"', b"two\nlines\x7f": r"two\x0alines\x7f", "żółw 🐢".encode(): "żółw 🐢",
                 b"\xff\xc0\xaf\xed\xa0\x80\xe2\x82": r"\xff\xc0\xaf\xed\xa0\x80\xe2\x82", b"=1+1": "=1+1",
                 b"'q": "'q", b"-1,": "-1,", b"back\\slash": "back\\slash", b"\x01" * 4096: r"\x01" * 4096}
        events = self.events("names", *map(os.fsdecode, names))
        self.assertEqual([event["name"] for event in events], list(names.values()))
        text = (self.result.run / "events.csv").read_text()
        for guarded in (",'=1+1,", ",''q,", ',"\'-1,",'):
            self.assertIn(guarded, text)

    def test_a_name_that_is_too_long_is_cut_with_a_warning(self):
        self.assertEqual(self.events("names", "x" * 5000)[0]["name"], "x" * 4096)
        self.assertIn("longer than 4,096 bytes", self.result.stderr)

    def test_spans_carry_the_innermost_unit_at_each_detail(self):
        expected = [(depth, depth, depth * 10) for depth in range(100, 0, -1)] + [(0, None, None)]
        for detail, types in (("full", {"assigner_start", "work_start", "work_end"}),
                              (" Work ", {"work_start", "work_end"}), ("SPANS", set())):
            events = self.events("nesting", env={"TICKTRAIL_DETAIL": detail})
            self.assertEqual({event["type"] for event in events}, types | {"mark"})
            self.assertEqual([(e["arg"], e.get("vp"), e.get("unit")) for e in events if e["type"] == "mark"], expected)
        self.assertEqual(self.trace("scenes", "nesting", env={"TICKTRAIL_DETAIL": "off"}).runs, [])

    def test_vp_ids_start_at_1_and_are_unique(self):
        ids = [event["arg"] for event in self.events("ids")]
        self.assertEqual((min(ids), len(set(ids))), (1, 40000))

    def test_a_cause_comes_before_its_effect(self):
        for kind, env in (("units", {}), ("units", {"TICKTRAIL_RING_METHOD": "portable"}),
                          ("marks", {"TICKTRAIL_CLOCK": "monotonic"})):
            turns = [event.get("arg", 0) for event in self.events("causes", kind, env=env)]
            self.assertEqual(len(set(turns)), 30000)
            self.assertEqual([pair for pair in zip(turns, turns[1:]) if pair[0] > pair[1]][:4], [], env)

    def test_ts_keeps_to_the_monotonic_clock(self):
        events = self.events("times")
        offsets = [event["ts"] - event["arg"] for event in events[1::2]]
        self.assertLess(abs(statistics.median(offsets[:50]) - statistics.median(offsets[-50:])), 20000)

    def test_without_a_collector_the_program_runs_quietly(self):
        result = self.call("storm", 4, 200000, 0)
        self.assertEqual((result.stdout, result.stderr), ("800000\n", ""))

    def test_a_bad_value_gets_one_line_and_the_default(self):
        for variable, takes in (("DETAIL", "full, work"), ("ON_FULL", "drop or block"), ("RING_SIZE", "16M"),
                                ("BLOCK_TIMEOUT", "5s"), ("SITES", "call-path"), ("CLOCK", "monotonic"),
                                ("RING_METHOD", "portable"), ("PREFAULT", "on")):
            result = self.call("scenes", "calls", env={f"TICKTRAIL_{variable}": "12 parsecs"})
            self.assertRegex(result.stderr, rf"\Aticktrail: TICKTRAIL_{variable}=12 parsecs .*{takes}.*\n\Z")
        self.assertEqual(len(self.events("calls", env={"TICKTRAIL_DETAIL": "loud", "TICKTRAIL_PREFAULT": "on",
                                                       "TICKTRAIL_RING_SIZE": " 1.5 MiB"})), 5)
        self.assertEqual(run_info(self.result.run)["rings"]["bytes"], 2 << 20)


main()
