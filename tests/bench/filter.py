"""Times a bootstrap filter of stochastic volatility on one core: python filter.py path/to/hunch

The peers are the `particles` package and a jitted JAX filter, which `make bench` installs. All three use
doubles, and resample systematically when the ESS halves. Hunch's time is that of the whole command; the
peers' leave out start-up and compilation. They give only the likelihood, as Hunch does with --no-summary.
Each figure is the least CPU time of several runs. Last comes the memory of a short stream and a long one.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import particles
from particles import state_space_models

MODEL = Path(__file__).resolve().parents[2] / "examples" / "smc" / "volatility.hunch"
MU, PHI, SIGMA = -1.0, 0.9, 0.4
RUNS = 3
SIZES = (1000, 5000), (100_000, 200)  # particles, and steps
STREAM_PARTICLES, STREAM_ROWS = 1000, (1000, 1_000_000)


def simulate(steps: int) -> list[float]:
    rng = np.random.default_rng(1)
    h, ys = MU, []
    for _ in range(steps):
        h = MU + PHI * (h - MU) + SIGMA * rng.normal()
        ys.append(float(np.exp(h / 2) * rng.normal()))
    return ys


def command_for(count: int, *flags: str) -> list[str]:
    settings = [f"--set=mu={MU}", f"--set=phi={PHI}", f"--set=sigma={SIGMA}", f"--particles={count}"]
    return [sys.argv[1], "filter", str(MODEL), "--threads=1", "--seed=1", *settings, *flags]


def with_hunch(data: Path, count: int, *flags: str) -> float:
    command = command_for(count, f"--data={data}", *flags)
    text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return float(text.split("log evidence ")[1].split(",")[0])


def with_particles(ys: list[float], count: int) -> float:
    model = state_space_models.StochVol(mu=MU, rho=PHI, sigma=SIGMA)
    run = particles.SMC(fk=state_space_models.Bootstrap(ssm=model, data=ys), N=count, collect="off")
    run.run()
    return float(run.logLt)


def with_jax(count: int, ys: Any) -> Any:
    even = jnp.full(count, -np.log(count))

    def resample(key: Any, h: Any, weights: Any) -> Any:
        points = (jnp.arange(count) + jax.random.uniform(key)) / count
        return h[jnp.searchsorted(jnp.cumsum(weights), points)], even

    def step(carried: Any, given: Any) -> Any:
        (h, log_weights), (y, keys) = carried, given
        weights = jnp.exp(log_weights)
        is_uneven = weights @ weights > 2 / count
        h, log_weights = jax.lax.cond(is_uneven, lambda: resample(keys[0], h, weights), lambda: carried)
        h = MU + PHI * (h - MU) + SIGMA * jax.random.normal(keys[1], (count,))
        log_weights -= (y * y * jnp.exp(-h) + h + np.log(2 * np.pi)) / 2
        total = jax.nn.logsumexp(log_weights)
        return (h, log_weights - total), total

    start = MU + SIGMA / np.sqrt(1 - PHI**2) * jax.random.normal(jax.random.key(0), (count,))
    return jax.lax.scan(step, (start, even), (ys, jax.random.split(jax.random.key(1), (len(ys), 2))))[1].sum()


def cpu_seconds() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in map(getrusage, (RUSAGE_SELF, RUSAGE_CHILDREN)))


def report(name: str, run: Callable[[], Any], particle_steps: int) -> None:
    log_likelihood, times = float(run()), []
    for _ in range(RUNS):
        start = cpu_seconds()
        float(run())
        times.append(cpu_seconds() - start)
    each = 1e9 * min(times) / particle_steps
    print(f"  {name:24}{each:7.1f} ns a particle-step   log likelihood {log_likelihood:.2f}", flush=True)


def report_stream(rows: int) -> None:
    """Peak memory of a stream. GNU time is the parent, so that ours does not count."""
    command = ["/usr/bin/time", "-f", "%M %U %S", *command_for(STREAM_PARTICLES, "--stream")]
    text = "y\n" + "".join(f"{y}\n" for y in simulate(rows))
    done = subprocess.run(
        command, input=text, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False
    )
    if done.returncode not in (0, 3):  # so many rows hold some that few particles can explain
        sys.exit(done.stderr)
    kilobytes, user, system = map(float, done.stderr.split()[-3:])
    print(
        f"  {rows:9,} rows{kilobytes / 1024:7.2f} MB at the peak{1e6 * (user + system) / rows:7.1f} us a row"
    )


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    jax.config.update("jax_enable_x64", True)
    for count, steps in SIZES:
        print(f"{count} particles, {steps} steps")
        ys = simulate(steps)
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "data.json")
            data.write_text(json.dumps({"y": ys}))
            report("hunch --no-summary", partial(with_hunch, data, count, "--no-summary"), count * steps)
            report("hunch, with summaries", partial(with_hunch, data, count), count * steps)
        report("particles", partial(with_particles, ys, count), count * steps)
        report("JAX", partial(jax.jit(partial(with_jax, count)), jnp.array(ys)), count * steps)
    print(f"A stream of {STREAM_PARTICLES} particles")
    for rows in STREAM_ROWS:
        report_stream(rows)


if __name__ == "__main__":
    main()
