"""Times `simulate` beside NumPy, and `vi` beside CmdStan's ADVI: python simulate.py path/to/hunch

Each figure is the least CPU time of a few runs, on one thread. Hunch's is that of the whole process. NumPy's
leaves out starting Python, and CmdStan's leaves out compiling. ADVI needs CMDSTAN, and keeps its compiled
model in PEER_BUILD.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

RUNS, SEEDS = 3, 5
CLOSE = 1  # in the ELBO
STEPS = [round(125 * 2 ** (k / 2)) for k in range(17)]  # of ADVI
CHUNK = 1 << 14  # NumPy is fastest on arrays that stay in the cache
rng = np.random.default_rng(1)


def quarter_circle(n: int) -> Any:
    x, y = rng.random(n), rng.random(n)
    return 4 * (x * x + y * y < 1)


def asian_option(n: int) -> Any:
    prices = 100 * np.exp(np.cumsum(rng.normal(0.001, 0.03, (n, 50)), axis=1))
    return np.maximum(prices.mean(axis=1) - 100, 0)


def claims(n: int) -> Any:
    return rng.poisson(rng.gamma(3, 1 / 2, n)) * rng.lognormal(0, 0.5, n)


# A name, the model, the same in NumPy, the draws, and the random numbers in one draw.
SIMULATIONS: list[tuple[str, str, Callable[[int], Any], int, int]] = [
    (
        "quarter circle",
        "x ~ uniform(0, 1); y ~ uniform(0, 1); output f = 4 * (x^2 + y^2 < 1)",
        quarter_circle,
        30_000_000,
        2,
    ),
    (
        "Asian option",
        "r[1:50] ~ normal(0.001, 0.03); output f = max(mean(100 * exp(cumsum(r))) - 100, 0)",
        asian_option,
        500_000,
        50,
    ),
    (
        "insurance claims",
        "rate ~ gamma(3, 2); n ~ poisson(rate); size ~ lognormal(0, 0.5); output f = n * size",
        claims,
        4_000_000,
        3,
    ),
]

REGRESSIONS = {
    "linear": "data real y[N], X[N, K]\nb[1:K] ~ normal(0, 5)\ns ~ exponential(1)\ny ~ normal(X @ b, s)",
    "logistic": "data int z[N]\ndata real X[N, K]\nb[1:K] ~ normal(0, 5)\nz ~ bernoulli_logit(X @ b)",
}
PEER = """
data { int N; int K; int is_linear; matrix[N, K] X; vector[N] y; array[N] int z; }
parameters { vector[K] b; array[is_linear] real<lower=0> s; }
model {
  target += normal_lpdf(b | 0, 5) + exponential_lpdf(s | 1);
  target += is_linear ? normal_id_glm_lpdf(y | X, 0, b, s[1]) : bernoulli_logit_glm_lpmf(z | X, 0, b);
}
"""


def timed(*command: object) -> tuple[float, str]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in (0, 3):
        sys.exit(f"{command[0]} fails: {done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def numpy_mean(draw: Callable[[int], Any], draws: int, width: int) -> tuple[float, float, float]:
    """The time, the mean and its standard error."""
    start, chunk = time.process_time(), 4 * CHUNK // max(width, 4)
    total = squares = 0.0
    for done in range(0, draws, chunk):
        values = draw(min(chunk, draws - done)).astype(float, copy=False)
        total, squares = total + values.sum(), squares + values @ values
    mean = total / draws
    return time.process_time() - start, mean, ((squares / draws - mean**2) / draws) ** 0.5


def race_numpy(hunch: str, folder: Path) -> None:
    print(f"{'ns a draw':<18}{'Hunch':>9}{'NumPy':>9}{'ratio':>7}")
    for name, model, draw, draws, width in SIMULATIONS:
        (folder / "m.hunch").write_text(model)
        command = hunch, "simulate", folder / "m.hunch", "--draws", draws, "--threads", 1, "--save", "f"
        ours, output = min(timed(*command, "--json") for _ in range(RUNS))
        theirs, mean, error = min(numpy_mean(draw, draws, width) for _ in range(RUNS))
        if abs(json.loads(output)["variables"]["f"]["mean"] - mean) > 8 * error:
            sys.exit(f"the two disagree on {name}")
        print(f"{name:<18}{1e9 * ours / draws:>9.2f}{1e9 * theirs / draws:>9.2f}{theirs / ours:>7.1f}")


def compile_peer(folder: Path) -> Path:
    program = Path(os.environ.get("PEER_BUILD", folder), "advi_regression", "peer")
    source = program.with_suffix(".stan")
    if not program.exists() or source.read_text() != PEER:
        program.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(PEER)
        timed("make", "-C", os.environ["CMDSTAN"], program)
    return program


def advi_elbo(path: Path, family: str, is_linear: bool) -> float:
    """From its draws: the mean log density, plus the entropy of a Gaussian with their covariance."""
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    table = np.loadtxt(lines[2:], delimiter=",")
    free = table[:, 3:]
    if is_linear:
        free[:, -1] = np.log(free[:, -1])
    covariance = np.cov(free.T) if family == "fullrank" else np.diag(free.var(axis=0))
    return float(table[:, 1].mean() + np.linalg.slogdet(2 * np.pi * np.e * covariance)[1] / 2)


def write_regression(path: Path, rows: int, columns: int, is_linear: bool) -> None:
    x = (rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))).round(2)
    eta = x @ rng.normal(0, 0.5, columns)
    y, z = (eta + rng.normal(size=rows)).round(2), (rng.logistic(size=rows) < eta).astype(int)
    data = {"N": rows, "K": columns, "is_linear": int(is_linear), "X": x.tolist()}
    path.write_text(json.dumps({**data, "y": y.tolist(), "z": z.tolist()}))


def run_vi(hunch: str, folder: Path, family: str, seed: int) -> tuple[float, float]:
    seconds, output = timed(
        *(hunch, "sample", folder / "m.hunch", "--data", folder / "data.json", "--method", "vi"),
        *("--family", family, "--draws", 1000, "--seed", seed, "--threads", 1, "--json"),
        *("--output", folder / "fit", "--force"),
    )
    return seconds, json.loads(output)["figures"]["elbo"]


def run_advi(peer: Path, folder: Path, name: str, family: str, steps: int, seed: int) -> tuple[float, float]:
    """With 0 steps, it stops by its own rule."""
    draws = folder / "advi.csv"
    length = [f"iter={steps}", f"eval_elbo={steps}", "tol_rel_obj=1e-12"] if steps else []
    seconds, _ = timed(
        *(peer, "variational", f"algorithm={family}", *length, "data", f"file={folder / 'data.json'}"),
        *("random", f"seed={seed}", "output", f"file={draws}", "sig_figs=10"),
    )
    return seconds, advi_elbo(draws, family, name == "linear")


def medians(run: Callable[..., tuple[float, float]], *arguments: object) -> tuple[float, float]:
    """The time and the ELBO, over seeds, since ADVI's vary."""
    times, elbos = zip(*(run(*arguments, seed) for seed in range(1, SEEDS + 1)), strict=True)
    return statistics.median(times), statistics.median(elbos)


def race_advi(hunch: str, folder: Path) -> None:
    """Both write 1,000 draws. ADVI runs with its defaults, and then for the fewest steps that come close."""
    peer = compile_peer(folder)
    print(f"\n{'':20}{'Hunch':>17}{'ADVI, by default':>24}{f'ADVI, to within {CLOSE} of that ELBO':>35}")
    columns = f"{'ms':>7}{'ELBO':>10}"
    print(f"{'':20}{columns}{columns}  ratio{'steps':>11}{columns}  ratio")
    for name, model in REGRESSIONS.items():
        (folder / "m.hunch").write_text(model)
        write_regression(folder / "data.json", 2000, 10, name == "linear")
        for family in "fullrank", "meanfield":
            ours, elbo = medians(run_vi, hunch, folder, family)
            usual, usual_elbo = medians(run_advi, peer, folder, name, family, 0)
            for steps in STEPS:
                longer, longer_elbo = medians(run_advi, peer, folder, name, family, steps)
                if longer_elbo > elbo - CLOSE:
                    break
            print(
                f"{name + ', ' + family:<20}{1e3 * ours:>7.1f}{elbo:>10.2f}"
                f"{1e3 * usual:>7.1f}{usual_elbo:>10.2f}{usual / ours:>7.1f}"
                f"{steps:>11}{1e3 * longer:>7.0f}{longer_elbo:>10.2f}{longer / ours:>7.1f}"
                + ("" if longer_elbo > elbo - CLOSE else " and more: it never came close")
            )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        race_numpy(sys.argv[1], Path(folder))
        if "CMDSTAN" in os.environ:
            race_advi(sys.argv[1], Path(folder))


if __name__ == "__main__":
    main()
