"""Programs from Debian give the same output when traced, and a report that fits what they do."""

import re
import resource

import adapted
import harness
from adapted import workloads


class RealPrograms(adapted.Case):
    def prepare(self, name):
        self.workload = workloads.WORKLOADS[name]
        adapted.adapter(self.workload.adapter)
        adapted.installed(self.workload.program)
        if self.workload.adapter == "mpi":
            self.use_mpi()
        self.workload.prepare(self.dir, 1)
        self.env.update(self.workload.env)

    def untraced(self):
        return self.call(*self.workload.command, encoding=None, errors=None)

    def traced(self):
        def children_cpu_ns():
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) * 1e9

        before = children_cpu_ns()
        result = self.trace(*self.workload.command, flags=[f"--{self.workload.adapter}"], encoding=None, errors=None)
        self.cpu_ns = children_cpu_ns() - before
        return result

    def check_threaded(self, name):
        self.prepare(name)
        result = self.traced()
        self.assertTrue(len(result.stdout) > 1e6 and result.stdout == self.untraced().stdout)
        run, = result.runs
        report = self.answer("report", run)
        self.assertEqual(report["lost"], 0)
        # The kernel's own account of the CPU time is the check on ours.
        self.assertTrue(0.4 * self.cpu_ns < report["time_ns"]["work"] < 1.5 * self.cpu_ns, (report, self.cpu_ns))
        path = report["critical_path"]
        self.assertTrue(0.8 * report["wall_ns"] < path["total_ns"] <= report["wall_ns"], report)
        # No share is certain: on a busy machine the path runs through threads that wait for a CPU.
        self.assertTrue(0 < sum(site["work_ns"] for site in path["sites"]) <= path["total_ns"], report)
        return self.closed_vps(run)

    def check_compressor(self, name):
        main, *threads = self.check_threaded(name)
        busy = sorted(sum(end["ts"] - start["ts"] for start, end in vp.units) for vp in threads)
        self.assertGreater(busy[-2], 0.2 * busy[-1], "two threads share the work")
        self.assertTrue({wait.waker for wait in main.waits_for("pthread.cond_wait")} & {vp.id for vp in threads})

    def test_xz(self):
        self.check_compressor("xz")

    def test_zstd(self):
        self.check_compressor("zstd")

    def test_pigz(self):
        self.check_compressor("pigz")

    def test_graphicsmagick(self):
        main, *members = self.check_threaded("GraphicsMagick")
        regions = main.waits_for("omp.parallel")
        self.assertGreaterEqual(len({wait.site for wait in regions}), 4)
        self.assertTrue(all(wait.site.startswith("libGraphicsMagick") for wait in regions))
        self.assertTrue(len(regions) < len(members) <= 2 * len(regions))

    def check_ranks(self, runs):
        """Returns rank 0's calls."""
        calls = [adapted.spans(run) for run in adapted.by_rank(runs)]
        reductions = [[end["arg"] for _, end, _ in own if end["name"] == "MPI_Allreduce"] for own in calls]
        self.assertTrue(reductions[0] and reductions[1])
        report = self.answer("report", self.out)
        for rank, own in zip(sorted(report["mpi"]["ranks"], key=lambda rank: rank["rank"]), calls):
            inside = sum(end["ts"] - begin["ts"] if polling is None else polling for begin, end, polling in own[1:-1])
            self.assertAlmostEqual(rank["mpi_ns"], inside, delta=0.02 * inside)
        return calls[0]

    def test_hpcc(self):
        def findings():
            output = self.dir / "hpccoutf.txt"
            lines = re.findall(r"^(?:Success|\w*(?:Errors|maxErr|residual|Rnorm\w*|Xnorm\w*|_N))=.*",
                               output.read_text(), re.MULTILINE)
            output.unlink()
            return lines

        self.prepare("hpcc")
        result, traced = self.traced(), findings()
        self.assertEqual((result.stdout, traced), (self.untraced().stdout, findings()))
        self.assertIn("Success=1", traced)
        series = [end["arg"] for _, end, _ in self.check_ranks(result.runs) if end["name"].startswith("MPI_Test")]
        self.assertGreater(sum(series), 20 * len(series))

    def test_lammps(self):
        self.prepare("LAMMPS")
        result = self.traced()
        results = workloads.thermodynamics(result.stdout.decode())
        self.assertEqual((len(results), results), (11, workloads.thermodynamics(self.untraced().stdout.decode())))
        sends = [end for _, end, _ in self.check_ranks(result.runs) if end["name"] == "MPI_Send"]
        self.assertGreater(sum(end["arg"] > 1000 and end["site"].startswith("liblammps") for end in sends), 2 * 500)


harness.main()
