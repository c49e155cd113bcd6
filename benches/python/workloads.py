"""The inputs of three examples, and the form in which each library does their work."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

Work = Callable[..., Array]
"""It takes the inputs as NumPy arrays, and returns the result as one."""

GENERATIONS = 20


def inputs(name: str) -> tuple[Any, ...]:
    """The arguments of a workload, which are the same each time."""
    random = np.random.default_rng(1)
    if name == "mandelbrot":
        across = np.linspace(-2.7, 1.3, 1280, dtype=np.float32)
        down = np.linspace(1.25, -1.25, 800, dtype=np.float32)
        return (*np.meshgrid(across, down), 300)
    if name == "life":
        return ((random.random((1024, 1024)) < 0.3).astype(np.int32),)
    if name == "blur":
        return random.integers(0, 256, (1080, 1920, 3), np.uint8), 3.0
    return (random.random(100, np.float32), 2.0)
