"""Fuzzes the reader briefly, from a fixed seed."""

import shutil
import subprocess

import fuzzing
import harness
from made import MS, Run, as_csv, as_jsonl, handover

PACKAGES = ["libcjson", "libdw", "libelf", "libdeflate", "libzstd"]

# A function that calls through the PLT, and as much of Go's tables as describes one function with an inlined call.
TINY = r"""
int puts(const char *);
int greet(void) { return puts("") + 1; }
__asm__(".section .rodata; .balign 8; header: .long 0xfffffff1; .byte 0, 0, 1, 8\n"
        ".quad 1, 1, 0, names - header, units - header, names - header, values - header, index - header\n"
        "names: .asciz \"main.f\"; units: .long 0; values: .byte 0, 2, 16, 1, 64, 0, 2, 80, 0, 4, 80, 0\n"
        "index: .long 0, 12, 80; .long 0, 0, 0, 0, 0, 6, 9, 3, 0, 0, 0x04000000, 0, 0, 1, 0, 0, 0, 0\n"
        "tree: .long 0, 0, 20, 0\n"
        ".section .noptrdata, \"aw\"; .quad header, names; .fill 38, 8, 0; .quad tree; .text");
"""
STORED = ("symbols\t1\t1\nmodule\t0\tab\tapp\ntext\tmain\ntext\ta.c\nframe\t1\t2\t7\t1\t0\nframe\t1\t2\t9\t3\t1\n"
          "address\t4096\t2\t1\t0\t0\n")
PARTS = ("events.csv", "events.120.jsonl.zst")
NAMES = ("_ZNSt6vectorIS_IiSaIiEESaIS1_EE17_M_realloc_insertIJRKS1_EEEvN9__gnu_cxx8iteratorIPS1_S3_EEDpOT_.cold",
         "_ZN3app4shop13Cart$LT$T$GT$5total17h0123456789abcdefE.llvm.12", "_RNvMNtCs1_3app4shopINtB2_4CartmE5total",
         "<a<b<c>, d> as e>::operator<<(f[g])::\u540d" * 4, "/usr/bin/../../a/../include/x.h", "go.uber.org/zap.(*A).b",
         "_RNvMNtCs1_3app4shopINtC0_4Ctotal")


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
        self.build([*top.glob("analysis/*/*.c"), *top.glob("base/*.c"), *top.glob("parquet/*.c"),
                    top / "shm/schema.c", top / "tests/input/fuzz_reader.c", "-liberty"], PACKAGES)
        run = handover(rank=1, modules=[{"name": "app", "path": "gone", "build_id": "abcdef"}])
        seeds = [as_csv(run.events(), run.counters), as_jsonl(run.live()[:12]),
                 as_csv(slowing().events(), ("task-clock",)),
                 '\ufeff;"type";ts;name;arg\r\n0;"mark";1.0;"\'=a""\n";1.5e+17\r\n',
                 "type,core,seq,ts,site\nlater,0,0,1,\nsample,0,1,2,a+0x1;;b+0x\n",
                 '[{"type": "mark", "ts": "1",\n "name": "\\u00e9\\\\", "x": {"y": [null]}}]']
        seeds = [seed.encode() for seed in seeds]
        if shutil.which("zstd"):
            seeds.append(subprocess.check_output(["zstd", "-c"], input=seeds[0]))
        self.fuzz(seeds, 15000)
        # Those from pyarrow have no compression, which would turn away nearly every change.
        tables = [path.read_bytes() for path in sorted(top.glob("tests/parquet/recorded/*.parquet"))]
        self.fuzz(tables + [tables[-1][:-9]], 8000, max_len=8192)

    def test_no_input_crashes_the_parsers_of_names(self):
        top = harness.SOURCE
        read = ("catalog", "folder", "modules", "names_read", "progress", "runs", "text")
        self.build([*top.glob("analysis/symbols/*.c"), *(top / f"analysis/read/{name}.c" for name in read),
                    *top.glob("base/*.c"), top / "parquet/format.c", top / "shm/schema.c",
                    top / "tests/input/fuzz_symbols.c", "-liberty"], PACKAGES)
        seeds = [seed.encode() for seed in (STORED, "0x10 20 JS:*hot a.js:3\n18 4 newer\n", *PARTS, *NAMES)]
        for method in ("zlib", "zstd"):
            self.call("gcc", "-xc", "-", "-O1", "-g", "-shared", "-nostdlib", "-o", "tiny",
                      f"-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16,--compress-debug-sections={method}",
                      input=TINY)
            seeds.append((self.dir / "tiny").read_bytes())
        self.fuzz(seeds, 15000, max_len=8192)


if __name__ == "__main__":
    harness.main()
