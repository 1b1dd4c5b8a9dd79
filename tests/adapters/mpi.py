"""The MPI adapter, on two ranks over shared memory."""

import adapted
import harness
import mpi_libraries
from mpi_libraries import LIBRARY, tool


class Mpi(mpi_libraries.Case):
    def setUp(self):
        super().setUp()
        self.program = adapted.compiled(tool("mpicc"), "plain_mpi.c", "-fopenmp")

    def scenario(self, *arguments, flags=()):
        self.result = self.trace(self.mpirun, "-np", "2", self.program, *arguments, flags=["--mpi", *flags])
        return adapted.by_rank(self.result.runs)

    def test_calls_have_their_bytes_and_sites(self):
        for rank, run in enumerate(self.scenario("sizes")):
            calls = adapted.spans(run)
            self.assertEqual([(begin["name"][4:], begin["arg"], end["arg"]) for begin, end, _ in calls], [
                ("Init_thread", 0, 0), [("Send", 80, 80), ("Recv", 800, 80)][rank], ("Irecv", 20, 20),
                ("Isend", 20, 20), ("Waitall", 0, 0), ("Sendrecv", 416, 32), ("Bcast", 24, 24), ("Allreduce", 32, 32),
                ("Gather", 48, 48), ("Allgatherv", *[8 + 16 * rank] * 2), ("Alltoall", 56, 56), ("Alltoallv", 16, 16),
                ("Barrier", 0, 0), ("Comm_dup", 0, 0), ("Ssend", 0, 0), ("Finalize", 0, 0)])
            self.assertEqual(adapted.line_of(run, calls[1][0]["site"]),
                             adapted.marked_line("plain_mpi.c", ["send", "receive"][rank]))
            notes = harness.run_info(run)["annotations"]
            self.assertEqual((notes["adapter.mpi"].split(".")[0], notes["ranks"]), (LIBRARY.version, "2"))

    def test_a_series_of_polls_is_one_span_with_a_count(self):
        run, _ = self.scenario("polls")
        failed, completed, sparse = [call for call in adapted.spans(run) if call[0]["name"][4:] in ("Test", "Iprobe")]
        self.assertEqual([end["arg"] for _, end, _ in (failed, completed, sparse)],
                         [100000, int(self.result.stdout), 2])
        self.assertEqual(adapted.line_of(run, failed[0]["site"]), adapted.marked_line("plain_mpi.c", "poll"))
        self.assertTrue(100000 < failed[2] <= failed[1]["ts"] - failed[0]["ts"] + 10000, failed)
        self.assertLess(sparse[2], sparse[1]["ts"] - sparse[0]["ts"] - 490e6)

    def test_a_series_of_polls_ends_on_its_own_thread_and_in_its_own_vp(self):
        adapted.adapter("openmp")
        for flags in ([], ["--pthread", "--openmp"]):
            run, _ = self.scenario("strays", flags=flags)
            series = [call for call in adapted.spans(run) if call[0]["name"] == "MPI_Iprobe"]
            self.assertEqual([end["arg"] for _, end, _ in series], [1, 2, 3, 4], flags)
            self.assertEqual([begin.get("vp") for begin, _, _ in series], [end.get("vp") for _, end, _ in series])
            self.assertNotIn(None, [inside for _, _, inside in series])

    def test_profile_picks_the_adapter_for_a_program_or_a_script(self):
        (self.dir / "script").write_text(f'#!/bin/sh\nexec {self.program} "$@"\n')
        (self.dir / "script").chmod(0o755)
        for launcher, program in ((self.mpirun, self.program), (tool("mpiexec"), "./script")):
            before = self.runs()
            self.call("ticktrail", "profile", "--out", self.out, "--", launcher, "-n", "2", program, "sizes")
            ranks = [run for run in self.runs() if run not in before and "rank" in harness.run_info(run)]
            self.assertIn(f"libticktrail-{LIBRARY.adapter}.so",
                          [module["name"] for module in harness.run_info(adapted.by_rank(ranks)[0])["modules"]])

    def test_fortran(self):
        adapted.installed("gfortran")
        self.program = adapted.compiled(tool("mpif90"), "plain_mpi.f90")
        run, _ = self.scenario()
        calls = [end for _, end, _ in adapted.spans(run)]
        self.assertEqual([(end["name"], end["arg"]) for end in calls],
                         [("MPI_Init", 0), ("MPI_Allreduce", 4), ("MPI_Finalize", 0)])
        self.assertEqual(adapted.line_of(run, calls[1]["site"]), adapted.marked_line("plain_mpi.f90", "sum"))

    def test_a_plugin_that_brings_its_own_mpi(self):
        plugin = adapted.compiled(tool("mpicc"), "plain_mpi.c", "-fopenmp", "-shared", "-fPIC")
        self.program = "python3"
        run, _ = self.scenario("-c", f"import ctypes as c; c.CDLL('{plugin}').main(2, (c.c_char_p * 3)(b'', b'sizes'))")
        self.assertEqual(len(adapted.spans(run)), 16)

    def test_all_three_adapters_together_and_no_run_for_mpirun(self):
        adapted.adapter("openmp")
        for run in self.scenario("hybrid", flags=["--pthread", "--openmp"]):
            main = self.closed_vps(run)[0]
            self.assertEqual(len(main.waits_for("omp.parallel")), 1)
            self.assertEqual([end["vp"] for _, end, _ in adapted.spans(run) if end["name"] == "MPI_Allreduce"],
                             [main.id])
            self.assertLessEqual({"adapter.pthread", "adapter.openmp", "adapter.mpi"},
                                 set(harness.run_info(run)["annotations"]))

    def test_two_collectors_make_one_job(self):
        collectors, command = [], []
        for node in ("a", "b"):
            self.socket, self.out = self.dir / f"{node}.sock", self.dir / "job" / node
            self.out.mkdir(parents=True)
            self.env["TICKTRAIL_SOCKET"] = str(self.socket)
            collectors.append(self.collector())
            command += [":", "-np", "1", "env", f"TICKTRAIL_SOCKET={self.socket}",
                        f"LD_PRELOAD={adapted.adapter('mpi')}", self.program, "imbalance"]
        self.call(self.mpirun, *command[1:])
        for collector in collectors:
            self.stop(collector)
        self.assertEqual([harness.run_info(self.dir / "job" / node / "plain_mpi.0")["rank"] for node in "ab"], [0, 1])
        self.check_imbalance(self.dir / "job")

    def test_ticktrail_run_under_the_launcher(self):
        self.call(self.mpirun, "-np", "2", harness.program("ticktrail"), "run", "--mpi", "--out", self.out, "--",
                  self.program, "imbalance")
        adapted.by_rank(self.runs())
        self.check_imbalance(self.out)

    def check_imbalance(self, job):
        idle, busy = sorted(self.answer("report", job)["mpi"]["ranks"], key=lambda rank: rank["rank"])
        self.assertGreater(idle["mpi_ns"], busy["mpi_ns"] + 200e6)
        self.assertGreater(busy["compute_ns"], max(590e6, idle["compute_ns"]))


harness.main()
