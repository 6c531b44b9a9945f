"""Built-in populations."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.losses import BINOMIAL
from penalize_cli.oracle.losses import COUNTS, EXPONENTIAL, LOGISTIC, SQUARED, MarginLoss, Scoring
from penalize_cli.oracle.population import Population, gaussian_mixture

# The (weight, mean, standard deviation) of each component. Marron and Wand (1992), Table 1.
MARRON_WAND: dict[str, list[tuple[float, float, float]]] = {
    "gaussian": [(1, 0, 1)],
    "skewed": [(1 / 5, 0, 1), (1 / 5, 1 / 2, 2 / 3), (3 / 5, 13 / 12, 5 / 9)],
    "strongly-skewed": [(1 / 8, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8)],
    "kurtotic": [(2 / 3, 0, 1), (1 / 3, 0, 0.1)],
    "outlier": [(0.1, 0, 1), (0.9, 0, 0.1)],
    "bimodal": [(0.5, -1, 2 / 3), (0.5, 1, 2 / 3)],
    "separated-bimodal": [(0.5, -1.5, 0.5), (0.5, 1.5, 0.5)],
    "skewed-bimodal": [(3 / 4, 0, 1), (1 / 4, 1.5, 1 / 3)],
    "trimodal": [(0.45, -1.2, 0.6), (0.45, 1.2, 0.6), (0.1, 0, 0.25)],
    "claw": [(0.5, 0, 1), *((0.1, k / 2 - 1, 0.1) for k in range(5))],
    "double-claw": [(0.49, -1, 2 / 3), (0.49, 1, 2 / 3), *((1 / 350, (k - 3) / 2, 0.01) for k in range(7))],
    "asymmetric-claw": [(0.5, 0, 1), *((2.0 ** (1 - k) / 31, k + 0.5, 2.0**-k / 10) for k in range(-2, 3))],
    "asymmetric-double-claw": [
        *((0.46, mean, 2 / 3) for mean in (-1, 1)),
        *((1 / 300, -k / 2, 0.01) for k in (1, 2, 3)),
        *((7 / 300, k / 2, 0.07) for k in (1, 2, 3)),
    ],
    "smooth-comb": [(2 ** (5 - k) / 63, (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6)],
    "discrete-comb": [
        *((2 / 7, (12 * k - 15) / 7, 2 / 7) for k in range(3)),
        *((1 / 21, 2 * k / 7, 1 / 21) for k in (8, 9, 10)),
    ],
}


PANELS = 256  # of four Gauss points each, which integrate the squares of 150 polynomials closely enough to rank them
RHO = 0.7


def _sine(x: Array) -> Array:
    return np.sin(2 * np.pi * x)


def _five_of_forty(x: Array) -> Array:
    return x[:, :5] @ [1.5, -1, 0.8, 0.6, -0.5]


def _autoregressive(random: Generator, x: Array) -> Array:
    """AR(1) from each x to the next."""
    memory = np.sqrt(1 - RHO**2) * RHO ** np.arange(100)  # by which it has fallen below rounding error
    return np.convolve(random.standard_normal(len(x) + 99), memory, "valid")[np.argsort(np.argsort(x))]


def _contaminated(random: Generator, x: Array) -> Array:
    """One row in fifty is off by 10 standard deviations, which triples the variance."""
    return (random.standard_normal(len(x)) + random.choice([-10, 0, 10], len(x), p=[0.01, 0.98, 0.01])) / np.sqrt(3)


@datatype
class Regression:
    """Under the squared loss, y = mean + sd × noise. The other losses stand for two classes, or for counts."""

    mean: Callable[[Array], Array] = _sine  # of y at x; for two classes, the chance of the second
    loss: Scoring = SQUARED
    family: str = "polynomial"
    sd: Callable[[Array], Array] = lambda x: np.full(len(x), 0.3)
    noise: Callable[[Generator, Array], Array] = lambda random, x: random.standard_normal(len(x))  # of variance 1
    copies: int = 1  # of each row
    group_size: int = 1  # of the rows that share their x, and half of their noise's variance
    predictors: int = 1  # one is uniform on [0, 1]; more are Gaussian, and drawn from 4,000 fixed points


REGRESSIONS = {
    "sine": Regression(),
    "rough": Regression(lambda x: 2 * np.sqrt(np.abs(x - 0.5)) + 0.5 * (x > 0.75)),
    "heteroscedastic": Regression(sd=lambda x: 0.05 + 0.5 * x),
    "heavy-tailed": Regression(noise=lambda random, x: random.standard_t(3, len(x)) / np.sqrt(3)),
    "dependent": Regression(noise=_autoregressive),
    "outliers": Regression(sd=lambda x: np.full(len(x), 0.3 * np.sqrt(3)), noise=_contaminated),
    "repeats": Regression(copies=2),
    "grouped": Regression(group_size=10),
    "classification": Regression(lambda x: 0.5 + 0.4 * _sine(x), EXPONENTIAL, "haar"),
    "logistic": Regression(lambda x: BINOMIAL.mean(2 * _sine(x)), LOGISTIC),
    "poisson": Regression(lambda x: np.exp(1 + _sine(x)), COUNTS),
    "sparse": Regression(_five_of_forty, family="lasso", sd=lambda x: np.ones(len(x)), predictors=40),
    "sparse-logistic": Regression(lambda x: BINOMIAL.mean(_five_of_forty(x)), LOGISTIC, "lasso", predictors=40),
}
FAMILY_OF = {name: regression.family for name, regression in REGRESSIONS.items()} | {"steps": "changepoints"}
NAMES = (*FAMILY_OF, *MARRON_WAND)


def scenario(name: str, n: int, edges: Array, loss: Scoring | None = None) -> Population:
    """`edges` are where fits on the unit interval may jump: the quadrature breaks there, and stays exact."""
    own = REGRESSIONS[name].loss if name in REGRESSIONS else SQUARED
    if loss not in (None, own, SQUARED) and not (isinstance(loss, MarginLoss) and isinstance(own, MarginLoss)):
        needs, example = ("counts", "poisson") if loss is COUNTS else ("labels of two classes", "logistic")
        raise InputError(f"this `loss` or `likelihood` needs {needs}, as in `scenario={example}`")
    if name in REGRESSIONS:
        return _regression(name, edges, loss or own)
    if name == "steps":
        return _steps(n)
    shares, means, sds = np.array(MARRON_WAND[name]).T
    grid = np.linspace(-8, 8, 8192, endpoint=False)  # five points to the narrowest component's sd
    truth = shares / sds @ np.exp(-0.5 * ((grid - means[:, None]) / sds[:, None]) ** 2) / np.sqrt(2 * np.pi)
    return gaussian_mixture(f"scenario {name}", shares, means, sds, grid, truth)


def _quadrature(predictors: int, edges: Array) -> tuple[Array, Array]:
    if predictors > 1:
        return np.random.default_rng(0).standard_normal((4000, predictors)), np.full(4000, 1 / 4000)
    panels = np.unique(np.round(np.r_[np.linspace(0, 1, PANELS + 1), edges], 13))
    roots, weights = np.polynomial.legendre.leggauss(4)
    nodes = panels[:-1, None] + np.diff(panels)[:, None] * (roots + 1) / 2
    return nodes.ravel(), np.outer(np.diff(panels), weights / 2).ravel()


def _regression(name: str, edges: Array, loss: Scoring) -> Population:
    law = REGRESSIONS[name]
    low, high = loss.labels
    nodes, weights = _quadrature(law.predictors, edges)
    two_classes = isinstance(law.loss, MarginLoss)
    truth = low + (high - low) * law.mean(nodes) if two_classes else law.mean(nodes)
    counts = law.loss is COUNTS
    variance = (high - truth) * (truth - low) if two_classes else truth if counts else law.sd(nodes) ** 2

    def draw(random: Generator, n: int) -> Data:
        count = -(-n // (law.copies * law.group_size))
        x = nodes[random.integers(len(nodes), size=count)] if law.predictors > 1 else random.random(count)
        if two_classes:
            y = np.where(random.random(count) < law.mean(x), high, low)
        elif counts:
            y = random.poisson(law.mean(x)).astype(float)
        else:
            y = law.mean(x) + law.sd(x) * law.noise(random, x)
        rows = np.arange(n) % count
        if law.group_size == 1:
            return Data.of_arrays(x.reshape(count, -1)[rows], y[rows])
        mean = law.mean(x[rows])
        y = mean + (y[rows] - mean + law.sd(x[rows]) * law.noise(random, rows)) / np.sqrt(2)
        return replace(Data.of_arrays(x[rows, None], y), group=Column.of_text("group", rows.astype(str).tolist()))

    independent = law.copies == law.group_size == 1 and law.noise is not _autoregressive
    dispersion = 1.0 if loss.law.dispersion_range[0] else None if np.ptp(variance) else float(variance[0])
    return Population(
        f"scenario {name}",
        "regression",
        Data.of_arrays(nodes.reshape(len(nodes), -1)),
        weights,
        truth,
        draw,
        loss,
        noise=float(weights @ variance),
        dispersion=dispersion if independent else None,
        bounded=two_classes,
        independent=independent,
    )


def _steps(n: int) -> Population:
    """Five levels in unit Gaussian noise."""
    truth = np.array([0, 2, 0.5, 3, 1.5])[np.searchsorted([0.15, 0.4, 0.55, 0.8], np.arange(n) / n)]

    def draw(random: Generator, n: int) -> Data:
        return Data(y=(Column("y", truth + random.standard_normal(n)),))

    positions = Data.of_arrays(np.arange(n)[:, None])
    return Population("scenario steps", "series", positions, np.full(n, 1 / n), truth, draw, noise=1.0)
