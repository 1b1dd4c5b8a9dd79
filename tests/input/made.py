"""Runs that are made up, so that their answers are known."""

import csv
import io
import json

COLUMNS = ("type", "core", "seq", "ts", "tid", "vp", "unit", "name", "site", "arg")
START = 1_800_000_000_000_000_000
MS = 1_000_000


def guarded(value):
    return "'" + value if isinstance(value, str) and value[:1] in tuple("=+-@'") else value


def as_csv(events, counters=(), heading=True, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, COLUMNS + tuple(counters), **{"lineterminator": "\n", **dialect})
    if heading:
        writer.writeheader()
    writer.writerows({key: guarded(value) for key, value in event.items()} for event in events)
    return out.getvalue()


def as_jsonl(events):
    return "".join(json.dumps(event, separators=(",", ":"), ensure_ascii=False) + "\n" for event in events)


class Run:
    def __init__(self, name="app.0", counters=(), start=0, **info):
        self.name, self.counters, self.added = name, tuple(counters), []
        self.info = {"format_version": 1, "run": name, "id": name, "program": "app", "host": "here", "pid": 100,
                     "start": {"unix_ns": str(START + start)}, "state": "exited",
                     "counters": [{"name": counter} for counter in counters], **info}

    def add(self, kind, ts, core=0, counters=None, **fields):
        tid = {} if kind in ("host_steal", "lost") else {"tid": 100 + core}
        event = {"type": kind, "core": core, "ts": int(ts), **tid, **fields, **(counters or {})}
        self.added.append({key: value for key, value in event.items() if value is not None})

    def events(self):
        """In time order, numbered, between run_start and run_end."""
        events, next_seq = sorted(self.added, key=lambda event: event["ts"]), {}
        for event in events:
            if event["type"] != "host_steal":
                event["seq"] = next_seq.get(event["core"], 0)
                next_seq[event["core"]] = event["seq"] + (event["arg"] if event["type"] == "lost" else 1)
        end = {"type": "run_end", "ts": events[-1]["ts"] if events else 0, "name": "exited", "arg": 0}
        return [{"type": "run_start", "ts": 0, "name": "app"}, *events, end]

    def live(self):
        return [{"type": "run_info", **self.info}] + [{"run": self.name, **event} for event in self.events()]

    def save(self, parent, formats=("csv",)):
        folder = parent / self.name
        folder.mkdir(parents=True)
        (folder / "run.json").write_text(json.dumps(self.info))
        for form in formats:
            text = as_csv(self.events(), self.counters) if form == "csv" else as_jsonl(self.events())
            (folder / f"events.{form}").write_text(text, encoding="utf-8")
        return folder
