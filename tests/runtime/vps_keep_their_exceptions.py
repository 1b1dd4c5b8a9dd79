"""C++ exceptions belong to a VP, however the C++ library is linked."""

import shutil

from harness import BUILD, SOURCE, Case, main, need


class Exceptions(Case):
    def test_a_vp_rethrows_its_own(self):
        need(shutil.which("g++"), "g++")
        self.call("g++", "-std=c++17", "-O1", f"-I{SOURCE}/include", "-c", SOURCE / "tests/runtime/throwers.cc")
        for linking in ([], ["-static-libstdc++"], ["-static"]):
            self.call("g++", "throwers.o", *linking, f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lticktrail-runtime",
                      "-lticktrail", "-pthread", "-ldl")
            for env in ({"TICKTRAIL_CORES": "1"}, {"TICKTRAIL_SLOTS": "3"}, {"TICKTRAIL_DETAIL": "off"}):
                with self.subTest(linking=linking, env=env):
                    self.assertEqual(self.call(self.dir / "a.out", env=env).stdout, "0\n")


main()
