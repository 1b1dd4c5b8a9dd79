"""What takes a snapshot, and what does not."""

import json
import os
import signal
import subprocess
import time

import harness
from flying import LOSSLESS, PIPES, Case, about, tell
from harness import json_events, need, program, run_info, wait_for

HOUR = ("--keep-last", "1h")


def named(events, name):
    return [(event["type"], event["arg"]) for event in events if event.get("name") == name]


class Triggers(Case):
    def test_nothing_is_written_until_a_span_is_slow(self):
        self.collector(*HOUR, "--trigger", "req* > 20ms", "--trigger", "patient>1h")
        app = self.app()
        tell(app, "begin patient 0", "spans quick 100", "sleep - 30", "end patient 0")
        self.drained(202)
        self.assertEqual((list(self.out.iterdir()), self.keep()["fired"]), ([], 0))
        tell(app, "begin request 7", "sleep - 30", "end request 7")
        run = wait_for(lambda: [run for run in self.snapshots(1) if "end_ns" in about(run)["triggers"][0]],
                       "its end")[0]
        events = self.check(run)
        begin, end = events[-2:]
        self.assertEqual(len(events), 204)
        self.assertEqual(about(run)["triggers"],
                         [{"kind": "span", "run": "told.0", "rule": "req* > 20ms", "name": "request",
                           "ts": end["ts"], "tid": app.pid, "begin_ns": begin["ts"], "end_ns": end["ts"]}])

    def test_a_span_that_stays_open_fires_and_fires_again_as_it_ends(self):
        self.collector("--keep-last", "50ms", "--trigger", "request>400ms")
        app = self.app()
        tell(app, "begin request 7", "marks filler 3000")
        first, = self.snapshots(1)
        self.assertEqual(named(self.check(first), "request"), [("begin", 7)])
        trigger, = about(first)["triggers"]
        self.assertLess(trigger["begin_ns"], about(first)["from_ns"])
        self.assertNotIn("end_ns", trigger)
        tell(app, "end request 8")
        self.assertEqual(named(self.check(self.snapshots(2)[1]), "request"), [("begin", 7), ("end", 8)])

    def test_a_lost_end_is_no_open_span(self):
        collector = self.collector(*HOUR, "--trigger", "request>1ms")
        collector.send_signal(signal.SIGSTOP)
        app = self.app({"TICKTRAIL_ON_FULL": "drop", "TICKTRAIL_RING_SIZE": "4K"},
                       preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
        tell(app, "begin request 0", "marks filler 1000", "end request 0", "sleep - 5")
        collector.send_signal(signal.SIGCONT)
        self.drained(1002)
        run, = self.snapshot()
        self.check(run)
        self.assertEqual((self.keep()["fired"], run_info(run)["totals"]["emitted"]), (1, 1002))

    def test_a_span_open_at_the_end_counts_only_until_then(self):
        collector = self.collector(*HOUR, "--trigger", "cut>1s", "--trigger", "slow>5ms")
        collector.send_signal(signal.SIGSTOP)
        began = time.monotonic()
        for ending in ("", "vanish - 0\n"):
            self.call("told", input=f"begin cut 0\n{ending}")
        allowed = {"slow"} if time.monotonic() - began < 1 else {"slow", "cut"}
        self.call("told", input="begin slow 0\nsleep - 1100\n")
        collector.send_signal(signal.SIGCONT)
        wait_for(lambda: len(self.status()["ended"]) == 3, "their ends")
        spans = [trigger for run in self.snapshots(self.keep()["fired"]) for trigger in about(run)["triggers"]]
        names = {trigger["name"] for trigger in spans if trigger["kind"] == "span"}
        self.assertTrue({"slow"} <= names <= allowed, names)

    def test_a_late_collector_catches_up_with_the_programs_call(self):
        collector = self.collector(*HOUR, "--format", "jsonl")
        collector.send_signal(signal.SIGSTOP)
        tell(self.app(), "marks filler 20000", "snapshot now 0", "sleep - 2200")
        collector.send_signal(signal.SIGCONT)
        self.assertEqual(named(json_events(*self.snapshots(1)), "now"), [("mark", 0)])

    def test_the_first_span_after_a_pause_in_recording_fires(self):
        self.collector(*HOUR, "--trigger", "request>1ms")
        app = self.app()
        tell(app, "marks m 1")
        self.drained(1)
        for detail in ("off", "spans"):
            self.call("ticktrail", "set", "--run", app.pid, "--detail", detail)
        self.status()  # by its answer, the collector has had a turn
        tell(app, "begin request 0")
        wait_for(lambda: self.keep()["fired"], "the trigger")

    def test_a_mark_a_gauge_and_the_program_itself(self):
        self.collector(*HOUR, "--trigger", "mark:miss", "--trigger", "depth>10")
        app = self.app()
        steps = [(["marks hit 5", "value miss 99", "marks miss 1"], {"kind": "mark", "name": "miss"}),
                 (["value depth 10", "value depth 11", "value depth 12"], {"kind": "gauge", "value": 11}),
                 (["value depth 13", "value depth 3", "value depth 14"], {"kind": "gauge", "value": 14}),
                 (['snapshot =odd,"one" 0'], {"kind": "program", "name": '=odd,"one"'})]
        for count, (lines, expected) in enumerate(steps, 1):
            tell(app, *lines)
            run = self.snapshots(count)[-1]
            trigger, = about(run)["triggers"]
            self.assertEqual({key: trigger[key] for key in expected}, expected)
        self.assertEqual(named(self.check(run), '=odd,"one"'), [("mark", 0)])
        self.assertEqual(len({run_info(run)[key] if key == "id" else run_info(run)[key]["id"]
                              for run in self.runs() for key in ("id", "job")}), 8)

    def test_a_kill_does_and_an_exit_does_not(self):
        self.collector(*HOUR)
        calm, doomed = self.app(), self.app()
        tell(calm, "marks calm 5")
        calm.stdin.close()
        wait_for(lambda: self.status()["ended"], "the exit")
        tell(doomed, "marks last 5")
        doomed.kill()
        run, = self.snapshots(1)
        self.assertEqual(named(self.check(run, "died"), "last"), [("mark", arg) for arg in range(5)])
        self.assertEqual([trigger["kind"] for trigger in about(run)["triggers"]], ["died"])

    def test_the_command_takes_one_run_or_all(self):
        self.collector(*HOUR)
        self.assertIn("no program of yours", self.call("ticktrail", "snapshot", status=1).stderr)
        apps = [self.app(), self.app()]
        for app in apps:
            tell(app, "marks m 5")
        self.drained(10)
        self.assertEqual([run_info(run)["pid"] for run in self.snapshot("--run", apps[1].pid)], [apps[1].pid])
        self.assertEqual({run_info(run)["pid"] for run in self.snapshot()}, {app.pid for app in apps})
        self.assertIn("no run called 'x.9'", self.call("ticktrail", "snapshot", "--run", "x.9", status=1).stderr)

    def test_set_replaces_the_triggers_even_for_a_span_that_is_open(self):
        self.collector(*HOUR, "--trigger", "mark:old")
        app = self.app()
        tell(app, "begin request 0")
        self.drained(1)
        self.call("ticktrail", "set", "--trigger", "request>1ms", "--trigger", "mark:new")
        tell(app, "marks old 1")
        run, = self.snapshots(1)
        self.assertEqual([trigger["rule"] for trigger in about(run)["triggers"]], ["request>1ms"])
        self.call("ticktrail", "set", "--run", "told.0", "--trigger", "none")
        tell(app, "marks new 1", "end request 0")
        tell(self.app(), "marks new 1")
        self.assertEqual(about(self.snapshots(2)[1])["of"], "told.2")
        self.assertEqual(self.keep()["fired"], 2)

    def test_bad_settings_are_refused_at_the_start(self):
        example = "'request>20ms'"
        cases = [(*HOUR, "--trigger", rule, example)
                 for rule in ("request", ">20ms", "a>", "a>fast", "a>-1", "mark:", "a" * 300 + ">1")]
        cases += [("--keep-last", window, "such as 2s") for window in ("2", "0s", "1K", "soon")]
        cases += [("--trigger", "a>1ms", "--keep-last 2s"), (*HOUR, "--format", "none", "--format")]
        for *flags, advice in cases:
            self.assertIn(advice, self.call("ticktraild", "--out", self.out, *flags, status=2).stderr)
            for command in ("run", "profile"):
                self.assertIn(advice, self.call("ticktrail", command, *flags, "touch", "ran", status=2).stderr)
        self.assertIn(example, self.call("ticktrail", "set", "--trigger", "request", status=2).stderr)
        self.assertEqual(list(self.dir.iterdir()), [])
        self.collector()
        for command in (["snapshot"], ["set", "--trigger", "a>1"]):
            self.assertIn("--keep-last", self.call("ticktrail", *command, status=1).stderr)


class Jobs(Case):
    def test_run_says_what_never_fired(self):
        result = self.trace("told", flags=[*HOUR, "--trigger", "request>20"], input="spans request 5\n")
        self.assertEqual(result.runs, [])
        self.assertIn("no gauge matched the name in the trigger 'request>20'. For a span", result.stderr)
        self.assertIn("nothing triggered in 10 events", result.stderr)

    def test_a_snapshot_has_the_whole_job_and_the_command_finds_it(self):
        script = f"echo marks early 3 | {program('told')} >/dev/null; {program('told')}"
        job = self.start("ticktrail", "run", "--out", self.out, *HOUR, "sh", "-c", script,
                         stderr=subprocess.PIPE, **PIPES)
        tell(job, "marks late 2")
        self.call("ticktrail", "set", "--trigger", "mark:never")
        runs = wait_for(lambda: self.snapshot(status=None), "the run to begin")
        self.assertEqual(sorted(len(self.check(run)) for run in runs), [2, 3])
        self.assertEqual(len({run_info(run)["job"]["id"] for run in runs}), 1)
        self.assertIn("1 snapshot for 1 trigger (0 skipped), out of 5 events", job.communicate("")[1])

    def test_a_window_stays_within_delay_and_duration(self):
        flags = [*HOUR, "--delay", "300ms", "--duration", "1500ms"]
        run, = self.trace("told", flags=flags, input="sleep - 400\nmarks m 1\n" * 6 + "snapshot late 0\n").runs
        self.check(run)
        self.assertLessEqual(about(run)["to_ns"] - about(run)["from_ns"], 1_500_000_000)

    def test_max_size_is_shared_by_the_folders_and_what_it_cuts_is_counted(self):
        script = "for i in 1 2 3; do echo marks m 20000 | $0; done; echo snapshot now 0 | $0"
        for size, is_cut in (("2M", False), ("100K", True)):
            self.out = self.dir / size
            result = self.call("ticktrail", "run", "--out", self.out, *HOUR, "--max-size", size, "sh", "-c", script,
                               program("told"), env=LOSSLESS)
            lost = sum(run_info(run)["totals"]["lost"] for run in self.runs())
            self.assertEqual((len(self.runs()), lost > 0), (4, is_cut))
            self.assertIn(f"({lost:,} lost)", result.stderr)

    def test_profile_catches_the_crash_of_any_program(self):
        work = "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; kill -KILL $$"
        result = self.call("ticktrail", "profile", "--out", self.out, "--keep-last", "100ms", "sh", "-c", work,
                           status=137)
        need("without the kernel's events" not in result.stderr, "kernel events")
        run, = [run for run in self.runs() if "kernel" in run_info(run)["annotations"]]
        self.assertEqual([trigger["kind"] for trigger in about(run)["triggers"]], ["died"])
        report = json.loads(self.call("ticktrail", "report", "--json", run).stdout)
        self.assertEqual(report["contradictions"], [])

    def test_the_kernels_threads_and_frames_come_from_before_the_window(self):
        job = self.start("ticktrail", "run", "--kernel", "--out", self.out, "--keep-last", "20ms", program("told"),
                         stderr=subprocess.PIPE, **PIPES)
        tell(job, "wander - 20000", "sleep - 300", "wander - 20000", "snapshot now 0")
        need("without the kernel's events" not in job.communicate("")[1], "kernel events")
        run, = [run for run in self.runs() if "kernel" in run_info(run)["annotations"]]
        defined, known, used = {0}, set(), 0
        for event in self.check(run):
            if event["type"] in ("frame", "sample", "switch_out"):
                self.assertIn(event.get("arg", 0), defined)
                used += "arg" in event
            defined |= {event["unit"]} if event["type"] == "frame" else set()
            known |= {event["arg"]} if event["type"] == "fork" else set()
            known |= {event["tid"]} if event["type"] == "thread_name" else set()
        self.assertGreater(used, 0)
        self.assertEqual({event["tid"] for event in json_events(run) if "tid" in event} - known, set())


harness.main()
