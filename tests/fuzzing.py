"""Building a libFuzzer target with clang, and running it briefly from a fixed seed. TT_FUZZ_RUNS makes it longer."""

import os
import shutil

import harness


class Case(harness.Case):
    def build(self, sources, packages):
        harness.need(shutil.which("clang"), "clang")
        runtime = self.call("clang", f"-print-file-name=libclang_rt.fuzzer-{os.uname().machine}.a").stdout.strip()
        generic = self.call("clang", "-print-file-name=libclang_rt.fuzzer.a").stdout.strip()
        harness.need(os.path.isabs(runtime) or os.path.isabs(generic), "clang's libFuzzer (libclang-rt-dev)")
        libraries = self.call("pkg-config", "--cflags", "--libs", *packages).stdout.split() if packages else []
        self.call("clang", "-g", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all", "-D_GNU_SOURCE",
                  '-DTT_VERSION="0"', f"-I{harness.SOURCE}", f"-I{harness.SOURCE}/include", *sources, *libraries, "-lm",
                  "-o", "fuzzer")

    def fuzz(self, seeds, runs, max_len=4096, env=None):
        corpus = self.dir / "corpus"
        shutil.rmtree(corpus, ignore_errors=True)
        corpus.mkdir()
        for index, seed in enumerate(seeds):
            (corpus / str(index)).write_bytes(seed)
        runs = os.environ.get("TT_FUZZ_RUNS", runs)
        result = self.call(self.dir / "fuzzer", f"-runs={runs}", "-seed=1", f"-max_len={max_len}", "-timeout=60",
                           "-close_fd_mask=2", corpus, env=env, status=None, timeout=None)
        crashes = [path.read_bytes() for path in self.dir.glob("*-*") if path.is_file()]
        self.assertEqual(result.returncode, 0, f"{result.stderr[-4000:]}\n{crashes}")
        self.assertIn(f"Done {runs} runs", result.stderr)
