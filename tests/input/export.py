"""`ticktrail export` writes what was recorded, in forms that other people's programs load."""

import base64
import collections
import json
import os
import re
import shutil
from pathlib import Path

import harness
from made import CACHE, Run, handover

READERS = CACHE / "trace-readers/node_modules"


class Export(harness.Case):
    def export(self, form, run, *flags, **options):
        return self.call("ticktrail", "export", "--format", form, *flags, run, **options)

    def devtools(self, run, *flags):
        harness.need(shutil.which("node") and READERS.exists(), "node and scripts/fetch/trace-readers")
        self.export("chrome", run, "--out", self.dir / "trace.json", *flags)
        return json.loads(self.call("node", Path(__file__).with_name("devtools.mjs"), READERS, "trace.json").stdout)

    def speedscope(self, name, text):
        """The page's text, in the view that lists each frame with its total."""
        harness.need(shutil.which("chromium") and READERS.exists(), "chromium and scripts/fetch/trace-readers")
        loader = self.dir / "load.js"
        loader.write_text(f"speedscope.loadFileFromBase64('{name}', '{base64.b64encode(text.encode()).decode()}')")
        page = f"{(READERS / 'speedscope/dist/release/index.html').as_uri()}#localProfilePath={loader}&view=sandwich"
        flags = ("--headless", "--no-sandbox", "--disable-background-networking", "--disable-component-update",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--enable-unsafe-swiftshader", "--virtual-time-budget=20000")
        dom = self.call("chromium", *flags, f"--user-data-dir={self.dir / 'profile'}", "--dump-dom", page).stdout
        return " ".join(re.sub("<[^>]*>", " ", dom[dom.index("<body"):]).split())

    def test_devtools_shows_cores_vps_spans_and_arrows(self):
        seen = self.devtools(handover().save(self.out))
        tracks = {(track["process"], track["thread"]): [(part["name"], part["ts"], part.get("dur"))
                                                        for part in track["slices"] if part["cat"] != "wake"]
                  for track in seen["tracks"]}
        self.assertEqual(tracks["app.0: threads", "core 1, thread 101"],
                         [("assigner", 16, 1), ("app+0x20", 18, 2), ("guard wait", 21, 1), ("handler", 22, 2)])
        self.assertIn(("idle", 14, 12), tracks["app.0: threads", "core 0, thread 100"])
        self.assertEqual(tracks["app.0: VPs", "VP 1"],
                         [("app+0x10", 5, 3), ("blocked", 12, 11), ("ready", 23, 6), ("app+0x30", 29, 5)])
        self.assertEqual(tracks["app.0: spans in VPs", "VP 1"],
                         [("outer", 6, 27), ('in;"ner"', 30, 2), ("here", 31, None)])
        self.assertEqual(seen["arrows"], [[{"tid": 1, "ts": 7}, {"tid": 2, "ts": 18}],
                                          [{"tid": 2, "ts": 23}, {"tid": 1, "ts": 29}]])

    def test_devtools_keeps_every_unit_of_a_recorded_run(self):
        run = self.trace("overhead", "-t", 6, "-o", 40, "-i", 100).run
        recorded = collections.Counter(event["type"] for event in harness.json_events(run))
        seen = self.devtools(run)
        shown = collections.Counter(part["cat"] for track in seen["tracks"] for part in track["slices"])
        self.assertGreater(recorded["work_end"], 480)
        self.assertEqual((shown["unit"], shown["vp"]), (recorded["work_end"], recorded["work_end"]))
        self.assertGreaterEqual(len(seen["arrows"]), 6)

    def test_chrome_has_counters_a_window_and_a_process_for_each_rank(self):
        handover(rank=0).save(self.out)
        handover(name="app.1", start=100_000, rank=1).save(self.out)
        events = json.loads(self.export("chrome", self.out, "--from", "100us", "--to", "121us").stdout)["traceEvents"]
        self.assertEqual({event["args"]["name"] for event in events if event["name"] == "process_name"
                          and "threads" in event["args"]["name"]}, {"app.1 (rank 1): threads"})
        self.assertTrue(all(100 <= event["ts"] <= 121 for event in events if event["ph"] != "M"), events)
        gauges = {(event["name"], event["ts"]): event["args"]["value"] for event in events if event["ph"] == "C"}
        self.assertEqual((gauges["depth", 119], gauges["cycles per unit, thread 100", 105]), (3, 3))

    def test_chrome_groups_are_sorted_by_rank_and_no_vp_has_its_groups_id(self):
        handover(rank=1).save(self.out)
        handover(name="app.1", start=100_000, rank=0).save(self.out)
        events = json.loads(self.export("chrome", self.out).stdout)["traceEvents"]
        names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
        order = {event["pid"]: event["args"]["sort_index"] for event in events if event["name"] == "process_sort_index"}
        self.assertEqual([names[pid] for pid in sorted(names, key=order.get)],
                         ["critical path", *(f"{run}: {view}" for run in ("app.1 (rank 0)", "app.0 (rank 1)")
                                             for view in ("threads", "VPs", "spans in VPs"))])
        self.assertEqual([event for event in events if event["cat"] == "vp" and event["tid"] == event["pid"]], [])

    def test_binary_formats_get_their_names_and_spare_a_terminal(self):
        run = handover().save(self.out)
        terminal = os.openpty()
        for end in terminal:
            self.addCleanup(os.close, end)
        for form, name, magic in (("perfetto", "trace.0.pftrace", b"\n"), ("pprof", "profile.0.pb.gz", b"\x1f\x8b")):
            self.export(form, run, "--out", self.dir)
            self.assertTrue((self.dir / name).read_bytes().startswith(magic))
            self.assertIn("--out", self.export(form, run, stdout=terminal[1], status=2).stderr)
            self.assertIn("No space left", self.export(form, run, "--out", "/dev/full", status=1).stderr)

    def test_vps_beyond_31_bits_keep_tracks_of_their_own(self):
        run = Run()
        for index, vp in enumerate((1, 2**32 + 1, 2**63 + 1)):
            run.add("work_start", index * 10, vp=vp, unit=0)
            run.add("work_end", index * 10 + 5, vp=vp, unit=0)
        events = json.loads(self.export("chrome", run.save(self.out)).stdout)["traceEvents"]
        self.assertEqual(len({event["tid"] for event in events if event["cat"] == "vp" and event["tid"] < 2**31}), 3)

    def test_spans_that_overlap_do_not_share_a_track(self):
        run = Run()
        for us, (kind, name) in enumerate((("begin", "a"), ("begin", "b"), ("end", "a"), ("end", "b"))):
            run.add(kind, us * 1000, name=name, arg=0)
        events = json.loads(self.export("chrome", run.save(self.out)).stdout)["traceEvents"]
        self.assertEqual([(event["name"], event["ph"], event["ts"]) for event in events if event["cat"] == "span"],
                         [("a", "b", 0), ("a", "e", 2), ("b", "X", 1)])

    def test_speedscope_loads_both_of_its_formats(self):
        run = handover().save(self.out)
        self.assertRegex(self.speedscope("trace.json", self.export("chrome", run).stdout), r"12\.00µs \S+ idle")
        self.assertRegex(self.speedscope("spans.txt", self.export("folded", run, "--stacks", "spans").stdout),
                         r"27,000 \S+ 25,000 \S+ outer")

    def test_folded_sums_units_by_call_path_or_spans_by_nesting(self):
        handover().save(self.out)
        handover(name="app.1").save(self.out)
        units = self.export("folded", self.out)
        self.assertEqual(units.stdout.splitlines(), ["app+0x20;thread.exit 4000", "app+0x30;thread.exit 10000",
                                                     "app+0x99;app+0x10;thread.join 6000"])
        self.assertIn("--stacks spans", units.stderr)
        self.assertEqual(self.export("folded", self.out, "--stacks", "spans").stdout,
                         'outer 50000\nouter;in:"ner" 4000\n')

    def test_vms_events_have_the_twelve_names(self):
        result = self.export("vms-events", handover().save(self.out))
        lines = result.stdout.splitlines()
        self.assertEqual({line.split(", ")[1] for line in lines}, set("""
            AppResponderInvocation_start AppResponder_start AppResponder_end AssignerInvocation_start
            NextAssigner_start Assigner_start Assigner_end Work_start Work_end HwResponderInvocation_start
            Timestamp_start Timestamp_end""".split()))
        self.assertIn(f"event, Work_end, 2, 0, {2**33 + 20}, 520, 1", lines)
        self.assertEqual((len(lines), result.stderr), (24, ""))

    def test_a_vms_record_has_each_step_of_its_own_unit(self):
        records = [line.split(",") for line in self.export("vms-records", handover().save(self.out)).stdout.split()]
        steps = [str(value) for step in (13, 27, 28, 29, 34, 35) for value in (0, 2**33 + step, 500 + step)]
        self.assertEqual(records[2], ["1", "0x10", *steps, "12000", "23000"])
        self.assertEqual(records[1][:8], ["2", "0x0", "0", "0", "0", "1", str(2**33 + 16), "516"])
        self.assertEqual([len(record) for record in records], [22] * 3)

    def test_vms_formats_warn_of_their_zeros(self):
        run = Run()
        run.add("work_start", 1, 1, vp=4, unit=0)
        run.add("work_end", 2, 1, vp=4, unit=0)
        folder = run.save(self.out)
        events, records = self.export("vms-events", folder), self.export("vms-records", folder)
        self.assertEqual(events.stdout, "event, Work_start, 4, 0, 0, 0, 1\nevent, Work_end, 4, 0, 0, 0, 1\n")
        self.assertRegex(events.stderr, "warning: cycles .* written as 0")
        self.assertRegex(records.stderr, "warning: scheduler steps .* written as 0")

    def test_a_folder_gets_the_first_free_number(self):
        run = handover().save(self.out)
        (self.dir / "Counters.0.dat").write_text("older")
        self.export("vms-records", run, "--out", self.dir)
        self.assertEqual((self.dir / "Counters.0.dat").read_text(), "older")
        self.assertEqual((self.dir / "Counters.1.dat").read_text(), self.export("vms-records", run).stdout)

    def test_failures_name_their_cause_and_spare_the_recording(self):
        run = handover().save(self.out)
        before = (run / "events.csv").read_text()
        self.assertIn("overwrite", self.export("chrome", run, "--out", run / "events.csv", status=2).stderr)
        self.assertEqual((run / "events.csv").read_text(), before)
        self.assertIn("vms-records", self.export("svg", run, status=2).stderr)
        self.assertIn("--format", self.call("ticktrail", "export", run, status=2).stderr)
        self.assertIn("No space left", self.export("chrome", run, "--out", "/dev/full", status=1).stderr)


if __name__ == "__main__":
    harness.main()
