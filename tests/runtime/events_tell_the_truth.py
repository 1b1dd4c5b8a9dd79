"""The runtime's event stream, as `ticktrail run` writes it."""

import os
import re
from collections import defaultdict

import sites
from harness import SANITIZE, Case, account, json_events, main, need, run_info
from sites import SCENES

LETTERS = {"timestamp_start": "T", "timestamp_end": "t", "work_start": "W", "work_end": "w",
           "hw_responder_invocation_start": "h", "app_responder_invocation_start": "i", "app_responder_start": "R",
           "app_responder_end": "r", "assigner_invocation_start": "F", "next_assigner_start": "N",
           "assigner_start": "A", "assigner_end": "a", "steal": "s", "vp_create": "c", "vp_exit": "x", "block": "b",
           "unblock": "u", "depend": "d", "idle_start": "I", "idle_end": "j"}
TWELVE = list(LETTERS)[:12]
HOLDS = ("lock_acquire", "lock_release")
ASSIGNING = "[us]*FAs?a(?:NAa)*"
GRAMMAR = re.compile(f"c?T(?:{ASSIGNING}(?:I[us]*j|(?:W[cud]*wh)+(?:iRx?[cud]*b?r)+))+t")
WORK_GRAMMAR = re.compile("c?T(?:[cudsxb]|I[us]*j|W[cud]*w)+t")


class Stream(Case):
    def events(self, *command, **options):
        result = self.trace(*command, **options)
        events = json_events(result.run)
        self.assertEqual(account(events)[1], 0)
        self.output = result.stdout
        return [event for event in events if "tid" in event and event["type"] != "stall"]

    def check_cores(self, events, grammar):
        """Each core's events follow the loop, and name the VP that the step is really about."""
        by_thread, running = defaultdict(list), {}
        for event in events:
            if event["type"] in HOLDS:
                self.assertEqual(running.get(event["tid"]), event["vp"], event)
            elif event.get("name") != "adapter.holds_skipped":
                by_thread[event["tid"]].append(event)
            if event["type"] in ("work_start", "work_end"):
                running[event["tid"]] = event["type"] == "work_start" and event["vp"]
        for own in by_thread.values():
            self.assertEqual(len({event["core"] for event in own}), 1, "a core's thread is pinned")
            self.assertTrue(grammar.fullmatch("".join(LETTERS[event["type"]] for event in own)), own[:40])
            units = defaultdict(list)
            for event in own:
                if "vp" in event:
                    units[event["type"]].append((event["vp"], event["unit"]))
                    self.assertNotIn(LETTERS[event["type"]], "TtFNAIj")
            for kind in ["work_end"] + (["assigner_end"] + TWELVE[4:8]) * (grammar is GRAMMAR):
                self.assertEqual(units[kind], units["work_start"], kind)

    def check_causes(self, events):
        """Replays each VP's life in the order of the file, and in the order of time."""
        state, unit, last_ts, core = {}, {}, {}, {}
        steps = {"vp_create": (None, "ready"), "work_start": ("ready", "running"), "work_end": ("running", "ready"),
                 "block": ("ready", "blocked"), "unblock": ("blocked", "ready"), "vp_exit": ("ready", "ended"),
                 "steal": ("ready", "ready")}
        for event in sorted((event for event in events if event["type"] in steps), key=lambda event: event["ts"]):
            kind, vp = event["type"], event["vp"]
            self.assertEqual(state.get(vp), steps[kind][0], event)
            self.assertEqual(event["unit"], unit.get(vp, 0) - (kind in ("block", "vp_exit")), event)
            if kind in ("vp_create", "unblock") and "arg" in event:
                self.assertEqual(core[event["arg"]], event["core"], event)
            if kind == "steal":
                self.assertEqual(event["arg"], core[vp], event)
                self.assertNotEqual(event["arg"], event["core"])
            elif kind not in ("vp_create", "unblock"):
                self.assertEqual(event["core"], core[vp], f"moved without a steal: {event}")
            state[vp], core[vp], last_ts[vp] = steps[kind][1], event["core"], event["ts"]
            unit[vp] = unit.get(vp, 0) + (kind == "work_end")
        self.assertEqual(set(state.values()), {"ended"})
        for event in events:
            if event["type"] == "depend" and event["name"] in ("task.sync", "thread.join"):
                self.assertLessEqual(last_ts[event["arg"]], event["ts"], event)

    def test_overhead_shows_all_twelve_and_sends_every_call_through_the_master(self):
        events = self.events("overhead", "-t", 8, "-o", 100, "-i", 1000, env={"TICKTRAIL_SLOTS": "3"})
        self.assertLessEqual(set(TWELVE), {event["type"] for event in events})
        self.assertEqual({event["arg"] for event in events if event["type"] == "assigner_end"}, {0, 1, 2})
        requests = [event["name"] for event in events if event["type"] == "work_end"]
        self.assertEqual(requests.count("thread.mutex_unlock"), 8 * 100 + 9)
        self.check_cores(events, GRAMMAR)
        self.check_causes(events)

    def test_uncontended_calls_end_no_unit(self):
        events = self.events("overhead", "-t", 8, "-o", 100, "--fast")
        self.assertLess(sum(event["type"] == "work_end" for event in events), 50)

    def test_causes_come_first_on_every_core(self):
        need(len(os.sched_getaffinity(0)) > 1, "two CPUs")
        for scene, slots, detail in (("bustle", 1, "full"), ("bustle", 1, "work"), ("bustle", 3, "full"),
                                     ("slow-bustle", 2, "full")):
            with self.subTest(scene=scene, slots=slots, detail=detail):
                events = self.events(SCENES, scene, env={"TICKTRAIL_SLOTS": str(slots), "TICKTRAIL_DETAIL": detail})
                kinds = {event["type"] for event in events}
                self.assertLessEqual(set(list(LETTERS)[12:]), kinds)
                self.check_cores(events, GRAMMAR if detail == "full" else WORK_GRAMMAR)
                self.check_causes(events)

    def test_a_sync_accounts_for_every_task(self):
        events = self.events("tasksort", 200_000, env={"TICKTRAIL_DETAIL": "work"})
        spawned = [(event["arg"], event["vp"]) for event in events if event.get("name") == "task.spawn" and
                   event["type"] == "vp_create"]
        awaited = [(event["vp"], event["arg"]) for event in events if event["type"] in ("depend", "unblock")]
        self.assertEqual(len(spawned), 63)
        self.assertCountEqual(awaited, spawned)

    def test_a_story_is_told_exactly(self):
        def told(event):
            kind, site = event["type"], event.get("site")
            is_return = kind == "work_end" and event["vp"] != 1 and event["name"].endswith(".exit")
            look_up = sites.function if is_return else sites.label
            where = look_up(site) if site and kind not in ("begin", "end") else None
            arg = event.get("arg") if kind != "block" else "mutex" if event.get("arg") == int(self.output) else None
            parts = (kind, f"{event['vp']}.{event['unit']}", event.get("name"), where, arg)
            return " ".join(str(part) for part in parts if part is not None)

        expected = """vp_create 1.0
            vp_create 2.0 thread.create create 1
            work_end 1.0 thread.yield one-branch
            begin 2.0 contend 2
            work_end 2.0 thread.mutex_lock tail-call
            block 2.0 thread.mutex_lock mutex
            work_end 1.1 thread.cond_wait wait
            unblock 2.1 1
            block 1.1 thread.cond_wait
            end 2.1 contend 2
            unblock 1.2 2
            work_end 2.1 channel.send send
            block 2.1 channel.send
            unblock 2.2 1
            depend 1.2 channel.receive 2
            work_end 1.2 thread.yield other-branch
            work_end 2.2 thread.exit contend
            vp_exit 2.2
            depend 1.3 thread.join 2
            work_end 1.3 task.spawn spawn
            vp_create 3.0 task.spawn spawn 1
            work_end 3.0 task.exit identity
            vp_exit 3.0
            depend 1.4 task.sync 3
            work_end 1.4 thread.nanosleep sleep
            block 1.4 thread.nanosleep
            unblock 1.5
            work_end 1.5 vp.exit exit
            vp_exit 1.5"""
        kinds = ("vp_create", "vp_exit", "work_end", "block", "unblock", "depend", "begin", "end")
        for detail in ("full", "work"):
            events = self.events(SCENES, "story", env={"TICKTRAIL_DETAIL": detail})
            self.assertEqual([told(event) for event in events if event["type"] in kinds], re.split(r"\n +", expected))

    def test_a_mutex_s_holds_are_recorded_from_the_first_wait(self):
        holds = [event for event in self.events(SCENES, "holds") if event["type"] in HOLDS]
        self.assertEqual([(event["type"], event["vp"], sites.label(event["site"])) for event in holds],
                         [("lock_release", 1, "holder")] +
                         [(kind, *hold) for hold in ((2, "waiter"), (1, "try"), (2, "woken")) for kind in HOLDS])
        self.assertEqual(len({event["arg"] for event in holds}), 1)

    def test_time_off_the_cpu_can_be_told_from_work(self):
        *_, start, end = (event for event in self.events(SCENES, "off-cpu") if "task-clock" in event)
        self.assertEqual(end["type"], "work_end")
        self.assertTrue(40e6 <= end["task-clock"] - start["task-clock"] < end["ts"] - start["ts"] - 90e6, (start, end))

    def test_dropped_events_are_counted_exactly(self):
        def emitted(scene, **env):
            run = self.trace(SCENES, scene, env={"ROUNDS": "2000", **env}).run
            written, self.lost = account(json_events(run))
            self.assertEqual(run_info(run)["totals"]["emitted"], written + self.lost)
            return written + self.lost

        for scene, detail in (("turns", "full"), ("turns", "work"), ("churn", "full")):
            with self.subTest(scene=scene, detail=detail):
                whole = emitted(scene, TICKTRAIL_DETAIL=detail)
                self.assertEqual(emitted(scene, TICKTRAIL_DETAIL=detail, TICKTRAIL_ON_FULL="drop",
                                         TICKTRAIL_RING_SIZE="4K"), whole)
                self.assertGreater(self.lost, 0)

    def test_a_call_path_runs_through_the_vps_own_stack(self):
        events = self.events(SCENES, "story", env={"TICKTRAIL_SITES": "call-path"})
        path = next(event["site"] for event in events if event["type"] == "work_end" and event["vp"] == 2).split(";")
        self.assertEqual([sites.label(site) for site in path[:2]], ["tail-call", "its-caller"])

    def test_the_last_cpu_alone_is_used_under_its_own_number(self):
        cpu = max(os.sched_getaffinity(0))
        events = self.events("overhead", "-o", 10, preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
        self.assertEqual({event["core"] for event in events}, {cpu})

    def test_a_unit_keeps_both_of_its_readings(self):
        if SANITIZE:
            self.skipTest("covered without a sanitizer")
        events = self.events("overhead", "-t", 2, "-o", 5, "-i", 200_000, env={"TICKTRAIL_COUNTERS": "task-clock"})
        need(any("task-clock" in event for event in events), "perf events")
        starts = {(event["vp"], event["unit"]): event for event in events if event["type"] == "work_start"}
        for end in (event for event in events if event["type"] == "work_end"):
            self.assertLess(starts[end["vp"], end["unit"]]["task-clock"], end["task-clock"])

    def test_the_pool_records_like_the_runtime(self):
        events = self.events("pool", 100_000, 3)
        jobs = [sorted(event["vp"] for event in events if event["type"] == kind)
                for kind in ("vp_create", "work_start", "work_end", "vp_exit")]
        self.assertEqual(len(set(jobs[0])), 32)
        self.assertEqual(jobs, jobs[:1] * 4)


if __name__ == "__main__":
    main()
