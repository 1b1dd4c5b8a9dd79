"""A snapshot holds exactly its window of the live stream, and what was open at its start."""

import os
import signal

import harness
from flying import Case, about, tell
from harness import json_events, read_jsonl, wait_for


def open_after(events):
    """Worked out from the whole stream, which the collector does not have."""
    spans, slots = {}, {}
    for event in events:
        kind, vp = event["type"], event.get("vp")
        if kind == "begin":
            spans.setdefault(vp, []).append(event)
        elif kind == "end":
            spans[vp].pop()
        elif kind == "vp_exit":
            slots = {key: held for key, held in slots.items() if key[0] != vp}
        elif kind == "lock_release":
            slots.pop((vp, "lock"), None)
        elif kind == "value":
            slots[event["name"], kind] = event
        elif kind not in ("mark", "stall"):
            slots[vp, {"unblock": "block"}.get(kind, kind.split("_")[0])] = event
            if kind == "work_start":
                slots.pop((vp, "block"), None)
    return [event for stack in spans.values() for event in stack] + list(slots.values())


def plain(events):
    return [{key: value for key, value in event.items() if key not in ("seq", "run")} for event in events
            if "seq" in event]


def in_order(events):
    return sorted(events, key=lambda event: (event["ts"], event["core"], event["type"]))


class Windows(Case):
    def compare(self, window, env=None):
        collector = self.collector("--keep-last", window)
        with open(self.dir / "live", "w") as live:
            tail = self.start("ticktrail", "tail", stdout=live)
        wait_for(lambda: self.status()["readers"], "the reader")
        app = self.app(env)
        app.stdin.write("wander - 5000\nmarks last 1\n")
        app.stdin.flush()
        self.drained(10000)
        runs = self.snapshot()
        self.assertEqual([app.stdout.readline() for _ in range(2)], ["done\n"] * 2)
        runs += self.snapshot()
        wait_for(lambda: b'"last"' in (self.dir / "live").read_bytes()[-4096:], "the stream")
        tail.kill()
        self.stop(collector)
        stream = plain(read_jsonl(self.dir / "live"))
        for run in runs:
            events, from_ns, to_ns = plain(self.check(run)), about(run)["from_ns"], about(run)["to_ns"]
            within = [event for event in stream if event["ts"] <= to_ns]
            shared = 0
            while shared < len(events) and events[-1 - shared] == within[-1 - shared]:
                shared += 1
            before = within[:len(within) - shared]
            self.assertLessEqual(max([event["ts"] for event in before], default=0), from_ns)
            # The last of what was carried may happen to continue the stream.
            pairs = [(in_order(events[:len(events) - len(within) + cut]), in_order(open_after(within[:cut])))
                     for cut in range(len(before), len(before) + min(shared, 12) + 1)]
            self.assertEqual(*next((pair for pair in pairs if pair[0] == pair[1]), pairs[0]))
        self.assertGreater(len(before), 0)
        return runs[-1], events

    def test_by_time(self):
        run, _ = self.compare("5ms")
        reach = about(run)["triggers"][0]["ts"] - about(run)["from_ns"]
        self.assertTrue(5_000_000 <= reach <= 5_000_000 * 33 // 32 + 1, reach)

    def test_by_size_and_with_counters(self):
        _, events = self.compare("512K", {"TICKTRAIL_COUNTERS": "page-faults"})
        self.assertGreater(len(events) * 72, 448 << 10)
        self.assertTrue(all("page-faults" in event for event in events if event["type"] == "begin"))

    def test_a_successor_starts_a_new_window_and_says_so(self):
        collector, app = self.collector("--keep-last", "1h"), self.app()
        tell(app, "marks before 10")
        self.drained(10)
        self.stop(collector)
        self.collector("--keep-last", "1h")
        wait_for(lambda: tell(app, "marks after 1") or self.status()["totals"]["events"] > 10, "the program to return")
        run, = self.snapshot()
        self.assertEqual({event["name"] for event in self.check(run)}, {"after"})
        self.assertGreater(about(run)["from_ns"], 0)
        self.assertIn("forgot_state", about(run))

    def test_spans_nested_too_deeply_are_forgotten_and_it_says_so(self):
        self.collector("--keep-last", "1h")
        app = self.app()
        for count, total in ((1024, 1024), (1, 1025)):
            tell(app, f"leak request {count}")
            self.drained(total)
            self.assertEqual("forgot_state" in about(*self.snapshot()), total > 1024)

    def test_a_loss_that_began_before_the_window_shortens_it(self):
        collector = self.collector("--keep-last", "1s")
        collector.send_signal(signal.SIGSTOP)
        app = self.app({"TICKTRAIL_ON_FULL": "drop", "TICKTRAIL_RING_SIZE": "4K"},
                       preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
        tell(app, "marks filler 1000", "sleep - 1200", "marks dropped 1")
        collector.send_signal(signal.SIGCONT)
        self.drained(1001)
        run, = self.snapshot()
        self.assertEqual(self.check(run), [])
        self.assertGreater(about(run)["from_ns"], 1_200_000_000)

    def test_a_size_holds_while_one_snapshot_overlaps_the_next(self):
        self.collector("--keep-last", "256K", "--trigger", "mark:go", "--format", "jsonl")
        app = self.app()
        for turn in range(1, 21):
            tell(app, *["marks filler 400", "marks go 1", "sleep - 20"] * 3)
            self.drained(turn * 1203)
        app.stdin.close()
        wait_for(lambda: self.keep()["used"] == 0, "the last snapshot")
        last = self.snapshots(2)[-1]
        self.assertLess(sum(event["ts"] < about(last)["triggers"][0]["ts"] for event in json_events(last)), 14000)


harness.main()
