"""Run each method once at the size that the manual gives as its limit, which takes about half an hour."""

import numpy as np
from measure import named, ours, saved


def _table(random, n, p):
    x = random.standard_normal((n, p))
    return named(x) | {"y": np.sin(2 * x[:, 0]) + x[:, -1] + random.standard_normal(n)}


def _binary(random, n, p):
    table = _table(random, n, p)
    return table | {"y": table["y"] > 0}


def _clusters(random, n, p):
    return named(random.standard_normal((n, p)) + 3 * random.standard_normal((4, p))[random.integers(4, size=n)])


def _series(random, n, p):
    return named(random.standard_normal((n, p)) + 1.5 * (np.arange(n) * 10 // n % 2)[:, None])


LIMITS = [
    ("slope --family kernel-ridge", _table, 50_000, 5),
    ("slope --family knn", _table, 20_000, 20),
    ("slope --family local-linear", _table, 5000, 20),
    ("slope --family best-subset", _table, 1000, 40),
    ("slope --family ridge", _table, 500, 50_000),
    ("slope --family lasso", _table, 500, 50_000),
    ("slope --family stepwise", _table, 500, 50_000),
    ("slope --family ridge", _table, 5000, 5000),
    ("slope --family nested", _table, 10_000, 5000),
    ("slope --family ridge", _binary, 4000, 2000),
    ("slope --family additive", _table, 10_000, 400),
    ("slope --family polynomial --max-dim 2000", _table, 100_000, 1),
    ("slope --family spline --max-dim 1000", _table, 100_000, 1),
    ("slope --family piecewise-polynomial --max-dim 5000", _table, 10**6, 1),
    ("slope --family regressogram --max-dim 100000", _table, 10**6, 1),
    ("slope --family irregular-histogram --max-dim 1000", _clusters, 10**6, 1),
    ("slope --family gaussian-process", _table, 100_000, 199),
    ("slope --family changepoints --max-dim 1000", _series, 10**6, 1),
    ("slope --family changepoints --segment-model meanvar", _series, 50_000, 1),
    ("slope --family mixture", _clusters, 200_000, 4),
    ("slope --family mixture --covariance diag", _clusters, 74_000, 200),
    ("pco --matrix full", _clusters, 10**6, 10),
    ("lepski", _clusters, 10**6, 2),
    ("changes", _series, 5 * 10**6, 1),
    ("changes", _series, 5000, 2000),
]


if __name__ == "__main__":
    for line, draw, n, p in LIMITS:
        path = saved("limit.parquet", **draw(np.random.default_rng(0), n, p))
        run = ours(f"{line} {path} --format json" + " --y y" * (draw is _binary), 1)
        what = f"`{line}` at its limit, {n:,} × {p:,}" + ", binomial" * (draw is _binary)
        print(f"{what}: {run.seconds:.0f} s, {run.megabytes:.0f} MB", flush=True)
