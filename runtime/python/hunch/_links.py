"""The C functions that a model may call."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from ._library import Path, encode, ffi, keeping

# Shared libraries to search, or functions by name: from ctypes, or an address such as Numba's cfunc has.
Links: TypeAlias = Path | Sequence[Path] | Mapping[str, Any]


def link_options(link: Links) -> dict[str, object]:
    if isinstance(link, str | os.PathLike):
        link = [link]
    names = [ffi.new("char[]", encode(name)) for name in link]
    links = ffi.new("hunch_link[]", [{"name": name} for name in names])
    for i, function in enumerate(link.values() if isinstance(link, Mapping) else ()):
        links[i].function = ffi.cast("void (*)(void)", ctypes.cast(function, ctypes.c_void_p).value)
    functions = list(link.values()) if isinstance(link, Mapping) else None
    return {"links": keeping(links, names, functions), "link_count": len(names)}
