"""What the kernel recorder's tests share: recording through record_kernel, and the rules that every run must keep."""

import bisect
import os
import shutil
import subprocess
from collections import defaultdict

import harness

NOBODY = 65534
AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
SCENES = harness.program("kernel_scenes")


class Run:
    def __init__(self, folder):
        self.info = harness.run_info(folder)
        self.annotations = self.info["annotations"]
        self.root = int(self.annotations["kernel.root"])
        self.events = harness.csv_events(folder)
        self.written, self.lost = harness.account(self.events)
        self.paths = {module["name"]: module["path"] for module in self.info["modules"]}
        self.frames, self.symbols = {}, {}
        times = [event["ts"] for event in self.events]
        assert times == sorted(times), "the lines are out of order"
        for event in self.events:
            if event["type"] in ("sample", "switch_out", "frame") and "arg" in event:
                assert event["arg"] in self.frames, f"no earlier line defines the frame of {event}"
            if event["type"] == "frame":
                assert event["unit"] not in self.frames
                self.frames[event["unit"]] = event
        if not self.lost:
            self.check_states()

    def check_states(self):
        states, on_core = {}, {}
        for event in self.events:
            kind, tid = event["type"], event.get("tid")
            if kind == "thread_name":
                states.setdefault(tid, "unknown")
            elif kind == "switch_in":
                assert states[tid] != "running" and not on_core.get(event["core"]), event
                states[tid], on_core[event["core"]] = "running", tid
            elif kind == "switch_out" and states[tid] == "unknown":
                assert event["name"] != "preempted" and not any(on_core.values()), event
            elif kind in ("switch_out", "exit", "sample", "fork", "exec"):
                assert states[tid] == "running" and on_core[event["core"]] == tid, event
            if kind in ("switch_out", "exit"):
                on_core[event["core"]] = None
                states[tid] = "gone" if kind == "exit" else "runnable" if event["name"] == "preempted" else "blocked"
            elif kind == "fork":
                assert states.get(event["arg"], "gone") == "gone", event
                states[event["arg"]] = "runnable"
            elif kind == "wakeup":
                assert states[event["arg"]] in ("blocked", "unknown") and (tid is None or tid in states), event
                states[event["arg"]] = "runnable"

    def of(self, kind, **fields):
        return [event for event in self.events
                if event["type"] == kind and all(event.get(key) == value for key, value in fields.items())]

    def tid(self, name):
        return self.of("thread_name", name=name)[0]["tid"]

    def blocks(self, tid):
        return [event for event in self.of("switch_out", tid=tid) if event["name"] != "preempted"]

    def cpu_ns(self):
        """Of each thread, by its switches."""
        since, total = {}, defaultdict(int)
        for event in self.events:
            if event["type"] == "switch_in":
                since[event["tid"]] = event["ts"]
            elif event["type"] in ("switch_out", "exit") and event["tid"] in since:
                total[event["tid"]] += event["ts"] - since[event["tid"]]
        return total

    def sites(self, event):
        """Innermost first, and ending in "cut" if it was."""
        sites = [event.get("site")]
        while "arg" in event:
            event = self.frames[event["arg"]]
            sites.append(event.get("site") or event["name"])
        return sites

    def function(self, site, is_return):
        """By nm, or else the module's name."""
        module, _, offset = (site or "").rpartition("+")
        if not module:
            return site
        if module not in self.symbols:
            listing = subprocess.run(["nm", "-nS", self.paths[module]], capture_output=True, text=True)
            self.symbols[module] = [(int(row[0], 16), int(row[1], 16), row[3])
                                    for row in map(str.split, listing.stdout.splitlines())
                                    if len(row) == 4 and row[2] in "tTwW"]
        address = int(offset, 16) - is_return
        at = bisect.bisect(self.symbols[module], (address + 1,))
        start, size, name = self.symbols[module][at - 1] if at else (0, 0, "")
        return name.split(".constprop")[0] if address < start + size else module

    def stack(self, event):
        return [self.function(site, index > 0) for index, site in enumerate(self.sites(event))]

    def stacks_in(self, function):
        return [stack for stack in map(self.stack, self.of("sample")) if stack[0] == function]


class Case(harness.Case):
    """A test's machine may forbid perf events, so their absence skips it even under CI."""

    level = None

    def setUp(self):
        super().setUp()
        self.daemon = self.collector("--format", "csv")
        self.count = 0
        if Case.level is None:
            result = self.call("record_kernel", "true", status=None)
            Case.level = "none" if result.returncode == 2 else result.stdout.strip()
            self.count += Case.level != "none"
        if Case.level == "none":
            self.skipTest("needs perf events")

    def need_root(self):
        if Case.level != "full" or os.geteuid() != 0:
            self.skipTest("needs root, and the kernel's tracepoints")

    def collected(self):
        self.count += 1
        return Run(self.ended(f"kernel.{self.count - 1}"))

    def record(self, *command, prefix=(), **options):
        result = self.call(*prefix, harness.program("record_kernel"), *command, **options)
        run = self.collected()
        run.stdout, run.stderr = result.stdout, result.stderr
        self.assertEqual(run.info["state"], "exited")
        return run

    def scene(self, *arguments, **options):
        return self.record(SCENES, *arguments, **options)

    def talk(self, *command):
        """Starts a program whose input and output are ours, and reads its first line."""
        process = self.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        self.assertTrue(process.stdout.readline())
        return process

    def share(self):
        """Lets another user reach the collector and the programs. Returns their copies."""
        self.need_root()
        self.dir.chmod(0o755)
        self.socket.chmod(0o777)
        return [shutil.copy(harness.program(name), self.dir) for name in ("record_kernel", "kernel_scenes")]
