"""Times a gradient with discrete unknowns summed out, at two sizes: python3 discrete.py HUNCH [MODEL...]"""

import json
import math
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

SIZES = (10_000, 100_000)
PRIORS = "a ~ normal(0, 2)\nb ~ normal(0, 2)\n"
MODELS = {
    "mixture": "data real y[N]\nz[1:N] ~ categorical([0.2, 0.3, 0.5])\ny ~ normal([a, 0, b][z], 1)",
    "hidden_markov": """
        data real y[N]
        P = [[inv_logit(a), inv_logit(-a)], [0.2, 0.8]]
        z[1] ~ categorical([0.5, 0.5])
        for t in 2:N { z[t] ~ categorical(P[z[t - 1]]) }
        y ~ normal([0, b][z], 1)""",
    "change_in_rate": """
        data int count[N]
        change ~ discrete_range(1, N)
        count ~ poisson_log(if (1:N) < change then a else b)""",
    "change_in_mean": """
        data real y[N]
        change ~ discrete_range(1, N)
        y ~ normal(if (1:N) < change then a else b, 1)""",
    "occupancy": """
        data int seen[N], site[N]
        data real y[N]
        z[1:max(site)] ~ bernoulli_logit(a)
        seen ~ bernoulli(z[site] * inv_logit(b + y))""",
    "abundance": """
        data int count[N], site[N]
        data real y[N]
        z[1:max(site)] ~ poisson_log(a) in (0, 50)
        count ~ binomial_logit(z[site], b + y)""",
    "survival": """
        data int seen[N]
        for i in 1:N // 10 {
          z[i, 1] = 1
          for t in 2:10 {
            z[i, t] ~ bernoulli(z[i, t - 1] * inv_logit(a))
            seen[10 * (i - 1) + t] ~ bernoulli(z[i, t] * inv_logit(b))
          }
        }""",
}


def simulate(rows):
    rng = random.Random(rows)
    return {
        "y": [rng.gauss(0, 1) for _ in range(rows)],
        "count": [int(-2 * math.log(rng.uniform(0.01, 1))) for _ in range(rows)],
        "seen": [int(rng.random() < 0.2) for _ in range(rows)],
        "site": sorted(rng.randint(1, rows // 4) for _ in range(rows)),
    }


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(hunch, folder, rows):
    """Nanoseconds a row for a gradient, and CPU milliseconds to load and compile."""
    inputs = [folder / "model.hunch", "--data", folder / f"{rows}.json"]
    start = cpu_seconds()
    subprocess.run([hunch, "explain", *inputs], capture_output=True, check=True)
    compiling = cpu_seconds() - start
    command = [hunch, "logp", *inputs, "--at", folder / "at.json", "--time"]
    done = subprocess.run(command, capture_output=True, check=True)
    return json.loads(done.stdout)["ns_per_gradient"] / rows, 1000 * compiling


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "at.json").write_text('{"a": 0.5, "b": -0.5}')
        for rows in SIZES:
            (folder / f"{rows}.json").write_text(json.dumps(simulate(rows)))
        print(f"{'rows':16}" + "".join(f"{rows:>30,}" for rows in SIZES))
        for model in sys.argv[2:] or MODELS:
            (folder / "model.hunch").write_text(PRIORS + MODELS[model])
            figures = [measure(sys.argv[1], folder, rows) for rows in SIZES]
            print(f"{model:16}" + "".join(f"{ns:8.1f} ns a row, {ms:6.0f} ms up" for ns, ms in figures))


if __name__ == "__main__":
    main()
