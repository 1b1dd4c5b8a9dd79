"""Readers of Parquet that are not ours. A test that calls one is skipped without it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import harness

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "ticktrail"


def need_duckdb():
    command = shutil.which("duckdb") or shutil.which(CACHE / "duckdb/bin/duckdb")
    harness.need(command, "duckdb (scripts/fetch/duckdb)")
    return command


def duckdb(query, *flags, cwd=None):
    """The rows, as dictionaries."""
    copy = f"COPY ({query}) TO '/dev/stdout' (FORMAT json)"
    text = subprocess.check_output([need_duckdb(), "-bail", *flags, "-c", copy], cwd=cwd, encoding="utf-8")
    return [json.loads(line) for line in text.split("\n") if line]


def parquet_events(run):
    """In the form that harness.json_events() gives."""
    paths = [str(path) for path in harness.parts(run, "parquet")]
    return [{key: value for key, value in row.items() if value is not None}
            for row in duckdb(f"FROM read_parquet({paths})")]


def pyarrow(script, *args):
    """Runs a script that has `pa`, `pq` and `args`, and returns what it leaves in `result`."""
    python = shutil.which(CACHE / "pyarrow/bin/python")
    harness.need(python, "pyarrow (scripts/fetch/pyarrow)")
    opening = "import json, sys, pyarrow as pa, pyarrow.parquet as pq\nargs, result = sys.argv[1:], None\n"
    return json.loads(subprocess.check_output([python, "-I", "-c", f"{opening}{script}\nprint(json.dumps(result))",
                                               *map(str, args)]))
