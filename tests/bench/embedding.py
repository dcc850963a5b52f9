"""What embedding costs. Usage: python tests/bench/embedding.py BUILD_FOLDER, with the package installed.

Each time is the median of 101 runs on one thread, from text and data to a summarised fit.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import hunch

HERE = Path(__file__).resolve().parent
COIN = "data int n, k\np ~ beta(2, 2)\nk ~ binomial(n, p)", {"n": 100, "k": 61}
SCHOOLS = (
    "data real y[J], sigma[J]\nmu ~ normal(0, 5)\ntau ~ cauchy(0, 5) in (0, inf)\n"
    "theta[1:J] ~ normal(mu, tau)\ny ~ normal(theta, sigma)",
    {"y": [28, 8, -3, 7, -1, 1, 18, 12], "sigma": [15, 10, 16, 11, 9, 11, 10, 18]},
)
CASES = [
    ("Beta-binomial, 1,000 draws", COIN, "auto", 1),
    ("The same by NUTS", COIN, "nuts", 1),
    ("Eight schools, 4 x 1,000 draws", SCHOOLS, "auto", 4),
]


def python_microseconds(text, data, method, chains):
    times = []
    for seed in range(101):
        start = time.perf_counter()
        hunch.Model(text).sample(data, method=method, chains=chains, draws=1000, threads=1, seed=seed)
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def command_nanoseconds(build, folder):
    point = {"mu": 0, "tau": 1, "theta": [0] * 8}
    for name, text in [("model", SCHOOLS[0]), ("data", json.dumps(SCHOOLS[1])), ("at", json.dumps(point))]:
        (folder / name).write_text(text)
    words = [build / "hunch", "logp", "model", "--data", "data", "--at", "at", "--time"]
    return json.loads(subprocess.check_output(words, cwd=folder))["ns_per_gradient"]


def main(build, folder):
    warnings.simplefilter("ignore")
    library, program = build / ".libs", folder / "embedding"
    include = HERE.parent.parent / "runtime/include"
    flags = [f"-I{include}", f"-L{library}", f"-Wl,-rpath,{library}", "-lhunch"]
    subprocess.run(["cc", "-O2", HERE / "embedding.c", "-o", program, *flags], check=True)
    print(f"{'':32}{'C, ms':>8}{'Python, ms':>12}")
    for name, (text, data), method, chains in CASES:
        printed = subprocess.check_output([program, text, json.dumps(data), method, str(chains), "1000"])
        fit, gradient = map(float, printed.split())
        print(f"{name:32}{fit / 1000:8.2f}{python_microseconds(text, data, method, chains) / 1000:12.2f}")
    by_command = command_nanoseconds(build, folder)
    print(
        f"A gradient of eight schools: {1000 * gradient:.0f} ns through C, {by_command:.0f} ns by logp --time"
    )
    subprocess.run(["strip", "-o", folder / "stripped", library / "libhunch.so"], check=True)
    print(f"The stripped library: {(folder / 'stripped').stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
