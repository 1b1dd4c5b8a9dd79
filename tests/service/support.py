"""A program that records when it is told to, and the checks that every closed run must pass."""

import json
import subprocess

import harness
from harness import account, csv_events, json_events, run_info, wait_for


def tell(app, count):
    app.stdin.write(f"{count}\n")
    app.stdin.flush()
    return int(app.stdout.readline())


def kill(process):
    process.kill()
    process.wait()


def size_of(folder):
    return sum(path.stat().st_size for path in folder.glob("**/*") if path.is_file())


def edit_info(folder, **changes):
    (folder / "run.json").write_text(json.dumps({**run_info(folder), "run": folder.name, **changes}))


def hide_from_successors(folder):
    """They then wait for its program to call, as they must when it is another user's."""
    edit_info(folder, socket="another")


def has_mark(run, arg):
    try:
        return any(event["type"] == "mark" and event["arg"] == arg for event in json_events(run))
    except FileNotFoundError:  # a part was renamed or removed under us
        return False


class Case(harness.Case):
    def app(self):
        return self.start("on_demand", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env={"TICKTRAIL_ON_FULL": "block", "TICKTRAIL_BLOCK_TIMEOUT": "60",
                               "TICKTRAIL_COUNTERS": "none"})

    def record(self, app, count, name="on_demand.0"):
        """Returns the run's folder, once the events are on file."""
        last = tell(app, count) - 1
        wait_for(lambda: has_mark(self.out / name, last), f"mark {last} of {name}")
        return self.out / name

    def finish(self, app, name="on_demand.0"):
        app.stdin.close()
        self.assertEqual(app.wait(60), 0)
        wait_for(lambda: run_info(self.ended(name))["state"] == "exited", f"{name} to be closed")
        return self.out / name

    def short_run(self, name):
        app = self.app()
        tell(app, 1500)
        return self.finish(app, name)

    def check(self, run, state):
        """Both formats and run.json agree. Returns the marks' args, in order."""
        events, info = json_events(run), run_info(run)
        self.assertTrue(events == csv_events(run), "the formats differ")
        written, lost = account(events)
        self.assertEqual([event["type"] for event in events if event["type"].startswith("run_")],
                         ["run_start", "run_end"])
        self.assertEqual((events[0]["type"], events[-1]["name"], events[-1]["arg"]), ("run_start", state, lost))
        retention = sum(event["arg"] for event in events if event.get("name") == "retention")
        self.assertEqual([info["state"]] + [info["totals"][key] for key in ("emitted", "written", "lost_retention")],
                         [state, written + lost, written, retention])
        if state == "incomplete":
            self.assertEqual((info["totals"]["unknown"], info["totals"]["lost"] in (None, lost)), (True, True))
        else:
            self.assertEqual(("unknown" in info["totals"], info["totals"]["lost"]), (False, lost))
        return sorted(event["arg"] for event in events if event["type"] == "mark")
