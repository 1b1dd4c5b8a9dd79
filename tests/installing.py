"""What the tests of an installed ticktrail share."""

import os
import re
import shutil
import sys

import harness

# The manual's readers of --help, Markdown and headers serve the tests too.
sys.path.append(str(harness.SOURCE / "man"))

MAINTAINER = "root <root@localhost>"
COMPILERS = {"gcc": {"C": "gcc", "CXX": "g++"}, "clang": {"C": "clang", "CXX": "clang++"}}


def cached(name):
    """A setting of the build under test."""
    return re.search(rf"^{name}:\w+=(.*)", (harness.BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def need_programs(*names):
    for name in names:
        harness.need(shutil.which(name), name)


def copy_source(to):
    """As a fresh checkout has it."""
    def is_made(folder, name):
        return name in (".git", ".mypy_cache", "ticktrail-out") or os.path.exists(f"{folder}/{name}/CMakeCache.txt")
    shutil.copytree(harness.SOURCE, to, ignore=lambda folder, names: [name for name in names if is_made(folder, name)])


class Case(harness.Case):
    def install(self, prefix, **env):
        self.call("cmake", "--install", harness.BUILD, "--prefix", prefix, env=env)

    def use(self, prefix):
        """Sets the environment as someone would who installed there."""
        self.prefix, self.lib = prefix, prefix / cached("CMAKE_INSTALL_LIBDIR")
        self.env.update(PATH=f"{prefix}/bin:{self.env['PATH']}", PKG_CONFIG_PATH=f"{self.lib}/pkgconfig",
                        CMAKE_PREFIX_PATH=str(prefix), MANPATH=f"{prefix}/share/man")

    def cpack(self, maintainer, **options):
        need_programs("cpack", "dpkg-shlibdeps", "file")
        return self.call("cpack", "--config", harness.BUILD / "CPackConfig.cmake", "-B", self.dir / "package",
                         "-D", f"CPACK_DEBIAN_PACKAGE_MAINTAINER={maintainer}", timeout=800, **options)

    def package(self):
        self.cpack(MAINTAINER)
        (deb,) = (self.dir / "package").glob("ticktrail_*.deb")
        return deb

    def sh(self, script, **options):
        return self.call("bash", "-ec", script, **options).stdout
