"""Fuzzes the reader briefly, from a fixed seed. TT_FUZZ_RUNS makes it longer."""

import os
import shutil
import subprocess

import harness
from made import MS, Run, as_csv, as_jsonl, handover

ENGINE = ("clusters", "episode", "heat", "pieces", "slices", "steal", "variance")


def slowing():
    run, ts = Run(counters=("task-clock",)), 0
    for length in (6, 6, 6, 6, 30, 30, 6):
        run.add("begin", ts, 0, {"task-clock": ts // 2}, name="s", arg=1)
        run.add("end", ts := ts + length * MS, 0, {"task-clock": ts // 2}, name="s", arg=0)
    run.add("host_steal", ts, arg=MS)
    return run


class Fuzz(harness.Case):
    def build(self):
        harness.need(shutil.which("clang"), "clang")
        runtime = self.call("clang", f"-print-file-name=libclang_rt.fuzzer-{os.uname().machine}.a").stdout.strip()
        generic = self.call("clang", "-print-file-name=libclang_rt.fuzzer.a").stdout.strip()
        harness.need(os.path.isabs(runtime) or os.path.isabs(generic), "clang's libFuzzer (libclang-rt-dev)")
        cli = harness.SOURCE / "cli"
        sources = [*cli.glob("read/*.c"), *cli.glob("util/*.c"), *(cli / f"variance/{name}.c" for name in ENGINE),
                   cli / "messages.c", cli / "../shm/parse.c", cli / "../shm/schema.c",
                   cli / "../tests/input/fuzz_reader.c"]
        libraries = self.call("pkg-config", *"--cflags --libs libcjson libdw libelf libzstd".split()).stdout.split()
        self.call("clang", "-g", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all", "-D_GNU_SOURCE",
                  '-DTT_VERSION="0"', f"-I{harness.SOURCE}", f"-I{harness.SOURCE}/include", *sources, *libraries, "-lm",
                  "-o", "fuzzer")

    def test_no_input_crashes_the_reader(self):
        self.build()
        run = handover(rank=1, modules=[{"name": "app", "path": "gone", "build_id": "abcdef"}])
        seeds = [as_csv(run.events(), run.counters), as_jsonl(run.live()[:12]),
                 as_csv(slowing().events(), ("task-clock",)),
                 '\ufeff;"type";ts;name;arg\r\n0;"mark";1.0;"\'=a""\n";1.5e+17\r\n',
                 '[{"type": "mark", "ts": "1",\n "name": "\\u00e9\\\\", "x": {"y": [null]}}]']
        seeds = [seed.encode() for seed in seeds]
        if shutil.which("zstd"):
            seeds.append(subprocess.check_output(["zstd", "-c"], input=seeds[0]))
        (self.dir / "corpus").mkdir()
        for index, seed in enumerate(seeds):
            (self.dir / f"corpus/{index}").write_bytes(seed)
        runs = os.environ.get("TT_FUZZ_RUNS", "15000")
        result = self.call(self.dir / "fuzzer", f"-runs={runs}", "-seed=1", "-max_len=4096", "-timeout=60",
                           "-close_fd_mask=2", "corpus", status=None, timeout=None)
        crashes = [path.read_bytes() for path in self.dir.glob("*-*")]
        self.assertEqual(result.returncode, 0, f"{result.stderr[-4000:]}\n{crashes}")
        self.assertIn(f"Done {runs} runs", result.stderr)


if __name__ == "__main__":
    harness.main()
