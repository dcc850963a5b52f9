"""Usage: load.py BUILD_DIR. Loads a million rows and 10 columns, beside pandas.read_csv and Python's json.

Times are seconds, the best of a few runs: of CPU on one thread, and of the clock on every core.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROWS, COLUMNS, REPEATS = 1_000_000, 10, 5
NAMES = [f"X{k}" for k in range(1, COLUMNS + 1)]
VECTORS = " ".join(f"{name}:r1" for name in NAMES)
CORES = len(os.sched_getaffinity(0))


def write_files(folder: Path, digits: int) -> None:
    import numpy as np

    values = np.random.default_rng(1).normal(size=(ROWS, COLUMNS))
    cells = [[f"{x:.{digits}g}" for x in row] for row in values.tolist()]
    rows = [",".join(row) for row in cells]
    (folder / "data.csv").write_text("\n".join([",".join(NAMES), *rows, ""]))
    (folder / "matrix.json").write_text('{"X": [[' + "],\n[".join(rows) + "]]}")
    lists = (f'"{name}": [{",".join(row[k] for row in cells)}]' for k, name in enumerate(NAMES))
    (folder / "vectors.json").write_text("{" + ",\n".join(lists) + "}")


def time_peer(path: Path, threads: int) -> float:
    import pandas as pd

    if hasattr(pd.options.mode, "max_threads"):
        pd.options.mode.max_threads = threads
    clock, times = time.process_time if threads == 1 else time.perf_counter, []
    for _ in range(REPEATS if path.suffix == ".csv" else 1):
        start = clock()
        pd.read_csv(path) if path.suffix == ".csv" else json.loads(path.read_bytes())
        times.append(clock() - start)
    return min(times)


def race(driver: Path, pool: ProcessPoolExecutor, path: Path, shape: str, threads: int) -> str:
    peer = pool.submit(time_peer, path, threads).result()
    command = [str(driver), "--time", str(threads), VECTORS if shape == "vectors" else "X:r2", str(path)]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(REPEATS)]
    ours = min(run["cpu" if threads == 1 else "wall"] for run in runs)
    memory = max(run["peak_bytes"] for run in runs) / (8 * ROWS * COLUMNS)
    return f"{path.suffix[1:]:6}{shape:9}{threads:7}{peer:7.2f}{ours:7.2f}{ours / peer:7.2f}{memory:7.2f}"


def main(build: Path) -> None:
    subprocess.run(["make", "-s", "-C", build, "tests/data/show_inputs"], check=True)
    driver = build / "tests/data/show_inputs"
    print("digits  file  read as  threads   peer  Hunch  ratio   peak memory / data as doubles")
    for digits in 6, 17:
        # The peers run apart, since a child's peak memory starts at its parent's.
        with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1) as pool:
            folder = Path(name)
            pool.submit(write_files, folder, digits).result()
            for shape in "vectors", "matrix":
                for file, threads in ("data.csv", 1), ("data.csv", CORES), (f"{shape}.json", 1):
                    print(f"{digits:6}  {race(driver, pool, folder / file, shape, threads)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
