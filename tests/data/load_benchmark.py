"""Usage: load_benchmark.py SHOW_INPUTS. Loads a million rows and 10 columns of CSV, beside pandas.read_csv.

Build the driver with `make tests/data/show_inputs`. Times are CPU seconds, the best of three.
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROWS, COLUMNS, REPEATS = 1_000_000, 10, 3
NAMES = [f"X{k}" for k in range(1, COLUMNS + 1)]
MODELS = {"vectors": " ".join(f"{name}:r1" for name in NAMES), "matrix": "X:r2"}


def write_and_time_pandas(path: Path, digits: int) -> float:
    import numpy as np
    import pandas as pd

    values = np.random.default_rng(1).normal(size=(ROWS, COLUMNS))
    np.savetxt(path, values, fmt=f"%.{digits}g", delimiter=",", header=",".join(NAMES), comments="")
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        pd.read_csv(path)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    print("digits  read as   pandas   Hunch   ratio   peak memory / data as doubles")
    for digits in (6, 17):
        # pandas runs apart, since a child's peak memory starts at its parent's.
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
            path = Path(folder, "data.csv")
            peer = pool.submit(write_and_time_pandas, path, digits).result()
            for name, declarations in MODELS.items():
                command = [sys.argv[1], "--time", declarations, str(path)]
                runs = [json.loads(subprocess.check_output(command)) for _ in range(REPEATS)]
                ours = min(run["read_seconds"] for run in runs)
                memory = max(run["peak_bytes"] for run in runs) / (8 * ROWS * COLUMNS)
                print(f"{digits:6}  {name:8} {peer:7.2f} {ours:7.2f} {ours / peer:7.2f} {memory:7.2f}")


if __name__ == "__main__":
    main()
