"""Runs that are made up, so that their answers are known."""

import csv
import io
import json
import os
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ticktrail"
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


def handover(**options):
    """VP 1 creates VP 2 and waits for it, inside a span. Line N of the script is at N us."""
    run = Run(counters=("cycles", "instructions"), **options)
    script = """
        0 timestamp_start
        0 assigner_invocation_start
        0 assigner_start
        0 assigner_end vp=1 unit=0 arg=0
        0 work_start vp=1 unit=0
        0 begin vp=1 unit=0 name=outer site=app+0x1 arg=7
        0 vp_create vp=2 arg=1
        0 work_end vp=1 unit=0 name=thread.join site=app+0x10;app+0x99
        0 hw_responder_invocation_start vp=1 unit=0
        0 app_responder_invocation_start vp=1 unit=0
        0 app_responder_start vp=1 unit=0
        0 block vp=1 unit=0 arg=77
        0 app_responder_end vp=1 unit=0
        0 idle_start
        1 next_assigner_start
        1 assigner_start
        1 assigner_end vp=2 unit=0 arg=0
        1 work_start vp=2 unit=0
        1 value vp=2 unit=0 name=depth arg=3
        1 work_end vp=2 unit=0 name=thread.exit site=app+0x20
        1 app_responder_invocation_start vp=2 unit=0
        1 app_responder_start vp=2 unit=0
        1 unblock vp=1 unit=1 arg=2
        1 app_responder_end vp=2 unit=0
        1 vp_exit vp=2
        0 idle_end arg=0
        0 assigner_start
        0 assigner_end vp=1 unit=1 arg=0
        0 work_start vp=1 unit=1
        0 begin vp=1 unit=1 name=in;"ner" site=app+0x2 arg=0
        0 mark vp=1 unit=1 name=here arg=0
        0 end vp=1 unit=1 name=in;"ner" arg=0
        0 end vp=1 unit=1 name=outer arg=0
        0 work_end vp=1 unit=1 name=thread.exit site=app+0x30
        0 app_responder_invocation_start vp=1 unit=1
        0 timestamp_end"""
    for step, line in enumerate(script.strip().splitlines(), 1):
        core, kind, *pairs = line.split()
        fields = {key: int(value) if value.isdigit() else value for key, value in (pair.split("=") for pair in pairs)}
        run.add(kind, step * 1000, int(core), {"cycles": 2**33 + step, "instructions": 500 + step}, **fields)
    return run
