"""The planted answers in runtimes that have their own ways of waiting."""

import shutil

import harness
import profiling
from profiling import HERE


class Runtimes(profiling.Planted):
    def test_onetbb(self):
        harness.need(self.call("pkg-config", "--exists", "tbb", status=None).returncode == 0, "libtbb-dev")
        self.check(self.build("g++", "planted.cc", "-DWITH_TBB", "-ltbb"))

    def test_rust(self):
        harness.need(shutil.which("rustc"), "rustc")
        self.call("rustc", "-O", "-g", HERE / "planted.rs", "-o", "app")
        self.check("./app")

    def test_go(self):
        harness.need(shutil.which("go"), "go")
        self.call("go", "build", "-o", "app", HERE / "planted.go", env={"GOCACHE": str(harness.BUILD / "go-cache")})
        self.check("./app")


harness.main()
