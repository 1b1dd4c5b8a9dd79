"""`cmake --install` gives a tree that is whole, and that works after it has been moved."""

import re

import consuming
import harness
import installing


class InstalledTree(consuming.Case):
    def setUp(self):
        super().setUp()
        self.install("/opt/ticktrail", DESTDIR=str(self.dir / "stage"))
        (self.dir / "stage/opt/ticktrail").rename(self.dir / "moved")
        self.use(self.dir / "moved")

    def symbols(self, *arguments):
        return {line.split()[2].split("@")[0] for line in self.call("nm", "--defined-only", *arguments).stdout
                .splitlines() if re.fullmatch(r"\w+ [^A] \S+", line)}

    def check_compiler(self, compiler):
        self.check_with_pkg_config(compiler)
        for language in ("C", "CXX"):
            self.check_with_cmake(compiler, language)

    def test_main_job_with_gcc(self):
        self.check_compiler("gcc")

    def test_main_job_with_clang(self):
        self.check_compiler("clang")

    def test_fully_static_program(self):
        self.sh("gcc -g -static -Wl,--fatal-warnings -o job consumer/job.c "
                "$(pkg-config --static --cflags --libs ticktrail-runtime)")
        self.check_job(self.dir / "job")

    def test_pkg_config_s_flags_keep_a_large_frame_from_stepping_over_the_guard(self):
        self.sh(f"gcc -O1 -D_GNU_SOURCE -I{harness.SOURCE} -o leaper {harness.SOURCE}/tests/runtime/scenes.c "
                f"$(pkg-config --cflags --libs ticktrail-runtime) -Wl,-rpath,{self.lib}")
        self.assertIn("overflowed its stack", self.call(self.dir / "leaper", "big-frame", status=None).stderr)

    def test_nothing_lands_outside_the_prefix_or_points_back(self):
        self.assertEqual([path for path in (self.dir / "stage").rglob("*") if not path.is_dir()], [])
        for path in self.prefix.rglob("*"):
            content = path.read_bytes() if path.is_file() else b""
            if content.startswith(b"\x7fELF"):
                self.assertLessEqual(set(re.findall(r"R\w*PATH.*\[(.*)\]", self.call("readelf", "-d", path).stdout)),
                                     {"$ORIGIN"}, path)
            elif path.suffix != ".a":
                for folder in (harness.BUILD, self.dir):
                    self.assertNotIn(bytes(folder), content, path)

    def test_libraries_have_sonames_and_keep_to_their_prefix(self):
        for name in ("libticktrail", "libticktrail-runtime"):
            self.assertIn(f"soname: [{name}.so.0]", self.call("readelf", "-d", self.lib / f"{name}.so").stdout)
            self.assertRegex(self.call("nm", "-D", self.lib / f"{name}.so.0").stdout, r" tt_\w+@@TICKTRAIL_0\.1\n")
            # A static library cannot hide its inner names, which must not collide with a program's.
            strays = {symbol for symbol in self.symbols("-g", self.lib / f"{name}.a") if not symbol.startswith("tt_")}
            self.assertEqual(strays, set())

    def test_run_finds_its_own_adapters(self):
        script = "import threading; t = threading.Thread(); t.start(); t.join(); print(open('/proc/self/maps').read())"
        maps, _, events = self.record("python3", "-c", script, flags=["--pthread"])
        self.assertIn("vp_create", {event["type"] for event in events})
        self.assertEqual(set(re.findall(r"(/\S+)/libticktrail\S+", maps)), {str(self.lib.resolve())})
        for adapter in (harness.BUILD / "lib").glob("libticktrail-*.so"):
            self.assertTrue((self.lib / adapter.name).exists(), adapter.name)

    def test_every_command_and_call_has_a_man_page(self):
        installing.need_programs("man")
        calls = {name for library in ("libticktrail.so", "libticktrail-runtime.so")
                 for name in self.symbols("-D", self.lib / library) if not name.endswith("_")} | {"tt_wanted"}
        commands = re.findall(r"^  (\w+)  ", self.call(self.ticktrail, "--help").stdout, re.M)
        self.assertGreater(len(calls), 70)
        self.assertIn("report", commands)
        names = [*calls, "ticktrail", "ticktraild", *(f"ticktrail-{name}" for name in commands), "ticktrail-variables"]
        self.call("man", "--where", *names)
        self.assertIn("void tt_end(tt_name_t name, uint64_t arg);", self.call("man", "tt_end").stdout)
        self.assertRegex(self.call("man", "ticktrail-run").stdout, r"--out DIR\s+where")
        self.assertIn("hw_responder_invocation_start", self.call("man", "7", "ticktrail-formats").stdout)
        typeset = self.sh("cd $MANPATH; groff -man -Tutf8 -ww -Wbreak -z $(grep -L '^.so ' man*/*) 2>&1")
        self.assertEqual(typeset, "")


harness.main()
