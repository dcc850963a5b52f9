"""Races --method gibbs against JAGS, and times a sweep at two sizes: python gibbs.py HUNCH [FOLDER ...]

A case is a folder with model.hunch, data.json, peer.jags and case.json, whose `variables` give a reference
mean and sd for each element. Both programs warm up for as long, take as many draws in one process on one
thread, and write the reference's variables to disk. The time is the CPU time of that whole process. JAGS is
run with and without its glm module, and gets the better of the two.
"""

import argparse
import json
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from numpy.typing import NDArray

CHAINS, WARMUP = 4, 500
Draws = NDArray[np.float64]  # by chain, draw and variable
Reference = dict[str, dict[str, float]]

SCALING_MODELS = {
    "varying intercepts": """
        mu ~ normal(0, 5); tau ~ exponential(1); b ~ normal(0, 5); sigma ~ exponential(1)
        a[1:max(group)] ~ normal(mu, tau)
        y ~ normal(a[group] + b * x, sigma)""",
    "mixture": """
        mu[1:3] ~ normal([-2, 0, 2], 1); sigma ~ exponential(1); w ~ dirichlet([2, 2, 2])
        z[1:N] ~ categorical(w)
        y ~ normal(mu[z], sigma)""",
    "stochastic volatility": """
        sigma ~ exponential(1)
        h[1] ~ normal(0, 1)
        for t in 2:N { h[t] ~ normal(0.9 * h[t - 1], sigma) }
        y ~ normal(0, exp(h / 2))""",
}


def cpu_seconds(words: Sequence[object], folder: Path) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    done = subprocess.run(
        [str(word) for word in words], cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{words[0]} failed: {done.stdout[-500:]}{done.stderr}")
    return spent() - before


def variable_names(reference: Reference) -> list[str]:
    return sorted({name.partition("[")[0] for name in reference})


def run_hunch(hunch: Path, case: Path, reference: Reference, draws: int, folder: Path) -> tuple[Draws, float]:
    words = [hunch, "sample", case / "model.hunch", "--data", case / "data.json", "--method", "gibbs"]
    words += ["--chains", CHAINS, "--warmup", WARMUP, "--draws", draws, "--seed", 1, "--threads", 1]
    words += ["--save", ",".join(variable_names(reference)), "--no-summary", "--output", "fit"]
    seconds = cpu_seconds(words, folder)
    columns = [re.sub(r"[\[,]", ".", name).rstrip("]") for name in reference]
    paths = sorted(folder.glob("fit/chain-*.csv"))
    return np.stack([pd.read_csv(path, comment="#", usecols=columns)[columns] for path in paths]), seconds


def as_r(name: str, value: object) -> str:
    array = np.array(value, dtype=float)
    numbers = f"c({', '.join(repr(float(x)) for x in array.flatten('F'))})".replace("nan", "NA")
    if array.ndim > 1:
        numbers = f"structure({numbers}, .Dim = c({', '.join(map(str, array.shape))}))"
    return f'"{name}" <- {numbers}\n'


def run_jags(case: Path, reference: Reference, draws: int, glm: bool, folder: Path) -> tuple[Draws, float]:
    data = json.loads((case / "data.json").read_text())
    (folder / "data.R").write_text("".join(as_r(name, value) for name, value in data.items()))
    lines = ["load glm"] if glm else []
    lines += [f'model in "{case / "peer.jags"}"', 'data in "data.R"', f"compile, nchains({CHAINS})"]
    for chain in range(1, CHAINS + 1):
        (folder / f"{chain}.R").write_text(
            f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {chain}\n'
        )
        lines.append(f'parameters in "{chain}.R", chain({chain})')
    lines += ["initialize", f"update {WARMUP}", *(f"monitor {name}" for name in variable_names(reference))]
    (folder / "script").write_text("\n".join([*lines, f"update {draws}", "coda *", "exit", ""]))
    seconds = cpu_seconds(["jags", "script"], folder)
    names = [line.split()[0] for line in (folder / "CODAindex.txt").read_text().splitlines()]
    wanted = [names.index(name) for name in reference]
    chains = [pd.read_csv(path, sep=r"\s+", header=None)[1] for path in sorted(folder.glob("CODAchain*.txt"))]
    return np.stack([chain.to_numpy().reshape(-1, draws)[wanted].T for chain in chains]), seconds


def judge(draws: Draws, reference: Reference) -> tuple[float, bool]:
    """The smallest bulk ESS of the variables that move, and whether every mean matches the reference."""
    moves = (draws != np.median(draws, axis=(0, 1))).mean(axis=(0, 1)) > 0.05
    ess = array_stats.ess(draws[:, :, moves], chain_axis=0, draw_axis=1, method="bulk")
    mean, sd = (np.array([row[key] for row in reference.values()]) for key in ("mean", "sd"))
    known_to = np.array([row.get("mcse", 0) for row in reference.values()])
    allowed = 5 * np.hypot(sd / np.sqrt(ess.min()), known_to) + 0.01 * sd + 1e-9
    return float(ess.min()), bool((np.abs(draws.mean(axis=(0, 1)) - mean) <= allowed).all())


def race(hunch: Path, case: Path, draws: int) -> float:
    reference = json.loads((case / "case.json").read_text())["variables"]
    if (case / "data.json").stat().st_size > 5000:
        draws //= 10
    rates = []
    for glm in (None, False, True):
        with tempfile.TemporaryDirectory() as name:
            found, seconds = (
                run_hunch(hunch, case, reference, draws, Path(name))
                if glm is None
                else run_jags(case, reference, draws, glm, Path(name))
            )
        ess, is_right = judge(found, reference)
        if not is_right:
            print(f"{case.name}: the means of {'Hunch' if glm is None else 'JAGS'} miss the reference")
        rates.append(ess / seconds if is_right or glm is not None else 0)
    ratio = rates[0] / max(rates[1:])
    print(f"{case.name:24}{rates[0]:12.0f}{max(rates[1:]):12.0f}{ratio:9.1f}x", flush=True)
    return ratio


def sweep_microseconds(hunch: Path, body: str, rows: int) -> float:
    """From two runs that differ only in their number of sweeps."""
    rng = np.random.default_rng(1)
    group, x = np.arange(rows) % (rows // 20), rng.normal(size=rows)
    y = rng.normal(size=rows)[group] + x + rng.normal(size=rows)
    sweeps = 20_000_000 // rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.hunch").write_text("data real x[N], y[N]\ndata int group[N]" + body)
        pd.DataFrame({"x": x, "y": y, "group": group + 1}).to_csv(folder / "data.csv", index=False)
        words = [hunch, "sample", "model.hunch", "--data", "data.csv", "--method", "gibbs", "--chains", 1]
        words += ["--seed", 1, "--draws", 1, "--save", "sigma", "--no-summary", "--warmup"]
        short, long = (cpu_seconds([*words, warmup], folder) for warmup in (30, 30 + sweeps))
    return (long - short) / sweeps * 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hunch", type=Path)
    parser.add_argument("cases", type=Path, nargs="*")
    parser.add_argument("--draws", type=int, default=10_000, help="a chain; a tenth of it on larger data")
    parser.add_argument("--no-scaling", action="store_true")
    options = parser.parse_args()
    hunch = options.hunch.resolve()
    cases = [peer.parent.resolve() for path in options.cases for peer in sorted(path.rglob("peer.jags"))]
    ratios = []
    if cases:
        print(f"{'Smallest ESS a second':24}{'Hunch':>12}{'JAGS':>12}{'Ratio':>10}")
        ratios = [race(hunch, case, options.draws) for case in cases]
        print(f"Median {statistics.median(ratios):.1f}x, worst {min(ratios):.1f}x\n")
    if not options.no_scaling:
        print(f"{'Microseconds a sweep':24}{'10,000 rows':>14}{'100,000 rows':>14}")
        for name, body in SCALING_MODELS.items():
            small, large = (sweep_microseconds(hunch, body, rows) for rows in (10_000, 100_000))
            print(f"{name:24}{small:14.0f}{large:14.0f}", flush=True)
    return int(bool(ratios) and (statistics.median(ratios) < 10 or min(ratios) < 2))


if __name__ == "__main__":
    sys.exit(main())
