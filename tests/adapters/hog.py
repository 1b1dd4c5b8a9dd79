"""`ticktrail variance` finds a CPU hog beside one rank of LAMMPS."""

import contextlib
import subprocess
import time

import adapted
import harness
from adapted import workloads

HOGS = 3
NICENESS = "-20"
UNTIL_TOLD = 'variable stop equal is_file(stop)\nfix stop all halt 50 v_stop > 0 error continue\nrun 1000000\n'


class Hog(adapted.Case):
    def start_favoured(self, *command, **options):
        """For the ranks and the hog alike, where allowed, so that the machine's other load is no rival to it."""
        process = self.start("nice", "-n", NICENESS, *command, stderr=subprocess.DEVNULL, **options)
        # Between sessions, the scheduler goes by this instead.
        with contextlib.suppress(OSError), open(f"/proc/{process.pid}/autogroup", "w") as group:
            group.write(NICENESS)
        return process

    def let_run(self, seconds):
        """For at least that long, and at least 100 steps."""
        def reports():
            return len(workloads.thermodynamics((self.dir / "progress").read_text()))

        before, until = reports(), time.monotonic() + seconds
        harness.wait_for(lambda: reports() >= before + 3 and time.monotonic() > until, "LAMMPS to advance", 200)

    def test_variance_names_the_time_and_the_rank(self):
        self.use_mpi()
        adapted.installed("lmp", "taskset")
        cpus = adapted.two_cpus()
        (self.dir / "melt.in").write_text(workloads.LENNARD_JONES + UNTIL_TOLD)
        ranks = [word for cpu in cpus for word in (":", "-np", "1", "taskset", "-c", cpu, *workloads.LAMMPS)]
        with open(self.dir / "progress", "w") as progress:
            job = self.start_favoured(harness.program("ticktrail"), "run", "--mpi", "--out", self.out, "--", "mpirun",
                                      *ranks[1:], stdout=progress)
        self.let_run(3)
        began = time.time_ns()
        hogs = [self.start_favoured("taskset", "-c", cpus[1], "sh", "-c", "while :; do :; done") for _ in range(HOGS)]
        self.let_run(2)
        for hog in hogs:
            hog.kill()
            hog.wait()
        ended = time.time_ns()
        self.let_run(2)
        (self.dir / "stop").touch()
        self.assertEqual(job.wait(200), 0)
        finished = time.time_ns()

        origin = min(int(harness.run_info(run)["start"]["unix_ns"]) for run in adapted.by_rank(self.runs()))
        incidents = self.answer("variance", self.out)["incidents"]
        began, ended, finished = began - origin, ended - origin, finished - origin

        def slowed(rank, start, end):
            """The share of that time which the rank's incidents took from it."""
            return sum(max(0, min(end, found["end_ns"]) - max(start, found["start_ns"])) * (1 - found["performance"])
                       for found in incidents if found["rank"] == rank) / (end - start)

        # Whatever else the machine does is a true incident too, and can split ours.
        worst = max(incidents, key=lambda found: found["lost_ns"])
        self.assertEqual((worst["rank"], worst["cause"]), (1, "preempted"), incidents)
        self.assertTrue(began - 0.5e9 < worst["start_ns"] < worst["end_ns"] < ended + 0.5e9, (began, ended, worst))
        elsewhere = [slowed(0, began, ended), slowed(1, 0, began), slowed(1, ended, finished)]
        self.assertGreater(slowed(1, began, ended), max(0.25, 1.5 * max(elsewhere)), (elsewhere, incidents))


harness.main()
