"""`report --span` on events whose answers are known exactly. Times are in milliseconds."""

import json
import re

import harness
import made
from made import MS, Events, Kernel, Threads, outline


def requests(events, lengths, gap=100):
    for index, length in enumerate(lengths):
        events.span(index * gap * MS, round((index * gap + length) * MS), "request")
    return events


class Spans(made.Case):
    def explain(self, events, *flags, end=None):
        self.run_folder = self.folder(events, end and end * MS)
        span = self.report(self.run_folder, "--span", "request", *flags)["span"]
        self.assertEqual(sum(part["ns"] for part in span["path"]), span["duration_ns"])
        return span

    def text(self):
        return " ".join(self.call("ticktrail", "report", "--span", "request", self.run_folder).stdout.split())

    def test_with_only_spans_and_marks_the_cause_is_not_guessed(self):
        events = Events()
        for index in range(21):
            start, db = index * 100 * MS, (31 if index == 7 else 2) * MS
            events.add(start, "begin", name="request", arg=index).span(start, start + MS, "parse")
            events.add(start + MS, "mark", name="usual").span(start + MS, start + MS + db, "db")
            events.add(start + MS + db, "end", name="request", arg=index)
        events.add(702 * MS, "mark", name="cache_miss").span(690 * MS, 790 * MS, "decoy", core=1)
        span = self.explain(events.add(710 * MS, "mark", 1, name="elsewhere"))
        self.assertHas(span, arg=7, tid=100, start_ns=700 * MS, duration_ns=32 * MS, count=21, unfinished=False)
        self.assertEqual(span["normal"]["duration_ns"], 3 * MS)
        self.assertEqual([(part["name"], part.get("ns"), part.get("normal_ns")) for part in span["inner"]],
                         [("db", 31 * MS, 2 * MS), ("parse", MS, MS), ("usual", None, None)])
        self.assertHas(span["inner"][0]["parts"][0], name="cache_miss", count=1, normal_count=0, at_ns=2 * MS)
        self.assertEqual(outline(span["path"]), [("unknown", 32)])
        self.assertRegex(span["text"], r'31.0 ms in "db".*2.00 ms.*30.0 ms came right after the mark "cache_miss".*'
                                       r"Nothing was recorded.*ticktrail profile.*--pthread")
        self.assertIn(span["text"], self.text())
        self.assertNotRegex(self.text(), "decoy|elsewhere")

    def test_the_normal_one_is_the_median_and_never_the_slowest_itself(self):
        for lengths, normal in (([9, 1, 50, 5, 3], 5), ([4, 4], 4), ([7], None)):
            span = self.explain(requests(Events(), lengths))
            self.assertEqual((span["duration_ns"], span.get("normal", {}).get("duration_ns")),
                             (max(lengths) * MS, normal and normal * MS))
            self.assertNotEqual(span.get("normal", {}).get("start_ns"), span["start_ns"])

    def test_a_window_and_a_stream(self):
        span = self.explain(requests(Events(), [90, 2, 8, 2, 70]), "--from", "10ms", "--to", "440ms")
        self.assertHas(span, duration_ns=8 * MS, count=3)
        self.assertIn("wholly within the window", span["notes"][0])
        piped = self.call("ticktrail", "report", "--json", "--span", "request", "-",
                          input=(self.run_folder / "events.csv").read_text())
        self.assertEqual(json.loads(piped.stdout)["span"]["duration_ns"], 90 * MS)

    def test_a_missing_end_is_no_slow_span_unless_the_program_died(self):
        for state, ms in (("exited", 2), ("died", 500)):
            events = requests(Events(state=state), [1, 2]).add(500 * MS, "begin", name="request")
            self.assertHas(self.explain(events, end=1000), duration_ns=ms * MS, unfinished=state == "died")

    def test_an_unknown_name_gets_the_names(self):
        for events, said in ((requests(Events(), [1, 2]).span(0, 1, "db"), "'reqest'.*\n  request\n  db\n$"),
                             (made.two_cores(), "has no spans.*tt_begin")):
            result = self.call("ticktrail", "report", "--span", "reqest", self.folder(events), status=1)
            self.assertRegex(result.stderr, said)
            self.assertEqual(result.stdout, "")

    def test_a_stall_of_tracing_is_owned_up_to(self):
        span = self.explain(requests(Events(), [1, 1, 40]).add(239 * MS, "stall", arg=38 * MS))
        self.assertEqual(outline(span["inner"]), [("stall", 38)])
        self.assertRegex(span["text"], "38.0 ms in a stall of tracing's own.*RING_SIZE avoids that.$")

    def test_a_lock_is_put_down_to_all_its_holders_and_not_to_its_waker(self):
        """1 |--|........................|--|  wants the lock from 10 to 50
           2   [=====================]         holds it from 5 to 45, and sleeps from 20 to 30
           3 ------------------------[=]       works throughout, barges in at 46, and wakes 1 at 50"""
        events = Threads(3).at(8, "begin", 1, name="request").at(2, "begin", 2, name="compaction")
        events.hold(5, 45, 2, "0xb").wait(20, 30, 2, "sleep", "0xd").hold(46, 50, 3, "0xc")
        events.hold(1, 60, 3, "0xe", lock=0x2000).wait(10, 50, 1, "mutex_lock", "0xa", waker=3)
        span = self.explain(events.at(52, "end", 1, name="request"), end=70)
        self.assertEqual(outline(span["path"], "site", "tid", "within"), [
            ("lock", 40, "0xa", [
                ("holder", 35, "0xb", 102, [("work", 25, "compaction", [("site", 10, "0xd")]),
                                            ("blocked", 10, "0xd", "compaction")]),
                ("holder", 4, "0xc", 103, [("work", 4)]),
                ("unheld", 1)]),
            ("work", 4, [("site", 2, "0xa")])])
        self.assertIn("For 35.0 ms of that, thread 102 held it, taken at 0xb", span["text"])
        self.assertIn("Whether it ran all that time", span["text"])

    def test_a_waker_counts_only_for_the_time_of_the_wait(self):
        events = Threads(3).at(30, "begin", 1, name="request").wait(1, 46, 2, "sem_wait", "0xb", waker=3)
        events.wait(40, 50, 1, "cond_wait", "0xa", waker=2).at(51, "end", 1, name="request")
        self.assertEqual(outline(self.explain(events)["path"], "tid")[1],
                         ("wait", 10, [("waker", 10, 102, [("wait", 6, [("waker", 6, 103, [("work", 6)])]),
                                                           ("work", 4)])]))

    def test_a_long_chain_of_wakers_is_followed_to_its_end(self):
        events = Threads(40).at(1, "begin", 1, name="request").wait(1, 60, 40, "sleep", "0xf")
        for vp in range(39, 0, -1):
            events.wait(1, 60, vp, "sem_wait", "0xa", waker=vp + 1)
        span = self.explain(events.at(60, "end", 1, name="request"))
        self.assertRegex(span["text"], "goes further, to one that slept in pthread.sleep at 0xf, for 59.0 ms")

    def test_a_deadlock(self):
        events = Threads(2, state="died").at(1, "begin", 1, name="request").hold(1, None, 1, "0xa", lock=0x2000)
        events.hold(1, None, 2, "0xb").wait(2, None, 1, "mutex_lock", "0xc")
        span = self.explain(events.wait(2, None, 2, "mutex_lock", "0xd", on=0x2000), end=100)
        self.assertEqual(outline(span["path"], "site", "tid")[0],
                         ("lock", 98, "0xc", [("holder", 98, "0xb", 102, [
                             ("lock", 98, "0xd", [("deadlock", 98, "0xa", 101)])])]))

    def test_locks_that_were_only_taken_in_turn_are_no_deadlock(self):
        events = Threads(2, state="died").at(1, "begin", 1, name="request").hold(1, None, 2, "0xb")
        events.at(1, "lock_acquire", 1, site="0xa", arg=0x2000).wait(2, 10, 2, "mutex_lock", "0xd", 1, on=0x2000)
        events.at(10, "lock_release", 1, arg=0x2000).wait(11, None, 1, "mutex_lock", "0xc")
        self.assertNotIn("deadlock", json.dumps(self.explain(events, end=100)))

    def test_a_vp_waits_for_its_worker(self):
        events = Events().add(0, "timestamp_start").add(0, "vp_create", vp=1).add(0, "vp_create", vp=2)
        events.add(0, "work_start", vp=1).add(0, "begin", vp=1, name="request")
        events.add(MS, "work_end", vp=1, name="yield", site="0xa").unit(MS, 30 * MS, 2, site="0xb")
        events.unit(0, 29 * MS, 3, site="0xc", core=1)
        events.add(30 * MS, "work_start", vp=1).add(31 * MS, "end", vp=1, name="request")
        self.assertEqual(outline(self.explain(events)["path"], "vp", "site")[0],
                         ("no_core", 29, [("rival", 29, 2, [("work", 29, [("site", 29, "0xb")])])]))

    def test_a_sleep_that_ends_with_a_long_unit_names_that_vp(self):
        for hog_ends, parts in ((30, [[("hog", 20, 2, [("work", 20, [("site", 20)])])]]), (25, [])):
            events = Events().add(0, "work_start", vp=1).add(0, "begin", vp=1, name="request")
            events.add(0, "work_end", vp=1, name="sleep", site="0xa").add(0, "block", vp=1)
            events.unit(0, 10 * MS, 3).unit(10 * MS, hog_ends * MS, 2).add(30 * MS, "unblock", vp=1)
            events.add(30 * MS, "work_start", vp=1).add(31 * MS, "end", vp=1, name="request")
            self.assertEqual(outline(self.explain(events)["path"], "vp")[0], ("blocked", 30, *parts))

    def test_the_kernel_tells_functions_calls_wakers_and_who_had_the_core(self):
        """10 |-query-|.. preempted ..|.... read ....|-|   on core 0
           12         |--hog--|                            on core 0
           11 |-------- decoy --------|--- backend --|     on core 1"""
        kernel = Kernel().program(0, 10).fork(0, 10, 11).fork(0, 10, 12).work(0, 12, 10, "main;query").preempt(12, 10)
        kernel.work(12, 27, 12, "main;hog").block(27, 12, "pause").work(0, 32, 11, "main;decoy")
        kernel.at(32, "switch_in", 10).at(32.001, "sample", 10, **kernel.stack("main;query"))
        kernel.block(32.001, 10, "read", "main;fetch").preempt(32, 11).work(32, 62, 11, "main;backend")
        kernel.wake(62, 11, 10).at(62, "switch_in", 10).exit(70, 10)
        kernel.info["job"] = {"id": "j"}
        kernel.write(self.dir / "job/kernel.0")
        Events(job={"id": "j"}).span(1, 63 * MS, "request", tid=10).write(self.dir / "job/app.0")
        span = self.report(self.dir / "job", "--span", "request")["span"]
        self.assertEqual(outline(span["path"], "call", "tid", "function"), [
            ("wait", 30, "read", "[fetch]", [("waker", 30, 11, [("work", 30, [("function", 30, "[backend]")])])]),
            ("no_core", 20, [("rival", 15, 12, [("work", 15, [("function", 15, "[hog]")])]), ("no_rival", 5)]),
            ("work", 13, [("function", 13, "[query]")])])

    def test_every_json_key_and_kind_is_documented(self):
        page = (harness.SOURCE / "docs/analysis.md").read_text()
        events = Threads(2).span(0, MS, "request").at(2, "begin", 1, name="request").at(3, "mark", 1, name="m")
        span = self.explain(events.wait(4, 9, 1, "sleep", "0xa").at(10, "end", 1, name="request"))
        source = (harness.SOURCE / "analysis/explain/rows.c").read_text().split("};")[0]
        words = made.keys_of(span) | set(re.findall(r'\[PART_\w+\] = "(\w+)"', source))
        self.assertGreater(len(words), 40)
        self.assertEqual([word for word in words if f"`{word}`" not in page], [])


harness.main()
