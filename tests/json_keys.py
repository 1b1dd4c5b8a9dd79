"""The keys of the JSON outputs. Nothing here may depend on timing or on the machine."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import harness

RECORDED = harness.SOURCE / "tests/input/recorded"
WRITERS = {"run.json": ["daemon/run/describe.c", "daemon/run/origin.c"], "status": ["daemon/server/status.c"],
           "report": [f"cli/output/json/{name}.c"
                      for name in ("report", "values", "profile", "outlook", "mpi", "span")],
           "snapshot": ["daemon/snapshot/causes.c", "daemon/snapshot/snapshots.c"],
           "spans": ["daemon/window/latency.c"],
           "diff": ["cli/output/json/diff.c"], "variance": ["cli/output/json/variance.c", "cli/output/json/values.c"],
           "whatif": ["cli/whatif.c"], "counters": ["cli/counters.c"]}
ADDED_OR_PRINTED = (r'\b(?:cJSON_Add\w+ToObject|describe_count|(?:json_)?add_\w+|print_\w+)\(\s*[\w>-]+,\s*"(\w+)"'
                    r'|\\"(\w+)\\":')
# What a live collector leaves out at times, or on some machines. in_the_source() covers these.
SOMETIMES = {"boot_id", "pid_namespace", "process_start", "note", "build_id"}


def paths(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from paths(item, f"{prefix}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{prefix}.{key}"
            yield from paths(item, f"{prefix}.{key}")


def ticktrail(*args):
    return subprocess.run([harness.program("ticktrail"), *args], check=True, capture_output=True).stdout


def of_recorded_runs():
    """Copied without run.json, so that no site is resolved against a file of this machine."""
    with tempfile.TemporaryDirectory(prefix="tt-") as folder:
        for path in (RECORDED / "version-1/pipeline.0").glob("events*.csv*"):
            (Path(folder) / path.name).write_bytes(path.read_bytes())
        for run in (folder, RECORDED / "steady-sharing.csv.zst"):
            yield "report", json.loads(ticktrail("report", "--json", run))
            yield "variance", json.loads(ticktrail("variance", "--json", run))
            yield "diff", json.loads(ticktrail("diff", "--json", run, run))
        yield "units", [json.loads(line) for line in ticktrail("units", "--format", "jsonl", folder).splitlines()]


def of_a_collector():
    """With one run that has ended, and one that is open."""
    case = harness.Case()
    case.setUp()
    try:
        case.env["TICKTRAIL_COUNTERS"] = "none"
        case.collector("--max-disk", "1G")
        case.call("on_demand", input="10\n")
        document = harness.run_info(case.ended("on_demand.0"))
        app = case.start("on_demand", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        app.stdin.write(b"10\n")
        app.stdin.flush()
        harness.wait_for(lambda: case.status()["totals"]["written"] >= 20, "the open run's events")
        return [("run.json", document), ("status", case.status())]
    finally:
        case.doCleanups()


def in_the_source():
    """Every key that is spelled out where it is added, however seldom that happens. This does not see nesting."""
    for output, files in WRITERS.items():
        text = "".join((harness.SOURCE / file).read_text() for file in files)
        yield from (f"key {output} {added or printed}" for added, printed in re.findall(ADDED_OR_PRINTED, text))


def keys():
    yield from in_the_source()
    for output, value in of_recorded_runs():
        yield from (f"path {output} {path}" for path in paths(value))
    for output, value in of_a_collector():
        yield from (f"path {output} {path}" for path in paths(value) if path.rsplit(".")[-1] not in SOMETIMES)
