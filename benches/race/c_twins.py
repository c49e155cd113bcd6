"""Builds and times the twins for the CPU: the functions in `c/`, and NumPy's sort."""

import ctypes
import platform
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from workloads import Array, Inputs

REPEATS = 7
FLAGS = ["-O3", "-march=native", "-ffast-math", "-fopenmp", "-fPIC"]
X86_FLAGS = ["-mprefer-vector-width=512"]
SPARES = {"gauss": 1, "jacobi": 1, "harris": 3, "poisson": 3}
"""How many more arrays like its result a twin works in."""
CACHE_LINE = 64
OMP_PAUSE_SOFT = 1


def build() -> ctypes.CDLL:
    """Compiles and loads all functions."""
    sources = sorted((Path(__file__).resolve().parent / "c").glob("*.c"))
    flags = FLAGS + (X86_FLAGS if platform.machine() == "x86_64" else [])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["gcc", *flags, "-c", *sources], cwd=folder, check=True)
        # Linked with -ffast-math, the library would make this process flush subnormals.
        objects = sorted(Path(folder).glob("*.o"))
        library = Path(folder, "twins.so")
        link = ["gcc", "-shared", "-fopenmp"]
        subprocess.run([*link, *objects, "-o", library, "-lm"], check=True)
        return ctypes.CDLL(str(library))


def aligned(values: Array) -> Array:
    """A copy that starts a cache line, and has a line of zeros on either side."""
    memory = np.zeros(values.nbytes + 3 * CACHE_LINE, np.uint8)
    start = CACHE_LINE + -memory.ctypes.data % CACHE_LINE
    copy = memory[start : start + values.nbytes].view(values.dtype)
    copy[:] = values.ravel()
    return copy


def timed(run: Callable[[], Array]) -> tuple[float, Array]:
    """The warm median milliseconds of a twin, and its result."""
    result = run().copy()
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times), result


def measure(
    library: ctypes.CDLL, name: str, n: int, inputs: Inputs, like: Array
) -> dict[str, tuple[float, Array]]:
    """The warm median time and the result of the twin of a workload."""
    if name == "sort":
        return {"NumPy": timed(lambda: np.sort(inputs["result"]))}
    zeros = np.zeros_like(like)
    result = aligned(zeros)
    spares = [aligned(zeros) for _ in range(SPARES.get(name, 0))]
    arrays = [*map(aligned, inputs.values()), result, *spares]
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
    function = library[name]

    def run() -> Array:
        function(*pointers, n)
        return result

    measured = timed(run)
    # This ends OpenMP's threads, which would spin on into the next run of cgis.
    library.omp_pause_resource_all(OMP_PAUSE_SOFT)
    return {"OpenMP": measured}
