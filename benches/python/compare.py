"""Times three examples and a small call from Python, beside NumPy, Numba and Taichi.

Each library gets a new process for each workload, so that its first call has to
compile. It fails if the results differ.
"""

import importlib
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from workloads import Array, Work, inputs

LIBRARIES = {"cgis": "cgis", "numpy": "NumPy", "numba": "Numba", "taichi": "Taichi"}
EXAMPLES = ["mandelbrot", "life", "blur"]

# Warm calls go on for so many seconds, but are at least so many.
SECONDS = 2
LEAST_CALLS = 5


class Measured(NamedTuple):
    first_ms: float
    warm_ms: float
    result: Array


def measure(library: str, workload: str) -> Measured:
    """The first call, without importing, and the median of the warm ones."""
    work: Work = getattr(importlib.import_module(f"with_{library}"), workload)
    args = inputs(workload)
    times: list[float] = []
    end = float("inf")
    while len(times) <= LEAST_CALLS or time.perf_counter() < end:
        start = time.perf_counter()
        result = work(*args)
        times.append((time.perf_counter() - start) * 1e3)
        end = min(end, time.perf_counter() + SECONDS)
    return Measured(times[0], statistics.median(times[1:]), result)


def in_new_process(library: str, workload: str) -> Measured:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, library, workload).result()


def check(workload: str, library: str, ours: Array, theirs: Array) -> None:
    """Rounding may move a level, or change a few points at the edge of the fractal."""
    tolerance = 1 if ours.dtype == np.uint8 else 0.01
    differing = np.mean(~(np.abs(ours.astype(float) - theirs) <= tolerance))
    if differing > (0.005 if workload == "mandelbrot" else 0):
        raise SystemExit(f"{workload}: {differing:.2%} of {library}'s results differ")


def main() -> None:
    rows: dict[str, dict[str, list[float]]] = {"first call": {}, "warm": {}}
    for workload in [*EXAMPLES, "small"]:
        measured = [in_new_process(library, workload) for library in LIBRARIES]
        for library, each in zip(LIBRARIES, measured, strict=True):
            check(workload, library, measured[0].result, each.result)
        rows["first call"][workload] = [each.first_ms for each in measured]
        rows["warm"][workload] = [each.warm_ms for each in measured]
    for title, table in rows.items():
        print(
            f"\n| {title}, ms | {' | '.join(LIBRARIES.values())} | cgis / fastest peer |"
        )
        print("|---|" + "--:|" * (len(LIBRARIES) + 1))
        ratios = {name: ours / min(peers) for name, (ours, *peers) in table.items()}
        for name, times in table.items():
            cells = " | ".join(
                f"{ms:.0f}" if ms >= 100 else f"{ms:.3g}" for ms in times
            )
            print(f"| `{name}` | {cells} | {ratios[name]:.2f} |")
        of_examples = [ratios[name] for name in EXAMPLES]
        mean, worst = statistics.geometric_mean(of_examples), max(of_examples)
        print(f"\nThe examples: geometric mean {mean:.2f}, worst {worst:.2f}")


if __name__ == "__main__":
    main()
