"""The workloads of the race: their sizes, and random inputs for their programs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Inputs = dict[str, Array]

RANDOM = np.random.default_rng(7)


@dataclass(frozen=True)
class Workload:
    """A program in `programs/`, which leaves its answer in the stream `result`."""

    gpu_size: int
    """The length of its inputs, or their side."""
    cpu_size: int
    """The same for the race on the CPU."""
    inputs: Callable[[int], Inputs]
    """Makes its input streams for a size."""


def floats(*shape: int, low: float = 0, high: float = 1) -> Array:
    """Evenly distributed floats."""
    unit = RANDOM.random(shape, dtype=np.float32)
    return unit * np.float32(high - low) + np.float32(low)


def image(n: int) -> Inputs:
    """A square of noise."""
    return {"image": floats(n, n)}


def skewed_bytes(n: int) -> Inputs:
    """Integers below 256, of which the small ones are the most frequent."""
    return {"values": (floats(n) * floats(n) * 255).astype(np.int32)}


def options(n: int) -> Inputs:
    """The terms of calls on a stock."""
    return {
        "spot": floats(n, low=5, high=30),
        "strike": floats(n, low=1, high=100),
        "years": floats(n, low=0.25, high=10),
    }


def sparse_matrix(n: int) -> Inputs:
    """A banded matrix whose rows have 2 to 20,000 entries, and a vector."""
    lengths = np.minimum(RANDOM.pareto(1.5, n) * 8 + 2, 20000).astype(np.int32)
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    count = int(starts[-1])
    near = np.repeat(np.arange(n), lengths) + RANDOM.integers(-2000, 2000, count)
    return {
        "starts": starts,
        "columns": (near % n).astype(np.int32),
        "entries": floats(count),
        "vector": floats(n),
    }


def keys(n: int) -> Inputs:
    """Integers of 31 bits."""
    return {"result": RANDOM.integers(0, 1 << 31, n, dtype=np.int32)}


WORKLOADS = {
    "product": Workload(
        4096, 512, lambda n: {"left": floats(n, n), "right": floats(n, n)}
    ),
    "nbody": Workload(1 << 17, 1 << 13, lambda n: {"bodies": floats(n, 4)}),
    "histogram": Workload(1 << 26, 1 << 24, skewed_bytes),
    "gauss": Workload(8192, 2048, lambda n: image(n) | {"weights": floats(17)}),
    "convolve": Workload(8192, 2048, lambda n: image(n) | {"weights": floats(7, 7)}),
    "transpose": Workload(8192, 2048, image),
    "options": Workload(1 << 25, 1 << 22, options),
    "softmax": Workload(8192, 2048, image),
    "columns": Workload(8192, 4096, image),
    "heat3d": Workload(512, 192, lambda n: {"volume": floats(n, n, n)}),
    "jacobi": Workload(4096, 1024, lambda n: {"result": floats(n, n)}),
    "kmeans": Workload(
        1 << 22, 1 << 21, lambda n: {"points": floats(n, 3), "centres": floats(32, 3)}
    ),
    "harris": Workload(8192, 2048, image),
    "sparse": Workload(1 << 21, 1 << 18, sparse_matrix),
    "poisson": Workload(256, 256, image),
    "splat": Workload(
        1 << 22, 1 << 20, lambda n: {"places": floats(n, 2, low=100, high=400)}
    ),
    "sort": Workload(1 << 24, 1 << 20, keys),
}
