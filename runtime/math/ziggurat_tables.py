"""Writes ziggurat_tables.c: python3 ziggurat_tables.py > ziggurat_tables.c

The tables are committed so that a seed's draws do not depend on the maths library of the build.
The construction is that of Marsaglia and Tsang (2000), Journal of Statistical Software 5(8).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

LAYERS = 1024
PER_LINE = 4


class Curve(NamedTuple):
    """A falling density, scaled to be 1 at 0."""

    name: str
    height: Callable[[float], float]
    inverse: Callable[[float], float]
    tail_area: Callable[[float], float]


CURVES = [
    Curve(
        "normal",
        lambda x: math.exp(-x * x / 2),
        lambda y: math.sqrt(-2 * math.log(y)),
        lambda x: math.sqrt(math.pi / 2) * math.erfc(x / math.sqrt(2)),
    ),
    Curve("exponential", lambda x: math.exp(-x), lambda y: -math.log(y), lambda x: math.exp(-x)),
]


def stack(curve: Curve, tail_start: float) -> list[float]:
    """The widths of layers of equal area, from the base to the last that fits under the peak."""
    area = tail_start * curve.height(tail_start) + curve.tail_area(tail_start)
    widths = [area / curve.height(tail_start), tail_start]
    while len(widths) <= LAYERS and (top := curve.height(widths[-1]) + area / widths[-1]) < 1:
        widths.append(curve.inverse(top))
    return widths


def fitted_widths(curve: Curve) -> list[float]:
    """Bisects for the start of the tail at which the last layer ends at the peak."""
    low, high = 1.0, 20.0
    while low < (middle := (low + high) / 2) < high:
        if len(stack(curve, middle)) > LAYERS:
            high = middle
        else:
            low = middle
    return [*stack(curve, high)[:LAYERS], 0.0]


def print_member(name: str, values: list[float]) -> None:
    print(f"    .{name} = {{")
    for start in range(0, len(values), PER_LINE):
        print("       ", *(f"{value!r}," for value in values[start : start + PER_LINE]))
    print("    },")


def main() -> None:
    print("// The layers of the ziggurats. Written by ziggurat_tables.py; do not edit.")
    print('#include "math/rng.h"\n\n// clang-format off')
    for curve in CURVES:
        widths = fitted_widths(curve)
        print(f"const Ziggurat hn_{curve.name}_ziggurat = {{")
        print_member("width", widths)
        print_member("height", [0.0, *map(curve.height, widths[1:])])
        print("};")


if __name__ == "__main__":
    main()
