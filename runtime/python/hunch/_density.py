"""Numbers on demand: a model's unconstrained density, and any expression."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._data import make_data
from ._fit import split_rows
from ._library import (
    Floats,
    HunchError,
    Pointer,
    call,
    copy_of,
    doubles,
    encode,
    ffi,
    lib,
    seed_or_random,
    string,
)


def _new_rng(seed: int | None) -> Pointer:
    return call(lib.hunch_rng_new, seed_or_random(seed), 0, free=lib.hunch_rng_free)


class Density:
    """The log density that samplers see: unconstrained, with Jacobians. Threads take turns at it."""

    def __init__(self, model: Pointer, seed: int | None) -> None:
        self._model, self._rng, self._lock = model, _new_rng(seed), threading.Lock()
        self._work = call(
            lib.hunch_workspace_new, model, free=lambda work, _=model: lib.hunch_workspace_free(work)
        )
        self._layout = lib.hunch_workspace_layout(self._work)
        self.dimension: int = self._layout.dimension

    def _position(self, position: ArrayLike) -> Pointer:
        array = np.ascontiguousarray(position, np.float64)
        if array.shape != (self.dimension,):
            raise HunchError(f"a position has shape ({self.dimension},), but this has {array.shape}")
        return doubles(array)

    def __call__(self, position: ArrayLike) -> tuple[float, Floats]:
        """The log density and its gradient."""
        gradient = np.empty(self.dimension)
        with self._lock:
            return lib.hunch_log_density(self._work, self._position(position), doubles(gradient)), gradient

    def constrain(self, position: ArrayLike) -> dict[str, NDArray[Any]]:
        """Every unknown and output. Those that the position leaves out are drawn, given it."""
        row = np.empty(self._layout.columns)
        with self._lock:
            lib.hunch_constrain(self._work, self._position(position), self._rng, doubles(row))
        variables = self._layout.variables[0 : self._layout.variable_count]
        return {string(variable.name): split_rows(row, variable) for variable in variables}

    def unconstrain(self, at: Mapping[str, Any]) -> Floats:
        position = np.empty(self.dimension)
        with self._lock:
            call(lib.hunch_unconstrain, self._work, make_data(at), doubles(position))
        return position


def evaluate(expression: str, /, *, seed: int | None = None, **inputs: ArrayLike) -> Floats:
    """Any expression of the language, such as `evaluate("logpdf(gamma(a, 2), x)", a=3, x=[1, 2])`."""
    arrays = [np.asarray(value, np.float64, order="F") for value in inputs.values()]
    names = [ffi.new("char[]", encode(name)) for name in inputs]
    shapes = [
        (name, array.ndim, array.shape[: lib.HUNCH_MAX_RANK])
        for name, array in zip(names, arrays, strict=True)
    ]
    formula = call(
        lib.hunch_formula_new, ffi.NULL, encode(expression), shapes, len(shapes), free=lib.hunch_formula_free
    )
    return copy_of(lib.hunch_formula_run(formula, [doubles(array) for array in arrays], _new_rng(seed)))
