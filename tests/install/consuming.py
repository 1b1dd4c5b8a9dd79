"""Builds consumer/ outside the checkout, and runs the main job on it."""

import json
import shutil

import harness
import installing


class Case(installing.Case):
    def setUp(self):
        super().setUp()
        self.consumer = shutil.copytree(harness.SOURCE / "tests/install/consumer", self.dir / "consumer")
        self.ticktrail = harness.program("ticktrail")

    def use(self, prefix):
        super().use(prefix)
        self.ticktrail = str(prefix / "bin/ticktrail")

    def record(self, *command, flags=()):
        """Returns the output, the run's folder and its events."""
        shutil.rmtree(self.out, ignore_errors=True)
        result = self.call(self.ticktrail, "run", "--out", self.out, *flags, "--", *command)
        (run,) = self.runs()
        events = harness.csv_events(run)
        self.assertEqual(events, harness.json_events(run))
        self.assertEqual(harness.account(events)[1], 0)
        self.assertEqual(events[-1]["name"], "exited")
        return result.stdout, run, events

    def check_job(self, job):
        output, run, events = self.record(job)
        self.assertEqual(output, "200\n")
        self.assertEqual(sum(event["type"] == "end" and event["name"] == "round" for event in events), 200)
        yields = [event for event in events if event["type"] == "work_end" and event["name"] == "thread.yield"]
        self.assertEqual([event["site"].split("+")[0] for event in yields], [job.name] * 200)
        report = json.dumps(json.loads(self.call(self.ticktrail, "report", "--json", run).stdout))
        self.assertIn("job.c:22", report)

    def check_spans(self, spans):
        marks = [(event["name"], event["arg"]) for event in self.record(spans)[2] if event["type"] == "mark"]
        self.assertEqual(marks, [("here", 7)])

    def check_with_cmake(self, compiler, language, *settings):
        """Returns the build folder, which is one for each compiler."""
        names = installing.COMPILERS[compiler]
        installing.need_programs(*names.values())
        build = self.dir / compiler
        self.call("cmake", "-S", self.consumer, "-B", build, f"-DLANGUAGE={language}", *settings,
                  env={"CC": names["C"], "CXX": names["CXX"]})
        self.call("cmake", "--build", build, "--parallel", 2, timeout=800)
        for kind in ("", "-static"):
            self.check_job(build / f"job{kind}")
            self.check_spans(build / f"spans{kind}")
        return build

    def check_with_pkg_config(self, compiler):
        names = installing.COMPILERS[compiler]
        installing.need_programs("pkg-config", *names.values())
        for driver in (f"{names['C']} -std=c11", f"{names['CXX']} -std=c++17 -x c++"):
            for name, library in (("job", "ticktrail-runtime"), ("spans", "ticktrail")):
                self.sh(f"{driver} -O2 -g -Wall -Wextra -Wpedantic -Wconversion -Werror -o {name} consumer/{name}.c "
                        f"$(pkg-config --cflags --libs {library}) -Wl,-rpath,$(pkg-config --variable=libdir {library})")
            self.check_job(self.dir / "job")
            self.check_spans(self.dir / "spans")
