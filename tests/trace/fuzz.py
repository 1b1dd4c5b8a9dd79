"""Fuzzes what libticktrail parses, briefly and from a fixed seed."""

import struct

import fuzzing
import harness

COMMON = bytes(4) + b"\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1"
DESCRIPTION = struct.pack("<iI", -len(COMMON) - 44, 64) + b"\0\x41\x0e\x10\x86\2\x0a\x43\x0d\6\x0f\3\x76\x78\6\x0b"
# In the order of fuzz_recorder.c's parsers.
SEEDS = [[b"cycles:uk", b"l1-dcache-load-misses", b"r0x01c2:u", b"papi_tot_ins"],
         [b" 1.5 MiB", b"250ms", b"call-path"],
         [b"1000-2000 r--p 0 0:0 0\n4000-6000 r-xp 0 8:1 77   /lib/a b.so\n"],
         [b"0::/user.slice/a.scope\n", b"5:cpu:/\n4:memory:/jobs/7\n"],
         [struct.pack("<III", 4, 8, 3) + b"GNU\0" + bytes(8)],
         [bytes([len(COMMON)]) + COMMON + DESCRIPTION],
         [b"\1\x1b\3\x3b" + struct.pack("<8i", 0, 0, 10, 200, 90, 300, 150, 400)]]


class Fuzz(fuzzing.Case):
    def test_no_input_harms_the_program(self):
        patterns = ("runtime/trace/*.c", "runtime/counters/*.c", "shm/*.c", "base/parse.c", "base/sysfile.c",
                    "tests/trace/fuzz_recorder.c")
        sources = [path for pattern in patterns for path in harness.SOURCE.glob(pattern) if path.name != "memory.c"]
        self.build([*sources, "-Wl,--wrap=syscall,--wrap=tt_read_sysfile"], [])
        self.fuzz([bytes([parser]) + seed for parser, seeds in enumerate(SEEDS) for seed in seeds], 40000, 2200)


harness.main()
