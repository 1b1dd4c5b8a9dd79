"""Fuzzes the collector's handshake, segment and requests."""

import struct

import fuzzing
import harness

CHECKPOINT_CHOICE, CHECKPOINT, DAMAGE_BYTES = 832, 952, 1592  # in fuzz_collector.c's overlay

REQUESTS = [b'{"request":"status"}\n', b'{"request":"set","run":"1","detail":"spans"}\n',
            b'{"request":"tail","run":["rank*"],"name":"rank","core":[0,"1-"],"run_lines":true}\n',
            b'{"request":"tail","type":["mark","lost"],"vp":">=1","arg":"<8","wall":true}\n']


def resumed():
    damage = bytearray(DAMAGE_BYTES)
    damage[CHECKPOINT_CHOICE] = 1
    damage[CHECKPOINT:CHECKPOINT + 6] = b"rank.0"
    return bytes(damage)


class Fuzz(fuzzing.Case):
    def test_no_client_crashes_the_collector(self):
        daemon = [path for path in (harness.SOURCE / "daemon").rglob("*.c") if path.name != "main.c"]
        self.build([*daemon, *harness.SOURCE.glob("base/*.c"), *harness.SOURCE.glob("shm/*.c"),
                    harness.SOURCE / "tests/faults/fuzz_collector.c"],
                   ["libcjson", "liburing", "libacl", "libsystemd"])
        for target, seeds, most in (("handshake", [b"tcktrail" + struct.pack("II", 1, 1) + b"w", REQUESTS[0]], 64),
                                    ("segment", [bytes(256), bytes(DAMAGE_BYTES), resumed()], DAMAGE_BYTES),
                                    ("request", REQUESTS, 512)):
            with self.subTest(target):
                self.fuzz(seeds, 1500, most, {"TT_FUZZ_TARGET": target})


if __name__ == "__main__":
    harness.main()
