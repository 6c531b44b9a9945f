"""Built-in populations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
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


@dataclass(frozen=True)
class Curve:
    """y = signal(x) + spread(x) × noise, with x uniform on [0, 1] and noise of variance 1."""

    signal: Callable[[Array], Array]
    spread: Callable[[Array], Array] = lambda x: np.full(len(x), 0.3)
    noise: Callable[[Generator, int], Array] = lambda random, n: random.standard_normal(n)


def _sine(x: Array) -> Array:
    return np.sin(2 * np.pi * x)


CURVES = {
    "sine": Curve(_sine),
    "rough": Curve(lambda x: 2 * np.sqrt(np.abs(x - 0.5)) + 0.5 * (x > 0.75)),
    "heteroscedastic": Curve(_sine, spread=lambda x: 0.05 + 0.5 * x),
    "heavy-tailed": Curve(_sine, noise=lambda random, n: random.standard_t(3, n) / np.sqrt(3)),
}
FAMILY_OF = {"classification": "haar", "steps": "changepoints", "sparse": "lasso"} | dict.fromkeys(CURVES, "polynomial")
NAMES = (*CURVES, "classification", "steps", "sparse", *MARRON_WAND)


def scenario(name: str, n: int, edges: Array) -> Population:
    """`edges` are where fits on the unit interval may jump: the quadrature breaks there, and stays exact."""
    if name in MARRON_WAND:
        shares, means, sds = np.array(MARRON_WAND[name]).T
        grid = np.linspace(-8, 8, 8192, endpoint=False)
        truth = shares / sds @ np.exp(-0.5 * ((grid - means[:, None]) / sds[:, None]) ** 2) / np.sqrt(2 * np.pi)
        return gaussian_mixture(f"scenario {name}", shares, means, sds, grid, truth)
    if name in ("steps", "sparse"):
        return _steps(n) if name == "steps" else _sparse()
    panels = np.unique(np.round(np.r_[np.linspace(0, 1, 257), edges], 13))
    roots, weights = np.polynomial.legendre.leggauss(4)
    x = (panels[:-1, None] + np.diff(panels)[:, None] * (roots + 1) / 2).ravel()
    weights = np.outer(np.diff(panels), weights / 2).ravel()
    return _classification(x, weights) if name == "classification" else _curve(name, x, weights)


def _curve(name: str, nodes: Array, weights: Array) -> Population:
    curve = CURVES[name]

    def draw(random: Generator, n: int) -> Data:
        x = random.random(n)
        return Data.of_arrays(x[:, None], curve.signal(x) + curve.spread(x) * curve.noise(random, n))

    noise, points = float(weights @ curve.spread(nodes) ** 2), Data.of_arrays(nodes[:, None])
    return Population(f"scenario {name}", "regression", points, weights, curve.signal(nodes), draw, noise)


def _classification(nodes: Array, weights: Array) -> Population:
    """Labels ±1 whose mean is 0.8 sin 2πx."""

    def draw(random: Generator, n: int) -> Data:
        x = random.random(n)
        return Data.of_arrays(x[:, None], np.where(random.uniform(-1, 1, n) < 0.8 * _sine(x), 1.0, -1.0))

    truth, points = 0.8 * _sine(nodes), Data.of_arrays(nodes[:, None])
    noise = float(weights @ (1 - truth**2))
    return Population(
        "scenario classification", "regression", points, weights, truth, draw, noise, None, "exponential", True
    )


def _steps(n: int) -> Population:
    """Five levels in unit Gaussian noise."""
    truth = np.array([0, 2, 0.5, 3, 1.5])[np.searchsorted([0.15, 0.4, 0.55, 0.8], np.arange(n) / n)]

    def draw(random: Generator, n: int) -> Data:
        return Data(y=(Column("y", truth + random.standard_normal(n)),))

    return Population(
        "scenario steps", "series", Data.of_arrays(np.arange(n)[:, None]), np.full(n, 1 / n), truth, draw, 1.0
    )


def _sparse() -> Population:
    """Forty Gaussian predictors, of which the first five matter. x is drawn from 4,000 fixed points."""
    x = np.random.default_rng(0).standard_normal((4000, 40))
    truth = x[:, :5] @ [1.5, -1, 0.8, 0.6, -0.5]

    def draw(random: Generator, n: int) -> Data:
        rows = random.integers(len(x), size=n)
        return Data.of_arrays(x[rows], truth[rows] + random.standard_normal(n))

    return Population("scenario sparse", "regression", Data.of_arrays(x), np.full(len(x), 1 / len(x)), truth, draw, 1.0)
