"""Times a fit through the prompt against the command, and what a typed line costs with large data.

Usage: python3 tests/bench/repl.py PATH/TO/hunch
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODEL = """\
data real x[N], y[N]
a ~ normal(0, 5)
b ~ normal(0, 5)
s ~ exponential(1)
y ~ normal(a + b * x, s)
"""
LOAD = ":load m.hunch --data d.csv\n"
LINES = 10


def milliseconds(folder, words, script, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(words, input=script, cwd=folder, text=True, capture_output=True, check=True)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def measure(hunch, folder, rows, repeats):
    chance = random.Random(1)
    xs = (chance.gauss(0, 1) for _ in range(rows))
    (folder / "m.hunch").write_text(MODEL)
    (folder / "d.csv").write_text(
        "x,y\n" + "".join(f"{x:.5f},{chance.gauss(1 + 2 * x, 1):.5f}\n" for x in xs)
    )

    def prompt(script):
        return milliseconds(folder, [hunch], script, repeats)

    loaded = prompt(LOAD)
    return (
        milliseconds(folder, [hunch, "sample", "m.hunch", "--data", "d.csv", "--seed", "1"], "", repeats),
        prompt(LOAD + ":sample --seed 1\n"),
        loaded,
        (prompt(LOAD + "".join(f"a ~ normal({i}, 5)\n" for i in range(LINES))) - loaded) / LINES,
        (prompt(LOAD + "mean(y)\n" * LINES) - loaded) / LINES,
    )


def main():
    hunch = str(Path(sys.argv[1]).resolve())
    headings = ("rows", "command fit", "prompt fit", ":load", "statement", "expression")
    print("Median milliseconds. The first three include starting the process.")
    print("".join(f"{heading:>13}" for heading in headings))
    for rows, repeats in ((100, 31), (10_000, 11), (1_000_000, 3)):
        with tempfile.TemporaryDirectory() as folder:
            print(f"{rows:13}" + "".join(f"{ms:13.2f}" for ms in measure(hunch, Path(folder), rows, repeats)))


if __name__ == "__main__":
    main()
