"""The reader gives back what was written, whatever has been done to the file, or names the line and the cause."""

import csv
import gzip
import json
import os
import pty
import shutil
import subprocess

import harness
from made import MS, Run, as_csv, as_jsonl

NAMES = ("plain", 'a,"b"', "=SUM(A1)", "'quoted", " spaced ", "naïve 名前 🙂", "back\\x01slash", "NA!", "x" * 4096)
HEADING = "type,core,seq,ts,tid,vp,unit,name,site,arg\n"


def sample(rounds=3, largest=2**64 - 1, **options):
    run = Run(counters=("cycles", "page-faults"), **options)
    args = [0, largest] + [10**digits + offset for digits in range(1, 20) for offset in (-1, 0)]
    for index in range(rounds * len(args)):
        run.add(("mark", "work_end", "begin")[index % 3], index * 1234567, index % 2,
                {"cycles": index * 10**9, "page-faults": index if index % 4 else None},
                name=NAMES[index % len(NAMES)], arg=min(args[index % len(args)], largest) if index % 7 else None,
                site="app+0x1a;lib.so+0x2" if index % 2 else None, vp=index or None, unit=index % 5)
    return run


class Reader(harness.Case):
    def read(self, *paths, **options):
        result = self.call("read_events", *paths, **options)
        self.notes = result.stderr
        events = [json.loads(line) for line in result.stdout.split("\n")[:-1]]
        self.facts = [event.pop("reader") for event in events]
        return events

    def file(self, content, name="saved"):
        (self.dir / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.dir / name

    def refused(self, content, message):
        self.read(self.file(content), status=1)
        self.assertRegex(self.notes, message)

    def packed(self, text):
        harness.need(shutil.which("zstd"), "zstd")
        return subprocess.check_output(["zstd", "-c"], input=text.encode())

    def test_every_way_in_gives_every_field_back(self):
        run = sample(rounds=30)
        folder, events = run.save(self.out, ("csv", "jsonl")), run.events()
        for paths in ([folder], [f"{folder}/"], [self.out], [folder / "run.json"], [folder / "events.csv"],
                      [folder / "events.jsonl"], [folder, self.out], folder.glob("events*")):
            self.assertEqual(self.read(*paths), events)
            self.assertEqual(self.facts[0]["run"], "app.0")
        for form in ("csv", "jsonl"):
            self.assertEqual(self.read("-", input=(folder / f"events.{form}").read_text()), events)
        two_frames = self.packed(as_jsonl(events[:9])) + self.packed(as_jsonl(events[9:]))
        self.assertEqual(self.read(self.file(two_frames)), events)

    def test_parts_come_in_numeric_order_packed_or_not(self):
        run = sample()
        folder, events = run.save(self.out), run.events()
        for number in range(12):
            text = as_csv(events[number * 5:number * 5 + 5], run.counters)
            if number % 3:
                (folder / f"events.{number}.csv").write_text(text)
            if number % 3 != 1:
                (folder / f"events.{number}.csv.zst").write_bytes(self.packed(text))
        (folder / "events.csv").write_text(as_csv(events[60:], run.counters))
        self.assertEqual(self.read(folder), events)
        self.assertEqual(self.read(folder / "events.10.csv"), events[50:55])
        self.assertIn("starts 49 events into the run", self.notes)
        (folder / "events.4.csv").unlink()
        self.assertEqual(self.read(folder), events[:20] + events[25:])
        self.assertIn("skips 5 events", self.notes)

    def test_a_rotation_while_it_reads_loses_nothing(self):
        run = sample(rounds=100, state="running")
        folder, events = run.save(self.out), run.events()
        (folder / "events.0.csv").write_text(as_csv(events[:3000], run.counters))
        (folder / "events.csv").write_text(as_csv(events[3000:3500], run.counters))
        reader = self.start("read_events", folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        first = reader.stdout.readline()  # the full pipe now holds it within the first part
        (folder / "events.csv").rename(folder / "events.1.csv")
        (folder / "events.csv").write_text(as_csv(events[3500:-1], run.counters))
        self.assertEqual([json.loads(line)["ts"] for line in [first, *reader.stdout]], [e["ts"] for e in events[:-1]])
        self.assertIn(b"still running", reader.stderr.read())

    def test_runs_of_several_hosts_share_one_time_axis(self):
        for rank, host in enumerate(("b", "a")):
            run = Run(start=rank * 15 * MS + 1, rank=rank, host=host)
            for ts in (10, 20, 30):
                run.add("mark", ts * MS, arg=rank)
            run.save(self.out / host)
        marks = [(event["ts"] // MS, facts["run"], facts["rank"])
                 for event, facts in zip(self.read(self.out), self.facts) if event["type"] == "mark"]
        self.assertEqual(marks, [(10, "b/app.0", 0), (20, "b/app.0", 0), (25, "a/app.0", 1), (30, "b/app.0", 0),
                                 (35, "a/app.0", 1), (45, "a/app.0", 1)])
        self.assertIn("clocks", self.notes)

    def test_the_live_stream_keeps_its_runs_apart(self):
        late, early = sample(name="late.0", start=7, rank=3).live(), sample(name="early.0").live()
        again = sample(name="late.0", start=50, id="another").live()
        lines = [late[0], early[0], late[1], early[1], late[2], early[2], late[0], late[2], late[3],
                 {**late[-1], "ts": 2000000}, again[1], again[0], again[2]]
        events = self.read("-", input=as_jsonl(lines))
        self.assertEqual([(event["ts"], facts["run_index"], facts["rank"]) for event, facts in zip(events, self.facts)],
                         [(7, 0, 3), (0, 1, -1), (7, 0, 3), (0, 1, -1), (1234574, 0, 3), (2000007, 0, 3),
                          (50, 2, -1), (50, 2, -1)])

    def test_the_collectors_stream_gives_what_its_files_give(self):
        collector = self.collector("--rotate-size", "16K")
        with open(self.dir / "live", "wb") as out:
            self.start("ticktrail", "tail", stdout=out)
        harness.wait_for(lambda: self.status()["readers"], "the reader to join")
        for number in range(2):
            self.call("steps", 200)
            self.ended(f"steps.{number}")
        harness.wait_for(lambda: (self.dir / "live").read_text().count('"run_end"') == 2, "the stream")
        self.stop(collector)
        self.assertTrue((self.out / "steps.1/events.1.csv").exists())
        files, live = ([(facts["run"], event["ts"], event["type"], facts["label"])
                        for event, facts in zip(self.read(path), self.facts)] for path in (self.out, "live"))
        self.assertEqual(sorted(live), sorted(files))
        self.assertEqual(sum(label.startswith("take_steps (steps.c:") for *_, label in live), 800)

    def test_a_cut_at_any_byte_gives_the_whole_lines_and_says_so(self):
        events = [{"type": "mark", "core": 0, "seq": seq, "ts": 100, "name": 'a"b', "arg": 1234} for seq in range(2)]
        for text in (as_csv(events), as_jsonl(events)):
            second = text.rindex("\n", 0, -1) + 1
            for size in range(second + 1, len(text) - text.endswith("}\n")):
                self.assertEqual(self.read(self.file(text[:size])), events[:1], text[:size])
                self.assertRegex(self.notes, f"cut short.* line {text.count(chr(10))};")

    def test_packed_data_that_is_cut_or_damaged_is_named(self):
        run = sample(rounds=100)
        packed = self.packed(as_csv(run.events(), run.counters))
        events = self.read(self.file(packed[:len(packed) // 2]))
        self.assertEqual((events, "cut short" in self.notes), (run.events()[:max(len(events), 100)], True))
        self.refused(packed[:-1] + bytes([packed[-1] ^ 1]), "compressed data is damaged")

    def test_what_spreadsheets_do_changes_nothing(self):
        run = sample()
        events = run.events()
        text = as_csv(events, run.counters)
        heading, rest = text.split("\n", 1)
        for variant in ("\ufeff" + text, text[:-1], text + "\n,,,,,,,,,,,\n", text.replace("\n", "\r"),
                        text.replace("\n", ",\r\n"), heading.upper().replace(",", " ,") + "\n" + rest,
                        as_csv(events, run.counters, delimiter=";"), as_csv(events, run.counters, delimiter="\t"),
                        as_csv(events, run.counters, quoting=csv.QUOTE_ALL),
                        as_csv([{**event, "my notes": "see\nabove"} for event in events], run.counters + ("my notes",)),
                        as_csv(events[:9], run.counters) + as_csv(events[9:], run.counters[::-1])):
            self.assertEqual(self.read(self.file(variant)), events, variant[:200])
            self.assertNotIn("cut short", self.notes)

    def test_what_pandas_does_changes_nothing(self):
        harness.need(subprocess.call(["/usr/bin/python3", "-c", "import pandas"]) == 0, "python3-pandas")
        run = sample(largest=2**53 - 1)
        folder = run.save(self.out, ("csv", "jsonl"))
        self.call("/usr/bin/python3", "-c", f"""import pandas
pandas.read_csv('{folder}/events.csv').to_csv('a.csv')
pandas.read_json('{folder}/events.jsonl', lines=True).to_json('b.jsonl', orient='records', lines=True)""")
        self.assertIn(".0,", (self.dir / "a.csv").read_text())
        for name in ("a.csv", "b.jsonl"):
            self.assertEqual(self.read(name), run.events())

    def test_what_jq_does_changes_nothing_or_is_noted(self):
        harness.need(shutil.which("jq"), "jq")
        run = sample(largest=2**53 - 1)
        path = run.save(self.out, ("jsonl",)) / "events.jsonl"
        for arguments in ((".",), ("-s", "."), ("-acS", '.more = {"a": ["}", 1]} | .vp = .vp')):
            self.assertEqual(self.read("-", input=self.call("jq", *arguments, path).stdout), run.events())
        marks = self.read("-", input=self.call("jq", "-c", 'select(.type == "mark")', path).stdout)
        self.assertEqual((len(marks), "was filtered" in self.notes), (40, True))
        rounded = self.read(self.file('{"type":"mark","ts":1,"arg":1.8446744073709552e+19}'))
        self.assertEqual((rounded[0]["arg"], "were rounded" in self.notes), (2**64 - 1, True))

    def test_texts_are_made_printable(self):
        self.assertEqual(self.read(self.file(HEADING.encode() + b'mark,,,1,,,,"caf\xe9\n\x1b[0m\0",,\n'))[0]["name"],
                         r"caf\xe9\x0a\x1b[0m\x00")

    def test_what_cannot_be_trusted_is_refused_by_line(self):
        good = HEADING + "mark,0,5,1,,,,,,\n"
        for line, cause in (("mark,0,6,1.23457E+11,,,,,,", "`ts` is '1.23457E.11', which has lost its last digits"),
                            ("mark,0,6,12.000,,,,,,", "`ts` .* thousands"),
                            ('mark,0,6,"1,234",,,,,,', "`ts` .* thousands"),
                            ("mark,0,6,-4,,,,,,", "`ts` is '-4'"), ("mark,0,6,1.5,,,,,,", "`ts` is '1.5'"),
                            ("mark,0,6,2,,,,,,28446744073709551616", "`arg` is"), ("mark,0,6,,,,,,,", ".*no `ts`"),
                            ("Total,0,6,2,,,,,,", "'Total' is not an event type"), ("mark,0,6,2", "it has 4 cells"),
                            ("mark,0,6,2,,,,a,b,,7", "it has 11 cells"),
                            ("mark,0,5,2,,,,,,", "core 0 goes back to `seq` 5"),
                            ("mark,70000,6,2,,,,,,", "`core`"), ('mark,0,6,2,,,,"open,,', "a quote")):
            self.refused(f"{good}{line}\nmark,0,7,3,,,,,,\n", f"saved, line 3: {cause}")
        self.refused('{"type":"mark","ts":1}\n{"type":"ma\n{"type":"mark","ts":2}\n', "line 2: not valid JSON")
        self.refused("My run\n" + good, "line 1: .*heading.*'My run'")
        self.refused(good.encode("utf-16"), "UTF-16")
        self.refused(gzip.compress(good.encode()), "gzip")
        self.refused("", "saved has no events")
        self.refused(HEADING, "saved has no events")

    def test_lines_sorted_by_core_are_noted(self):
        run = sample()
        self.read(self.file(as_jsonl(sorted(run.events()[1:-1], key=lambda event: event["core"]))))
        self.assertIn("out of time order", self.notes)

    def test_a_newer_format_is_named_and_refused(self):
        run = sample(format_version=2)
        self.assertEqual(self.read(run.save(self.out), status=1), [])
        self.assertRegex(self.notes, "run.json has format version 2.* up to 1")
        self.refused(as_jsonl(run.live()), "format version 2")

    def test_folders_without_events_say_why(self):
        for prepare, message in ((lambda: None, "No such file"), (self.out.mkdir, "holds no run"),
                                 (lambda: Run().save(self.out, ()), "no event files")):
            prepare()
            self.read(self.out, status=1)
            self.assertIn(message, self.notes)
        self.read(status=2, stdin=subprocess.DEVNULL)
        Run().save(self.dir / "ticktrail-out")
        self.read("app.0", status=1)
        self.assertIn("You may mean ticktrail-out/app.0", self.notes)

    def test_a_damaged_run_json_is_noted(self):
        run = sample()
        (run.save(self.out) / "run.json").write_text('{"format_ver')
        self.assertEqual((self.read(self.out), "cannot use" in self.notes), (run.events(), True))

    def test_progress_shows_on_a_terminal_and_is_wiped(self):
        path = self.file(HEADING + "mark,,,1,,,,,,\n" * 100_000)
        terminal, far_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, far_end)
        reader = self.start("read_events", path, stdout=subprocess.PIPE, stderr=far_end,
                            preexec_fn=lambda: os.close(os.open(os.ttyname(far_end), os.O_RDWR)))
        reader.stdout.readline()
        with self.assertRaises(subprocess.TimeoutExpired):  # the full pipe makes it a long read
            reader.wait(0.3)
        reader.communicate()
        shown = b""
        while b"\n" not in shown:
            shown += os.read(terminal, 4096)
        self.assertRegex(shown, rb"^(reading: \d+%, [\d,]+ events\x1b\[K\r)+\x1b\[Kread_events: ")


if __name__ == "__main__":
    harness.main()
