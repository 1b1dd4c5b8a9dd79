"""The installed units, under real systemd in a container."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import harness
from container import ROOT, Container
from harness import BUILD, program, wait_for
from support import Case, has_mark, tell

PREFIX = "/home/tick trail"  # has a space, and is hidden from the service


class Units(Case):
    def install(self):
        files = self.dir / "files"
        self.call("cmake", "--install", BUILD / "systemd", "--prefix", PREFIX, env={"DESTDIR": str(files)})
        prefix, local = files / PREFIX.lstrip("/"), files / "usr/local"
        shutil.copytree(prefix / "lib", local / "lib")
        for folder in (prefix / "bin", local / "bin"):
            folder.mkdir()
        for name in ("ticktraild", "ticktrail", "on_demand"):
            shutil.copy(program(name), prefix / "bin")
            (local / "bin" / name).symlink_to(f"{PREFIX}/bin/{name}")
            for library in re.findall(r"=> (/\S+)", self.call("ldd", program(name)).stdout):
                if not (ROOT / library.lstrip("/")).exists():
                    shutil.copy(library, local / "lib" / Path(library).name)
        return files

    def test_units(self):
        with Container(self.dir / "rig", files=self.install()) as self.machine:
            self.sh = self.machine.sh
            self.sh("ldconfig; systemd-sysusers; useradd -mU ada; useradd -mU bob; useradd -U -G ticktrail admin;"
                    "systemctl start ticktraild.socket")
            self.out = self.machine.path("/var/lib/ticktrail/ada")
            for step in (self.are_valid_and_hardened, self.serve_each_user, self.keep_runs_over_restarts,
                         self.write_metrics, self.serve_one_user, self.export_ended_runs):
                with self.subTest(step.__name__):
                    step()

    def are_valid_and_hardened(self):
        self.assertEqual(self.sh("systemd-analyze verify --recursive-errors=no /usr/local/lib/systemd/system/*"), "")
        self.sh("systemd-analyze security --threshold=20 ticktraild.service")
        self.sh("systemd-analyze security --threshold=20 ticktrail-export.service")

    def property(self, name):
        return self.sh(f"systemctl show --value -p {name} ticktraild").strip()

    def serve_each_user(self):
        self.assertEqual(self.property("ActiveState"), "inactive")
        self.sh("echo 1000 | on_demand", user="ada")
        self.assertEqual(self.check(self.ended("on_demand.0"), "exited"), list(range(1000)))
        for user, sees in (("ada", True), ("admin", True), ("bob", False)):
            self.sh("ticktrail report /var/lib/ticktrail/ada/on_demand.0", user=user, status=0 if sees else 1)
            self.assertEqual(len(json.loads(self.sh("ticktrail status --json", user=user))["ended"]), sees)
        wait_for(lambda: "on_demand.0 ends (exited)" in self.sh("journalctl -u ticktraild -p info..info"), "the log")
        self.assertIn("systemd is listening", self.sh("ticktraild --out /tmp/rival", status=1))
        self.assertEqual(json.loads(self.sh("ticktrail status --json"))["disk"]["limit"], 10 << 30)

    def keep_runs_over_restarts(self):
        self.sh("mkdir /etc/systemd/system/ticktraild.service.d; cd /etc/systemd/system/ticktraild.service.d;"
                "printf '[Service]\\nWatchdogSec=4\\nWatchdogSignal=KILL\\n' >quick.conf; systemctl daemon-reload;"
                "systemctl restart ticktraild")
        ways = ("systemctl kill -s KILL ticktraild", "systemctl restart ticktraild", "true")
        for number, way in enumerate(ways, 1):
            app = self.start(*self.machine.command("exec on_demand", user="ada"), stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE, text=True)
            run = self.record(app, 1000, f"on_demand.{number}")
            wait_for(lambda: self.property("NFileDescriptorStore") == "1", "the segment to be stored")
            if "restart" in way:
                self.sh(way)
                tell(app, 500)
                wait_for(lambda: has_mark(run, 1499), "the run to continue")
                way = ways[0]
            # Killed, the program cannot send its segment again: only the store has it.
            self.sh("systemctl kill -s STOP ticktraild")
            total = tell(app, 500)
            self.sh(f"kill -KILL {harness.run_info(run)['pid']}; {way}")
            self.assertEqual(self.check(self.ended(run.name), "died"), list(range(total)))
            wait_for(lambda: self.property("NFileDescriptorStore") == "0", "the segment to be released")
        self.assertIn("Watchdog timeout", self.sh("journalctl -u ticktraild"))

    def write_metrics(self):
        self.sh("install -d -o bob /var/lib/prometheus/node-exporter; systemctl start ticktrail-metrics.timer")
        path = "/var/lib/prometheus/node-exporter/ticktrail.prom"
        wait_for(self.machine.path(path).exists, "the metrics")
        self.assertIn("ticktrail_up 1\n", self.sh(f"cat {path}", user="ada"))

    def serve_one_user(self):
        self.sh("loginctl enable-linger bob; systemctl start user@$(id -u bob)")
        self.sh("export XDG_RUNTIME_DIR=/run/user/$(id -u); systemctl --user enable --now ticktraild.socket;"
                "echo 1000 | on_demand", user="bob")
        self.out = self.machine.path("/home/bob/.local/state/ticktrail")
        self.assertEqual(self.check(self.ended("on_demand.0"), "exited"), list(range(1000)))

    def export_ended_runs(self):
        def exported(lake):
            return [harness.run_info(run)["run"] for run in self.machine.path(lake).glob("date=*/host=*/run=*")]

        app = self.start(*self.machine.command("exec on_demand", user="ada"), stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, text=True)
        self.out, lake = self.machine.path("/var/lib/ticktrail/ada"), "/var/lib/ticktrail-lake"
        self.record(app, 10, "on_demand.4")
        self.sh("systemctl start ticktrail-export.timer")
        self.sh("XDG_RUNTIME_DIR=/run/user/$(id -u) systemctl --user start ticktrail-export.timer", user="bob")
        wait_for(lambda: len(exported(lake)) >= 4, "the system's timer")
        wait_for(lambda: exported("/home/bob/.local/state/ticktrail-lake"), "the user's timer")
        self.sh("systemctl stop ticktrail-export.timer; systemctl start ticktrail-export")
        self.assertNotIn("on_demand.4", exported(lake))
        for user, sees in (("admin", True), ("bob", False)):
            self.sh(f"cat {lake}/*/*/*/events.parquet >/dev/null", user=user, status=0 if sees else 1)
        self.finish(app, "on_demand.4")
        self.sh("install -d -g ticktrail -m 2770 /mnt/lake; mkdir /etc/systemd/system/ticktrail-export.service.d;"
                "printf '[Service]\\nEnvironment=LAKE=/mnt/lake\\nReadWritePaths=/mnt/lake\\n'"
                ">/etc/systemd/system/ticktrail-export.service.d/shared.conf; systemctl daemon-reload;"
                "systemctl start ticktrail-export; systemctl start ticktrail-export")
        self.assertCountEqual(exported("/mnt/lake"), [f"on_demand.{number}" for number in range(5)])
        self.sh("mkdir /var/lib/ticktrail/broken.0; echo { >/var/lib/ticktrail/broken.0/run.json")
        self.sh("systemctl start ticktrail-export", status=1)
        wait_for(lambda: "broken.0 is not exported" in self.sh("journalctl -u ticktrail-export"), "the log")


harness.main()
