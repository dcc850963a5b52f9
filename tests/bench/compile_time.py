"""Shows how compile time grows with the number of statements, and with the number of rows.

Usage: compile_time.py HUNCH [KIND...]

A time is the CPU time of `hunch explain`, which builds every program. Linear growth is a ratio of 10.
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

HEAD = "data real y[N]\na0 ~ normal(0, 1)\nh[1] = a0\n"
# One statement of each kind: {i} counts from 1, {j} is one less and {k} one more.
KINDS = {
    "data": "data real d{i}[N]",
    "sizes": "data real d{i}[N{i}]",
    "defaults": "data real e{i} = {i}",
    "unknowns": "a{i} ~ cauchy(0, 1); target += sin(a{i})",
    "hierarchy": "a{i} ~ normal(a{j}, 1); target += sin(a{i})",
    "bounded": "a{i} ~ gamma(2, 1 + abs(a{j})); target += sin(a{i})",
    "forward": "a{i} ~ normal(a{j}, 1)",
    "conjugate": "p{i} ~ normal(0, 1); y[{i}] ~ normal(p{i}, 1)",
    "discrete": "z{i} ~ bernoulli(0.5); y[{i}] ~ normal(z{i} * a0, 1)",
    "observed": "y[{i}] ~ cauchy(a0, {i})",
    "warnings": "y[{i}] ~ cauchy({i}, a0)",
    "values": "a{i} = sin(a{j}); target += a{i}",
    "outputs": "output o{i} = a0 * {i}",
    "elements": "h[{k}] = sin(h[{i}]); target += h[{k}]",
    "sampled elements": "h[{k}] ~ cauchy(h[{i}], 1); target += sin(h[{k}])",
    "branches": "if y[{i}] > 0 {{ target += sin({i} * a0) }}",
    "loops": "for t in 1:3 {{ target += sin(t * a0 + {i}) }}",
    "scans": "s{i}[1] = a0; for t in 2:4 {{ s{i}[t] = sin(s{i}[t - 1] + {i}) }}; target += s{i}",
    "data scans": "s{i}[1] = 1; for t in 2:4 {{ s{i}[t] = sin(s{i}[t - 1] + {i}) }}; target += s{i} * a0",
    "functions": "fn f{i}(x) = sin(x + {i}); target += f{i}(a0)",
}
ROWS_HEAD = (
    "data real y[N], x[N]\ndata int g[N]\nu[1:50] ~ normal(0, 1)\nb ~ normal(0, 1)\ns ~ exponential(1)\n"
)
ROWS = {
    "array": "y ~ student_t(4, u[g] + b * x, s)",
    "loop": "for i in 1:N { y[i] ~ student_t(4, u[g[i]] + b * x[i], s) }",
    "least squares": "y ~ normal(u[g] + b * x, s)",
    "by element": "for i in 1:N { m[i] = u[g[i]] + b * x[i] }\ny ~ student_t(4, m, s)",
}


def seconds(hunch: str, model: str, data: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.hunch").write_text(model)
        Path(folder, "data.json").write_text(data)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [hunch, "explain", "model.hunch", "--data", "data.json"]
        subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=60)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_statements(hunch: str, kind: str, count: int) -> float:
    lines = [KINDS[kind].format(i=i, j=i - 1, k=i + 1) for i in range(1, count + 1)]
    data = {"y": [i % 7 - 3 for i in range(count)]}
    if " d{i}" in KINDS[kind]:
        data = {"y": [1]} | {f"d{i}": [i] for i in range(1, count + 1)}
    return seconds(hunch, HEAD + "\n".join(lines), json.dumps(data))


def time_rows(hunch: str, count: int) -> None:
    rng = random.Random(1)
    columns = {name: [round(rng.gauss(0, 1), 4) for _ in range(count)] for name in "xy"}
    data = json.dumps(columns | {"g": [rng.randint(1, 50) for _ in range(count)]})
    print(f"{count:,} rows: reading them takes {seconds(hunch, ROWS_HEAD, data):.2f} s, and with that")
    for form, model in ROWS.items():
        print(f"{form:18}{seconds(hunch, ROWS_HEAD + model, data):8.2f}")


def main(hunch: str, chosen: list[str]) -> None:
    print(f"{'seconds for':18}{1000:8,}{10000:8,}   ratio")
    for kind in KINDS:
        if kind in chosen or not chosen:
            few, many = (time_statements(hunch, kind, count) for count in (1000, 10000))
            print(f"{kind:18}{few:8.3f}{many:8.3f}{many / few:8.0f}", flush=True)
    if "rows" in chosen or not chosen:
        time_rows(hunch, 1_000_000)


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).resolve()), sys.argv[2:])
