"""Fuzzes what the collector and its clients parse. Given seconds, all targets run side by side for that long."""

import struct
import sys

import fuzzing
import harness

SECONDS = int(sys.argv.pop()) if sys.argv[-1].isdigit() else 0
CHECKPOINT_CHOICE, CHECKPOINT, DAMAGE_BYTES = 832, 952, 1592  # in fuzz_collector.c's overlay
VP_CREATE, VP_EXIT, BEGIN, SPAN_END, MARK, VALUE, FORK, THREAD_NAME = 14, 15, 21, 22, 23, 24, 41, 44

REQUESTS = [b'{"request":"status"}\n', b'{"request":"set","run":"1","detail":"spans"}\n',
            b'{"request":"tail","run":["rank*"],"name":"rank","core":[0,"1-"],"run_lines":true}\n',
            b'{"request":"tail","type":["mark","lost"],"vp":">=1","arg":"<8","wall":true}\n']
ORDERS = [b'{"request":"snapshot"}\n', b'{"request":"snapshot","run":"rank.0","died":true}\n',
          b'{"request":"set","triggers":["rank>1us","mark:rank","q>3"]}\n',
          b'{"request":"pin","run":"rank.1","id":"1","uid":0,"remove":false}\n']


def resumed():
    damage = bytearray(DAMAGE_BYTES)
    damage[CHECKPOINT_CHOICE] = 1
    damage[CHECKPOINT:CHECKPOINT + 6] = b"rank.0"
    return bytes(damage)


def retyped(*types):
    """The first ring's marks become events of these types, and the program has called tt_snapshot()."""
    damage = bytearray(DAMAGE_BYTES) + struct.pack("QII", 2, 1, 1) + bytes(256)
    damage[12:12 + 64 * len(types):64] = [MARK ^ kind for kind in types]
    return bytes(damage)


STREAM = (b'{"type":"run_start","ts":0,"name":"a","run":"a.0"}\n'
          b'{"type":"run_info","id":"0123456789abcdef","program":"a","run":"a.0"}\n'
          b'{"type":"mark","core":0,"seq":0,"ts":5,"arg":1,"run":"a.0"}\n'
          b'{"type":"lost","core":0,"seq":0,"ts":4,"name":"reader","arg":3,"run":"a.0"}\n')
END = b'{"type":"run_end","ts":9,"name":"exited","arg":3,"run":"a.0"}\n'
STATUS = (b'{"runs":[{"ring_fill":0.5,"lag_ns":7}],"sink":{"healthy":true},"disk":{"used":1},'
          b'"totals":{"runs":1,"lost_to":{"ring":2}},"ended":[{"folder":"/a"}],"untraced":[{"count":2}]}\n')
FLIGHT_STATUS = (b'{"keep_last":{"fired":1,"triggers":[{"rule":"a>1","kind":"gauge"}]},"folders":["/a"],'
                 b'"spans":{"bounds_ns":[1000],"names":[{"name":"a","sum_ns":5,"counts":[1,0]}]}}\n')
JOURNAL = (b'{"id":"1","command":["a"]}\0\0/out/a.0\0\0{"untraced":"why","key":"2"}\0'
           b'\0{"admitted":7,"key":"3"}\0'
           b'\0{"ended":{"folder":"/out/a.0","events":3,"lost_to":{"ring":1}},"captured_bytes":9,"key":"3"}\0')
FOLDER = (b'{"state":"running","run":"a.0","program":"a","pid":1,"formats":["csv","jsonl"],"counters":[{"name":"c"}]}\f'
          b'type,core,seq,ts,tid,vp,unit,name,site,arg\nrun_start,,,0,,,,a,,\nlost,0,0,4,,,,ring,,3\n\f'
          b'{"type":"run_start","ts":0,"name":"a"}\n{"type":"lost","core":0,"seq":0,"ts":4,"name":"ring","arg":3}\n')
BEGAN, LEDGER_BYTES = 224, 576  # in checkpoint_t
LEDGER = bytes(BEGAN) + b"\1" + bytes(LEDGER_BYTES - BEGAN - 1)

# Each has its seeds, its runs in the short test, and its longest input.
TARGETS = {"handshake": ([b"tcktrail" + struct.pack("II", 1, 1) + b"w", REQUESTS[0]], 1500, 64),
           "segment": ([bytes(256), bytes(DAMAGE_BYTES), resumed()], 1500, DAMAGE_BYTES),
           "request": (REQUESTS, 1500, 512),
           "kept-segment": ([resumed(), retyped(BEGIN, BEGIN, SPAN_END), retyped(VP_CREATE, VALUE, VP_EXIT),
                             retyped(THREAD_NAME, FORK)], 200, len(retyped())),
           "kept-request": (ORDERS, 100, 512),
           "trigger": ([b"request > 20ms", b"a>b*>100", b"mark: miss"], 10000, 300),
           "values": ([b"1.5 GiB", b"250ms", b"3-7", b">=18446744073709551615", b"csv,jsonl"], 20000, 80),
           "names": ([b"r0000003Gw00a.", b"run-0-12-345-6", b"events.3.csv.zst", b".events.csv.zst.tmp", b".ledger.2",
                      "é€😀".encode()], 20000, 200),
           "proc": ([b"7 (a) b) S 1 7 7 0 -1 4 0 0 0 0 0 0 0 0 20 0 1 0 99 1",
                     b"cpu  9 0 9 9 0 0 0 7 0 0\ncpu0 9 0 9 9 0 0 0 7 0 0\nintr 1\n"], 10000, 1200),
           "stitch": ([STREAM + END, STREAM + STREAM + END], 10000, 1024),
           "reply": ([STATUS, FLIGHT_STATUS, b'{"error":"no"}\n'], 3000, 512),
           "journal": ([JOURNAL], 5000, 512),
           "recovery": ([FOLDER, FOLDER + b"\f\f" + LEDGER, FOLDER + b"\f\f" + LEDGER + b"\f" + LEDGER], 500, 2048)}


class Fuzz(fuzzing.Case):
    def test_no_input_crashes_the_collector_or_its_clients(self):
        patterns = ("daemon/*/*.c", "base/*.c", "shm/*.c", "parquet/*.c", "cli/control/*.c", "cli/launch/summary.c",
                    "tests/faults/fuzz_*.c")
        self.build([path for pattern in patterns for path in harness.SOURCE.glob(pattern)],
                   ["libcjson", "liburing", "libacl", "libsystemd", "libzstd"])
        if SECONDS:
            self.fuzz_all_for(SECONDS)
            return
        for target, (seeds, runs, most) in TARGETS.items():
            with self.subTest(target):
                self.fuzz(seeds, runs, most, {"TT_FUZZ_TARGET": target})

    def fuzz_all_for(self, seconds):
        fuzzers = {}
        for target, (seeds, _, most) in TARGETS.items():
            (self.dir / target).mkdir()
            for index, seed in enumerate(seeds):
                (self.dir / target / str(index)).write_bytes(seed)
            with open(self.dir / f"{target}.log", "w") as log:
                fuzzers[target] = self.start(self.dir / "fuzzer", f"-max_total_time={seconds}", f"-max_len={most}",
                                             "-timeout=120", "-close_fd_mask=2", target, stderr=log,
                                             env={"TT_FUZZ_TARGET": target})
        for target, fuzzer in fuzzers.items():
            with self.subTest(target):
                status, log = fuzzer.wait(), (self.dir / f"{target}.log").read_text(errors="replace")
                self.assertEqual(status, 0, log[-4000:])
                print(target, log.splitlines()[-1], flush=True)


if __name__ == "__main__":
    harness.main()
