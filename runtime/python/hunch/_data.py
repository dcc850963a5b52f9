"""Hands dicts, arrays, frames and files to the library."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

from ._library import Floats, HunchError, Path, Pointer, call, cores, doubles, encode, ffi, lib

if TYPE_CHECKING:
    import pandas

Source: TypeAlias = Union[Mapping[str, Any], "pandas.DataFrame", Path]
Data: TypeAlias = Union[Source, Sequence[Source], None]  # noqa: UP007


def _as_array(name: str, value: Any) -> NDArray[Any]:
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        return np.where(np.ma.getmaskarray(value), np.array(None), np.asarray(value, object))
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise HunchError(f"the rows of '{name}' are not all of one length") from error
    # NumPy would turn a list's NaN into the label "nan".
    is_coerced = isinstance(value, list | tuple) and array.dtype.kind == "U"
    return np.asarray(value, object) if is_coerced else array


def _is_exact(array: NDArray[Any]) -> bool:
    if array.dtype.kind in "iu":
        return not array.size or -(2**53) < int(array.min()) <= int(array.max()) < 2**53
    return array.dtype.kind in "fb"


def _is_exact_number(value: object) -> bool:
    if isinstance(value, int | np.integer):
        return abs(int(value)) < 2**53
    return isinstance(value, float | np.floating | np.bool_)


def _numbers_or_labels(array: NDArray[Any]) -> tuple[Floats, list[str] | None]:
    """Labels come as an index into their list. NaN is a missing value."""
    if _is_exact(array):
        return np.asarray(array, np.float64, order="F"), None
    import pandas

    try:
        codes, distinct = pandas.factorize(array.ravel("F"))
    except TypeError:  # cells that hold lists, say, which matter only if the model reads them
        codes, distinct = pandas.factorize(np.array([str(cell) for cell in array.ravel("F")], object))
    is_numeric = array.dtype == object and all(map(_is_exact_number, distinct))
    table = np.append(distinct.astype(np.float64) if is_numeric else np.arange(len(distinct)), np.nan)
    labels = None if is_numeric else [x.decode() if isinstance(x, bytes) else str(x) for x in distinct]
    return table[codes].reshape(array.shape, order="F"), labels


def _add_value(handle: Pointer, name: str, value: Any) -> None:
    values, labels = _numbers_or_labels(_as_array(name, value))
    array = (handle, encode(name), doubles(values), values.ndim, values.shape)
    if labels is None:
        call(lib.hunch_data_add_array, *array)
    else:
        texts = [ffi.new("char[]", encode(label)) for label in labels]
        call(lib.hunch_data_add_labels, *array, texts, len(texts))


def _add_source(handle: Pointer, source: Any) -> None:
    if isinstance(source, str | os.PathLike):
        call(lib.hunch_data_add_file, handle, encode(source))
    elif hasattr(source, "items"):
        for name, value in source.items():
            _add_value(handle, str(name), value)
    else:
        raise TypeError(
            f"data is a dict, a data frame, a path or a list of those, not {type(source).__name__}"
        )


def make_data(data: Data, fix: Mapping[str, Any] | None = None) -> Pointer:
    handle = call(lib.hunch_data_new, free=lib.hunch_data_free)
    lib.hunch_data_use_threads(handle, cores())
    for source in () if data is None else data if isinstance(data, list | tuple) else (data,):
        _add_source(handle, source)
    for name, value in (fix or {}).items():
        call(lib.hunch_data_set, handle, encode(name), encode(json.dumps(np.asarray(value).tolist())))
    return handle
