"""Brings any value into the form of array that the native module reads.

That module decides which numbers fit which types, by the rules of `.npy` files.
"""

import ast
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray


def dtype_of(descr: str) -> np.dtype[Any]:
    """The type that a `.npy` header would describe so."""
    return descr_to_dtype(ast.literal_eval(descr))


def in_c_order(value: Any, is_struct: bool) -> NDArray[Any]:
    """The value as a contiguous array, which is a copy only if it has to be."""
    if is_struct and hasattr(value, "to_records"):
        # A table's columns go by their names.
        value = value.to_records(index=False)
    if type(value) is not np.ndarray and isinstance(value, np.ndarray):
        _refuse_masked(value)
    array = np.asarray(value, order="C")
    if array.dtype.names is not None:
        return _packed(array)
    if array.dtype == object:
        # It may hold nothing but numbers, as a column of pandas can.
        array = np.asarray(array.tolist())
    if array.dtype == object:
        raise TypeError(f"NumPy finds Python objects in this {type(value).__name__}")
    if array.dtype in (np.longdouble, np.clongdouble):
        with np.errstate(over="raise", under="raise"):
            return array.astype(complex if array.dtype.kind == "c" else float)
    return array


def _refuse_masked(array: NDArray[Any]) -> None:
    """NumPy would drop the mask, and pass on what lies under it."""
    if isinstance(array, np.ma.MaskedArray) and np.ma.flatten_mask(array.mask).any():
        raise ValueError("some of it is masked; choose values for that with `filled`")


def _packed(array: NDArray[Any]) -> NDArray[Any]:
    """A structured array without padding, and without fields of Python objects."""
    names = [
        name for name in array.dtype.names or () if not array.dtype[name].hasobject
    ]
    dtype = np.dtype([(name, array.dtype[name]) for name in names])
    return array if array.dtype == dtype else array[names].astype(dtype)


def taken_apart(array: NDArray[Any]) -> tuple[str, tuple[int, ...], NDArray[np.uint8]]:
    """The description of such an array's type, its shape, and its memory."""
    dtype = array.dtype
    descr = dtype.str if dtype.names is None else repr(dtype_to_descr(dtype))
    return descr, array.shape, array.reshape(-1).view(np.uint8)
