"""A program that records what it is told, and the checks that every snapshot must pass."""

import subprocess
from pathlib import Path

import harness
from harness import account, csv_events, json_events, run_info, wait_for

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
LOSSLESS = {"TICKTRAIL_ON_FULL": "block", "TICKTRAIL_BLOCK_TIMEOUT": "60", "TICKTRAIL_COUNTERS": "none"}


def tell(app, *lines):
    app.stdin.write("".join(f"{line}\n" for line in lines))
    app.stdin.flush()
    for _ in lines:
        assert app.stdout.readline() == "done\n"


def about(run):
    return run_info(run)["snapshot"]


class Case(harness.Case):
    def setUp(self):
        super().setUp()
        self.dir.chmod(0o755)
        self.env["TMPDIR"] = str(self.dir)  # where `snapshot` and `set` look for private collectors

    def app(self, env=None, **options):
        return self.start("told", env={**LOSSLESS, **(env or {})}, **PIPES, **options)

    def keep(self):
        return self.status()["keep_last"]

    def drained(self, events):
        wait_for(lambda: self.status()["totals"]["events"] >= events, f"{events} events")

    def snapshots(self, count):
        """Waits until that many are written, and returns their folders in order."""
        wait_for(lambda: self.keep()["snapshots"] >= count, f"{count} snapshots")
        return sorted(self.runs(), key=lambda run: int(run.suffix[1:]))

    def snapshot(self, *args, **options):
        return [Path(line) for line in self.call("ticktrail", "snapshot", *args, **options).stdout.splitlines()]

    def check(self, run, state="exited"):
        """It is an ordinary run that adds up. Returns the events between its first line and its last."""
        events, info = json_events(run), run_info(run)
        self.assertTrue(events == csv_events(run), "the formats differ")
        written, lost = account(events)
        self.assertEqual([info["totals"][key] for key in ("emitted", "written", "lost")],
                         [written + lost, written, lost])
        self.assertEqual((events[0]["type"], info["state"]), ("run_start", state))
        self.assertEqual(events[-1], {"type": "run_end", "ts": info["snapshot"]["to_ns"], "name": state, "arg": lost})
        self.assertLessEqual(max(event["ts"] for event in events), info["snapshot"]["to_ns"])
        return [event for event in events[1:-1] if event["type"] != "host_steal"]
