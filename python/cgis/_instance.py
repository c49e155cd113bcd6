"""Programs whose data stays on the device."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from cgis._kernels import Kernels

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from cgis import _native
    from cgis._program import Program


class Instance:
    """A program with its sizes and its data. `Program.instance` makes one.

    `instance["name"]` reads or sets `extern` data, and `"stars.mass"` names a field.
    Threads that use one instance take turns.
    """

    __module__ = "cgis"

    # Without this, Python would try to iterate by `instance[0]`.
    __iter__ = None

    program: Program
    """The program that it is an instance of."""

    def __init__(self, _program: Program, _inner: _native.Instance) -> None:
        self.program = _program
        self._native = _inner
        self._turn = threading.RLock()

    def run(self, steps: int = 1, swap: Sequence[tuple[str, str]] = ()) -> Self:
        """Executes CONTROL so many times, waits for the device, and returns itself.

        After each step, it exchanges the two streams of each pair in `swap`. Ctrl+C
        lets a short step end, and cuts off one that needs another half second.
        """
        with self._turn:
            self._native.run(steps, swap)
        return self

    def __getitem__(self, name: str) -> Any:
        """A copy of a stream or of a scalar, or the value of a size."""
        with self._turn:
            return self.sizes.get(name) or self._native.get(name)

    def __setitem__(self, name: str, value: Any) -> None:
        """Sets `extern in` or `inout` data, or makes a stream a `SharedStream`."""
        with self._turn:
            self._native.set(name, value)

    def share(self, name: str) -> _native.SharedStream:
        """Offers a stream, which other instances take in the place of an array.

        They then have the same memory on the device, and each sees what the others
        write.
        """
        with self._turn:
            return self._native.share(name)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves all sizes and data as a `.npz` file, as `--checkpoint` does."""
        with self._turn:
            self._native.save(path)

    @property
    def sizes(self) -> dict[str, int]:
        """The value of each size."""
        with self._turn:
            return dict(self._native.sizes)

    @property
    def steps(self) -> int:
        """The whole steps so far, with those before it was saved and restored."""
        with self._turn:
            return self._native.steps

    @property
    def picture(self) -> NDArray[np.uint8] | None:
        """What the last `show` displayed, if any, as rows of red, green and blue."""
        with self._turn:
            return self._native.picture()

    @property
    def kernels(self) -> Kernels:
        """The time of each kernel in the last run."""
        with self._turn:
            return Kernels(self._native.kernels())

    def __repr__(self) -> str:
        sizes = "".join(f", {name} = {size}" for name, size in self.sizes.items())
        return f"<cgis.Instance of {self.program.name}{sizes}, at step {self.steps}>"

    def _repr_png_(self) -> bytes | None:
        with self._turn:
            return self._native.png()
