"""The MPI libraries that the adapter is tested with. TT_MPI picks one for a test."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import adapted
import harness

OPEN_MPI_5 = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ticktrail/openmpi5/bin"


@dataclass
class Library:
    tools: str  # the pattern of their paths
    source: str
    version: str
    adapter: str
    env: dict


LIBRARY = {
    "": Library("{}", "openmpi-bin", "Open MPI v4", "mpi", adapted.workloads.MPI_ENV),
    "openmpi5": Library(f"{OPEN_MPI_5}/{{}}", "scripts/fetch/openmpi5", "Open MPI v5", "mpi4", {
        **{key: value for key, value in adapted.workloads.MPI_ENV.items() if key != "OMPI_MCA_plm"},
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "PRTE_MCA_hwloc_default_binding_policy": "none"}),
    "mpich": Library("{}.mpich", "mpich", "MPICH 4", "mpi4c", {
        "HYDRA_LAUNCHER": "fork", "HYDRA_IFACE": "lo", "UCX_TLS": "self,sm", "OMP_NUM_THREADS": "1"}),
}[os.environ.get("TT_MPI", "")]

# conda-forge's wrappers would look for its own compilers.
os.environ.update(OMPI_CC="gcc", OMPI_FC="gfortran")


def tool(name):
    path = LIBRARY.tools.format(name)
    harness.need(shutil.which(path), f"{path} ({LIBRARY.source})")
    return path


class Case(adapted.Case):
    def setUp(self):
        super().setUp()
        self.mpirun = tool("mpirun")
        self.env.update(LIBRARY.env, TMPDIR=str(self.dir))
