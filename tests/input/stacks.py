"""A sampled address becomes the right frames in every kind of program, also once its binary has gone."""

import json
import os
import random
import re
import shutil
import subprocess
import time

import harness
from made import MS, Run

# Prints NAME ADDRESS, in the file's own terms, so that no recorder is needed.
PRELUDE = r"""
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))
#define SHOW(name, at) printf("%s %#lx\n", name, (unsigned long)(at) - (unsigned long)_r_debug.r_map->l_addr)
APART static void call(const char *name) { SHOW(name, __builtin_return_address(0)); }
#define CALL(name) (call(name), fflush(stdout))
"""
PLAIN = PRELUDE + r"""
long table[64], cache_lock = 1;
static INLINE void inner(void) { CALL("inlined"); } // inner
static INLINE void middle(void) { inner(); } // middle
APART void outer(void) {
    middle(); // outer
    CALL("again");
}
APART static void cloned(int never, const char *name) { if (never) abort(); CALL(name); }
int main(int count, char **arguments) {
    static int calls;
    outer();
    cloned(0, "clone");
    SHOW("outer", outer), SHOW("malloc", malloc);
    SHOW("lock", &cache_lock), SHOW("cell", &table[8]), SHOW("local", &calls);
#pragma omp parallel num_threads(1)
    CALL("region");
}
"""
CPLUSPLUS = PRELUDE + r"""
#include <algorithm>
#include <map>
#include <mutex>
#include <string>
template <class A, class B> struct Sum {};
template <int N> struct Tree { typedef Sum<typename Tree<N - 1>::type, typename Tree<N - 1>::type> type; };
template <> struct Tree<0> { typedef std::map<std::string, std::string> type; };
template <class T> struct Solver { APART void step() { CALL("long"); } };
namespace shop { std::mutex till; namespace { struct Cart { INLINE void add() { CALL("hidden"); } }; } }
struct Key { APART bool operator<(const Key &) const { CALL("operator"); return true; } };
int main() {
    Solver<Tree<6>::type>().step();
    shop::Cart().add();
    int one[1] = {0};
    std::for_each(one, one + 1, [](int) __attribute__((always_inline)) { CALL("lambda"); }); // lambda
    SHOW("till", &shop::till);
    return !(Key() < Key());
}
"""
RUST = r"""
extern "C" { static __executable_start: u8; }
mod shop {
    pub struct Cart<T>(pub T);
    impl<T: Copy> Cart<T> { #[inline(never)] pub fn total(&self) -> T { print!(""); self.0 } }
}
fn main() {
    let base = unsafe { &__executable_start as *const u8 as usize };
    println!("method {:#x}", shop::Cart::<u32>::total as *const () as usize - base);
    println!("library {:#x}", std::thread::yield_now as *const () as usize - base);
}
"""
GO = r"""package main

import "runtime"

//go:noinline
func call() {
    var callers [2]uintptr
    runtime.Callers(1, callers[:])
    println(callers[1] - runtime.FuncForPC(callers[0]).Entry())
}

type Cart struct{}

func (*Cart) add() { call() } // inner

func main() {
    new(Cart).add() // outer
}
"""


def line_of(source, mark):
    return source.count("\n", 0, source.index(f"// {mark}\n")) + 1


class Case(harness.Case):
    def build(self, source, compiler, *flags, name="app.c"):
        harness.need(shutil.which(compiler), compiler)
        (self.dir / name).write_text(source)
        self.call(compiler, *flags, name, "-o", "app")
        return {name: int(at, 16) for name, at in map(str.split, self.call(self.dir / "app").stdout.splitlines())}

    def module(self, path="app", name="app"):
        found = re.search(r"Build ID: (\w+)", self.call("readelf", "-n", path).stdout)
        return {"name": name, "path": str(self.dir / path), "build_id": found and found[1]}

    def record(self, places, modules=None, kind="frame", **info):
        """A site is an address in `app`, or a text."""
        run = Run(f"app.{len(self.runs())}", host=os.uname().nodename, modules=modules or [self.module()], **info)
        run.info["start"]["unix_ns"] = str(time.time_ns())
        for name, site in places.items():
            run.add(kind, 0, name=str(name), site=site if isinstance(site, str) else f"app+{site:#x}")
        return run.save(self.out)

    def read(self, run):
        result = self.call("read_events", run)
        self.notes = result.stderr
        events = [event for event in map(json.loads, result.stdout.splitlines()) if "site" in event]
        return {event["name"]: event["reader"] for event in events}

    def resolve(self, *args, **options):
        return self.read(self.record(*args, **options))

    def symbols(self, path="app", *flags):
        lines = map(str.split, self.call("nm", "--defined-only", *flags, path).stdout.splitlines())
        return {name.split("@")[0]: int(address, 16) for address, _, name, *_ in lines}

    def assert_inlined(self, found):
        frames = found["inlined"]["frames"]
        self.assertEqual([(frame["label"], frame["is_inlined"], frame["is_own"]) for frame in frames],
                         [(f"{name} (app.c:{line_of(PLAIN, name)})", name != "outer", True)
                          for name in ("inner", "middle", "outer")])
        self.assertEqual(self.notes, "")


def functions(facts):
    return [frame["function"] for frame in facts["frames"]]


def own(facts):
    return [frame["is_own"] for frame in facts["frames"]]


class Frames(Case):
    def test_inlined_frames_come_innermost_first(self):
        for build in (("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-O2", "-static"), ("gcc", "-O2", "-flto"),
                      ("gcc", "-gz"), ("gcc", "-Wl,--compress-debug-sections=zstd")):
            with self.subTest(build):
                found = self.resolve(self.build(PLAIN, *build, "-g"))
                self.assert_inlined(found)
                self.assertEqual(found["again"]["frames"][0]["identity"], found["inlined"]["frames"][2]["identity"])

    def test_lines_agree_with_addr2line(self):
        program = harness.program("read_events")
        code = self.call("objdump", "-d", "--no-show-raw-insn", program).stdout
        calls = re.findall(r"^ +(\w+):\s+(?:call|bl)\s", code, re.M)
        addresses = [int(at, 16) for at in random.Random(1).sample(calls, 400)]
        found = self.resolve({at: at for at in addresses}, [self.module(program)], "sample")
        answers = self.call("addr2line", "-aie", program, *map(hex, addresses)).stdout
        compared = 0
        for address, answer in zip(addresses, re.split(r"^0x\w+\n", answers, flags=re.M)[1:]):
            lines = [int(line) for line in re.findall(r":(\d+)", answer)]
            if lines and all(lines):
                compared += 1
                self.assertEqual([frame["line"] for frame in found[str(address)]["frames"]], lines, hex(address))
        self.assertGreater(compared, 200)

    def test_a_return_address_belongs_to_the_instruction_before(self):
        sites = self.build(PLAIN, "gcc", "-g", "-O0")
        self.assertEqual(functions(self.resolve(sites, kind="sample")["outer"]), ["outer"])
        self.assertEqual(functions(self.resolve(sites, kind="frame")["outer"]), ["call"])

    def test_clones_go_by_their_function_but_regions_do_not(self):
        for debug in ("-g", "-g0"):
            found = self.resolve(self.build(PLAIN, "gcc", "-O2", "-fopenmp", debug))
            self.assertTrue(any(name.startswith("cloned.") for name in self.symbols()))
            self.assertEqual((functions(found["clone"]), functions(found["region"])), (["cloned"], ["main._omp_fn.0"]))

    def test_a_stripped_function_is_one_row(self):
        sites = self.build(PLAIN, "gcc", "-O2")
        self.call("strip", "app")
        found = self.resolve({**sites, "nowhere": 0x7000000, "outside": "0x1234"})
        self.assertEqual([functions(found[name]) for name in ("inlined", "again", "nowhere", "outside")],
                         [[f"app+{sites['outer']:#x}"]] * 2 + [["[app]"], ["[unknown]"]])

    def test_a_static_c_library_is_not_the_programs_own(self):
        for debug in ("-g", "-g0"):
            found = self.resolve(self.build(PLAIN, "gcc", "-static", debug), kind="sample")
            self.assertEqual([(functions(found[name]), own(found[name])) for name in ("malloc", "outer")],
                             [(["malloc"], [False]), (["outer"], [True])])

    def test_plt_stubs_are_named_by_their_target(self):
        second_plt = [("-fcf-protection", "-Wl,-z,ibtplt")] if os.uname().machine == "x86_64" else []
        for flags in [(), ("-Wl,-z,now",), *second_plt]:
            self.build(PLAIN, "gcc", *flags)
            stubs = re.findall(r"^(\w+) <(\w+@plt)>:", self.call("objdump", "-d", "app").stdout, re.M)
            found = self.resolve({name: int(at, 16) + 4 for at, name in stubs}, kind="sample")
            self.assertIn("fflush@plt", found)
            self.assertEqual([functions(facts) for facts in found.values()], [[name] for name in found])

    def test_variables_are_named(self):
        found = self.resolve(self.build(PLAIN, "gcc"))
        self.assertEqual([found[name].get("variable") for name in ("lock", "cell", "local", "outer")],
                         ["cache_lock", "table+0x40", "calls", None])

    def test_cplusplus_names_are_qualified_and_short(self):
        for compiler in ("g++", "clang++"):
            found = self.resolve(self.build(CPLUSPLUS, compiler, "-g", "-O2", name="app.cpp"))
            self.assertRegex(functions(found["long"])[0], r"^Solver<Sum<.{3,80}>::step$")
            self.assertEqual(functions(found["hidden"]), ["shop::(anonymous namespace)::Cart::add", "main"])
            self.assertEqual(functions(found["operator"]), ["Key::operator<"])
            self.assertRegex(" < ".join(functions(found["lambda"])),
                             r"^main::.*::operator\(\) < std::for_each<.* < main$")
            self.assertEqual((own(found["lambda"]), found["till"]["variable"]), ([True, False, True], "shop::till"))

    def test_rust_names_in_both_manglings(self):
        if not shutil.which("rustc"):
            self.skipTest("needs rustc")
        for flags in (("-g",), ("-Csymbol-mangling-version=v0",)):
            found = self.resolve(self.build(RUST, "rustc", *flags, name="app.rs"), kind="sample")
            self.assertRegex(functions(found["method"])[-1], r"^<?app::shop::Cart<(T|u32)>>?::total$")
            self.assertRegex(functions(found["library"])[-1], r"^std::.*yield_now$")
            self.assertEqual((own(found["method"])[-1], own(found["library"])[-1]), (True, False))

    def test_go_keeps_its_names_when_stripped(self):
        if not shutil.which("go"):
            self.skipTest("needs go")
        (self.dir / "app.go").write_text(GO)
        for mode in ("exe", "pie"):
            self.call("go", "build", f"-buildmode={mode}", "-o", "app", "app.go")
            symbols, distance = self.symbols(), int(self.call(self.dir / "app").stderr)
            sites = {"inlined": symbols["main.call"] + distance, "library": symbols["runtime.main"] + 1}
            self.call("strip", "app")
            found = self.resolve(sites)
            self.assertEqual([frame["label"] for frame in found["inlined"]["frames"]],
                             [f"main.(*Cart).add (app.go:{line_of(GO, 'inner')})",
                              f"main.main (app.go:{line_of(GO, 'outer')})"])
            self.assertEqual((own(found["inlined"]), functions(found["library"]), own(found["library"]), self.notes),
                             ([True, True], ["runtime.main"], [False], ""))

    def test_the_vdso_is_read_from_memory(self):
        with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:
            start, end = (int(at, 16) for at in re.search(r"(\w+)-(\w+).*\[vdso\]", maps.read()).groups())
            memory.seek(start)
            (self.dir / "vdso").write_bytes(memory.read(end - start))
        address = next(at for name, at in self.symbols("vdso", "-D").items() if name.endswith("clock_gettime"))
        site = {"clock": f"[vdso]+{address:#x}"}
        module = {**self.module("vdso", "[vdso]"), "path": "[vdso]"}
        found = self.resolve(site, [module], "sample")["clock"]
        self.assertEqual((functions(found)[0][-13:], own(found)), ("clock_gettime", [False]))
        another = self.resolve(site, [{**module, "build_id": "ab" * 20}], "sample")["clock"]
        self.assertEqual((functions(another), self.notes), (["[vdso]"], ""))

    def test_a_jit_map_gives_its_latest_names(self):
        path = self.dir / "perf-100.map"
        path.write_text("7f00 100 old\nrubbish\n7f80 20 JS:*hot app.js:3\n0x9000 0x10 Builtin:Add\na000 10 unfini")
        sites = {at: f"perf-100.map+{at:#x}" for at in (0x7f10, 0x7f90, 0x7fa0, 0x9000, 0xa000)}
        found = self.resolve(sites, [{"name": path.name, "path": str(path)}], "sample")
        self.assertEqual([(*functions(facts), *own(facts)) for facts in found.values()],
                         [("old", True), ("JS:*hot app.js:3", True), ("old", True), ("Builtin:Add", False),
                          ("[perf-100.map]", True)])

    def test_what_dwz_moved_out_is_found_or_missed_aloud(self):
        harness.need(shutil.which("dwz"), "dwz")
        sites = self.build(PLAIN, "gcc", "-g", "-O2", "-gdwarf-4")
        os.renames(self.dir / "app", self.dir / "bin/app")
        shutil.copy(self.dir / "bin/app", self.dir / "bin/twin")
        self.call("dwz", "-m", "shared.debug", "-M", "../shared.debug", "bin/app", "bin/twin")
        run = self.record(sites, [self.module("bin/app")])
        self.assert_inlined(self.read(run))
        (self.dir / "shared.debug").unlink()
        self.assertEqual(functions(self.read(run)["inlined"]), ["outer"])
        self.assertIn("dwz", self.notes)

    def test_the_c_library_goes_by_its_public_names(self):
        path = re.search(r"/\S+/libc\.so\.6", self.call("ldd", shutil.which("ls")).stdout)[0]
        symbols = self.symbols(path, "-D")
        sites = {name: f"libc.so.6+{symbols[name]:#x}" for name in ("malloc", "free", "read", "pthread_mutex_lock")}
        for name, facts in self.resolve(sites, [self.module(path, "libc.so.6")], "sample").items():
            self.assertEqual((functions(facts)[-1], any(own(facts))), (name, False))


PATHS = PRELUDE + r"""
#include <execinfo.h>
#include <mutex>
#include <thread>
extern "C" APART int pthread_mutex_lock(pthread_mutex_t *) {
    void *frames[16];
    const int count = backtrace(frames, 16);
    for (int i = 1; i < count - 3; i++)
        SHOW("path", frames[i]);
    return 0;
}
extern "C" int pthread_mutex_unlock(pthread_mutex_t *) { return 0; }
std::mutex m;
APART void writer() {
    std::lock_guard<std::mutex> guard(m); // lock
    fflush(stdout);
}
int main() {
    writer(); // caller
    std::thread([] { fflush(stdout); // body
        fflush(stderr); }).join();
}
"""


class OwnCode(Case):
    def path(self, *build):
        self.build(PATHS, *build, "-g", name="app.cpp")
        return ";".join(f"app+{at}" for at in self.call(self.dir / "app").stdout.split()[1::2])

    def test_a_site_is_the_first_frame_in_the_programs_own_code(self):
        for build in (("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O0")):
            path = "libstdc++.so.6+0x10;" + self.path(*build)
            modules = [self.module(), {"name": "libstdc++.so.6", "path": "/opt/gcc/libstdc++.so.6"}]
            for grain, caller in (("call-site", None), ("call-path", f"main (app.cpp:{line_of(PATHS, 'caller')})")):
                found = self.resolve({"lock": path}, modules, "mark", sites=grain)["lock"]
                self.assertEqual((found["label"], found.get("caller"), self.notes),
                                 (f"writer (app.cpp:{line_of(PATHS, 'lock')})", caller, ""), build)

    def test_a_threads_template_stands_for_its_lambda(self):
        self.path("g++", "-O2")
        entry = next(at for name, at in self.symbols().items() if name.endswith("_M_runEv"))
        found = self.resolve({"body": entry}, kind="mark")["body"]
        self.assertRegex(found["label"], rf"^main::.*operator\(\) \(app.cpp:{line_of(PATHS, 'body')}\)$")


class Notes(Case):
    """What a report is unlikely to show gets no note."""

    def report(self, modules, samples, caller=None):
        run = Run(f"kernel.{len(self.runs())}", host=os.uname().nodename, modules=modules,
                  annotations={"kernel": "full", "kernel.period_ns": str(MS), "kernel.root": "100"})
        run.add("switch_in", 0)
        run.add("frame", 0, unit=1, site=caller or "0x1")
        sites = [site for site, count in samples.items() for _ in range(count)]
        for index, site in enumerate(sites, 1):
            run.add("sample", index * MS, site=site, arg=1)
        run.add("exit", len(sites) * MS, arg=100)
        notes = json.loads(self.call("ticktrail", "report", "--json", run.save(self.out)).stdout)["notes"]
        return "\n".join(note for note in notes if "debug information" in note or "perf-" in note)

    def system_programs(self):
        modules = [self.module(shutil.which(name), name) for name in ("ls", "cat", "sort", "sed", "tar")]
        headers = {module["name"]: self.call("readelf", "-h", module["path"]).stdout for module in modules}
        entries = [f"{name}+" + re.search(r"Entry point.*(0x\w+)", header)[1] for name, header in headers.items()]
        if "function" in self.resolve({"entry": entries[0]}, modules, "mark")["entry"]:
            self.skipTest("needs a stripped ls")
        return modules, entries

    def test_stripped_system_programs_get_one_note(self):
        modules, entries = self.system_programs()
        self.resolve(dict(enumerate(entries)), modules, "mark")
        self.assertRegex(self.notes, r"\A.*/ls has no debug information.*\n\Z")

    def test_a_system_module_is_noted_only_where_the_time_is(self):
        modules, (ls, *_) = self.system_programs()
        own = f"app+{self.build(PLAIN, 'gcc', '-g')['outer']:#x}"
        modules.append(self.module())
        self.assertEqual(self.report(modules, {own: 400}, caller=ls), "")
        self.assertEqual(self.report(modules, {own: 400, ls: 12}), "")
        self.assertRegex(self.report(modules, {own: 400, ls: 40}), r"\A.*/ls has no debug information.*\Z")

    def test_code_without_lines_beside_code_with_them_is_noted(self):
        (self.dir / "part.c").write_text("int part(int x) { return x + 1; }")
        self.call("gcc", "-c", "part.c")
        own = f"app+{self.build(PLAIN, 'gcc', '-g', 'part.o')['outer']:#x}"
        part = f"app+{self.symbols()['part']:#x}"
        self.assertEqual(self.report([self.module()], {own: 100}, caller=part), "")
        self.assertRegex(self.report([self.module()], {own: 100, part: 100}), "so part has no source lines.*-g")
        malloc = f"app+{self.build(PLAIN, 'gcc', '-g', '-static')['malloc']:#x}"
        self.assertEqual(self.report([self.module()], {malloc: 100}), "")

    def test_a_jit_without_a_map_is_told_how_to_write_one(self):
        modules = [{"name": "perf-100.map", "path": str(self.dir / "perf-100.map")}]
        self.assertEqual(self.report(modules, {"0x5": 400, "perf-100.map+0x10": 1}), "")
        self.assertIn("--perf-basic-prof", self.report(modules, {f"perf-100.map+{at:#x}": 1 for at in range(20)}))


class Stored(Case):
    def stored(self, *flags):
        self.sites = self.build(PLAIN, "gcc", "-O2", *flags)
        run = self.record(self.sites)
        self.call("store_names", self.out)
        self.file = run / "symbols.tsv.zst"
        return run

    def test_a_run_reads_the_same_without_its_binary(self):
        for flags in (("-g",), ("-g", "-Wl,--build-id=none"), ("-s",)):
            run = self.stored(*flags)
            self.file.rename(self.dir / "aside")
            before = self.read(run), self.notes
            (self.dir / "aside").rename(self.file)
            self.build("\n\n" + PLAIN, "gcc", *flags)
            self.assertEqual((self.read(run), self.notes), before)
            (self.dir / "app").unlink()
            self.call("store_names", run)
            self.assertEqual((self.read(run), self.notes), before)
            self.assertEqual(sorted(path.name for path in run.iterdir()), ["events.csv", "run.json", self.file.name])

    def test_each_run_of_a_job_stands_alone(self):
        self.stored("-g")
        second = self.record(self.sites)
        self.call("store_names", self.out)
        (self.dir / "app").unlink()
        self.assert_inlined(self.read(second))

    def test_debug_information_that_comes_later_is_used(self):
        sites = self.build(PLAIN, "gcc", "-O2", "-g")
        shutil.copy(self.dir / "app", self.dir / "whole")
        self.call("strip", "app")
        run = self.record(sites)
        self.call("store_names", run)
        (self.dir / "whole").rename(self.dir / "app")
        self.assert_inlined(self.read(run))

    def test_a_damaged_file_is_named_and_not_used(self):
        harness.need(shutil.which("zstd"), "zstd")
        run = self.stored("-g")
        good = self.file.read_bytes()
        text = subprocess.check_output(["zstd", "-dc"], input=good).replace(b"inner", b"wrong")

        def packed(text):
            return subprocess.check_output(["zstd", "-c", f"--stream-size={len(text)}"], input=text)

        for content, cause in ((good[:-5], "damaged"), (good[:-1] + bytes([good[-1] ^ 1]), "damaged"), (b"", "damaged"),
                               (packed(text + b"frame\t1\t0\t0\t0\t9999\n"), "damaged"),
                               (packed(text.replace(b"app.0", b"app.7", 1)), "another run"),
                               (packed(text.replace(b"\t1\t", b"\t2\t", 1)), "newer")):
            self.file.write_bytes(content)
            self.assertEqual(functions(self.read(run)["inlined"])[0], "inner")
            self.assertRegex(self.notes, f"cannot use .*symbols.tsv.zst: .*{cause}")
        self.file.write_bytes(packed(text.replace(b"wrong", b"\x1b[2J") + b"later\tkind\n"))
        self.assertEqual(functions(self.read(run)["inlined"])[0], r"\x1b[2J")

    def test_a_failure_to_store_says_why_and_leaves_nothing(self):
        run = self.record(self.build(PLAIN, "gcc"))
        (run / "symbols.tsv.zst").mkdir()
        self.assertIn("Is a directory", self.call("store_names", run, status=1).stderr)
        self.assertEqual(list(run.glob(".*")), [])


if __name__ == "__main__":
    harness.main()
