"""Part of the input is never taken for the whole: the answer is the same, or a note gives the true cause."""

import bz2
import gzip
import json
import os
import resource
import shutil
import subprocess

import harness
from made import MS, Run, as_csv, as_jsonl

HEADING = "type,core,seq,ts,tid,vp,unit,name,site,arg\n"


def marks(name="app.0", count=40, **info):
    run = Run(name, **{"totals": {"written": count}, **info})
    for index in range(count):
        run.add("mark", index * MS + len(name), index % 2, name="m")
    return run


class Wholeness(harness.Case):
    def count(self, *paths, **options):
        """Of the marks that are read."""
        result = self.call("read_events", *paths, **options)
        self.notes = result.stderr
        self.events = [json.loads(line) for line in result.stdout.splitlines()]
        return sum(event["type"] == "mark" for event in self.events)

    def check(self, paths, count, note, **options):
        """`note` is a pattern, or None for silence."""
        self.assertEqual(self.count(*paths, **options), count)
        self.assertRegex(self.notes, note or r"\A\Z")

    def rotated(self):
        run = marks()
        folder, events = run.save(self.out), run.events()
        for index, part in enumerate(("0.", "1.", "2.", "")):
            (folder / f"events.{part}csv").write_text(as_csv(events[index * 11:index * 11 + 11]))
            (folder / f"events.{part}jsonl").write_text(as_jsonl(events[index * 11:index * 11 + 11]))
        return folder

    def test_unknown_types_are_skipped_counted_and_accounted_for(self):
        run = marks(totals={"written": 43})
        for ts, kind in ((5, "page_fault"), (6, "page_fault"), (7, "gpu.copy2")):
            run.add(kind, ts * MS, 0, name="x", site="app+0x1")
        folder = run.save(self.out, ("csv", "jsonl"))
        for name in ("events.csv", "events.jsonl"):
            self.check([folder / name], 40, r"\A[^\n]*does not know: page_fault \(2\), gpu.copy2 \(1\)\n\Z")
        self.check(["-"], 40, r"job_info \(1\)", input=as_jsonl([{"type": "job_info", "x": {}}] + run.live()))
        many = "".join(f"kind{index},,,1,,,,,,\n" for index in range(1000))
        self.check(["-"], 1, r"kind11 \(1\), others \(988\)", input=HEADING + many + "mark,,,1,,,,,,\n")

    def test_totals_and_titles_are_not_unknown_types(self):
        for line in ("total,1,99,780,,,,,,", "Sum,1,99,780,,,,,,", "mean,,,5,,,,,,", "my run,,,5,,,,,,",
                     "notes,,,,,,,,,"):
            self.count("-", input=f"{HEADING}mark,0,0,1,,,,,,\n{line}\n", status=1)
            self.assertRegex(self.notes, "line 3: .* is not an event type")

    def test_a_filter_that_leaves_no_gap_is_seen_by_the_totals(self):
        run = marks()
        info = run.save(self.out) / "run.json"
        self.check(["-", info], 40, None, input=as_jsonl(run.events()))
        for keep in (lambda event: event.get("core") != 0, lambda event: event.get("seq", 0) < 10):
            self.check(["-", info], 20, "20 of the 40 events.*filtered", input=as_jsonl(filter(keep, run.events())))
        self.check(["-", info], 50, "50 events, but run.json counts 40", input=as_jsonl(marks(count=50).events()))

    def test_a_file_without_its_run_json_says_what_is_unknown(self):
        folder = marks().save(self.out)
        (folder / "run.json").unlink()
        for path in (folder, folder / "events.csv"):
            self.check([path], 40, r"\A[^\n]*without the run's run.json.*which adapter[^\n]*\n\Z")

    def test_each_loose_file_takes_the_run_json_after_it(self):
        paths = []
        for index, count in enumerate((40, 30)):
            folder = marks(f"app.{index}", count).save(self.out)
            paths += [shutil.copy(folder / "events.csv", self.dir / f"{index}.csv"), folder / "run.json"]
        self.check(paths, 70, None)
        self.check(paths[1::2], 70, None)

    def test_a_stray_file_does_not_hide_the_runs_below(self):
        for index in range(3):
            folder = marks(f"app.{index}").save(self.out)
        shutil.copy(folder / "events.csv", self.out)
        self.check([self.out], 120, "files in .*out itself are left out")
        shutil.copy(folder / "run.json", self.out)
        self.check([self.out], 120, "the same run as")
        (self.out / "events.csv").unlink()
        self.check([self.out], 120, "out has no event files")

    def test_a_copy_is_read_once_or_noted(self):
        run = marks()
        folder = run.save(self.out)
        (self.out / "latest").symlink_to(folder)
        self.check([self.out], 40, None)
        early = marks(count=10, state="running").save(self.out / "a")
        self.check([self.out], 40, f"{early} is left out, since it is the same run as {folder}")
        saved = shutil.copy(folder / "events.csv", self.dir / "saved.csv")
        self.assertEqual(self.count(saved, saved), 40)
        self.check([folder, saved], 80, "saved.csv seems to be a copy of app.0")
        self.check([folder, "-"], 80, "counted twice", input=as_jsonl(run.live()))
        self.check(["-"], 80, "counted twice", input=as_csv(run.events()) * 2)

    def test_a_missing_part_is_named_or_taken_from_the_other_format(self):
        folder = self.rotated()
        (folder / "events.1.csv").unlink()
        self.check([folder], 40, None)
        (folder / "events.1.jsonl").unlink()
        self.check([folder], 29, "the part events.1 is missing")
        self.assertNotIn("filtered", self.notes)

    def test_parts_packed_by_another_tool_are_named(self):
        folder = self.rotated()
        for pattern, count, status in (("events.*.*", 8, 0), ("events.*[vl]", 0, 1)):
            for path in list(folder.glob(pattern)):
                path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes()))
                path.unlink()
            self.check([folder], count, r"events.0.csv.gz and \d more .*gunzip", status=status)

    def test_what_is_passed_over_in_a_folder_is_named(self):
        marks().save(self.out)
        marks(".old").save(self.out)
        marks("deep").save(self.out / "a/b/c/d")
        (self.out / "gone").symlink_to("nowhere")
        self.check([self.out], 40, r"\.old is left out.*\n.*deep is not searched.*\n.*gone is left out")

    def test_an_archive_is_named_as_one(self):
        marks().save(self.out)
        archive = shutil.make_archive(self.out / "node2", "tar", marks("app.1").save(self.dir))
        self.check([self.out], 40, "node2.tar is left out, since it is an archive")
        self.check([archive], 0, "this is a tar archive", status=1)

    def test_other_files_are_named_for_what_they_are(self):
        for content, cause in ((bz2.compress(b"type"), "bzcat"), (b"\x04\x22\x4d\x18", "lz4cat"),
                               (b"PERFILE2h\0", "perf's own"), (b"\x7fELF\2", "a program")):
            (self.dir / "file").write_bytes(content)
            self.check(["file"], 0, cause, status=1)

    def test_all_of_a_runs_files_can_be_named(self):
        folder = self.rotated()
        for name in ("schema.sql", "symbols.tsv.zst"):
            (folder / name).write_text("-- no events\n")
        self.assertEqual(self.count(*sorted(folder.iterdir())), 40)
        self.check([folder / "schema.sql"], 0, "no events to read", status=1)

    def test_an_emptied_part_is_taken_from_the_other_format(self):
        folder = self.rotated()
        for name in ("events.1.csv", "events.csv"):
            (folder / name).write_text("")
        self.check([folder], 40, None)

    def test_a_few_lines_out_of_order_are_noted(self):
        run = Run()
        for index in range(400):
            run.add("mark", index, int(index % 40 == 0))
        self.check(["-"], 400, "out of time order", input=as_jsonl(sorted(run.events()[1:-1], key=lambda e: e["core"])))

    def test_what_run_json_knows_to_be_missing_is_noted(self):
        for index, count in enumerate((2, 5, 0)):
            marks(f"app.{index}", job={"id": "j"}, rank=(0, 1, 3)[index],
                  untraced=[{"cause": "no room", "count": count}],
                  annotations={"adapter.stopped": "out of memory"} if index == 1 else {}).save(self.out)
        self.check([self.out], 120,
                   "app.1: its adapter stopped.*out of memory\n.*5 of the job's.*no room\n.*lacks is 2\n$")

    def test_jobs_that_ran_apart_are_noted(self):
        marks("a.0", job={"id": "a"}).save(self.out)
        marks("b.0", job={"id": "b"}, start=20 * MS).save(self.out)
        self.check([self.out], 80, None)
        marks("c.0", job={"id": "c"}, start=900 * MS).save(self.out)
        self.check([self.out], 120, "3 jobs.*ticktrail ls")
        self.check([self.out / "a.0", self.out / "c.0"], 80, None)

    def test_a_named_run_brings_its_jobs_kernel_run(self):
        for name, job in (("app.0", "a"), ("app.1", "a"), ("app.2", "c")):
            marks(name, job={"id": job}).save(self.out)
        for name, job in (("kernel.0", "b"), ("kernel.1", "a")):
            run = Run(name, job={"id": job}, annotations={"kernel": "full"})
            for core in (0, 1):
                run.add("switch_in", 0, core)
                run.add("exit", 40 * MS, core, arg=100)
            run.save(self.out)
        for names, companions in ((["app.0"], {"kernel.1"}), (["app.0/events.csv", "app.1"], {"kernel.1"}),
                                  (["app.0", "kernel.1"], set()), (["app.2"], set()), (["."], set())):
            self.count(*(self.out / name for name in names))
            facts = [event["reader"] for event in self.events]
            self.assertEqual({run["run"] for run in facts if run["is_companion"]}, companions)
            self.assertEqual([run["is_kernel"] for run in facts], ["kernel" in run["run"] for run in facts])

    def test_many_runs_need_few_descriptors_and_few_notes(self):
        for index in range(200):
            marks(f"app.{index}", 4, totals={"written": 5}).save(self.out)
        self.check([self.out], 800, r"\A(.*4 of the 5 events.*\n){3}.*197 more like this.*\n\Z",
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))

    def test_a_long_line_on_a_pipe_is_read_or_refused(self):
        self.check(["-"], 2, "run.json", input=f'{HEADING}mark,,,1,,,,"{"a" * 3_000_000}",,\nmark,,,2,,,,,,\n')
        reader = self.start("read_events", "-", stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        with self.assertRaises(BrokenPipeError):
            while True:
                os.write(reader.stdin.fileno(), b"a" * 4096)
        self.assertIn(b"over 16 MiB", reader.stderr.read())


if __name__ == "__main__":
    harness.main()
