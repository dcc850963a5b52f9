"""Usage: overhead_benchmark.py HUNCH. What start-up, the summary and saving add to a run, in wall time."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def median_ms(folder: str, repeats: int, words: str) -> float:
    times = []
    for repeat in range(repeats):
        command = [str(Path(sys.argv[1]).resolve()), *words.format(repeat).split()]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    sample = "sample m.hunch --seed 1 --draws 1000"
    jobs = {
        "start only": "--version",
        "draws only": f"{sample} --no-summary",
        "with summary": sample,
        "with files": f"{sample} --no-summary --output fit{{}}",
        "read back": "summary fit0",
    }
    print(f"{'ms, 4 x 1000':>12}", *(f"{name:>13}" for name in jobs))
    for unknowns, repeats in [(10, 41), (100, 11), (1000, 3)]:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "m.hunch").write_text(f"x[1:{unknowns}] ~ normal(0, 1)\ntarget += -x^2\n")
            print(f"{unknowns:12}", *(f"{median_ms(folder, repeats, job):13.2f}" for job in jobs.values()))


if __name__ == "__main__":
    main()
