"""Through FetchContent, ticktrail builds its two libraries from libc alone and leaves the parent's settings be."""

import json
import re

import consuming
import harness
import installing

# What CMake itself notes of any subproject, and of the languages that it enables.
EXPECTED = re.compile(r"(?i)ticktrail_|FETCHCONTENT_|GIT_EXECUTABLE|ARGV|file=|_|CMAKE_(C_|ASM_|PARENT_LIST_FILE)")


class Subproject(consuming.Case):
    def setUp(self):
        super().setUp()
        installing.need_programs("git")
        installing.copy_source(self.dir / "repository")
        self.sh("cd repository; git init -q -b main; git add .; "
                "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm all")
        self.env["PKG_CONFIG_LIBDIR"] = str(self.dir / "nothing")

    def build(self, compiler, language):
        return self.check_with_cmake(compiler, language, f"-DURL=file://{self.dir}/repository",
                                     "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")

    def check(self, compiler, first, second):
        build = self.build(compiler, first)
        before, after = (set((build / name).read_text().splitlines()) for name in ("before", "after"))
        self.assertEqual({line for line in before ^ after if not EXPECTED.match(line)}, set())
        self.assertEqual({line for line in before - after if line.startswith("CMAKE_C_")}, set())

        commands = json.loads((build / "compile_commands.json").read_text())
        folders = {entry["file"].split("ticktrail-src/")[1].split("/")[0] for entry in commands
                   if "ticktrail-src/" in entry["file"]}
        self.assertEqual(folders, {"base", "shm", "runtime"})
        for entry in commands:
            if "ticktrail-src/" not in entry["file"]:
                self.assertNotRegex(entry["command"], "-D|-O|-std|-fPIC|ticktrail-src ")
        self.call("cmake", "--install", build, "--prefix", self.dir / "prefix")
        self.assertFalse((self.dir / "prefix").exists())
        self.build(compiler, second)

    def test_gcc(self):
        self.check("gcc", "C", "CXX")

    def test_clang(self):
        self.check("clang", "CXX", "C")


harness.main()
