"""ticktrail status --prometheus."""

import shutil
import signal
import subprocess

import harness
from harness import need, run_info
from support import Case, tell


def samples(text):
    return {name: float(value) for name, value in (line.split() for line in text.splitlines() if line[0] != "#")}


class Metrics(Case):
    def test_they_agree_with_the_files(self):
        collector = self.collector()
        collector.send_signal(signal.SIGSTOP)
        app = self.start("on_demand", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                         env={"TICKTRAIL_RING_SIZE": "64K"})
        tell(app, 20000)
        collector.send_signal(signal.SIGCONT)
        totals = run_info(self.finish(app))["totals"]
        found = samples(self.call("ticktrail", "status", "--prometheus").stdout)
        self.assertGreater(totals["lost"], 0)
        expected = {"up": 1, "events_total": 20000, 'lost_events_total{place="ring"}': totals["lost"], "runs_total": 1,
                    "sink_bytes_total": totals["bytes"], "sink_errors_total": 0, "sink_healthy": 1, "open_runs": 0,
                    "ring_fill_ratio": 0, "lag_seconds": 0}
        self.assertEqual({name: found["ticktrail_" + name] for name in expected}, expected)

    def test_promtool_accepts_them(self):
        need(shutil.which("promtool"), "promtool")
        self.collector("--max-disk", "1G")
        self.record(self.app(), 10)
        text = self.call("ticktrail", "status", "--prometheus").stdout
        self.assertEqual(samples(text)["ticktrail_disk_limit_bytes"], 1 << 30)
        self.call("promtool", "check", "metrics", input=text)

    def test_the_file_is_replaced_and_says_when_the_collector_is_down(self):
        collector, path = self.collector(), self.dir / "ticktrail.prom"
        self.call("ticktrail", "status", "--prometheus", "--output", path)
        self.stop(collector)
        with open(path) as before:
            self.call("ticktrail", "status", "--prometheus", "--output", path, status=1)
            self.assertEqual(samples(before.read())["ticktrail_up"], 1)
        self.assertEqual(samples(path.read_text()), {"ticktrail_up": 0})
        self.assertEqual(list(self.dir.glob("*.prom*")), [path])
        self.call("ticktrail", "status", "--output", path, status=2)


harness.main()
