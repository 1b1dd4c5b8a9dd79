"""The real Perfetto UI, served on loopback, in headless Chromium."""

import functools
import http.server
import json
import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path

import harness

sys.path.append(str(harness.SOURCE / "bench/page"))
import browser  # noqa: E402

browser.FLAGS.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
UI = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ticktrail/perfetto"

QUERY = """(async (sql) => {
    const result = await globals.engines.values().next().value.query(sql), rows = [];
    const plain = (value) => typeof value === "bigint" ? Number(value) : value;
    for (const row = result.iter({}); row.valid(); row.next())
        rows.push(result.columns().map((column) => plain(row.get(column))));
    return rows;
})"""


class Files(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        """Otherwise the UI looks for a trace processor on another port."""
        self.send_header("Content-Security-Policy", "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:")
        super().end_headers()

    def log_message(self, *_):
        pass


class Perfetto:
    def __init__(self, add_cleanup):
        harness.need(browser.PROGRAM and (UI / "index.html").exists(), "chromium and scripts/fetch/perfetto")
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=UI))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        add_cleanup(server.server_close)
        add_cleanup(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}/?testing=1"
        folder = tempfile.mkdtemp(prefix="tt-")
        add_cleanup(shutil.rmtree, folder, ignore_errors=True)
        self.browser = browser.Browser(Path(folder))
        add_cleanup(self.browser.close)

    def evaluate(self, expression):
        return self.browser.run(f"return {expression}")

    def open(self, trace):
        """Fails on any error or loss that Perfetto counts."""
        self.browser.open(self.url, 640, 400)
        chooser = "document.querySelector('input.trace_file')"
        harness.wait_for(lambda: self.evaluate(f"Boolean({chooser})"), "Perfetto", 200)
        element = self.browser.call("Runtime.evaluate", expression=chooser)["result"]["objectId"]
        self.browser.call("DOM.setFileInputFiles", files=[str(trace)], objectId=element)
        harness.wait_for(lambda: self.evaluate("Boolean(globals.state.engine?.ready || globals.state.engine?.failed)"
                                               " && Object.keys(globals.state.tracks).length > 0"), trace.name, 200)
        faults = self.query("select name, value from stats where value > 0 and (severity != 'info' or name in "
                            "('misplaced_end_event', 'mismatched_sched_switch_tids') or name glob 'flow_*')")
        assert not faults, f"{trace.name}: {faults}"

    def query(self, sql):
        return [tuple(row) for row in self.evaluate(f"{QUERY}({json.dumps(sql)})")]

    def groups(self):
        """The titles of the groups and of their tracks, from the top down."""
        return self.evaluate("""Object.values(globals.state.trackGroups).map(
            (group) => [group.name, group.tracks.map((key) => globals.state.tracks[key].name)])""")
