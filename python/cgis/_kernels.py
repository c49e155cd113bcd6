"""The times of a run's kernels."""

import html
import os
from typing import NotRequired, TypedDict


class KernelTime(TypedDict):
    """What one call in the text has cost, or neighbouring calls that were fused."""

    name: str
    """The procedure's name. Those of fused calls are joined by `+`."""
    file: NotRequired[str]
    """The imported file that the call stands in, unless that is the program's own."""
    line: int
    launches: int
    ms: float
    """The total over all launches."""


class Kernels(list[KernelTime]):
    """A list of `KernelTime`s, which shows as a table."""

    __module__ = "cgis"

    def _rows(self) -> list[list[str]]:
        total = sum(kernel["ms"] for kernel in self)
        rows = [["kernel", "line", "time", "share", "launches"]]
        for kernel in self:
            file = os.path.basename(kernel["file"]) + ":" if "file" in kernel else ""
            share = kernel["ms"] / total if total else 0
            place, time = f"{file}{kernel['line']}", f"{kernel['ms']:.3f} ms"
            launches = str(kernel["launches"])
            rows.append([kernel["name"], place, time, f"{share:.1%}", launches])
        return rows

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = []
        for name, *figures in rows:
            aligned = map(str.rjust, figures, widths[1:])
            lines.append("   ".join([name.ljust(widths[0]), *aligned]))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            inner = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
            return f"<tr>{inner}</tr>"

        head, *body = self._rows()
        rows = "".join(row("td", cells) for cells in body)
        return f"<table><thead>{row('th', head)}</thead><tbody>{rows}</tbody></table>"
