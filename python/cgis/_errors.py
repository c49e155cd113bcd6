"""The package's exceptions and warnings."""

import os
import sys
import warnings
from collections.abc import Iterable
from types import FrameType
from typing import Any, Literal, TypedDict


class Diagnostic(TypedDict):
    """One fault, as in the JSON of the `cgis` command. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    severity: Literal["error", "warning"]
    code: str
    message: str
    labels: list[dict[str, Any]]
    help: str | None


class Error(Exception):
    """Any failure of cgis. Its text quotes the lines of source that are at fault."""

    __module__ = "cgis"

    diagnostics: list[Diagnostic]
    """The same, in parts."""

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


class CompileError(Error):
    """A program cannot be read, or has errors."""

    __module__ = "cgis"

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows: the faults, and not Python's way to them."""
        return str(self).splitlines()


class Warning(UserWarning):
    """What the checker warns of, or what a value loses on its way into a program."""

    __module__ = "cgis"

    diagnostics: list[Diagnostic]
    """The same, in parts."""

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


def warn(warning: Warning) -> None:
    """Issues a warning at the line that has called this package."""
    package = os.path.dirname(__file__)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and os.path.dirname(frame.f_code.co_filename) == package:
        frame = frame.f_back
        level += 1
    warnings.warn(warning, stacklevel=level)
