"""Data for the models in models/: simulated, apart from the eight schools of Rubin (1981)."""

import numpy as np


def schools(rng):
    return {"J": 8, "effect": [28, 8, -3, 7, -1, 1, 18, 12], "error": [15, 10, 16, 11, 9, 11, 10, 18]}


def ordinal(rng):
    X = rng.normal(size=(1000, 5))
    latent = X @ rng.normal(0, 0.6, 5) + rng.logistic(size=1000)
    return {"N": 1000, "K": 5, "X": X, "y": 1 + np.searchsorted([-2, -0.5, 0.7, 2], latent)}


def multinomial(rng):
    X = np.column_stack([np.ones(600), rng.normal(size=(600, 3))])
    utility = np.column_stack([X @ rng.normal(0, 0.7, (4, 3)), np.zeros(600)]) + rng.gumbel(size=(600, 4))
    return {"N": 600, "K": 4, "X": X, "y": 1 + utility.argmax(axis=1)}


def crossed_counts(rng):
    site, observer, x = rng.integers(40, size=600), rng.integers(12, size=600), rng.normal(size=600)
    mean = np.exp(1.2 + 0.4 * x + rng.normal(0, 0.5, 40)[site] + rng.normal(0, 0.25, 12)[observer])
    y = rng.negative_binomial(5, 5 / (5 + mean))
    return {"N": 600, "S": 40, "O": 12, "y": y, "x": x, "site": site + 1, "observer": observer + 1}


def growth_curves(rng):
    plant, day = np.repeat(np.arange(25), 12), np.tile(np.arange(1.0, 25, 2), 25)
    curve = rng.lognormal(3, 0.3, 25)[plant] / (1 + np.exp(-0.4 * (day - 11)))
    return {"N": 300, "J": 25, "plant": plant + 1, "day": day, "height": rng.normal(curve, 1)}


def survival(rng):
    X = np.column_stack([np.ones(1000), rng.normal(size=(1000, 4))])
    life, seen = np.exp(X @ [1, 0.4, -0.3, 0.1, 0]) * rng.weibull(1.5, 1000), rng.uniform(1, 8, 1000)
    return {"N": 1000, "K": 5, "X": X, "time": np.minimum(life, seen), "died": (life < seen).astype(int)}


def recurrence(rng):
    harvest, sizes = 0.15 + 0.12 * np.sin(np.arange(200) / 9), [20.0]
    for share in harvest[1:]:
        sizes.append((1 - share) * 1.5 * sizes[-1] / (1 + sizes[-1] / 160))
    return {"T": 200, "harvest": harvest, "count": rng.lognormal(np.log(sizes), 0.15)}


def gaussian_process(rng):
    x = np.sort(rng.uniform(0, 10, 200))
    return {"N": 200, "x": x, "y": np.sin(1.3 * x) + 0.4 * np.cos(0.4 * x) + rng.normal(0, 0.3, 200)}


# For each: how to make its data, the variables that are judged, and the draws and peers' warm-up a chain.
CASES = {
    "schools": (schools, ["mu", "tau", "theta"], 1000),
    "ordinal": (ordinal, ["b", "cuts"], 1000),
    "multinomial": (multinomial, ["B"], 1000),
    "crossed_counts": (crossed_counts, ["level", "slope", "spread", "a", "c", "phi"], 1000),
    "growth_curves": (growth_curves, ["typical", "spread", "top", "rate", "middle", "sigma"], 1000),
    "survival": (survival, ["shape", "b"], 1000),
    "recurrence": (recurrence, ["growth", "capacity", "start", "sigma"], 1000),
    "gaussian_process": (gaussian_process, ["reach", "height", "sigma"], 200),
}


def data_of(name):
    return {
        key: np.asarray(value).tolist() for key, value in CASES[name][0](np.random.default_rng(1)).items()
    }
