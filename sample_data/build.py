"""Compute the sample files that are derived from the public ones. Run it from the project's root."""

from pathlib import Path

import numpy as np
import pyarrow.csv as pcsv
import pyarrow.parquet as pq
from scipy.interpolate import make_lsq_spline

HERE = Path(__file__).parent
times, accel = np.loadtxt(HERE / "mcycle.csv", delimiter=",", skiprows=1, unpack=True)
eruptions = np.loadtxt(HERE / "faithful.csv", delimiter=",", skiprows=1, usecols=0)


def save(name, header, rows):
    lines = (",".join(cell if isinstance(cell, str) else f"{cell:.7g}" for cell in row) for row in [header, *rows])
    (HERE / name).write_text("\n".join(lines) + "\n")


def spline_rss(dimension):
    knots = np.pad(np.quantile(np.unique(times), np.linspace(0, 1, dimension - 2)), 3, mode="edge")
    return np.sum((accel - make_lsq_spline(times, accel, knots)(times)) ** 2)


save("spline_fits.csv", ["model", "D", "rss"], [(f"{d - 4} knots", d, spline_rss(d)) for d in range(4, 61)])

points, widths = np.linspace(1, 6, 501), 0.015 * 2 ** (np.arange(12)[::-1] / 2)
estimates = [np.exp(-0.5 * ((points[:, None] - eruptions) / h) ** 2).mean(axis=1) / h / 2.506628 for h in widths]
save("estimates.csv", ["minutes", *(f"h={h:.3f}" for h in widths)], np.round([points, *estimates], 5).T)

random = np.random.default_rng(0)
x, nodes = random.random(2000), (np.arange(20_000) + 0.5) / 20_000
y, rows = np.sin(2 * np.pi * x) + 0.3 * random.standard_normal(len(x)), []
for d in range(1, 16):
    fit = np.polynomial.Legendre.fit(x, y, d - 1)
    risk = 0.09 + np.mean((fit(nodes) - np.sin(2 * np.pi * nodes)) ** 2)
    rows.append((f"degree {d - 1}", d, np.mean((y - fit(x)) ** 2), 0.5 * (3 + d * np.log(2000 / d)) / 2000, risk))
save("nested_models.csv", ["model", "D", "mse", "epsilon", "risk"], rows)

pq.write_table(pcsv.read_csv(HERE / "faithful.csv"), HERE / "faithful.parquet")

random = np.random.default_rng(1)
commits = [f"{number:07x}" for number in random.integers(1 << 27, 1 << 28, 60)]
usual = {
    "parse": np.full(60, 120.0),
    "render": np.repeat([48.0, 57], [58, 2]),
    "query": np.repeat([310.0, 205], [24, 36]),
    "startup": np.full(60, 15.0),
}
rows = []
for i, commit in enumerate(commits):
    for name, levels in usual.items():
        ms = levels[i] * np.exp(0.012 * random.standard_normal() + 0.02 * random.standard_normal(5))
        rows += [(name, commit, round(each, 2)) for each in ms * np.where(random.random(5) < 0.03, 1.4, 1)]
save("timings.csv", ["benchmark", "commit", "ms"], rows)

random = np.random.default_rng(2)
rows = []
for patient in range(1, 61):
    age, treated, own = round(random.uniform(30, 80), 1), patient % 2, 6 * random.standard_normal()
    for week in range(0, 16, 2):
        score = 70 - 0.3 * age + 8 * treated * (1 - np.exp(-week / 4)) + own + 2 * random.standard_normal()
        rows.append((f"p{patient:02}", age, ("placebo", "drug")[treated], week, round(score, 1)))
save("visits.csv", ["patient", "age", "arm", "week", "score"], rows)
