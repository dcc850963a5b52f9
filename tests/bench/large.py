"""Times large problems, and their memory: python large.py HUNCH"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

LOGISTIC = """data real X[N, K]
data int y[N]
a ~ normal(0, 2)
b[1:K] ~ normal(0, 1)
y ~ bernoulli_logit(a + X @ b)"""

HIERARCHY = """data int y[N]
mu ~ normal(0, 2)
tau ~ exponential(1)
a[1:N] ~ normal(mu, tau)
y ~ poisson_log(a)"""


def run(*words):
    """Its output, its seconds, and its peak megabytes. GNU time is the parent, so that ours do not count."""
    start = time.perf_counter()
    command = " ".join(map(str, ["/usr/bin/time -f %M -o peak", *words, "> out 2> errors"]))
    if os.waitstatus_to_exitcode(os.system(command)) not in (0, 3):
        sys.exit(Path("errors").read_text())
    return (
        Path("out").read_text(),
        time.perf_counter() - start,
        int(Path("peak").read_text().split()[-1]) / 1024,
    )


def one_pass_seconds(array):
    times = []
    for _ in range(9):
        start = time.perf_counter()
        array.view(np.int64).max()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def logistic(hunch, rows):
    rng = np.random.default_rng(1)
    X, b = rng.normal(size=(rows, 20)).round(3), rng.normal(0, 0.3, 20)
    frame = pd.DataFrame(X, columns=[f"X{k + 1}" for k in range(20)])
    frame.assign(y=(rng.logistic(size=rows) < X @ b).astype(int)).to_csv("data.csv", index=False)
    Path("model.hunch").write_text(LOGISTIC)
    Path("at.json").write_text(json.dumps({"a": 0, "b": b.tolist()}))
    inputs = ["model.hunch", "--data", "data.csv"]
    gradient = json.loads(run(hunch, "logp", *inputs, "--at at.json --time")[0])["ns_per_gradient"] / 1e9
    one_pass = one_pass_seconds(rng.normal(size=21 * rows))
    loading = run(hunch, "explain", *inputs)[1]
    flags = f"--chains 1 --seed 1 --warmup 20 --draws {20_000_000 // rows} --no-summary --threads"
    (_, alone, peak), (_, shared, _) = (run(hunch, "sample", *inputs, flags, threads) for threads in (1, 2))
    print(
        f"logistic, {rows:,} rows: {gradient * 1e3:.2f} ms a gradient,"
        f" {gradient / one_pass:.2f}x one pass over the data;"
        f" {peak:.0f} MB, {peak * 2**20 / (21 * 8 * rows):.2f}x the data;"
        f" {(alone - loading) / (shared - loading):.2f}x as fast on two threads"
    )


def hierarchy(hunch):
    rng = np.random.default_rng(1)
    pd.DataFrame({"y": rng.poisson(np.exp(rng.normal(2, 0.7, 100_000)))}).to_csv("data.csv", index=False)
    Path("model.hunch").write_text(HIERARCHY)
    for draws in (20, 100):
        flags = f"--chains 2 --seed 1 --draws {draws} --no-summary --output fit --force"
        _, seconds, peak = run(hunch, "sample model.hunch --data data.csv", flags)
        print(f"100,002 unknowns, 2 chains of {draws} draws: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    command = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        logistic(command, 100_000)
        logistic(command, 1_000_000)
        hierarchy(command)
