"""The MPI adapter's table and constants, against the library's own mpi.h."""

import re

import adapted
import harness
import mpi_libraries

# What waits for no other rank and no device. A new call has to be put here, or in the table.
LOCAL = re.compile(r"""(
    (T|Type|Group|Info|Op|Errhandler|Error|Add_error|Remove_error|Status|Attr|Keyval|Grequest|Aint|Session_[gs]et)_\w+
  | (Comm|Win|File|Session)_((create|get|set|call)_errhandler|(create|free)_keyval|(get|set|delete)_attr|[gs]et_name)
  | \w+_(c2f|f2c|c2f08|f082c) | Get_(address|count|elements|elements_x|library_version|processor_name|version)
  | Comm_(compare|get_info|get_parent|group|rank|remote_group|remote_size|size|test_inter)
  | Cart_(coords|get|map|rank|shift) | Cartdim_get | Dims_create | Topo_test | Graphdims_get
  | Graph_(get|map|neighbors|neighbors_count) | Dist_graph_neighbors(_count)?
  | Win_(get_group|get_info|shared_query)
  | File_get_(amode|atomicity|byte_offset|group|info|position|type_extent|view) | Register_datarep
  | (Pack|Unpack)(_external)?(_size)? | Reduce_local | Alloc_mem | Free_mem | Buffer_attach | Address
  | Cancel | Test_cancelled | Psend_init | Precv_init | Pready(_list|_range)? | Open_port | Close_port
  | Abort | Initialized | Finalized | Is_thread_main | Query_thread | Pcontrol | Wtime | Wtick
)(_c)?""", re.VERBOSE)

DECLARE = """#include <mpi.h>
#define WRAP_C(KIND, Name, parameters, ...) int MPI_##Name parameters;
#define WRAP(KIND, Name, name, ...) WRAP_C(KIND, Name, __VA_ARGS__)
#define WRAP_TEST WRAP
#include "runtime/adapters/mpi/table.h"
"""


class Table(mpi_libraries.Case):
    def compile(self, source, *flags):
        (self.dir / "source.c").write_text(source)
        return self.call(mpi_libraries.tool("mpicc"), f"-I{harness.SOURCE}", "source.c", *flags).stdout

    def test_the_adapter_has_every_call_that_can_wait_and_none_that_the_library_lacks(self):
        declared = set(re.findall(r"\bPMPI_(\w+)\s*\(", self.compile("#include <mpi.h>", "-E")))
        symbols = self.call("nm", "-D", "--defined-only", adapted.adapter(mpi_libraries.LIBRARY.adapter)).stdout
        wrapped = set(re.findall(r" MPI_(\w+)", symbols))
        self.assertGreater(len(declared), 400)
        self.assertEqual(sorted(name for name in declared - wrapped if not LOCAL.fullmatch(name)), [])
        self.assertEqual(sorted(wrapped - declared), [])
        self.assertEqual(set(re.findall(r" PMPI_(\w+)", symbols)), wrapped)
        self.assertEqual(set(re.findall(r" mpi_(\w+)_\n", symbols)),
                         {name.lower() for name in wrapped if not name.endswith("_c")})

    def test_each_row_has_the_parameters_of_its_call(self):
        for level in range(["mpi", "mpi4", "mpi4c"].index(mpi_libraries.LIBRARY.adapter) + 1):
            self.compile(DECLARE, f"-DMPI_LEVEL={level}", "-fsyntax-only")

    def test_each_row_passes_on_its_parameters_in_order(self):
        rows = self.compile(DECLARE.replace("parameters, ...) int MPI_##Name parameters;",
                                            "parameters, arguments, ...) @ Name parameters arguments"),
                            "-DMPI_LEVEL=0", "-E", "-P")
        rows += self.compile((self.dir / "source.c").read_text(), "-DMPI_LEVEL=1", "-E", "-P")
        found = re.findall(r"@ (\w+) \((.*?)\) \((.*?)\)", rows)
        self.assertGreater(len(found), 200)
        for name, parameters, arguments in found:
            names = re.findall(r"(\w+)\s*(?:,|$)", parameters)
            self.assertEqual(names, re.findall(r"\w+", arguments) or ["void"], name)

    def test_the_constants_are_the_headers(self):
        self.call(adapted.compiled(mpi_libraries.tool("mpicc"), "mpi_abi.c"))


harness.main()
