"""Sites become the right source line, or stay raw with a note."""

import json
import os
import re
import shutil
import time

import harness
from made import Run

# Prints the sites that the library would record, so that no collector is needed.
PROGRAM = r"""
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#define SHOW(name, at) printf("%s app+%#lx\n", name, (unsigned long)(at) - (unsigned long)_r_debug.r_map->l_addr)
#define APART __attribute__((noinline))
APART void call(const char *name) { SHOW(name, __builtin_return_address(0)); }
APART __attribute__((noreturn)) void leave(void) { SHOW("leave", __builtin_return_address(0)); exit(0); }
#include "ticktrail/wrap.h"
static inline __attribute__((always_inline)) void helper(void) {
    call("helper"); // helper
    fflush(stdout);
}
APART void *entry(void *arg) { // entry
    return arg;
}
APART void last(void) {
    leave(); // leave
}
APART void *after(void *arg) { return arg; }
#ifdef __cplusplus
namespace space { template <class T> struct Box { APART void open(int) const {
    call("method"); // method
    fflush(stdout);
} }; }
namespace { template <class T> struct Guard {
    Guard() { call("guard"); fflush(stdout); }
    ~Guard() { call("unguard"); fflush(stdout); }
}; }
#endif
int main(void) {
    call("plain"); // plain
    tt_wrap("wrapped"); // wrapped
    helper();
    SHOW("entry", entry);
#ifdef __cplusplus
    space::Box<int>().open(1);
    [] {
        Guard<int> guard; // guard
        call("lambda"); // lambda
    }(); // unguard
#endif
    last();
}
"""
WRAP = "static inline __attribute__((always_inline)) void tt_wrap(const char *name) { call(name); fflush(stdout); }\n"
LINES = {match[1]: PROGRAM.count("\n", 0, match.start()) + 1 for match in re.finditer(r"// (\w+)", PROGRAM)}
EXPECTED = {name: f"{function} (app.c:{LINES[name]})" for name, function in
            (("plain", "main"), ("wrapped", "main"), ("helper", "helper"), ("entry", "entry"))}


class Sites(harness.Case):
    def build(self, compiler="gcc", *flags, source=PROGRAM):
        harness.need(shutil.which(compiler), compiler)
        (self.dir / "ticktrail").mkdir(exist_ok=True)
        (self.dir / "ticktrail/wrap.h").write_text(WRAP)
        (self.dir / "app.c").write_text(source)
        self.call(compiler, "-g", "-Wl,--build-id", *flags, "app.c", "-o", "app")

    def record(self, name="app.0"):
        found = re.search(r"Build ID: (\w+)", self.call("readelf", "-n", "app").stdout)
        self.build_id = found and found[1]
        run = Run(name, host=os.uname().nodename,
                  modules=[{"name": "app", "path": str(self.dir / "app"), "build_id": self.build_id}])
        run.info["start"]["unix_ns"] = str(time.time_ns())
        self.raw = dict(line.split() for line in self.call(self.dir / "app").stdout.splitlines())
        self.raw["path"] = f"{self.raw['helper']};{self.raw['plain']}"
        for mark, site in self.raw.items():
            run.add("mark", 0, name=mark, site=site)
        return run.save(self.out)

    def labels(self, *paths, **options):
        result = self.call("read_events", *paths, **options)
        self.notes = result.stderr
        self.facts = {event.get("name"): event["reader"] for event in map(json.loads, result.stdout.splitlines())}
        return {name: self.facts[name]["label"] for name in EXPECTED}

    def assert_raw(self, run, note):
        self.assertEqual(self.labels(run), {name: self.raw[name] for name in EXPECTED})
        self.assertEqual(self.notes.count(note), 1, self.notes)

    def test_each_compiler_gives_the_line_of_the_call(self):
        for index, build in enumerate((("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O2", "-no-pie", "-gdwarf-4"),
                                       ("gcc", "-O2", "-gsplit-dwarf"), ("gcc", "-O1", "-gz"), ("clang", "-O2"))):
            with self.subTest(build):
                self.build(*build)
                self.assertEqual(self.labels(self.record(f"app.{index}")), EXPECTED)
                self.assertEqual(os.path.normpath(self.facts["plain"]["file"]), str(self.dir / "app.c"))
                self.assertEqual(self.notes, "")
                self.assertEqual((self.facts["path"]["label"], self.facts["path"]["caller"]),
                                 (EXPECTED["helper"], EXPECTED["plain"]))

    def test_a_last_call_is_not_taken_for_the_next_function(self):
        self.build("gcc", "-O0")
        self.labels(self.record())
        self.assertIn(self.facts["leave"]["label"],
                      (f"last or after ({self.raw['leave']})", f"last (app.c:{LINES['leave']})"))

    def test_cplusplus_names_are_demangled(self):
        self.build("g++", "-O2")
        self.labels(self.record())
        self.assertEqual(self.facts["method"]["label"], f"space::Box<int>::open (app.c:{LINES['method']})")

    def test_a_scope_guard_is_shown_where_it_is_used(self):
        for index, compiler in enumerate(("g++", "clang++")):
            self.build(compiler, "-O2", "-xc++")
            self.labels(self.record(f"app.{index}"))
            for name in ("guard", "lambda", "unguard"):
                self.assertEqual(self.facts[name]["line"], LINES[name], (compiler, name))

    def test_a_changed_binary_gives_raw_sites(self):
        self.build()
        run = self.record()
        self.call("strip", "app")
        self.assert_raw(run, "has no debug information")
        self.build(source="\n\n" + PROGRAM)
        self.assert_raw(run, "has been rebuilt")
        (self.dir / "app").unlink()
        self.assert_raw(run, "is gone")

    def test_symbols_alone_give_the_function(self):
        self.build("gcc", "-g0")
        self.assertEqual(self.labels(self.record())["plain"], f"main ({self.raw['plain']})")

    def test_without_a_build_id_only_an_untouched_file_is_believed(self):
        self.build("gcc", "-Wl,--build-id=none")
        run = self.record()
        self.assertEqual(self.labels(run), EXPECTED)
        self.build("gcc", "-Wl,--build-id=none", source="\n\n" + PROGRAM)
        os.utime(self.dir / "app", (0, 0))
        self.assert_raw(run, "has no build id")

    def test_separate_debug_files_are_found_and_checked(self):
        self.build("gcc", "-O2")
        run = self.record()
        self.call("objcopy", "--only-keep-debug", "app", "app.debug")
        self.call("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
        self.assertEqual(self.labels(run), EXPECTED)
        filed = self.dir / "debug/.build-id" / self.build_id[:2] / f"{self.build_id[2:]}.debug"
        os.renames(self.dir / "app.debug", filed)
        self.build("gcc", "-O2", source="\n\n" + PROGRAM)
        self.env["TICKTRAIL_DEBUG_DIRS"] = f"/nowhere:{self.dir / 'debug'}"
        self.assertEqual(self.labels(run), EXPECTED)
        shutil.copy(self.dir / "app", filed)
        self.assert_raw(run, "has been rebuilt")

    def test_two_builds_in_one_job_do_not_share_sites(self):
        self.build()
        self.record("app.0")
        self.build(source="\n\n" + PROGRAM)
        self.record("app.1")
        self.record("app.2")
        events = map(json.loads, self.call("read_events", self.out).stdout.splitlines())
        old, new, same = (event["reader"] for event in events if event.get("name") == "plain")
        self.assertEqual((old["line"], new["line"], same["site_id"]), (0, LINES["plain"] + 2, new["site_id"]))

    def test_a_filtered_file_resolves_with_its_run_json(self):
        self.build()
        run = self.record()
        shutil.copy(run / "events.csv", self.dir / "some.csv")
        self.assert_raw("some.csv", "without the run's run.json")
        self.assertEqual(self.labels("some.csv", run / "run.json"), EXPECTED)


if __name__ == "__main__":
    harness.main()
