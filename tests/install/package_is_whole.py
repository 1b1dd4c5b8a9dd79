"""The Debian package has all that `cmake --install` gives, and depends on no more than it needs."""

import re

import consuming
import harness
import installing


def files(prefix):
    return {re.sub(r"\.gz$", "", str(path.relative_to(prefix))).replace("LICENSE", "copyright")
            for path in prefix.rglob("*") if not path.is_dir()}


class Package(consuming.Case):
    def test_package(self):
        deb = self.package()
        self.assertEqual(self.call("dpkg-deb", "--field", deb, "Maintainer").stdout.strip(), installing.MAINTAINER)
        depends = set(re.findall(r"(?:^|, )(\S+[^,\s])", self.call("dpkg-deb", "--field", deb, "Depends").stdout))
        for library in ("libc6", "liburing", "libcjson", "libdw", "libzstd"):
            self.assertTrue(any(name.startswith(library) for name in depends), depends)
        self.assertEqual([name for name in depends if re.search("mpi|omp|papi|python", name)], [])
        for line in self.call("dpkg-deb", "--contents", deb).stdout.splitlines():
            self.assertRegex(line, r"^(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root .* \./usr/")

        self.call("dpkg-deb", "--extract", deb, self.dir / "root")
        self.install(self.dir / "plain")
        self.assertEqual(files(self.dir / "root/usr"), files(self.dir / "plain"))
        self.use(self.dir / "root/usr")
        for compiler in installing.COMPILERS:
            self.check_with_pkg_config(compiler)
        self.check_with_cmake("gcc", "C")

    def test_the_builder_must_name_a_maintainer(self):
        for maintainer in ("", " <>"):
            self.assertIn("-DCPACK_DEBIAN_PACKAGE_MAINTAINER=", self.cpack(maintainer, status=1).stderr)
            self.assertEqual(list((self.dir / "package").glob("*.deb")), [])


harness.main()
