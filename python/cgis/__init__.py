"""Compiles and runs CGiS programs on NumPy arrays, on a GPU or on all cores.

>>> import cgis
>>> double = cgis.compile('''
...     PROGRAM twice;
...     INTERFACE extern in float given<N>; extern out float doubled<N>;
...     CODE CONTROL forall (g in given, d in doubled) d = 2 * g;
... ''')
>>> double(given=[1, 2, 3])["doubled"]
array([2., 4., 6.], dtype=float32)

`load` and `compile` give a `Program`. Call that for one execution, or make an
`Instance` of it, whose data stays on the device from one run to the next.
"""

import sys as _sys

from cgis._errors import CompileError, Diagnostic, Error, Warning
from cgis._instance import Instance
from cgis._kernels import Kernels, KernelTime
from cgis._magic import load_ipython_extension
from cgis._native import VERSION as _VERSION
from cgis._native import SharedStream
from cgis._program import Program, compile, load

__all__ = [
    "CompileError",
    "Diagnostic",
    "Error",
    "Instance",
    "KernelTime",
    "Kernels",
    "Program",
    "SharedStream",
    "Warning",
    "compile",
    "load",
    "load_ipython_extension",
]

__version__: str = _VERSION

# In a notebook, importing the package is enough for `%%cgis`.
if "IPython" in _sys.modules and (_shell := _sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
