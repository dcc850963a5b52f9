"""Writes the reference page of the distributions: python3 stdlib/document.py > docs/distributions.md"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parent / "distributions"
SECTIONS = ["real", "positive", "unit_interval", "counts", "categories", "vectors", "matrices", "directions"]
BLOCK = re.compile(
    r"^# (?P<doc>.*)\ndist (?P<name>\w+)(?P<header>.*) \{\n(?P<body>(?:.*\n)*?)\}", re.MULTILINE
)

INTRODUCTION = """\
# Distributions

<!-- Written by stdlib/document.py from stdlib/distributions/. Edit those, not this page. -->

Names, arguments and base measures are Stan's, where Stan has them. Every density is normalised, except those
of `flat` and `icar`. Each is a `dist` block in [`stdlib/distributions/`](../stdlib/distributions), written as
a model's own would be.

An interval includes its ends, and `positive` excludes 0 and `inf`. Every distribution has `logpdf`. One
marked under *Tails* also has `logcdf`, `logccdf` and `quantile`, so it can be truncated and censored:

```
sigma ~ student_t(3, 0, 2.5) in (0, inf)
time ~ censored(weibull(shape, scale), 0, follow_up)
```

Densities, tails and their gradients are worked out as logs, so they hold where the probability itself would
underflow. Beta and gamma shapes may run from 1e-300 to 1e15, and a von Mises-Fisher may have up to 100,000
dimensions and a concentration up to 1e12. The tails of `beta_binomial` take time in proportion to `n`, and
are NaN for an `n` over 10,000,000."""


class Distribution(NamedTuple):
    name: str
    doc: str
    parameters: list[str]
    result: str
    has_tails: bool


def split_header(header: str) -> tuple[list[str], str]:
    """The parameters between the outer brackets, and the text after them."""
    parameters, start, depth = [], 1, 0
    for at, character in enumerate(header):
        depth += (character in "([") - (character in ")]")
        if depth == 0 or (depth == 1 and character == ","):
            parameters.append(header[start:at].strip())
            start = at + 1
        if depth == 0:
            break
    return [text for text in parameters if text], header[start:].strip()


def distributions(source: str) -> Iterator[Distribution]:
    for block in BLOCK.finditer(source):
        parameters, result = split_header(block["header"])
        result = result.removeprefix("~ ") if result.startswith("~") else f"real {result}".strip()
        body = block["body"]
        yield Distribution(block["name"], block["doc"], parameters, result, "logcdf(" in body)


def row(dist: Distribution) -> str:
    names = [re.split(r"\W", text.removeprefix("int "))[0] for text in dist.parameters]
    limited = [f"`{text}`" for text, name in zip(dist.parameters, names, strict=True) if text != name]
    call = f"`{dist.name}({', '.join(names)})`"
    doc = dist.doc.replace("*", r"\*")
    return f"| {call} | {doc} | {', '.join(limited)} | `{dist.result}` | {'yes' if dist.has_tails else ''} |"


def page() -> str:
    lines = [INTRODUCTION]
    for section in SECTIONS:
        source = (FOLDER / f"{section}.hunch").read_text(encoding="utf-8")
        lines += [
            "",
            f"## {section.replace('_', ' ').capitalize()}",
            "",
            source.splitlines()[0].removeprefix("# "),
        ]
        lines += ["", "| Distribution | Meaning | Arguments | Value | Tails |", "|---|---|---|---|---|"]
        lines += map(row, distributions(source))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(page(), end="")
