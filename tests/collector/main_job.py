"""Start the collector, run a program, tail the stream: on both I/O back ends."""

import datetime
import os
import re
import shutil
import subprocess
import unittest

from harness import SANITIZE, account, csv_events, json_events, main, need, program, run_info, wait_for
from live import LiveCase

SCHEDULER_EVENTS = {
    "timestamp_start", "timestamp_end", "work_start", "work_end", "hw_responder_invocation_start",
    "app_responder_invocation_start", "app_responder_start", "app_responder_end", "assigner_invocation_start",
    "next_assigner_start", "assigner_start", "assigner_end"}


class Plain(LiveCase):
    io = "plain"

    def serve(self, *flags):
        collector = self.collector(*flags, *(["--io", "plain"] if self.io == "plain" else []))
        need(self.status()["io_backend"] == self.io, self.io)
        return collector

    def test_all_twelve_scheduler_events_arrive_live_and_in_both_files(self):
        collector = self.serve()
        streams = self.tail(), self.tail()
        self.call("overhead", "-t", 8, "-o", 100 if SANITIZE else 1000, "-i", 1000, env={"TICKTRAIL_SLOTS": "3"})
        run = self.ended("overhead.0")
        events = json_events(run)
        self.assertEqual(events, csv_events(run))
        self.assertLessEqual(SCHEDULER_EVENTS, {event["type"] for event in events})
        totals = run_info(run)["totals"]
        self.assertEqual(account(events), (totals["written"], totals["lost"]))
        for stream in streams:
            lines = self.until(stream, type="run_end")
            self.assertEqual({line.pop("run") for line in lines}, {"overhead.0"})
            self.assertEqual(lines[1]["modules"], run_info(run)["modules"])
            self.assertTrue([line for line in lines if line["type"] != "run_info"] == events)
        self.stop(collector)
        self.assertFalse(self.socket.exists())

    def test_many_programs_at_once_each_get_a_folder(self):
        self.serve()
        tickers = [self.ticker() for _ in range(20)]
        for number, ticker in enumerate(tickers):
            self.tick(ticker, f"from{ticker.pid}", 100 + number)
        for ticker in tickers:
            ticker.stdin.close()
        pids = [ticker.pid for ticker in tickers]
        for number in range(20):
            run = self.ended(f"ticker.{number}")
            pid = run_info(run)["pid"]
            self.assertEqual([event["name"] for event in csv_events(run) if event["type"] == "mark"],
                             [f"from{pid}"] * (100 + pids.index(pid)))

    def test_files_grow_while_the_program_runs_and_sigterm_drains_them(self):
        collector = self.serve()
        ticker = self.ticker()
        self.tick(ticker, "early", 1)
        run = self.out / "ticker.0"
        wait_for(lambda: any(event["type"] == "work_end" for event in json_events(run)), "the first lines")
        self.tick(ticker, "late", 50000)
        self.stop(collector)
        events = json_events(run)
        self.assertEqual((account(events), events[-1]["name"]), ((50005, 0), "incomplete"))

    def test_each_format_alone_and_none(self):
        for number, (formats, files) in enumerate((("csv", ["events.csv"]), ("JSONL", ["events.jsonl"]), ("none", []))):
            self.socket = self.dir / f"sock{number}"
            self.env["TICKTRAIL_SOCKET"] = str(self.socket)
            collector = self.serve("--format", formats)
            stream = self.tail()
            self.call("ticker", input="a 3\n")
            self.assertEqual(account(self.until(stream, type="run_end")), (5, 0))
            self.stop(collector)
            self.assertEqual([path.name for path in self.out.glob(f"ticker.{number}/events*")], files)

    def test_filters(self):
        self.serve()
        core = min(os.sched_getaffinity(0))
        cases = [(["--type", "work_start,WORK_END", "--run", "ticker.1"], [None] * 4),
                 (["--name", "b", "--arg", ">=3"], [3, 4]), (["--name", "a*", "--arg", "0,2-9"], [0, 2]),
                 (["--vp", "7", "--core", core, "--name", "ab", "--run", "ticker"], [0, 1, 2]), (["--vp", "8-"], [])]
        streams = [self.tail(*flags) for flags, _ in cases]
        everything = self.tail("--wall")
        self.call("ticker", input="other 0\n")
        self.ended("ticker.0")
        self.call("taskset", "-c", core, program("ticker"), input="ab 3\nb 5\n")
        lines = self.until(everything, type="run_end", run="ticker.1")
        for stream, (flags, args) in zip(streams, cases):
            wait_for(lambda: len(stream()) >= len(args), flags)
            self.assertEqual([line.get("arg") for line in stream()], args, flags)
        wall = int(run_info(self.out / "ticker.1")["start"]["unix_ns"]) + lines[-1]["ts"]
        second = datetime.datetime.fromtimestamp(wall // 10**9, datetime.timezone.utc)
        self.assertEqual(lines[-1]["wall"], f"{second:%Y-%m-%dT%H:%M:%S}.{wall % 10**9:09}Z")

    def test_a_reader_that_joins_late_is_told_what_came_before(self):
        self.serve()
        ticker = self.ticker()
        self.tick(ticker, "before", 10)
        wait_for(lambda: self.status()["totals"]["events"] == 12, "the first events")
        stream = self.tail()
        self.tick(ticker, "after", 5)
        ticker.stdin.close()
        lines = self.until(stream, type="run_end")
        self.assertEqual(([line["type"] for line in lines[:3]], account(lines), lines[-1]["arg"]),
                         (["run_start", "run_info", "lost"], (7, 12), 12))

    def test_tail_starts_first_and_survives_a_restart(self):
        stream = self.tail(wait=False)
        for number in range(2):
            collector = self.serve()
            wait_for(lambda: self.status()["readers"] == 1, "the reader")
            self.call("ticker", input="a 1\n")
            self.until(stream, type="run_end", run=f"ticker.{number}")
            self.stop(collector)

    def test_tail_ends_quietly_under_head(self):
        self.serve()
        pipeline = self.start("bash", "-c", f"set -o pipefail; {program('ticktrail')} tail | head -n 2",
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        wait_for(lambda: self.status()["readers"] == 1, "the reader")
        self.tick(self.ticker(), "a", 1)
        output, errors = pipeline.communicate(timeout=60)
        self.assertEqual((output.count("\n"), errors, pipeline.returncode), (2, "", 0))
        wait_for(lambda: self.status()["readers"] == 0, "the reader to go")

    def test_set_changes_a_running_programs_detail(self):
        self.serve()
        ticker = self.ticker(TICKTRAIL_DETAIL="off")
        self.tick(ticker, "off", 1)
        wait_for(lambda: [run for run in self.status()["runs"] if run.get("run") == "ticker.0"], "the run's name")
        for run, detail in (("ticker.0", "spans"), (ticker.pid, "off"), ("ticker.0", "full")):
            self.call("ticktrail", "set", "--run", run, "--detail", detail)
            self.tick(ticker, detail, 1)
        self.assertRegex(self.call("ticktrail", "status").stdout,
                         rf"(?s){self.io}.*healthy.*ticker\.0 +\d+ running +full")
        ticker.stdin.close()
        events = [event for event in json_events(self.ended("ticker.0")) if "seq" in event]
        self.assertEqual([(event["type"], event.get("name"), event["vp"]) for event in events],
                         [("mark", "spans", 7), ("work_start", None, 7), ("mark", "full", 7), ("work_end", None, 7)])
        self.assertIn("no run called 'ticker.0'",
                      self.call("ticktrail", "set", "--run", "ticker.0", "--detail", "off", status=1).stderr)


class Uring(Plain):
    io = "io_uring"


class Surroundings(LiveCase):
    def wrapped_collector(self, *wrapper):
        with open(self.dir / "log", "wb") as log:
            self.start(*wrapper, program("ticktraild"), "--out", self.out, stderr=log)
        wait_for(self.socket.exists, "the socket")

    def test_where_io_uring_is_refused_it_falls_back_and_says_so(self):
        self.wrapped_collector("no_io_uring")
        self.call("ticker", input="a 3\n")
        self.assertEqual(account(csv_events(self.ended("ticker.0"))), (5, 0))
        self.assertIn("io_uring is not available (Operation not permitted)", self.log())
        self.assertEqual(self.status()["io_backend"], "plain")

    @unittest.skipIf(SANITIZE, "the sanitizers do not run under strace")
    def test_events_are_written_through_io_uring(self):
        need(shutil.which("strace"), "strace")
        self.wrapped_collector("strace", "-f", "-y", "-o", self.dir / "calls")
        need(self.status()["io_backend"] == "io_uring", "io_uring")
        self.call("ticker", input="a 100000\n")
        self.assertEqual(account(csv_events(self.ended("ticker.0"))), (100002, 0))
        calls = (self.dir / "calls").read_text()
        self.assertIn("io_uring_enter", calls)
        self.assertEqual(re.findall(r"write\w*\(\d+<[^>]*events\.\w+>", calls), [])

    @unittest.skipIf("thread" in SANITIZE or os.geteuid() != 0, "needs rseq, and root for a mount namespace")
    def test_the_hypervisors_share_becomes_host_steal_lines(self):
        core, stat = min(os.sched_getaffinity(0)), self.dir / "stat"
        stat.write_text(f"cpu 0\ncpu{core} 1 2 3 4 5 6 7 100 0 0\n")
        self.wrapped_collector("unshare", "-m", "sh", "-c", f'mount --bind {stat} /proc/stat && exec "$@"', "-")
        stream = self.tail("--type", "host_steal,work_end")
        ticker = self.ticker("taskset", "-c", core, program("ticker"))
        self.tick(ticker, "a", 1)
        self.until(stream, type="work_end")
        with open(stat, "r+") as file:
            file.write(f"cpu 0\ncpu{core} 1 2 3 4 5 6 7 103 0 0\n")
        wait_for(lambda: self.tick(ticker, "a", 1) or any(line["type"] == "host_steal" for line in stream()), "steal")
        ticker.stdin.close()
        events = json_events(self.ended("ticker.0"))
        account(events)
        self.assertEqual([(event["core"], event["arg"], "seq" in event) for event in events
                          if event["type"] == "host_steal"], [(core, 30_000_000, False)])


main()
