"""Launches and times the CUDA twins: the kernels in `cuda/`, and libraries."""

import functools
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy as cp
import cupyx.scipy.sparse
import numpy as np
import torch
from workloads import Array, Inputs

DeviceArray = Any
Launch = Callable[[], DeviceArray]
"""Starts a twin, and returns where its result will be."""
Shape = tuple[int, ...]

REPEATS = 9
STRIDING_BLOCKS = 1056
"""Eight for each multiprocessor of an H100."""
SWEEPS = 100
POISSON_ROUNDS = 200


@functools.cache
def module() -> Any:
    """All kernels."""
    folder = Path(__file__).parent / "cuda"
    files = [folder / "common.cuh", *sorted(folder.glob("*.cu"))]
    return cp.RawModule(code="".join(file.read_text() for file in files))


def blocks(length: int, each: int) -> int:
    """How many blocks cover a length."""
    return (length + each - 1) // each


class Twins:
    """Has a method for each workload, which gives its twins by their names."""

    def __init__(self, n: int, inputs: Inputs, like: Array) -> None:
        self.n = n
        self.inputs = [cp.asarray(values) for values in inputs.values()]
        self.result = cp.zeros(like.shape, like.dtype)
        self.spare = cp.zeros(like.shape, like.dtype)
        self.kept: list[DeviceArray] = []
        """The memory that a recorded graph uses."""

    def launch(self, kernel: str, grid: Shape, block: Shape, *args: Any) -> DeviceArray:
        """Starts a kernel, and returns the result."""
        typed = tuple(np.int32(arg) if isinstance(arg, int) else arg for arg in args)
        module().get_function(kernel)(grid, block, typed)
        return self.result

    def on_square(self, kernel: str, *args: Any) -> DeviceArray:
        """The same with a thread for each pixel."""
        return self.launch(kernel, (self.n // 32, self.n // 8), (32, 8), *args)

    def on_line(self, kernel: str, length: int, *args: Any) -> DeviceArray:
        """The same with a thread for each element."""
        return self.launch(kernel, (length // 256,), (256,), *args)

    def twin(self, kernel: str, grid: Shape, block: Shape) -> Launch:
        """A kernel that takes the inputs, the result and the size."""
        return lambda: self.launch(
            kernel, grid, block, *self.inputs, self.result, self.n
        )

    def square_twin(self, kernel: str) -> Launch:
        """The same with a thread for each pixel."""
        return self.twin(kernel, (self.n // 32, self.n // 8), (32, 8))

    def line_twin(self, kernel: str) -> Launch:
        """The same with a thread for each element."""
        return self.twin(kernel, (self.n // 256,), (256,))

    def unsized_twin(self, kernel: str) -> Launch:
        """The same for a kernel that does not take the size."""
        return lambda: self.on_line(kernel, self.n, *self.inputs, self.result)

    def cleared(self, launch: Launch) -> Launch:
        """A twin that starts from a result of zeros."""

        def clear_and_launch() -> DeviceArray:
            self.result.fill(0)
            return launch()

        return clear_and_launch

    def sweeps(self, kernel: str, grid: Shape, block: Shape, count: int) -> Launch:
        """So many launches, each of which reads what the one before wrote."""

        def launch_all() -> DeviceArray:
            source = self.inputs[0]
            for left in reversed(range(count)):
                target = self.spare if left % 2 else self.result
                self.launch(kernel, grid, block, source, target, self.n)
                source = target
            return self.result

        return launch_all

    def graph(self, launch: Callable[[], None]) -> Launch:
        """Records some launches, so that the host starts them all at once."""
        launch()
        cp.cuda.Device().synchronize()
        with cp.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            launch()
            recorded = stream.end_capture()

        def replay() -> DeviceArray:
            recorded.launch()
            return self.result

        return replay

    def product(self) -> dict[str, Launch]:
        return {
            "plain": self.square_twin("product_plain"),
            "cuBLAS": lambda: cp.matmul(*self.inputs, out=self.result),
        }

    def nbody(self) -> dict[str, Launch]:
        return {
            "plain": self.line_twin("nbody_plain"),
            "tuned": self.twin("nbody_tuned", (self.n // 256,), (128,)),
        }

    def histogram(self) -> dict[str, Launch]:
        return {
            "plain": self.cleared(self.line_twin("histogram_plain")),
            "tuned": self.cleared(
                self.twin("histogram_tuned", (STRIDING_BLOCKS,), (256,))
            ),
        }

    def gauss(self) -> dict[str, Launch]:
        n = self.n
        image, weights = self.inputs

        def both_passes() -> DeviceArray:
            self.on_square("gauss_plain", image, weights, self.spare, n, 1, 0)
            return self.on_square(
                "gauss_plain", self.spare, weights, self.result, n, 0, 1
            )

        return {
            "plain": both_passes,
            "tuned": self.twin("gauss_tuned", (n // 64, n // 64), (256,)),
        }

    def convolve(self) -> dict[str, Launch]:
        return {
            "plain": self.square_twin("convolve_plain"),
            "tuned": self.twin(
                "convolve_tuned", (self.n // 128, self.n // 16), (128, 1)
            ),
        }

    def transpose(self) -> dict[str, Launch]:
        return {
            "plain": self.square_twin("transpose_plain"),
            "tuned": self.twin(
                "transpose_tuned", (self.n // 32, self.n // 32), (32, 8)
            ),
        }

    def options(self) -> dict[str, Launch]:
        return {"plain": self.unsized_twin("options_plain")}

    def softmax(self) -> dict[str, Launch]:
        image = torch.as_tensor(self.inputs[0], device="cuda")
        return {"PyTorch": lambda: torch.softmax(image, 1)}

    def columns(self) -> dict[str, Launch]:
        image = torch.as_tensor(self.inputs[0], device="cuda")
        return {"PyTorch": lambda: image.sum(0)}

    def heat3d(self) -> dict[str, Launch]:
        grid = (self.n // 64, self.n // 4, self.n // 8)
        return {"tuned": self.twin("heat3d_tuned", grid, (64, 4))}

    def jacobi(self) -> dict[str, Launch]:
        n = self.n
        return {
            "plain": self.sweeps("jacobi_plain", (n // 32, n // 8), (32, 8), SWEEPS),
            "tuned": self.sweeps(
                "jacobi_tuned", (blocks(n, 120), n // 64), (32, 4), SWEEPS // 4
            ),
        }

    def kmeans(self) -> dict[str, Launch]:
        return {
            "plain": self.cleared(self.line_twin("kmeans_plain")),
            "tuned": self.cleared(
                self.twin("kmeans_tuned", (STRIDING_BLOCKS,), (256,))
            ),
        }

    def harris(self) -> dict[str, Launch]:
        grid = (blocks(self.n, 62), blocks(self.n, 30))
        return {"tuned": self.twin("harris_tuned", grid, (256,))}

    def sparse(self) -> dict[str, Launch]:
        starts, columns, entries, vector = self.inputs
        matrix = cupyx.scipy.sparse.csr_matrix(
            (entries, columns, starts), shape=(self.n, self.n)
        )
        matrix.sum_duplicates()
        return {
            "plain": self.unsized_twin("sparse_plain"),
            "cuSPARSE": lambda: matrix @ vector,
        }

    def poisson(self) -> dict[str, Launch]:
        cells = self.n * self.n
        result, pushed = self.result, self.spare
        rest, way = cp.zeros_like(result), cp.zeros_like(result)
        dots = cp.zeros(2 * POISSON_ROUNDS + 2, cp.float32)
        self.kept += [rest, way, dots]

        def solve() -> None:
            dots.fill(0)
            self.on_line(
                "poisson_begin", cells, self.inputs[0], result, rest, way, dots
            )
            for number in range(POISSON_ROUNDS):
                self.on_line("poisson_push", cells, way, pushed, dots, self.n, number)
                self.on_line(
                    "poisson_advance", cells, result, rest, way, pushed, dots, number
                )
                self.on_line("poisson_turn", cells, way, rest, dots, number)

        return {"tuned": self.graph(solve)}

    def splat(self) -> dict[str, Launch]:
        return {"plain": self.cleared(self.unsized_twin("splat_plain"))}

    def sort(self) -> dict[str, Launch]:
        return {"Thrust": lambda: cp.sort(self.inputs[0])}


def milliseconds(launch: Launch) -> float:
    """The time of one launch on the device."""
    start, end = cp.cuda.Event(), cp.cuda.Event()
    start.record()
    launch()
    end.record()
    end.synchronize()
    return float(cp.cuda.get_elapsed_time(start, end))


def measure(
    name: str, n: int, inputs: Inputs, like: Array
) -> dict[str, tuple[float, Array]]:
    """The warm median time and the result of each twin of a workload."""
    twins = Twins(n, inputs, like)
    measured = {}
    for twin, launch in getattr(twins, name)().items():
        result = cp.asarray(launch()).get()
        measured[twin] = (
            statistics.median(milliseconds(launch) for _ in range(REPEATS)),
            result,
        )
    return measured
