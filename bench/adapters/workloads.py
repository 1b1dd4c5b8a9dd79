"""Programs from Debian, with inputs made from a seed. The tests trace the same ones."""

import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Dict, List, Tuple

# Shared memory between the ranks, and loopback to mpirun.
MPI_ENV = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_pml": "ob1",
           "OMPI_MCA_btl": "self,vader", "OMPI_MCA_osc": "sm", "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
           "OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_plm": "isolated", "OMPI_MCA_rmaps_base_oversubscribe": "1",
           "OMPI_MCA_hwloc_base_binding_policy": "none", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

LENNARD_JONES = """
units lj
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.5 4242 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
neigh_modify every 20 delay 0 check no
fix move all nve
thermo 50
thermo_modify flush yes
"""


@dataclass(frozen=True)
class Workload:
    program: str
    adapter: str
    command: Tuple[str, ...]
    env: Dict[str, str]
    prepare: Callable[[Path, int], None]  # writes the input into a folder; the size grows with the number


def write_text(folder: Path, scale: int) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(20000)]
    lines = [" ".join(chance.choices(words, k=12)) + "\n" for _ in range(20000)]
    (folder / "text").write_text("".join(chance.choices(lines, k=100000 * scale)))


def write_image(folder: Path, scale: int) -> None:
    width, height = 1000, 700 * scale
    (folder / "image.ppm").write_bytes(b"P6 %d %d 255\n" % (width, height) +
                                       random.Random(1).randbytes(3 * width * height))


def write_hpcc_input(folder: Path, scale: int) -> None:
    """hpcc reads the first word of each line, by position: one problem on a 1 x 2 grid, and HPL's usual tuning."""
    lines: List[object] = ["", "", "HPL.out", 8, 1, 300 + 200 * scale, 1, 64, 0, 1, 1, 2, 16.0, 1, 2, 1, 4, 1, 2, 1, 1,
                           1, 1, 1, 1, 2, 64, 0, 0, 1, 8, "#", 0, 0, 0, 0]
    (folder / "hpccinf.txt").write_text("".join(f"{line}\n" for line in lines))


def write_lammps_input(folder: Path, scale: int) -> None:
    (folder / "melt.in").write_text(f"{LENNARD_JONES}run {500 * scale}\n")


def thermodynamics(output: str) -> List[str]:
    """LAMMPS's results, without its timings."""
    return re.findall(r"^ +\d+(?: +-?[\d.e+-]+){5} *$", output, re.MULTILINE)


LAMMPS = ("lmp", "-in", "melt.in", "-log", "none", "-nocite")
MPIRUN = ("mpirun", "-np", "2")

WORKLOADS = {
    "xz": Workload("xz", "pthread", ("xz", "-T2", "-1", "--block-size=1MiB", "-c", "text"), {}, write_text),
    "zstd": Workload("zstd", "pthread", ("zstd", "-T2", "-12", "-B1MiB", "-c", "text"), {}, write_text),
    "pigz": Workload("pigz", "pthread", ("pigz", "-p2", "-c", "text"), {}, write_text),
    "GraphicsMagick": Workload("gm", "openmp", ("gm", "convert", "image.ppm", "-blur", "0x6", "-resize", "150%",
                                                "-rotate", "7", "-sharpen", "0x1", "ppm:-"),
                               {"OMP_NUM_THREADS": "2"}, write_image),
    "hpcc": Workload("hpcc", "mpi", (*MPIRUN, "hpcc"), MPI_ENV, write_hpcc_input),
    "LAMMPS": Workload("lmp", "mpi", (*MPIRUN, *LAMMPS), MPI_ENV, write_lammps_input),
}
