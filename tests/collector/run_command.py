"""`ticktrail run`, and how both programs take a wrong call."""

import signal
import subprocess
import time

from harness import account, csv_events, json_events, main, program, run_info, wait_for
from live import LiveCase


class Run(LiveCase):
    def traced_ticker(self, *flags):
        return self.ticker("ticktrail", "run", "--out", self.out, *flags, program("ticker"))

    def test_streams_and_exit_status_are_the_commands(self):
        result = self.trace("sh", "-c", f"{program('ticker')}; echo own >&2; exit 7", input="a 2\n", status=7)
        self.assertEqual(result.stdout, "a 2\n")
        self.assertRegex(result.stderr, r"\Aown\nticktrail: out/ticker\.0: 4 events in .*, 0 lost, exited\n")
        self.trace("sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)
        self.assertIn("was not found", self.trace("sh", "-c", "no-such-program", status=127).stderr)
        self.assertIn("cannot run no-such-program", self.trace("no-such-program", status=127).stderr)

    def test_children_are_traced_even_in_the_background_and_nothing_is_overwritten(self):
        self.trace("ticker", input="first 1\n")
        script = f"echo b 1 | {program('ticker')}; (echo c 1; sleep 1; echo d 1) | {program('ticker')} >echoed &" \
                 " until test -s echoed; do sleep 0.01; done"
        self.trace("sh", "-c", script)
        self.assertEqual({run.name: [event["name"] for event in json_events(run)[1:] if "name" in event]
                          for run in self.runs()},
                         {"ticker.0": ["first", "exited"], "ticker.1": ["b", "exited"],
                          "ticker.2": ["c", "d", "exited"]})

    def test_sigterm_reaches_the_command_and_the_files_are_whole(self):
        run = self.traced_ticker()
        self.tick(run, "a", 10)
        run.terminate()
        self.assertEqual(run.wait(60), 128 + signal.SIGTERM)
        events = json_events(self.out / "ticker.0")
        self.assertEqual((account(events), events[-1]["name"]), ((12, 0), "died"))

    def test_a_stall_is_recorded_and_the_summary_leads_with_the_remedy(self):
        result = self.trace("ticker", input="a 20000\n", env={"TICKTRAIL_RING_SIZE": "4K"})
        self.assertRegex(result.stderr, r"\Aticktrail: raise TICKTRAIL_RING_SIZE.*stalled")
        stalls = [event["arg"] for event in csv_events(result.run) if event["type"] == "stall"]
        self.assertEqual(sum(stalls), run_info(result.run)["totals"]["stall_ns"])

    def test_delay_and_duration_bound_the_capture(self):
        began = time.time_ns()
        run = self.traced_ticker("--delay", "300ms", "--duration", "2s")
        ticks = 0

        def window_has_closed():
            nonlocal ticks
            self.tick(run, f"tick{ticks}", 1)
            ticks += 1
            return self.runs() and run_info(self.runs()[0])["detail"] == "off"
        wait_for(window_has_closed, "the end of the capture")
        self.tick(run, "late", 1)
        run.stdin.close()
        self.assertEqual(run.wait(60), 0)
        marks = [event for event in json_events(self.runs()[0]) if event["type"] == "mark"]
        self.assertGreater(int(run_info(self.runs()[0])["start"]["unix_ns"]) + marks[0]["ts"] - began, 300_000_000)
        self.assertNotIn("late", [mark["name"] for mark in marks])

    def test_max_size_is_a_bound_and_the_rest_is_counted(self):
        result = self.trace("ticker", input="a 2000000\n", flags=["--max-size", "1M"])
        self.assertIn(sum(path.stat().st_size for path in result.run.iterdir()), range(900 << 10, (1 << 20) + 1))
        events = json_events(result.run)
        self.assertEqual(events, csv_events(result.run))
        self.assertEqual(account(events)[1], events[-1]["arg"])
        self.assertLessEqual({event["name"] for event in events if event["type"] == "lost"}, {"retention"})
        self.assertIn("stopped at --max-size", result.stderr)

    def test_the_command_is_not_run_when_its_files_cannot_be_written(self):
        (self.dir / "file").touch()
        result = self.call("ticktrail", "run", "--out", "file/out", "touch", "ran", status=1)
        self.assertIn("Not a directory", result.stderr)
        self.assertFalse((self.dir / "ran").exists())

    def test_help_version_and_wrong_calls(self):
        for command in map(str.split, ("ticktraild", "ticktrail", "ticktrail run", "ticktrail tail", "ticktrail status",
                                       "ticktrail set")):
            self.assertIn("Usage: " + " ".join(command), self.call(*command, "--help").stdout)
            self.assertRegex(self.call(*command, "--version").stdout, r"\Aticktraild? \d+\.\d+\.\d+\n")
            self.assertIn("--frobnicate", self.call(*command, "--frobnicate", status=2).stderr)
        for *command, cause in (("ticktraild", "--format", "xml", "csv"), ("ticktrail", "run", "needs a command"),
                                ("ticktrail", "run", "--max-size", "lots", "true", "500M"),
                                ("ticktrail", "tail", "--type", "wrok_end", "wrok_end"),
                                ("ticktrail", "tail", "--core", "5-2", "range"),
                                ("ticktrail", "set", "--run", "a.0", "--detail", "all", "full, work")):
            self.assertIn(cause, self.call(*command, status=2, stdin=subprocess.DEVNULL).stderr)
        self.assertIn(str(self.socket), self.call("ticktrail", "status", status=1).stderr)


main()
