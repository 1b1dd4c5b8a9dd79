"""`units` and `top` on a program that is still running, joined after its start."""

import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import termios

import harness
import made


class Live(made.Case):
    def serve(self):
        self.collector("--format", "csv")
        self.start("report-planted", "forever")
        harness.wait_for(lambda: any(path.stat().st_size > 5000 for path in self.out.glob("*/events.csv")), "events")

    def read_until(self, fd, *words):
        seen = bytearray()

        def has_all():
            if select.select([fd], [], [], 0)[0]:
                seen.extend(os.read(fd, 1 << 16))
            return all(word.encode() in seen for word in words)

        harness.wait_for(has_all, f"{words} in the output")
        return seen.decode(errors="replace")

    def top_on_terminal(self, *args):
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, terminal)
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, 120, 0, 0))
        process = self.start("ticktrail", "top", "--interval", "50ms", *args, stdin=terminal, stdout=terminal,
                             stderr=terminal, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        return process, master, lambda: bool(termios.tcgetattr(terminal)[3] & termios.ECHO)

    def test_units_prints_rows_as_they_end(self):
        self.serve()
        tail = self.start("ticktrail", "tail", stdout=subprocess.PIPE)
        units = self.start("ticktrail", "units", "--format", "jsonl", "-", stdin=tail.stdout, stdout=subprocess.PIPE)
        text = self.read_until(units.stdout.fileno(), '"name":"beat"', '"blocked_ns":0', '"previous_site"', "}\n")
        row = next(json.loads(line) for line in text.splitlines() if '"kind":"unit"' in line)
        self.assertHas(row, run="report-planted.0", function="forever", name="thread.nanosleep")
        self.assertGreater(row["unit"], 0)

    def test_top_prints_screens_into_a_pipe(self):
        self.serve()
        top = self.start("ticktrail", "top", "--interval", "50ms", "--run", "report-planted", stdout=subprocess.PIPE)
        self.read_until(top.stdout.fileno(), "Time, just now", "forever (planted.c:", "beat", "Critical path",
                        "Variance (workload: arg")
        text = self.call("ticktrail", "top", "--interval", "20ms", "--count", 3, "--run", "another").stdout
        self.assertEqual(text.count("Waiting for events"), 3)

    def test_top_waits_for_a_collector_and_gives_the_terminal_back(self):
        top, master, echoes = self.top_on_terminal()
        self.read_until(master, "Waiting for events")
        self.assertFalse(echoes())
        self.serve()
        self.read_until(master, "Time, just now", "forever (planted.c:")
        os.write(master, b"rq")
        self.read_until(master, "\033[?1049l", "report-planted.0")
        self.assertEqual(top.wait(60), 0)
        self.assertTrue(echoes())

    def test_top_gives_the_terminal_back_when_terminated(self):
        top, master, echoes = self.top_on_terminal()
        self.read_until(master, "Waiting for events")
        top.terminate()
        self.read_until(master, "\033[?1049l")
        self.assertTrue(echoes())

    def test_top_says_why_it_cannot_connect(self):
        top, master, _ = self.top_on_terminal("--socket", self.dir / ("long" * 40))
        text = self.read_until(master, "ticktrail: ", "long")  # the reason is not the first message
        self.assertIn("long", text.split("\033[?1049l")[-1])
        self.assertEqual(top.wait(60), 1)

    def test_top_ends_with_the_totals_of_a_finished_run(self):
        text = self.call("ticktrail", "top", self.folder(made.two_cores(), 1000)).stdout
        self.assertRegex(text, r"core 1 +65.0%")


harness.main()
