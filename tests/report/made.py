"""Event files written by hand, whose answers are known exactly."""

import csv
import json

import harness

COLUMNS = ["type", "core", "seq", "ts", "tid", "vp", "unit", "name", "site", "arg"]


class Events:
    """Thread 100 + N is on core N unless told otherwise. Events of equal time keep the order of the calls."""

    def __init__(self, counters=(), **info):
        self.counters, self.info, self.rows = list(counters), info, []

    def add(self, ts, type, core=0, **fields):
        self.rows.append({"type": type, "ts": ts, "core": core, "tid": 100 + core, **fields})
        return self

    def unit(self, start, end, vp, unit=0, site="0x1", core=0, name=None):
        self.add(start, "work_start", core, vp=vp, unit=unit)
        return self.add(end, "work_end", core, vp=vp, unit=unit, site=site, name=name)

    def span(self, start, end, name, core=0, **fields):
        return self.add(start, "begin", core, name=name, arg=0, **fields).add(end, "end", core, name=name, arg=0,
                                                                              **fields)

    def write(self, folder, end=None):
        folder.mkdir(parents=True)
        rows, seq = sorted(self.rows, key=lambda row: row["ts"]), {}
        with open(folder / "events.csv", "w", newline="", encoding="utf-8") as file:
            out = csv.DictWriter(file, COLUMNS + self.counters, lineterminator="\n")
            out.writeheader()
            out.writerow({"type": "run_start", "ts": 0, "name": "made"})
            for row in rows:
                out.writerow({**row, "seq": seq.get(row["core"], 0)})
                seq[row["core"]] = seq.get(row["core"], 0) + (row["arg"] if row["type"] == "lost" else 1)
            lost = sum(row["arg"] for row in rows if row["type"] == "lost")
            out.writerow({"type": "run_end", "ts": end or rows[-1]["ts"], "name": "exited", "arg": lost})
        (folder / "run.json").write_text(json.dumps({
            "format_version": 1, "run": folder.name, "state": "exited", "clock": {"read_ns": 10},
            "start": {"unix_ns": "1000000000"},
            "counters": [{"name": name, "method": "read"} for name in self.counters], **self.info}))
        return folder


MS = 10**6
PTHREAD = {"annotations": {"adapter.pthread": "made"}}


class Threads(Events):
    """Under the pthread adapter. VP N is thread 100 + N, and has a core to itself."""

    def __init__(self, count, **info):
        super().__init__(**PTHREAD, **info)
        for vp in range(1, count + 1):
            self.at(0, "vp_create", vp).at(0, "work_start", vp)

    def at(self, ms, type, vp, **fields):
        return self.add(round(ms * MS), type, vp, vp=vp, **fields)

    def wait(self, start, end, vp, call, site, waker=None, on=0x1000):
        self.at(start, "work_end", vp, name=f"pthread.{call}", site=site).at(start, "block", vp, arg=on)
        return self.at(end, "unblock", vp, arg=waker).at(end, "work_start", vp) if end else self

    def hold(self, start, end, vp, site, lock=0x1000):
        self.at(start, "lock_acquire", vp, site=site, arg=lock)
        return self.at(end, "lock_release", vp, site=site, arg=lock) if end else self


class Kernel(Events):
    """The kernel's events, in milliseconds. A function is a module of its name, since there is no file to name it."""

    def __init__(self, level="full", cpus=2, **annotations):
        super().__init__(annotations={"kernel": level, "kernel.period_ns": str(MS), "kernel.cpus": str(cpus),
                                      **annotations})
        self.frames = {}

    def at(self, ms, type, tid, **fields):
        return self.add(round(ms * MS), type, tid % 2, **{**fields, "tid": tid})

    def stack(self, functions):
        """`main;work` as the fields of an event."""
        *callers, top = functions.split(";")
        number = None
        for caller in callers:
            if (number, caller) not in self.frames:
                self.frames[number, caller] = len(self.frames) + 1
                self.add(0, "frame", tid=None, unit=len(self.frames), site=f"{caller}+0x10", arg=number)
            number = self.frames[number, caller]
        return {"site": f"{top}+0x10", "arg": number}

    def program(self, ms, pid, name="app"):
        return self.at(ms, "exec", pid, name=name, arg=pid)

    def fork(self, ms, parent, child, kind="thread"):
        return self.at(ms, "fork", parent, name=kind, arg=child)

    def work(self, start, end, tid, functions):
        self.at(start, "switch_in", tid)
        for ms in range(int(end - start)):
            self.at(start + ms + 0.5, "sample", tid, **self.stack(functions))
        return self

    def block(self, ms, tid, call, functions="main"):
        return self.at(ms, "switch_out", tid, name=call, **self.stack(functions))

    def preempt(self, ms, tid):
        return self.at(ms, "switch_out", tid, name="preempted")

    def wake(self, ms, waker, tid):
        return self.at(ms, "wakeup", waker, arg=tid)

    def exit(self, ms, tid):
        return self.at(ms, "exit", tid)


def two_cores():
    """Every event of the runtime. VP 1 creates VP 2, which core 1 steals, and joins it."""
    events = Events(["cycles", "instructions"])

    def request(at, core, vp, unit, *effects):
        events.add(at + 1, "hw_responder_invocation_start", core, vp=vp, unit=unit)
        events.add(at + 2, "app_responder_invocation_start", core, vp=vp, unit=unit)
        events.add(at + 5, "app_responder_start", core, vp=vp, unit=unit)
        for type, fields in effects:
            events.add(at + 10, type, core, **fields)
        events.add(at + 12, "app_responder_end", core, vp=vp, unit=unit)

    def unit(at, length, core, vp, unit, name, site):
        events.add(at - 6, "assigner_invocation_start", core).add(at - 5, "assigner_start", core)
        events.add(at - 1, "assigner_end", core, vp=vp, unit=unit, arg=0)
        events.add(at, "work_start", core, vp=vp, unit=unit, cycles=2 * at, instructions=3 * at)
        end = at + length
        events.add(end, "work_end", core, vp=vp, unit=unit, name=name, site=site, cycles=2 * end, instructions=3 * end)

    events.add(0, "timestamp_start", 0).add(0, "timestamp_start", 1).add(0, "vp_create", 0, vp=1)
    events.add(2, "idle_start", 1)
    unit(10, 90, 0, 1, 0, "thread.create", "0xa")
    request(100, 0, 1, 0, ("vp_create", {"vp": 2, "arg": 1}))
    unit(120, 80, 0, 1, 1, "thread.join", "0xb")
    request(200, 0, 1, 1, ("block", {"vp": 1, "unit": 1, "arg": 77}))
    events.add(215, "idle_start", 0).add(140, "idle_end", 1, arg=3).add(142, "steal", 1, vp=2, arg=0)
    unit(150, 650, 1, 2, 0, "thread.exit", "0xc")
    request(800, 1, 2, 0, ("unblock", {"vp": 1, "unit": 2, "arg": 2}), ("vp_exit", {"vp": 2}))
    events.add(815, "idle_start", 1).add(840, "idle_end", 0, arg=1)
    unit(850, 50, 0, 1, 2, "thread.exit", "0xd")
    request(900, 0, 1, 2, ("vp_exit", {"vp": 1}))
    return events.add(920, "timestamp_end", 0).add(930, "idle_end", 1, arg=9).add(930, "timestamp_end", 1)


def turns_at_a_lock(inside, outside, rounds):
    """Threads 1 and 2 each work for so many ms outside a lock and then inside it, which they take at 0xa1 and 0xa2."""
    events, free_at, holder = Events(**PTHREAD), 0, 0
    threads = {vp: {"wants_at": outside[vp - 1] * MS, "unit": 0, "left": rounds} for vp in (1, 2)}
    for vp in threads:
        events.add(0, "vp_create", vp=vp, arg=vp - 1).add(0, "work_start", vp, vp=vp, unit=0)
    while threads:
        vp = min(threads, key=lambda vp: threads[vp]["wants_at"])
        thread, site = threads[vp], f"0xa{vp}"
        at = thread["wants_at"]
        if at < free_at:
            events.add(at, "work_end", vp, vp=vp, unit=thread["unit"], name="pthread.mutex_lock", site=site)
            events.add(at, "block", vp, vp=vp, arg=0x1000).add(free_at, "unblock", vp, vp=vp, arg=holder)
            thread["unit"], at = thread["unit"] + 1, free_at
            events.add(at, "work_start", vp, vp=vp, unit=thread["unit"])
        free_at, holder = at + inside[vp - 1] * MS, vp
        events.add(at, "lock_acquire", vp, vp=vp, site=site, arg=0x1000)
        events.add(free_at, "lock_release", vp, vp=vp, arg=0x1000)
        thread.update(wants_at=free_at + outside[vp - 1] * MS, left=thread["left"] - 1)
        if not thread["left"]:
            events.add(free_at, "work_end", vp, vp=vp, unit=threads.pop(vp)["unit"], name="pthread.exit")
    return events


class Case(harness.Case):
    def folder(self, events, end=None):
        return events.write(self.dir / f"made.{len(list(self.dir.glob('made.*')))}", end)

    def report(self, run, *flags, end=None):
        run = self.folder(run, end) if isinstance(run, Events) else run
        return json.loads(self.call("ticktrail", "report", "--json", run, *flags).stdout)

    def whatif(self, run, *flags):
        return json.loads(self.call("ticktrail", "whatif", "--json", run, *flags).stdout)

    def units(self, run, *flags):
        output = self.call("ticktrail", "units", "--format", "jsonl", run, *flags).stdout
        return [json.loads(line) for line in output.splitlines()]

    def assertHas(self, record, **expected):
        """None stands for an absent key."""
        self.assertEqual({key: record.get(key) for key in expected}, expected)


def keys_of(value):
    if isinstance(value, dict):
        return {key for key in value if key != "counters"}.union(
            *(keys_of(inner) for key, inner in value.items() if key != "counters"))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def finding(report, kind):
    texts = [item["text"] for item in report["findings"] if item["kind"] == kind]
    assert texts, f"no {kind} among {report['findings']}"
    return texts[0]


def functions(rows, key="self_ns"):
    return {row["function"].strip("[]"): round(row[key] / MS) for row in rows if row.get(key)}


def path_sites(report):
    return [(site["site"], site["work_ns"]) for site in report["critical_path"]["sites"] if site["work_ns"]]


def outline(parts, *keys):
    """A span's parts as (kind, ms, those of the keys that it has, its own parts if any)."""
    return [(part["kind"], round(part["ns"] / MS), *(part[key] for key in keys if key in part),
             *([outline(part["parts"], *keys)] if "parts" in part else [])) for part in parts if part["ns"] >= MS / 2]
