"""Compiled programs."""

from __future__ import annotations

import os
import sys
from typing import Any, Literal, get_args

from cgis import _native
from cgis._instance import Instance

Backend = Literal["auto", "wgpu", "cpu"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)


def load(
    path: str | os.PathLike[str], backend: Backend = "auto", device: str | None = None
) -> Program:
    """Compiles a `.cgis` file, with the files that it imports.

    The back end `auto` is a real GPU if there is one, and otherwise the CPU; `wgpu`
    also takes a software driver. `device` is a part of the device's name. A program
    with errors raises `CompileError`.
    """
    return Program(os.path.abspath(path), None, backend, device)


def compile(text: str, backend: Backend = "auto", device: str | None = None) -> Program:
    """Compiles a text, as `load` does a file. Imports start from the current folder."""
    return Program(os.path.abspath(_native.TEXT), text, backend, device)


class Program:
    """A program on a device, for any sizes. `load` and `compile` make one.

    Its `//@` lines are plain comments here. Several threads can call it at once.
    """

    __module__ = "cgis"

    def __init__(
        self, _path: str, _text: str | None, _backend: Backend, _device: str | None
    ) -> None:
        if _backend != "cpu" and sys.platform == "linux":
            # Outside a desktop session, a layer of Mesa prints errors that mean nothing.
            if "XDG_RUNTIME_DIR" not in os.environ:
                os.environ.setdefault("NODEVICE_SELECT", "1")
        self._origin = (_path, _text, _backend, _device)
        self._native = _native.Program(_path, _text, _backend, _device)

    def __call__(self, /, **inputs: Any) -> dict[str, Any]:
        """Executes CONTROL once, and returns the `extern out` and `inout` data by name.

        Give each `extern in` scalar or stream by its name, as anything that NumPy
        makes an array of. All other data starts as zeros, unless it is `inout` and
        given. Sizes follow from the shapes, or are given by name too. No argument is
        changed.
        """
        return self._native.call(inputs)

    def instance(self, /, **inputs: Any) -> Instance:
        """Makes an instance, whose data stays on the device from one run to the next.

        The arguments are those of a call, but data can also be set later.
        """
        return Instance(self, self._native.instance(inputs))

    def restore(self, path: str | os.PathLike[str]) -> Instance:
        """Makes the instance that `Instance.save` or `--checkpoint` has saved."""
        return Instance(self, self._native.restore(path))

    @property
    def name(self) -> str:
        """The name after PROGRAM."""
        return self._native.name

    @property
    def device(self) -> str:
        """The name of the device that runs it."""
        return self._native.device

    @property
    def sizes(self) -> list[str]:
        """The names of its sizes."""
        return self._native.sizes

    @property
    def inputs(self) -> list[str]:
        """The names of its `extern in` and `inout` data."""
        return self._native.inputs

    @property
    def outputs(self) -> list[str]:
        """The names of its `extern out` and `inout` data."""
        return self._native.outputs

    def __repr__(self) -> str:
        declarations = "".join(f"\n  {line}" for line in self._native.declarations)
        return f"<cgis.Program {self.name} on {self.device}>{declarations}"

    def __reduce__(self) -> tuple[type[Program], tuple[Any, ...]]:
        """Another process compiles the same file or text again."""
        return Program, self._origin
