"""A pool of processes that call burn.h's functions, in the library that the argument names."""

import ctypes
import multiprocessing
import sys

LIBRARY = ctypes.CDLL(sys.argv[1])


def burn(name, ms):
    getattr(LIBRARY, name)(ms)


with multiprocessing.get_context("fork").Pool(6) as pool:
    pool.starmap(burn, [("planted", 80)] + [("decoy", 24)] * 5, chunksize=1)
