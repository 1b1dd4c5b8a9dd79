"""What the adapters' tests share: compiling a stranger's program, and checking a trace against the rules of VPs."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import harness

sys.path.append(str(harness.SOURCE / "bench/adapters"))
import workloads  # noqa: E402

HERE = Path(__file__).resolve().parent
COMPILED = tempfile.TemporaryDirectory(prefix="tt-compiled-")


def adapter(name):
    path = harness.BUILD / f"lib/libticktrail-{name}.so"
    harness.need(path.exists(), f"the {name} adapter")
    return str(path)


def installed(*names):
    for name in names:
        harness.need(shutil.which(name), name)


@functools.lru_cache(maxsize=None)
def compiled(compiler, source, *flags):
    installed(compiler)
    output = Path(tempfile.mkdtemp(dir=COMPILED.name)) / Path(source).stem
    result = subprocess.run([compiler, "-O1", "-gdwarf-4", "-D_GNU_SOURCE", f"-I{harness.SOURCE}", HERE / source,
                             "-o", output, "-pthread", *flags], capture_output=True, text=True, cwd=output.parent)
    harness.need(result.returncode == 0, f"{compiler} {' '.join(flags)} to work: {result.stderr}")
    return str(output)


def marked_line(source, mark):
    lines = (HERE / source).read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if f"site: {mark} " in text + " ")


def file_and_offset(run, frame):
    name, offset = frame.rsplit("+", 1)
    path = next(module["path"] for module in harness.run_info(run)["modules"] if module["name"] == name)
    return path, int(offset, 16)


def line_of(run, site):
    """Of the first call in `site` that is in these tests' own source, according to binutils."""
    for path, offset in (file_and_offset(run, frame) for frame in site.split(";")):
        places = subprocess.check_output(["addr2line", "-i", "-e", path, hex(offset - 1)], text=True)
        for place in places.splitlines():
            if "tests/adapters/" in place:
                return int(place.split(":")[1].split()[0])
    return None


@dataclass
class Wait:
    request: str  # None before a task's first unit
    site: str
    began: int
    woken: int = None
    waker: int = None
    object: int = None
    place: str = None


@dataclass
class Vp:
    id: int
    creator: int
    site: str
    state: str = "ready"
    units: list = field(default_factory=list)  # (work_start, work_end)
    waits: list = field(default_factory=list)
    pauses: list = field(default_factory=list)  # sleeps and polls, which no thread ends
    depends: list = field(default_factory=list)
    holds: list = field(default_factory=list)  # (lock_acquire or None, lock_release)
    held: list = field(default_factory=list)
    start: dict = None
    wait: Wait = None

    def waits_for(self, request):
        return [wait for wait in self.waits if wait.request == request]


def replay(run):
    """Checks every VP's life, and that a thread runs one at a time. Returns the VPs in order of creation."""
    events = harness.json_events(run)
    assert harness.account(events)[1] == 0, "events were lost"
    vps, running = {}, {}
    for event in sorted(events, key=lambda event: event["ts"]):
        kind, vp = event["type"], vps.get(event.get("vp"))

        def move(before, after):
            assert vp and vp.state in before.split(), f"{event} in state {vp and vp.state}"
            vp.state = after

        if kind in ("vp_create", "unblock", "depend") and "arg" in event:
            assert event["arg"] in vps, f"{event} names an unknown VP"
        if kind == "vp_create":
            assert not vp, event
            vps[event["vp"]] = Vp(event["vp"], event.get("arg"), event.get("site"))
        elif kind == "work_start":
            move("ready", "running")
            assert event["unit"] == len(vp.units) and running.setdefault(event["tid"], vp) is vp, event
            vp.start = event
        elif kind == "work_end":
            move("running", "ready")
            assert event["unit"] == len(vp.units) and running.pop(event["tid"]) is vp, event
            vp.units.append((vp.start, event))
        elif kind == "block":
            move("ready", "blocked")
            last = vp.units[-1][1] if vp.units else {}
            vp.wait = Wait(last.get("name"), last.get("site"), event["ts"], object=event.get("arg"),
                           place=event.get("site"))
            (vp.pauses if vp.wait.request in ("pthread.sleep", "pthread.poll") else vp.waits).append(vp.wait)
        elif kind == "unblock":
            move("blocked", "ready")
            assert event["unit"] == len(vp.units), event
            vp.wait.woken, vp.wait.waker = event["ts"], event.get("arg")
        elif kind == "depend":
            vp.depends.append(event["arg"])
        elif kind == "lock_acquire":
            move("running", "running")
            vp.held.append(event)
        elif kind == "lock_release":
            move("running", "running")
            acquire = next((each for each in reversed(vp.held) if each["arg"] == event["arg"]), None)
            if acquire:
                assert (acquire.get("site"), acquire.get("name")) == (event.get("site"), event.get("name")), event
                vp.held.remove(acquire)
            vp.holds.append((acquire, event))
        elif kind == "vp_exit":
            move("ready running blocked", "exited")
    return list(vps.values())


def spans(run):
    """An MPI run's calls, as (begin, end, nanoseconds inside a series of polls or None)."""
    found, opened, inside = [], {}, defaultdict(lambda: None)
    for event in sorted(harness.json_events(run), key=lambda event: event["ts"]):
        if event["type"] == "begin":
            assert opened.setdefault(event["tid"], event) is event, f"{event} is nested"
        elif event["type"] == "value" and event["name"] == "mpi.poll_ns":
            inside[event["tid"]] = event["arg"]
        elif event["type"] == "end":
            begin = opened.pop(event["tid"])
            assert (begin["name"], begin["site"]) == (event["name"], event["site"]), event
            found.append((begin, event, inside.pop(event["tid"], None)))
    assert not opened, opened
    return found


def by_rank(runs):
    ranks = {harness.run_info(run).get("rank"): run for run in runs}
    assert len(runs) == 2 and set(ranks) == {0, 1}, runs
    return ranks[0], ranks[1]


class Case(harness.Case):
    def setUp(self):
        super().setUp()
        self.env = {key: value for key, value in self.env.items() if not key.startswith(("OMP_", "KMP_", "GOMP_"))}

    def use_mpi(self):
        adapter("mpi")
        installed("mpirun")
        self.env.update(workloads.MPI_ENV, TMPDIR=str(self.dir))

    def closed_vps(self, run):
        vps = replay(run)
        self.assertEqual([vp.id for vp in vps if vp.state != "exited"], [])
        return vps

    def answer(self, command, folder):
        return json.loads(self.call("ticktrail", command, "--json", folder).stdout)


def two_cpus():
    cpus = sorted(os.sched_getaffinity(0))
    harness.need(len(cpus) >= 2, "two CPUs")
    return cpus[:2]
