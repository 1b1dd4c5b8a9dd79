"""ticktrail diff as a gate: repeats, intervals, and what cannot fail."""

import json

import harness
import made
from made import MS, Events, Kernel


def serial(**ms):
    events, at = Kernel().program(0, 10), 0
    for function, length in ms.items():
        events.work(at, at + length, 10, function)
        at += length
    return events.exit(at, 10)


class Gate(made.Case):
    def repeats(self, jobs, command="app"):
        folder = self.dir / f"side.{len(list(self.dir.glob('side.*')))}"
        for number, events in enumerate(jobs, 1):
            events.info["job"] = {"id": f"{number:016x}", "command": [command], "start_unix_ns": str(number),
                                  "repeat": number}
            events.write(folder / f"app.{number}")
        return folder

    def lengths(self, *ms):
        return self.repeats(Events().unit(0, each * MS, 1) for each in ms)

    def verdicts(self, a, b, *flags, status=0):
        result = json.loads(self.call("ticktrail", "diff", "--json", "--fail-over", 10, a, b, *flags,
                                      status=status).stdout)
        return {row["name"].strip("[]"): row["verdict"] for table in ("totals", "functions", "sites", "spans")
                for row in result[table] if row["verdict"] != "fine"}

    def test_the_interval_is_students(self):
        a, b = self.lengths(100, 100, 100, 100, 100), self.lengths(118, 119, 120, 121, 122)
        result = json.loads(self.call("ticktrail", "diff", "--json", a, b).stdout)
        self.assertEqual(result["repeats"], {"a": 5, "b": 5})
        # 2.776 standard errors of 0.707 ms.
        self.assertHas(result["totals"][0], name="wall", change_percent=20, low_percent=18.04, high_percent=21.96)
        self.assertRegex(self.call("ticktrail", "diff", a, b).stdout, r"120 ms +\+20.0% +\+18.0% to \+22.0%  wall")
        self.call("ticktrail", "diff", "--fail-over", 18, a, b, status=1)
        self.call("ticktrail", "diff", "--fail-over", 18.1, a, b)

    def test_noise_does_not_fail(self):
        verdicts = self.verdicts(self.lengths(100, 90, 110), self.lengths(100, 160, 105))
        self.assertEqual(set(verdicts.values()), {"noise"})
        self.assertEqual(set(self.verdicts(self.lengths(100, 80, 120), self.lengths(130)).values()), {"noise"})

    def test_on_picks_what_can_fail(self):
        a, b = (self.repeats(serial(hot=ms, rest=2000) for _ in range(3)) for ms in (200, 300))
        self.assertEqual(self.verdicts(a, b, status=1), {"hot": "over"})
        self.assertEqual(self.verdicts(a, b, "--on", "wall,cpu,chain"), {})
        self.assertEqual(self.verdicts(a, b, "--on", "chain", "--fail-over", 3, status=1), {"longest_chain": "over"})
        self.assertIn("could never fail", self.call("ticktrail", "diff", "--on", "spans", "--fail-over", 1, a, b,
                                                    status=1).stderr)
        self.assertIn("not 'speed'", self.call("ticktrail", "diff", "--on", "wall,speed", a, b, status=2).stderr)

    def test_the_same_work_moved_under_a_lock_is_a_longer_chain(self):
        a, b = (self.repeats(made.turns_at_a_lock(inside, outside, 10) for _ in range(3))
                for inside, outside in (((1, 1), (4, 4)), ((4, 4), (1, 1))))
        self.assertEqual(self.verdicts(a, b, "--on", "chain,cpu", status=1), {"longest_chain": "over"})

    def test_a_few_samples_more_do_not_fail(self):
        self.assertEqual(self.verdicts(*(self.folder(serial(rare=ms, rest=300)) for ms in (6, 11))), {"rare": "noise"})

    def test_work_that_only_moved_does_not_fail(self):
        a, b = (self.folder(Events().unit(0, cut * MS, 1, 0, "0xa").unit(cut * MS, 100 * MS, 1, 1, "0xb"))
                for cut in (20, 70))
        self.assertEqual(self.verdicts(a, b), {"0xa": "moved"})
        a, b = (self.folder(serial(outer=ms, inner=1000 - ms)) for ms in (200, 800))
        self.assertEqual(self.verdicts(a, b), {"outer": "moved"})

    def test_a_wait_for_cores_does_not_fail_but_a_sleep_does(self):
        a = self.folder(serial(hot=100))
        for call, verdict in (("preempted", "crowded"), ("nanosleep", "over")):
            b = Kernel().program(0, 10).work(0, 50, 10, "hot").block(50, 10, call).work(100, 150, 10, "hot")
            self.assertEqual(self.verdicts(a, self.folder(b.exit(150, 10)), status=int(verdict == "over")),
                             {"wall": verdict})

    def test_repeats_of_two_commands_are_refused(self):
        mixed = self.lengths(100, 100)
        (self.repeats([serial(a=1)] * 3, "other") / "app.3").rename(mixed / "app.3")
        self.assertIn("among other jobs", self.call("ticktrail", "diff", mixed, mixed, status=1).stderr)

    def test_markdown_keeps_names_as_text(self):
        a, b = (self.folder(Events().span(0, ms * MS, "a|b `@c` <img>")) for ms in (100, 150))
        lines = self.call("ticktrail", "diff", "--markdown", "--fail-over", 10, a, b, status=1).stdout.splitlines()
        self.assertIn(r"| span `` a\|b `@c` <img> `` | 100 ms | 150 ms | +50.0% | - | **over the limit** |", lines)
        self.assertIn("**Failed**", lines[-1])

    def test_real_repeats_are_found_however_they_were_made(self):
        self.call("ticktrail", "run", "--repeat", 3, "--out", "a", "--", harness.program("primes"), "batched", 5000)
        for _ in range(2):
            self.call("ticktrail", "run", "--out", "b", "--", harness.program("primes"), "batched", 5000)
        self.assertEqual(json.loads(self.call("ticktrail", "diff", "--json", "a", "b").stdout)["repeats"],
                         {"a": 3, "b": 2})


harness.main()
