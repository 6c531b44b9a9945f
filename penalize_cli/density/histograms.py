"""Densities of one variable: `histogram`, `irregular-histogram` and `cosine-density`."""

from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from penalize_cli.data.arrays import Array, blocks, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.data.frequencies import FrequencyTable
from penalize_cli.data.support import Support
from penalize_cli.data.text import plural
from penalize_cli.data.ties import point_mass_warnings, rounding_notes, rounding_step, step_of_few, without_heaps
from penalize_cli.density.kde.repeats import design_effect
from penalize_cli.losses.base import likelihood_rules
from penalize_cli.models.densities import GridDensity, Histogram
from penalize_cli.models.path import FEWEST_MODELS, Mallows, ModelPath, Shapes, Slope
from penalize_cli.selection.family import Family, FamilyOptions

EDGE = 1e-9  # of the range: a value this near to an edge lies on it, whatever the units
FEW_CELLS = 300  # with fewer, the slope is less reliable than theory's constant
LEAST_SHARE = 0.9  # of theory's constant: the first cuts gain that much by chance, though later ones gain less
UNRESOLVED = 4  # times theory's constant: copies and near copies gain less, so such a tail is still signal
MOST_CUTS = 1000  # among which an irregular histogram chooses; its search takes their square for each bin


@datatype
class Tabulated(Data):
    """Rows that were counted as they streamed past."""

    _: KW_ONLY
    table: FrequencyTable


@datatype
class UnitSample:
    """The distinct values of a variable, on the unit interval. A rounded value stands for a whole step."""

    u: Array
    running: Array  # the share of the rows before each value, and then 1
    n: int
    low: float
    high: float
    steps: int  # of the rounding, in the range; 0 if there is none
    doubts: list[Doubt]

    @classmethod
    def of(cls, data: Data) -> Self:
        name = data.x[0].name
        table = data.table if isinstance(data, Tabulated) else FrequencyTable.of(data)
        values = table.x[0]
        counts = table.counts
        spacing = float(np.max(table.spacing))
        step = rounding_step(values, counts) or step_of_few(values, counts)
        rounding = step if step > 1.5 * spacing else 0.0
        step = rounding or spacing
        low = values[0] - step / 2
        high = values[-1] + step / 2
        n = round(counts.sum())
        doubts = rounding_notes({name: rounding}) + point_mass_warnings(name, values, counts, step)
        steps = round((high - low) / step) if step else 0
        return cls((values - low) / (high - low), np.r_[0, np.cumsum(counts)] / n, n, low, high, steps, doubts)

    @property
    def span(self) -> float:
        return self.high - self.low

    @cached_property
    def design_effect(self) -> float:
        """Repeated rows raise every gain by chance in proportion; a heap does not."""
        counts = without_heaps(np.rint(np.diff(self.running) * self.n))
        table = FrequencyTable(self.u[None], counts, counts, counts)
        return design_effect(table, np.array([1 / (self.steps or np.inf)]))

    def on_steps(self, edges: Array) -> Array:
        """Edges moved to the nearest end of a step, so that no bin gains by catching one more value."""
        return np.floor(edges * float(self.steps) + 0.5 + EDGE) / float(self.steps) if self.steps else edges

    def before(self, edges: Array) -> Array:
        """The share of the rows before each of the edges, which run from 0 to 1."""
        slack = min(EDGE, 0.1 / (self.steps or 1))
        return self.running[np.r_[np.searchsorted(self.u, edges[:-1] - slack), -1]]

    def original(self, u: Array) -> Array:
        return np.where(u < 1, self.low + self.span * u, self.high)

    def histogram(self, edges: Array) -> Histogram:
        return Histogram(self.original(edges), np.diff(self.before(edges)) / (self.span * np.diff(edges)))

    def nested(self, labels: list[str], sizes: Array, contrast: Array, theory: float, **fields: Any) -> ModelPath:
        """A list of shape D, along which independent rows gain `theory` a step by chance.

        If it reaches the rounding it has no larger model and no tail, so that is its λ.
        A far row leaves most of the range empty. The whole list is then signal, which may fall as straight as noise.
        """
        path = ModelPath(labels, sizes, contrast, Shapes.of("D", sizes), self.n, doubts=self.doubts, **fields)
        if sizes[-1] == self.steps:
            return replace(path, calibration=Mallows(theory * self.design_effect), ending="complete")
        half = len(sizes) // 2
        gain = (contrast[half] - contrast[-1]) / max(sizes[-1] - sizes[half], FEWEST_MODELS) / theory
        if gain > UNRESOLVED and gain > UNRESOLVED * self.design_effect:  # the first mostly spares the second
            return replace(path, ending="short").noting(warning("no-linear-tail.range"))
        return path


def histogram(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    sample = UnitSample.of(data)
    n = sample.n
    bins = thinned_range(1, min(size, sample.steps or size))
    contrasts = []
    partitions = [sample.on_steps(np.linspace(0, 1, count + 1)) for count in bins]
    for edges in partitions:
        shares = np.diff(sample.before(edges))
        heights = shares / (sample.span * np.diff(edges))
        contrasts.append((-shares[shares > 0] @ np.log(heights[shares > 0]), -shares @ heights))
    nll, squares = np.array(contrasts).T
    # Each further bin gains 1/(2n) in likelihood, and 1/(n × span) in least squares, by chance alone.
    contrast, theory = (nll, 1 / (2 * n)) if options.fit == "likelihood" else (squares, 1 / (n * sample.span))
    return sample.nested(
        [plural(count, "bin") for count in bins.tolist()],
        bins,
        contrast,
        theory,
        parameters=lambda i: {"bins": int(bins[i]), "bin_width": sample.span / bins[i]},
        model=lambda i: sample.histogram(partitions[i]),
        criteria=likelihood_rules(nll, bins, n) | {"cp": squares + 2 * bins / (n * sample.span)},
    )


def irregular_histogram(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """For each number of bins, the partition of greatest likelihood. Its shape counts the partitions."""
    sample = UnitSample.of(data)
    edges = _candidate_edges(sample)
    n = sample.n
    cells = len(edges) - 1
    # Every step of a rounding may matter. Else the partitions past a fifth of the cells gain little, and bend the tail.
    bins = np.arange(1, min(size, cells if sample.steps or cells < FEW_CELLS else cells // 5) + 1)
    log_likelihood, partition = _best_partitions(edges, sample.before(edges), len(bins))
    nll = np.log(sample.span) - log_likelihood
    complete = len(bins) == cells
    # The best of N partitions gains at most about log N by chance, which the factor 2 on this constant pays.
    theory = sample.design_effect / (2 * n)
    has_tail = cells >= FEW_CELLS and not complete
    return ModelPath(
        [plural(count, "bin") for count in bins.tolist()],
        bins,
        nll,
        Shapes.of("D*(1+log(m/D))", bins * (1 + np.log(cells / bins)), m=cells),
        n,
        lambda i: {"bins": i + 1, "edges": sample.original(partition(i + 1))},
        lambda i: sample.histogram(partition(i + 1)),
        criteria=likelihood_rules(nll, 2 * bins - 1, n),
        calibration=Slope(least=LEAST_SHARE * theory) if has_tail else Mallows(theory),
        ending="complete" if complete else "exhausted" if len(bins) < size else "open",
        doubts=sample.doubts,
    )


def _candidate_edges(sample: UnitSample) -> Array:
    """Midway between values. If those are too many: at quantiles, and evenly."""
    u = sample.u
    gaps = np.arange(len(sample.u) - 1)
    if len(u) > MOST_CUTS:
        levels = np.linspace(0, 1, MOST_CUTS // 2 + 1)[1:-1]
        after = np.r_[np.searchsorted(sample.running[1:], levels + EDGE), np.searchsorted(u, levels + EDGE) - 1]
        gaps = np.unique(after.clip(0, len(u) - 2))
    return np.unique(sample.on_steps(np.r_[0, (u[gaps] + u[gaps + 1]) / 2, 1]))


def cosine_density(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    sample = UnitSample.of(data)
    terms = np.arange(1, min(size, sample.steps or size) + 1)
    coefficients = _cosine_means(sample.u, np.diff(sample.running), len(terms))
    theory = 1 / (sample.n * sample.span)
    contrast = -np.cumsum(coefficients**2) / sample.span
    heights = coefficients * np.where(terms > 1, np.sqrt(2), 1) / sample.span  # of plain cosines

    def model(i: int) -> GridDensity:
        """Cut at 0 and scaled to integrate to 1, at 64 points in the shortest wave."""
        u = np.linspace(0, 1, max(1024, 32 * i))
        values = np.polynomial.chebyshev.chebval(np.cos(np.pi * u), heights[: i + 1]).clip(0)
        axis, first = np.unique(sample.original(u), return_index=True)
        return GridDensity((axis,), values[first], Support((sample.low,), (sample.high,), (False,))).normalised()

    def sweep(x: Array) -> Array:
        """The projections themselves, which are what the contrast judges."""
        u = (x[:, 0] - sample.low) / sample.span
        return np.cumsum(heights[:, None] * np.cos(np.pi * np.outer(terms - 1, u)), 0) * (np.abs(u - 0.5) <= 0.5 + EDGE)

    return sample.nested(
        [f"{count} cosines" if count > 1 else "constant" for count in terms],
        terms,
        contrast,
        theory,
        parameters=lambda i: {"terms": i + 1},
        model=model,
        sweep=sweep,
        criteria={"cp": contrast + 2 * theory * terms},
    )


def _cosine_means(u: Array, weights: Array, count: int) -> Array:
    """Σ weights × each orthonormal cosine, by Chebyshev's recurrence on blocks that stay in cache."""
    sums = np.zeros(count)
    for rows in blocks(len(u), cells=1 << 14):
        cosine = np.cos(np.pi * u[rows])
        previous = weights[rows] * cosine
        current = weights[rows]
        for j in range(count):
            sums[j] += current.sum()
            previous, current = current, 2 * cosine * current - previous
    return np.r_[sums[0], np.sqrt(2) * sums[1:]]


def _best_partitions(edges: Array, before: Array, most: int) -> tuple[Array, Callable[[int], Array]]:
    """The mean log-likelihood with 1 to `most` bins, and a function from their number to their edges.

    `before` is the share of the rows before each of the m candidate edges. It takes O(most × m²).
    """
    shares = before[:, None] - before
    widths = edges[:, None] - edges  # of the bin that ends at i and starts at j
    gain = np.where(widths > 0, shares * np.log(shares.clip(1e-300) / widths.clip(1e-300)), -np.inf)
    best = np.full((most, len(edges)), -np.inf)
    starts = np.zeros((most, len(edges)), int)
    best[0] = gain[:, 0]
    for k in range(1, most):
        for ends in blocks(len(edges), len(edges), 1 << 16):
            totals = gain[ends, : ends.stop] + best[k - 1, : ends.stop]
            starts[k, ends] = totals.argmax(axis=1)
            best[k, ends] = totals[np.arange(len(totals)), starts[k, ends]]

    def partition(bins: int) -> Array:
        chosen = [len(edges) - 1]
        for k in reversed(range(bins)):
            chosen.append(starts[k, chosen[-1]])
        return edges[chosen[::-1]]

    return best[:, -1], partition


FAMILIES = {
    "histogram": Family(histogram, "density", cap=5000, limit=100_000, rows_each=3),
    "irregular-histogram": Family(irregular_histogram, "density", cap=500, limit=1000, rows_each=3),
    "cosine-density": Family(cosine_density, "density", cap=2400, limit=5000),
}
