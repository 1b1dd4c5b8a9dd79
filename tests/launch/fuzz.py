"""Fuzzes what the launcher and `ticktrail ls` parse, briefly and from a fixed seed."""

import json

import fuzzing
import harness

READER = ("catalog", "folder", "jobs", "progress", "runs", "snapshot", "text")
SOURCES = (*(f"analysis/read/{name}.c" for name in READER), "analysis/symbols/elf_file.c", "cli/launch/program.c",
           "cli/launch/user.c", "parquet/format.c", "shm/schema.c", "tests/launch/fuzz_launcher.c")
RUN = {"job": {"id": "1f", "command": ["sh", "it's"], "start_unix_ns": "1798198252123456789", "repeat": 2, "pid": 7},
       "command": ["a"], "start": {"unix_ns": "1798198252123456999"}, "state": "exited",
       "totals": {"written": 5, "lost": 0, "wall_ns": 9}}


class Fuzz(fuzzing.Case):
    def small_library(self):
        """It both imports from libgomp and defines versions, since it is compared with itself."""
        (self.dir / "a.c").write_text("int omp_get_level(void); int f(void) { return omp_get_level(); }")
        (self.dir / "a.map").write_text("OMP_3.0 { global: f; };")
        self.call("gcc", "-shared", "-fPIC", "-nostdlib", "-s", "a.c", "-lgomp", "-o", "a.so",
                  "-Wl,--version-script=a.map,-z,noseparate-code,-z,norelro,-z,max-page-size=16")
        return (self.dir / "a.so").read_bytes()

    def test_no_input_crashes_the_launcher(self):
        self.build([*(harness.SOURCE / path for path in SOURCES), *harness.SOURCE.glob("base/*.c")],
                   ["libcjson", "libdw", "libelf"])
        self.fuzz([self.small_library(), json.dumps(RUN).encode(), b"\tlibomp.so.5 => /lib/libomp.so.5 (0x7f00)\n",
                   b"env\0A=1\0nice\0/bin/true\0"], 3000)


harness.main()
