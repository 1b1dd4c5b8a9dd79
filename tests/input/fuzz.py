"""Fuzzes the reader briefly, from a fixed seed."""

import shutil
import subprocess

import fuzzing
import harness
from made import MS, Run, as_csv, as_jsonl, handover


def slowing():
    run, ts = Run(counters=("task-clock",)), 0
    for length in (6, 6, 6, 6, 30, 30, 6):
        run.add("begin", ts, 0, {"task-clock": ts // 2}, name="s", arg=1)
        run.add("end", ts := ts + length * MS, 0, {"task-clock": ts // 2}, name="s", arg=0)
    run.add("host_steal", ts, arg=MS)
    return run


class Fuzz(fuzzing.Case):
    def test_no_input_crashes_the_reader(self):
        top = harness.SOURCE
        self.build([*top.glob("analysis/*/*.c"), *top.glob("base/*.c"), top / "shm/schema.c",
                    top / "tests/input/fuzz_reader.c", "-liberty"], ["libcjson", "libdw", "libelf", "libdeflate", "libzstd"])
        run = handover(rank=1, modules=[{"name": "app", "path": "gone", "build_id": "abcdef"}])
        seeds = [as_csv(run.events(), run.counters), as_jsonl(run.live()[:12]),
                 as_csv(slowing().events(), ("task-clock",)),
                 '\ufeff;"type";ts;name;arg\r\n0;"mark";1.0;"\'=a""\n";1.5e+17\r\n',
                 '[{"type": "mark", "ts": "1",\n "name": "\\u00e9\\\\", "x": {"y": [null]}}]']
        seeds = [seed.encode() for seed in seeds]
        if shutil.which("zstd"):
            seeds.append(subprocess.check_output(["zstd", "-c"], input=seeds[0]))
        self.fuzz(seeds, 15000)


if __name__ == "__main__":
    harness.main()
