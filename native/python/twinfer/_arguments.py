"""Between NumPy's arrays and Python's strings, and what the extension takes and gives."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from .errors import error_for

Array: TypeAlias = NDArray[Any]
Model: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview

# Both ways, since NumPy takes longer over a type's name than a small model over its run.
_CODES = ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
DTYPES = {np.dtype(code).name: np.dtype(code) for code in _CODES}
_TYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def encoded(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def source_of(model: Model) -> bytes | NDArray[np.uint8]:
    if isinstance(model, str | os.PathLike):
        path = os.fsencode(model)
        if b"\0" in path:
            raise error_for("invalid_argument", f"the path {path!r} holds a null byte")
        return path
    if isinstance(model, bytes | bytearray | memoryview):
        return np.frombuffer(model, np.uint8)
    raise TypeError(f"a model is a path or bytes, not {type(model).__name__}")


def _dense(name: str, value: ArrayLike, wanted: str | None) -> Array:
    try:
        array = np.asarray(value, None if hasattr(value, "__array__") else wanted)
        if array.dtype.name not in DTYPES:
            raise TypeError(f"a tensor cannot hold {array.dtype}")
    except (TypeError, ValueError, OverflowError) as cause:
        raise error_for("invalid_input", f"input {name!r}: {cause}") from cause
    return np.require(array, DTYPES[array.dtype.name], ("C", "A"))


def _strings_of(name: str, value: ArrayLike) -> _native.Tensor:
    try:
        array = np.asarray(value, object)
        # As in onnxruntime, an array of objects may hold anything, such as a NaN from pandas.
        if isinstance(value, np.ndarray) and value.dtype.kind not in "OSUT":
            raise TypeError(f"it has type {value.dtype}, but the model wants strings")
        strings = [each if isinstance(each, bytes) else encoded(str(each)) for each in array.flat]
    except (TypeError, ValueError) as cause:
        raise error_for("invalid_input", f"input {name!r}: {cause}") from cause
    return _native.Tensor.of_strings(array.shape, strings)


def input_of(name: str, value: ArrayLike, wanted: str | None) -> _native.Tensor:
    """A list or a number takes the model's type. An array must already have it, and is copied only
    if it is not dense, aligned and in this machine's byte order."""
    if wanted == "string":
        return _strings_of(name, value)
    if not (
        type(value) is np.ndarray
        and value.dtype in _TYPE_NAMES
        and (flags := value.flags).c_contiguous
        and flags.aligned
    ):
        value = _dense(name, value, wanted)
    return _native.Tensor(_TYPE_NAMES[value.dtype], value.shape, value)


def array_of(name: str, bindings: _native.Bindings) -> Array:
    return array_from(name, bindings.get(encoded(name)))


def array_from(name: str, parts: tuple[str, list[int], NDArray[np.uint8] | list[str]]) -> Array:
    type_name, shape, data = parts
    if isinstance(data, list):
        return np.array(data, object).reshape(shape)
    if type_name not in DTYPES:
        raise error_for("unsupported", f"{name!r} is of {type_name}, which NumPy lacks")
    return np.ndarray(shape, DTYPES[type_name], data)


def fingerprint(array: ArrayLike) -> str:
    """Sixteen hexadecimal digits that stand for a type, a shape and bits, as in every frontend."""
    array = np.asarray(array)
    return input_of("array", array, "string" if array.dtype.kind in "OSUT" else None).fingerprint()
