"""Times draws through Hunch's evaluator beside SciPy's and NumPy's: python variates.py path/to/libhunch.so

Hunch's time is that of hunch_eval("draw(d(...), n)"), so it includes compiling the expression and allocating
the result. Each figure is the least CPU time of several runs, on one thread.
"""

import ctypes
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from scipy import stats

RUNS = 7
VALUES = 2_000_000  # in each run
ERROR_BYTES = 4096  # room for a hunch_error

Case = tuple[str, str, int, str, Callable[[], object]]


def least_seconds(run: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def evaluate(library: ctypes.CDLL, expression: str) -> None:
    values = library.hunch_eval(
        expression.encode(), ctypes.c_uint64(1), ctypes.create_string_buffer(ERROR_BYTES)
    )
    if not values:
        sys.exit(f"hunch eval '{expression}' fails")
    library.hunch_values_free(ctypes.c_void_p(values))


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(1)
    for p in (3, 50, 768):
        mu = np.arange(1, p + 1) / np.linalg.norm(np.arange(1, p + 1))
        peer = partial(stats.vonmises_fisher(mu, 50).rvs, VALUES // p, random_state=rng)
        yield (
            f"von_mises_fisher, p = {p}",
            f"von_mises_fisher(normalize(1:{p}), 50)",
            VALUES // p,
            "SciPy",
            peer,
        )
    for dist, method in [
        ("beta(2, 3)", partial(rng.beta, 2, 3)),
        ("beta(0.5, 0.5)", partial(rng.beta, 0.5, 0.5)),
        ("beta(0.5, 40)", partial(rng.beta, 0.5, 40)),
        ("beta(300, 700)", partial(rng.beta, 300, 700)),
        ("normal(0, 1)", partial(rng.normal, 0, 1)),
        ("gamma(2.5, 1)", partial(rng.gamma, 2.5)),
        ("student_t(4, 0, 1)", partial(rng.standard_t, 4)),
        ("poisson(4)", partial(rng.poisson, 4)),
        ("poisson(400)", partial(rng.poisson, 400)),
        ("binomial(100, 0.3)", partial(rng.binomial, 100, 0.3)),
    ]:
        yield dist, dist, VALUES, "NumPy", partial(method, size=VALUES)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    library = ctypes.CDLL(os.path.abspath(sys.argv[1]))
    library.hunch_eval.restype = ctypes.c_void_p
    print("| Draw | Hunch, ns | Peer | Peer, ns | Ratio |\n|---|---|---|---|---|")
    for label, dist, count, peer_name, peer in cases():
        ours = least_seconds(partial(evaluate, library, f"draw({dist}, {count})")) / count * 1e9
        theirs = least_seconds(peer) / count * 1e9
        print(f"| {label} | {ours:.1f} | {peer_name} | {theirs:.1f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
