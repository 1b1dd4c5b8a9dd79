"""Recording makes no system call, and the header can be compiled away."""

import os
import re
import shutil

from harness import BUILD, SOURCE, Case, main, need, program, run_info

USER = """#include <ticktrail/trace.h>
int main(void) { int n = 0; tt_name_t a = tt_name("a"); tt_begin(a, n++); tt_end(a, n++); tt_mark(a, 0); tt_value(a, 0);
tt_event(TT_WORK_START, tt_vp_new(), 0, a, 0, 0); tt_annotate("k", "v"); return n - 2; }
"""
TO_THE_COLLECTOR = {"newfstatat", "fstat", "statx", "sendto", "recvfrom", "getsockopt", "kill"}


class SystemCalls(Case):
    def calls_while_recording(self, rounds, **env):
        need(shutil.which("strace"), "strace")
        self.call("strace", "-ff", "-o", self.dir / "calls", program("scenes"), "quiet", rounds,
                  env={"TICKTRAIL_COUNTERS": "none", **env})
        [text] = [text for text in map(lambda path: path.read_text(), self.dir.glob("calls.*")) if "getppid" in text]
        for path in self.dir.glob("calls.*"):
            path.unlink()
        return re.findall(r"^(\w+)\(", text.split("getppid")[1], re.MULTILINE)

    def test_none_while_the_ring_has_room_but_to_say_that_it_is_busy(self):
        self.collector("--format", "none")
        for method in ("auto", "portable"):
            # Only a collector that misses its heartbeat, on a busy machine, gets a look.
            calls = self.calls_while_recording(25000, TICKTRAIL_RING_METHOD=method)
            self.assertLessEqual(set(calls), TO_THE_COLLECTOR)
            self.assertIn(calls.count("sendto"), range(1, os.cpu_count() + 1))
            self.assertLess(len(calls), 40)

    def test_one_wake_up_for_each_half_ring_at_most(self):
        self.collector("--format", "csv")
        calls = self.calls_while_recording(250000, TICKTRAIL_RING_SIZE="1M")
        self.assertLessEqual(set(calls), TO_THE_COLLECTOR)
        self.assertIn(calls.count("sendto"), range(1, 1000000 * 64 // (512 << 10) + 3))
        self.assertEqual(run_info(self.ended("scenes.0"))["totals"]["emitted"], 1000000)

    def test_the_header_serves_c_and_cpp_and_compiles_away(self):
        (self.dir / "user.c").write_text(USER)
        link = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lticktrail"]
        for compiler in (["gcc", "-std=c11"], ["g++", "-std=c++17", "-xc++"]):
            for flags in (link, ["-DTICKTRAIL_DISABLE"]):
                self.call(*compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{SOURCE}/include", "user.c",
                          *flags)
                self.assertEqual(len(self.trace(self.dir / "a.out").runs), flags is link)


main()
