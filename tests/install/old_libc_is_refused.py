"""Below the oldest glibc, CMake says so, rather than the compiler a hundred times."""

import harness


class OldLibc(harness.Case):
    def configure(self, minor, status):
        (self.dir / str(minor)).mkdir()
        (self.dir / f"{minor}/features.h").write_text(
            f"#include_next <features.h>\n#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ {minor}\n")
        return self.call("cmake", "-S", harness.SOURCE, "-B", f"build-{minor}", "-DTICKTRAIL_PROGRAMS=OFF",
                         f"-DCMAKE_C_FLAGS=-I{self.dir}/{minor}", status=status)

    def test_the_floor_is_2_28(self):
        self.assertIn("needs glibc 2.28 or later", self.configure(27, 1).stderr)
        self.configure(28, 0)


harness.main()
