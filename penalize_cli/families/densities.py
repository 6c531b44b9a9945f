"""Densities of one variable: `histogram` and `cosine-density`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, blocks, thinned_range
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.options import option
from penalize_cli.data.text import plural
from penalize_cli.data.ties import distinct, point_mass_warnings, rounding_notes, rounding_step
from penalize_cli.families.criteria import likelihood_rules
from penalize_cli.families.family import OWN, Family, FamilyOptions
from penalize_cli.families.partitions import EDGE
from penalize_cli.models.path import ModelPath, Shapes, Traits
from penalize_cli.report.content import Chart, Estimate, Series

GRID = 1024


class Support:
    """The range of a variable, mapped to the unit interval. A rounded value stands for a whole step."""

    def __init__(self, column: Column) -> None:
        values, self.counts = distinct(column.values)
        step = rounding_step(values, self.counts)
        self.low, self.span = values[0] - step / 2, values[-1] - values[0] + step
        self.u = (values - self.low) / self.span
        self.steps = round(self.span / step) if step else 0
        self.notes = rounding_notes({column.name: step}, "no model is finer than that")
        self.warnings = point_mass_warnings(column.name, values, self.counts)

    def largest(self, size: int) -> int:
        return min(size, self.steps or size)

    def edges(self, bins: int) -> Array:
        """Equal bins; for rounded values, as equal as whole steps allow, so that no bin gains by aliasing."""
        edges = np.linspace(0, 1, bins + 1)
        return np.floor(edges * self.steps + 0.5 + EDGE) / self.steps if self.steps else edges


@dataclass(frozen=True)
class HistogramOptions(FamilyOptions):
    fit: str = option("likelihood", "histogram: its contrast.", "F", choices=("likelihood", "least-squares"), panel=OWN)


def histogram(data: Data, size: int, options: HistogramOptions) -> ModelPath:
    (x,), n = data.x, data.n
    support = Support(x)
    running = np.r_[0, np.cumsum(support.counts)] / n
    bins = thinned_range(1, support.largest(size))

    def fit(count: int) -> tuple[Array, Array, Array]:
        unit = support.edges(count)
        shares = np.diff(running[np.r_[np.searchsorted(support.u, unit[:-1] - EDGE), -1]])
        return support.low + support.span * unit, shares, shares / (support.span * np.diff(unit))

    fits = [fit(count) for count in bins.tolist()]
    nll = np.array([-shares[shares > 0] @ np.log(heights[shares > 0]) for _, shares, heights in fits])
    squares = np.array([-shares @ heights for _, shares, heights in fits])

    def predict(points: Array | None, which: Array) -> Array:
        at = x.values if points is None else points[:, 0]
        return np.array([np.pad(fits[i][2], 1)[np.searchsorted(fits[i][0], at)] for i in which])

    def estimate(i: int) -> Estimate:
        edges, shares, heights = fits[i]
        ends = [Column(name, values, x.kind) for name, values in (("left", edges[:-1]), ("right", edges[1:]))]
        columns = [*ends, Column("count", np.rint(shares * n).astype(int)), Column("density", heights)]
        return Estimate(columns, Chart("Histogram", x.name, "density", [Series("bars", edges, heights)]))

    def describe(i: int) -> dict[str, Any]:
        return {"bins": int(bins[i]), "bin_width": support.span / bins[i]}

    # Each further bin gains 1/(2n) in likelihood, and 1/(n × span) in least squares, by chance alone.
    theory = 1 / (2 * n) if options.fit == "likelihood" else 1 / (n * support.span)
    return ModelPath(
        [plural(count, "bin") for count in bins],
        bins,
        nll if options.fit == "likelihood" else squares,
        Shapes.of("D", bins),
        n,
        describe,
        sweep=lambda x: predict(x, np.arange(len(bins))),
        estimate=estimate,
        criteria=likelihood_rules(nll, bins, n) | {"cp": squares + 2 * bins / (n * support.span)},
        traits=Traits(
            residual=theory if bins[-1] == support.steps else None,
            complete=bins[-1] == support.steps,
            has_tail=bins[-1] != support.steps,
        ),
        doubts=[*support.notes, *(w.warned() for w in support.warnings)],
    )


def _cosines(u: Array, count: int) -> Array:
    """The orthonormal cosine basis, a row for each function."""
    return np.cos(np.pi * np.outer(np.arange(count), u)) * np.r_[1, np.full(count - 1, np.sqrt(2))][:, None]


def _cosine_means(u: Array, weights: Array, count: int) -> Array:
    """Σ weights × each basis function, by Chebyshev's recurrence on blocks that stay in cache."""
    sums = np.zeros(count)
    for rows in blocks(len(u), cells=1 << 14):
        cosine, weight = np.cos(np.pi * u[rows]), np.ascontiguousarray(weights[rows])
        previous, current = weight * cosine, weight
        for j in range(count):
            sums[j] += current.sum()
            previous, current = current, 2 * cosine * current - previous
    return np.r_[sums[0], np.sqrt(2) * sums[1:]]


def cosine_density(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    (x,), n = data.x, data.n
    support = Support(x)
    dimension = np.arange(1, support.largest(size) + 1)
    coefficients = _cosine_means(support.u, support.counts / n, len(dimension))
    contrast = -np.cumsum(coefficients**2) / support.span

    def predict(points: Array | None, which: Array) -> Array:
        u = ((x.values if points is None else points[:, 0]) - support.low) / support.span
        count = which.max() + 1
        sums = np.cumsum(coefficients[:count, None] * _cosines(u, count), axis=0)[which]
        return sums * (np.abs(u - 0.5) <= 0.5 + EDGE) / support.span

    def estimate(i: int) -> Estimate:
        grid = support.low + support.span * np.linspace(0, 1, max(GRID, 4 * i))
        density = predict(grid[:, None], np.array([i]))[0].clip(0)
        density /= np.trapezoid(density, grid)
        chart = Chart("Density", x.name, "density", [Series("line", grid, density)])
        return Estimate([x.holding(grid), Column("density", density)], chart)

    complete = dimension[-1] == support.steps
    return ModelPath(
        [f"{d} cosines" if d > 1 else "constant" for d in dimension],
        dimension,
        contrast,
        Shapes.of("D", dimension),
        n,
        lambda i: {"terms": i + 1},
        sweep=lambda x: predict(x, np.arange(len(dimension))),
        estimate=estimate,
        criteria={"cp": contrast + 2 * dimension / (n * support.span)},
        traits=Traits(
            residual=1 / (n * support.span) if complete else None,
            complete=complete,
            has_tail=not complete,
        ),
        doubts=[*support.notes, *(w.warned() for w in support.warnings)],
    )


FAMILIES = {
    "histogram": Family(histogram, "density", HistogramOptions, cap=5000, limit=100_000, rows_each=3),
    "cosine-density": Family(cosine_density, "density", cap=2400, limit=5000),
}
