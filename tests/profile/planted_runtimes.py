"""The planted answers in runtimes that have their own ways of waiting."""

import shutil

import harness
import profiling
from profiling import HERE


class Runtimes(profiling.Planted):
    def test_rust(self):
        harness.need(shutil.which("rustc"), "rustc")
        self.call("rustc", "-O", "-g", HERE / "planted.rs", "-o", "app")
        self.check("./app")

    def test_go(self):
        harness.need(shutil.which("go"), "go")
        self.call("go", "build", "-o", "app", HERE / "planted.go", env={"GOCACHE": str(harness.BUILD / "go-cache")})
        self.check("./app")


harness.main()
