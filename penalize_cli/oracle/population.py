"""A population: something to draw samples from, on which the risk of any fit is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.methods.bandwidth_options import PcoOptions
from penalize_cli.methods.pco import select_pco
from penalize_cli.solvers.kde.observations import Observations
from penalize_cli.solvers.kde.sample import StandardSample
from penalize_cli.terms.binning import linear_bins

MARGIN_BOUND = 2.0  # under the exponential loss, a fit's values lie between ± this
MOST_CELLS = 1 << 16


@dataclass(frozen=True)
class Population:
    """Risks are sums over `nodes` with `weights`: a quadrature rule, or the rows themselves."""

    name: str
    kind: Literal["regression", "series", "density"]
    nodes: Data
    weights: Array
    truth: Array  # E[y | x], or the density
    draw: Callable[[Generator, int], Data]
    noise: float = 0.0  # E[Var(y | x)]
    span: tuple[float, float] | None = None  # of a single x
    loss: str = "squared"
    bounded: bool = False  # y is
    notes: Sequence[Message] = ()

    @property
    def mean(self) -> float:
        return float(self.weights @ self.truth)

    @property
    def variance(self) -> float:
        return float(self.weights @ (self.truth - self.mean) ** 2) + self.noise

    def excess(self, fits: Array) -> Array:
        """The risk of each row of fitted values at the nodes, less the least that any function has."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.loss == "squared":
                risks = (fits - self.truth) ** 2 @ self.weights
            else:  # a fit of the mean of ±1 labels stands for the margin that this mean makes best
                margins = np.arctanh(fits.clip(-np.tanh(MARGIN_BOUND), np.tanh(MARGIN_BOUND)))
                risks = (np.cosh(margins) - self.truth * np.sinh(margins) - np.sqrt(1 - self.truth**2)) @ self.weights
        return np.where(np.isnan(risks), np.inf, risks)

    def unit(self, sample: Data) -> Array:
        """The sample's one predictor on the unit interval."""
        low, high = self.span or (0.0, 1.0)
        return ((sample.x[0].values - low) / (high - low)).clip(0, 1)


def of_rows(sample: Data, most: int, seed: int) -> Population:
    """A file's own rows, drawn with replacement."""
    x, notes = sample.x[0].values, []
    if sample.n > most:
        sample = sample.take(np.sort(np.random.default_rng(seed).choice(sample.n, most, replace=False)))
        notes.append(Message("subsampled", f"The population is {most:,} rows drawn by `seed`; the selection uses all."))
    y = sample.y[0].values
    _, first, index, counts = np.unique(sample.matrix, True, True, True, axis=0)
    truth = np.bincount(index, y) / counts
    return Population(
        "the rows themselves",
        "regression",
        sample.take(first),
        counts / len(y),
        truth,
        lambda random, n: sample.take(random.integers(len(y), size=n)),
        float(np.mean((y - truth[index]) ** 2)),
        (x.min(), x.max()),
        bounded=True,
        notes=notes,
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
    options = PcoOptions(stabilize=True)
    standard, h = StandardSample.of(Observations.of(sample)), select_pco(sample, options).bandwidth[0]
    x, margin = standard.z * standard.scales[0], 8 * standard.scales[0]
    cells = int(np.clip(2 ** np.ceil(np.log2((x.max() + 2 * margin) * 16 / h)), 4096, MOST_CELLS))
    grid, spacing = np.linspace(-margin, x.max() + margin, cells, retstep=True)
    shares = linear_bins((x - grid[0]) / spacing, standard.mass, [cells])
    smooth = np.fft.rfft(shares) * np.exp(-0.5 * (2 * np.pi * h * np.fft.rfftfreq(cells, spacing)) ** 2)
    held = np.flatnonzero(shares)
    truth = np.fft.irfft(smooth, cells) / spacing
    found = gaussian_mixture("a smoothed bootstrap", shares[held], grid[held], np.full(len(held), h), grid, truth)
    text = (
        f"The true density is unknown, so draws come from the file's own kernel estimate (h = {h:.4g}). "
        "That is smoother than the truth, which flatters rules that oversmooth."
    )
    return replace(found, notes=[Message("smoothed-bootstrap", text)])
