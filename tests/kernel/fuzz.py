"""Fuzzes the kernel recorder's parsers and its state machine briefly, from a fixed seed."""

import os
import struct

import fuzzing
import harness

SAMPLE, FORK, EXIT, COMM, MMAP2, LOST, SWITCH = 9, 7, 4, 3, 10, 2, 14
CODE, STACK = 0x7f0000000000, 0x7ff000000000
FRAME_RULE = bytes([0x77, 16, 0, 0x38, 0, 0, 0x22, 0, 0, 0x31, 0, 0, 0x3c, 0, 0, 0x24, 0, 0])  # rsp+16+8; 1<<12


def record(lane, kind, misc, body, tid=1):
    common = struct.pack("<IIQQ", 1, tid, 10, 1)
    body = common + body if kind == SAMPLE else body + common
    return struct.pack("<BIHH", lane, kind, misc, 8 + len(body)) + body


def mapping(start, length, which):
    return record(0, MMAP2, 0, struct.pack("<8xQQQ32xB7x", start, length, 0, which))


def snapshot():
    count = 17 if os.uname().machine == "x86_64" else 33
    registers = [STACK] * count
    registers[8 if count == 17 else 32] = CODE + 0x900
    stack = struct.pack("<4Q", STACK + 16, CODE + 0x2010, 0, CODE + 0xa00)
    return struct.pack(f"<Q{count}QQ", 2, *registers, len(stack)) + stack + struct.pack("<Q", len(stack))


class Fuzz(fuzzing.Case):
    def test_no_input_crashes_the_recorder(self):
        top = harness.SOURCE
        self.build([*top.glob("kernel/*.c"), *top.glob("base/*.c"), *top.glob("shm/*.c"),
                    top / "tests/kernel/fuzz_kernel.c"], ["libdw", "libelf"])
        raw = struct.pack("<IHBxII", 12, 1, 0, 1, 2)
        chain = struct.pack("<Q", 0) if os.uname().machine == "x86_64" else b""
        life = [record(0, COMM, 1 << 13, struct.pack("<II16s", 1, 1, b"fifteen-letters")),
                mapping(CODE, 0x2000, 0), mapping(CODE + 0x2000, 0x3000, 1), mapping(CODE + 0x3000, 0x1000, 2),
                record(0, FORK, 0, struct.pack("<IIIIQ", 2, 1, 2, 1, 0)), record(1, SAMPLE, 2, snapshot()),
                record(2, SAMPLE, 1, chain + raw + snapshot(), tid=2), record(0, SWITCH, 1 << 13, b"", tid=2),
                record(0, SAMPLE, 1, raw), record(3, SWITCH, 0, b"", tid=2),
                record(0, LOST, 0, struct.pack("<QQ", 1, 5)), record(0, EXIT, 0, bytes(24))]
        self.fuzz([b"".join(life), b"name: x\nID: 5\n\tfield:pid_t pid;\toffset:24;\tsize:4;\n",
                   b"7f00-8f00 r-xp 00001000 fe:00 123    /lib/a b.so", b"202 0x1 0x2 0x3 0x4 0x5 0x6 0x7ff0 0x7f10\n",
                   b"10 T __x64_sys_read\n18 t ksys_write\n28 D data\n38 T _etext\n", FRAME_RULE], 3000)


if __name__ == "__main__":
    harness.main()
