"""What `ticktrail run` says when an adapter cannot work, and how it finds one."""

import os
import shutil

import adapted
import harness


class Messages(adapted.Case):
    def assert_silent(self, reason, *command, flags=("--pthread",), **options):
        result = self.trace(*command, flags=flags, **options)
        self.assertEqual(result.runs, [])
        self.assertIn(reason, result.stderr)

    def test_static(self):
        program = adapted.compiled("gcc", "plain_threads.c", "-static")
        self.assert_silent("statically linked", program, "joins")
        self.assert_silent("statically linked", "env", "A=1", program, "joins")

    def test_set_uid(self):
        if os.getuid() != 0:
            self.skipTest("only root can give a file away")
        program = shutil.copy(shutil.which("true"), self.dir)
        os.chown(program, 65534, 65534)
        os.chmod(program, 0o4755)
        self.assert_silent("is set-uid", program)

    def test_nothing_parallel(self):
        self.assert_silent("started no threads", "sh", "-c", "true | cat; exit 3", status=3)
        adapted.adapter("openmp"), adapted.adapter("mpi")
        self.assert_silent("not linked to an OpenMP runtime", "true", flags=["--openmp"])
        self.assert_silent("not linked to Open MPI", "true", flags=["--mpi"])

    def test_no_adapter_was_asked_for(self):
        self.assert_silent("add --pthread, --openmp or --mpi", "plain_threads", "joins", flags=[])
        self.assert_silent("add --openmp.", adapted.compiled("gcc", "plain_openmp.c", "-fopenmp"), "tasks", flags=[])

    def install(self, prefix, library_folder):
        (prefix / library_folder).mkdir(parents=True)
        (prefix / "bin").mkdir()
        for name in ("ticktrail", "ticktraild"):
            shutil.copy(harness.program(name), prefix / "bin")
        for name in ("libticktrail.so.0", "libticktrail-pthread.so"):
            shutil.copy(harness.BUILD / "lib" / name, prefix / library_folder)
        return prefix / "bin/ticktrail"

    def test_a_relocated_install_finds_its_own_libraries(self):
        triplet = self.call("gcc", "-print-multiarch").stdout.strip()
        for name, folder in (("a", "lib"), ("with space", "lib64"), ("c", f"lib/{triplet}")):
            command = self.install(self.dir / name, folder)
            self.call(command, "run", "--pthread", "--out", self.out, "--", harness.program("plain_threads"), "joins")
            ours = [module["path"] for module in harness.run_info(self.runs()[-1])["modules"]
                    if module["name"].startswith("libticktrail")]
            self.assertEqual([path.startswith(f"{self.dir / name}/") for path in ours], [True, True])

    def test_a_missing_adapter_names_its_package(self):
        result = self.call(self.install(self.dir / "a", "lib"), "run", "--openmp", "--out", self.out, "--", "echo",
                           "ran", status=1)
        self.assertIn("install libomp-dev", result.stderr)
        self.assertEqual(result.stdout, "")

    def test_an_adapter_without_headers_is_left_out(self):
        result = self.call("cmake", "-S", harness.SOURCE, "-B", self.dir / "build", "-DTICKTRAIL_TESTS=OFF",
                           "-DTICKTRAIL_OMPT_INCLUDE=")
        self.assertIn("Leaving out the OpenMP adapter", result.stdout)


harness.main()
