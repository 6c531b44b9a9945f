"""A population: something to draw samples from, on which the risk of any fit is known."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.density.kde.observations import Observations
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.methods.bandwidths import select_pco
from penalize_cli.oracle.losses import SQUARED, MarginLoss, Scoring
from penalize_cli.selection.bandwidth_options import PcoOptions
from penalize_cli.terms.binning import linear_bins

CELLS_PER_BANDWIDTH = 16  # so that bandwidths ten times smaller still span more than a cell
FEWEST_CELLS = 1 << 12
MOST_CELLS = 1 << 16
MARGIN = 8  # robust scales on each side of a grid, so that no estimate wraps around it


@datatype
class Population:
    """Risks are sums over `nodes` with `weights`: a quadrature rule, or the rows themselves."""

    name: str
    kind: Literal["regression", "series", "density"]
    nodes: Data
    weights: Array
    truth: Array  # E[y | x], or the density
    draw: Callable[[Generator, int], Data]
    loss: Scoring = SQUARED
    noise: float = 0.0  # E[Var(y | x)]
    dispersion: float | None = None  # under the loss's likelihood, if all rows are independent and share it
    span: tuple[float, float] = (0.0, 1.0)  # of a single x
    bounded: bool = False  # y is
    independent: bool = True  # the rows of a draw are
    doubts: Sequence[Doubt] = ()

    @property
    def mean(self) -> float:
        return float(self.weights @ self.truth)

    @property
    def variance(self) -> float:
        return float(self.weights @ (self.truth - self.mean) ** 2) + self.noise

    @property
    def bayes(self) -> float:
        """The least risk of any function."""
        if isinstance(self.loss, MarginLoss):
            return float(self.weights @ self.loss.risk(np.ones(1), self.truth, self.loss.link(self.truth)))
        return self.noise

    def excess(self, fits: Array) -> Array:
        """The risk of each row of fitted values at the nodes, less the least that any function has."""
        with np.errstate(over="ignore", invalid="ignore"):
            risks = self.loss.excess(self.truth, fits) @ self.weights
        return np.where(np.isnan(risks), np.inf, risks)

    def unit(self, sample: Data) -> Array:
        """The sample's one predictor on the unit interval."""
        low, high = self.span
        return ((sample.x[0].values - low) / (high - low)).clip(0, 1)

    def on_nodes(self) -> "Population":
        """Of two classes, with x drawn from the nodes themselves."""

        def draw(random: Generator, n: int) -> Data:
            rows = random.choice(self.nodes.n, n, p=self.weights)
            low, high = self.loss.labels
            y = np.where(random.uniform(low, high, n) < self.truth[rows], high, low)
            return Data(self.nodes.take(rows).x, (Column("y", y),))

        return replace(self, draw=draw)


def of_rows(sample: Data, loss: Scoring, most: int, seed: int) -> Population:
    """A file's own rows, drawn with replacement."""
    x = sample.x[0].values
    doubts = []
    if sample.n > most:
        sample = sample.take(np.sort(np.random.default_rng(seed).choice(sample.n, most, replace=False)))
        doubts.append(note("subsampled.population", rows=most))
    y = sample.response.values
    _, first, index, counts = np.unique(sample.matrix, True, True, True, axis=0)
    truth = np.bincount(index, y) / counts

    def draw(random: Generator, n: int) -> Data:
        return replace(sample.take(random.integers(len(y), size=n)), kept=None, doubts=())

    return Population(
        "the rows themselves",
        "regression",
        sample.take(first),
        counts / len(y),
        truth,
        draw,
        loss,
        noise=float(np.mean((y - truth[index]) ** 2)),
        span=(x.min(), x.max()),
        bounded=True,
        doubts=doubts,
    )


def gaussian_mixture(name: str, shares: Array, means: Array, sds: Array, grid: Array, truth: Array) -> Population:
    def draw(random: Generator, n: int) -> Data:
        part = random.choice(len(shares), n, p=shares / shares.sum())
        return Data.of_arrays((means[part] + sds[part] * random.standard_normal(n))[:, None])

    weights = np.full(len(grid), grid[1] - grid[0])
    return Population(name, "density", Data.of_arrays(grid[:, None]), weights, truth, draw)


def smoothed_bootstrap(sample: Data) -> Population:
    """The sample's own kernel estimate, with its heaps cut and its wide gaps closed."""
    if len(sample.x) > 1:
        raise InputError(f"densities are audited for one column, not {len(sample.x)}; choose it with `x`")
    standard = StandardSample.of(Observations.of(sample, PcoOptions()))
    (h,) = select_pco(sample, PcoOptions(stabilize=True)).bandwidth
    x = standard.z * standard.scales[0]
    margin = MARGIN * standard.scales[0]
    wanted = CELLS_PER_BANDWIDTH * (x.max() + 2 * margin) / h
    cells = int(np.clip(2 ** np.ceil(np.log2(wanted)), FEWEST_CELLS, MOST_CELLS))
    grid, spacing = np.linspace(-margin, x.max() + margin, cells, retstep=True)
    shares = linear_bins((x - grid[0]) / spacing, standard.mass, [cells])
    smooth = np.fft.rfft(shares) * np.exp(-0.5 * (2 * np.pi * h * np.fft.rfftfreq(cells, spacing)) ** 2)
    held = np.flatnonzero(shares)
    truth = np.fft.irfft(smooth, cells) / spacing
    mixture = gaussian_mixture("a smoothed bootstrap", shares[held], grid[held], np.full(len(held), h), grid, truth)
    return replace(mixture, doubts=[note("smoothed-bootstrap", bandwidth=h)])
