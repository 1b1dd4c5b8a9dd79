"""The examples, the code in the docs, and the headers as a stranger compiles them."""

import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import BUILD, SANITIZE, SOURCE, Case, main, need, wait_for

LABELS = ["Total Execution Cycles", "Total number of cache misses", "Sum across threads of work cycles",
          "Sum across threads of bad work cycles", "Overhead per sync", "ExeCycles/WorkCycles Ratio"]


class Overhead(Case):
    def figures(self, threads, *args):
        lines = self.call("overhead", "-t", threads, *args, env={"TICKTRAIL_COUNTERS": "none"}).stdout.splitlines()
        self.assertIn("clock ticks", lines[0])
        pairs = [line.split(": ") for line in lines[1:]]
        self.assertEqual([label for label, _ in pairs], ["WorkCycles"] * threads + LABELS)
        return [value for _, value in pairs]

    def test_the_figures_agree(self):
        *own, execution, misses, work, _, per_sync, ratio = self.figures(3, "-o", 200, "-i", 500)
        self.assertEqual(misses, "n/a")
        self.assertEqual(sum(map(int, own)), int(work))
        self.assertGreater(int(execution), int(work))
        self.assertAlmostEqual(float(per_sync), (int(execution) - int(work)) / (2 * 200 * 3), delta=0.006)
        self.assertAlmostEqual(float(ratio), int(execution) / int(work), delta=0.0001)

    def test_wrong_calls_are_refused(self):
        self.assertIn("--fast", self.call("overhead", "-h").stdout)
        for args in (["-t", "0"], ["-o", "-1"], ["-i", "x"], ["-z"], ["extra"]):
            self.assertTrue(self.call("overhead", *args, status=2).stderr)

    def test_sums_pass_32_bits_and_an_interruption_is_set_aside(self):
        if SANITIZE:
            self.skipTest("covered without a sanitizer")
        # A stop of 4.5 s falls in one sample, since nearly all of the time is work, and is more than 2^32 ticks.
        process = self.start("overhead", "-t", 1, "-o", 100, "-i", 5_000_000, stdout=subprocess.PIPE, text=True,
                             env={"TICKTRAIL_COUNTERS": "none", "TICKTRAIL_CORES": "1"})
        wait_for(lambda: int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) >= 5, "the work to begin")
        process.send_signal(signal.SIGSTOP)
        time.sleep(4.5)
        process.send_signal(signal.SIGCONT)
        figures = dict(line.split(": ") for line in process.communicate()[0].splitlines())
        self.assertGreater(int(figures["Sum across threads of bad work cycles"]), 2 ** 32)
        self.assertLess(float(figures["ExeCycles/WorkCycles Ratio"]), 1.5)


class Others(Case):
    def test_the_pipeline_counts_like_python(self):
        generator = random.Random(1)
        for size in (0, 1, 16384, 300_001):
            data = bytes(generator.choices(b"abcde\xff\0 \n\t", k=size))
            (self.dir / "text").write_bytes(data)
            lines = data.count(b"\n")
            self.assertEqual(self.call("pipeline", "text", 3).stdout,
                             f"{lines} lines, {len(data.split())} words, {size} bytes\n")

    def test_the_pipeline_explains_a_bad_file(self):
        self.assertIn("No such file", self.call("pipeline", "missing", status=1).stderr)
        self.assertIn("Is a directory", self.call("pipeline", ".", status=1).stderr)
        self.call("pipeline", status=2)

    def test_the_sort_sorts(self):
        for count in (0, 1, 4097, 100_003):
            self.assertEqual(self.call("tasksort", count).stdout, f"sorted {count} numbers\n")

    def test_the_pool_counts_primes(self):
        self.assertEqual(self.call("pool", 100_000, 3).stdout, "9592 primes below 100000\n")

    def test_the_fourth_language_works_and_is_short(self):
        self.assertIn("200 visits", self.call("semaphore").stdout)
        self.assertLess(len((SOURCE / "examples/semaphore.c").read_text().splitlines()), 100)


class Strangers(Case):
    def setUp(self):
        if SANITIZE:
            self.skipTest("needs the ordinary libraries")
        super().setUp()

    def build(self, compiler, source, *flags):
        need(shutil.which(compiler), compiler)
        self.call(compiler, "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include", *flags, "-", "-o", "built",
                  f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lticktrail-runtime", "-lticktrail",
                  input=source + "\n")
        return self.dir / "built"

    def test_the_headers_are_strict_c11_and_cpp17(self):
        source = "".join(f"#include <ticktrail/{name}.h>\n" for name in ("thread", "channel", "task")) + """
            static tt_mutex_t mutex = TT_MUTEX_INITIALIZER;
            static tt_cond_t cond = TT_COND_INITIALIZER;
            static tt_task_group_t group = TT_TASK_GROUP_INITIALIZER;
            static int status = 1;
            static void *first(void *arg) {
                int (*const unlock)(tt_mutex_t *) = tt_mutex_unlock;
                status = tt_mutex_lock(&mutex) | tt_cond_signal(&cond) | tt_task_sync(&group) | unlock(&mutex);
                return arg;
            }
            int main(void) { return tt_run(NULL, first, NULL) | status; }
        """
        for compiler, language, standard in (("gcc", "c", "c11"), ("clang", "c", "c11"), ("g++", "c++", "c++17"),
                                             ("clang++", "c++", "c++17")):
            with self.subTest(compiler):
                self.call(self.build(compiler, source, f"-std={standard}", "-pedantic", "-Wconversion", "-x", language))

    def test_the_programs_in_the_docs_print_what_they_say(self):
        for page in ("runtime.md", "languages.md"):
            text = (SOURCE / "docs" / page).read_text()
            programs = re.findall(r"```c\n(#include[^`]*)```\n\nIt prints `([^`]*)`", text)
            self.assertTrue(programs, page)
            for source, output in programs:
                self.assertEqual(self.call(self.build("gcc", source, "-O2", "-x", "c")).stdout.strip(), output)

    def test_asan_needs_no_sanitized_library(self):
        source = """#include <ticktrail/thread.h>
            #include <string.h>
            static void *leave(void *arg) { char a[99], b[99]; memset(a, 0, 99); tt_thread_exit(arg ? a : b); }
            static void *fill(void *size) { char wide[999]; memset(wide, 0, (size_t)size); return 0; }
            static void *first(void *size) {
                tt_thread_t thread;
                tt_thread_create(&thread, 0, leave, 0);
                tt_thread_join(thread, 0);
                tt_thread_create(&thread, 0, fill, size);
                return 0;
            }
            int main(int argc, char **argv) { (void)argv; return tt_run(0, first, (void *)(size_t)(998 + argc)); }
        """
        built = self.build("gcc", source, "-fsanitize=address", "-x", "c")
        self.assertEqual(self.call(built).stderr, "")
        self.assertIn("stack-buffer-overflow", self.call(built, "one-more", status=1).stderr)


if __name__ == "__main__":
    main()
