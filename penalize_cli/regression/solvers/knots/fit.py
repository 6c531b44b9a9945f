"""Least squares on a trend and a given set of features."""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.regression.solvers.knots.dictionary import Dictionary
from penalize_cli.regression.solvers.knots.features import (
    BUMP,
    CORNER,
    JUMP,
    PARAMETERS,
    TREND_PIECES,
    feature_values,
    trend_values,
)

JITTER = 1e-13  # of the Gram matrix's diagonal, so that features in one place can still be solved for
EXACT = 1e-14  # a share of the variance that rounding error can account for
DIMENSION_PRICE = 1.5  # Mallows' 1, and the weight D/2 that keeps Σ exp(−weight) bounded over the dimensions


class Style(NamedTuple):
    degree: int
    kinds: tuple[int, ...]
    powers: int  # the powers of x that are not shrunken: the constant, or the line too
    has_trend: bool


SMOOTH = Style(3, (JUMP, CORNER, BUMP), 1, True)
LINES = Style(1, (JUMP, CORNER), 2, False)
STEPS = Style(0, (JUMP,), 1, False)


class KnotSpline(NamedTuple):
    """What is kept of a fit."""

    style: Style
    features: Array
    ridge: Array  # on each column
    beta: Array
    rss: float
    df: float
    shape: float
    score: float

    @property
    def sizes(self) -> Array:
        """The coefficients of the features."""
        return self.beta[len(self.beta) - len(self.features) :]

    def columns(self, u: Array) -> Array:
        trend = [trend_values(u)] if self.style.has_trend else []
        return np.concatenate([u ** np.arange(self.style.powers)[:, None], *trend, feature_values(self.features, u)])

    @property
    def knots(self) -> Array:
        """The points between which a sum of the columns is one cubic, with both ends."""
        bumps = self.features[self.features["kind"] == BUMP]
        spread = bumps["at"] + np.arange(-2, 3)[:, None] * bumps["width"]
        fixed = np.linspace(0, 1, TREND_PIECES + 1 if self.style.has_trend else 2)
        return np.unique(np.r_[fixed, self.features["at"], spread.ravel()].clip(0, 1))


class KnotFit:
    """The trend's coefficients have a ridge of `stiffness`. Columns from `first` on are the features."""

    def __init__(self, dictionary: Dictionary, style: Style, features: Array, stiffness: float) -> None:
        self.dictionary = dictionary
        self.style = style
        self.features = features
        self.stiffness = stiffness
        cells = dictionary.cells
        trend = dictionary.trend if style.has_trend else dictionary.trend[:0]
        values = cells.whiten(feature_values(features, cells.u))
        self.x = np.concatenate([dictionary.lines[: style.powers], trend, values])
        self.first = style.powers + len(trend)
        self.gram = self.x @ self.x.T
        heights = np.where(features["kind"] == BUMP, dictionary.bump_ridge, 0)
        self.ridge = np.concatenate([np.zeros(style.powers), np.full(len(trend), stiffness), heights])
        self.ridge += JITTER * self.gram.diagonal() + 1e-100
        self.root = np.linalg.inv(np.linalg.cholesky(self.gram + np.diag(self.ridge)))  # root @ x is orthonormal
        self.beta = self.root @ (self.x @ dictionary.y) @ self.root
        self.variances = np.sum(self.root**2, axis=0)  # of the coefficients, over σ²
        self.residual = dictionary.y - self.beta @ self.x
        self.rss = max(float(self.residual @ self.residual) + cells.within, EXACT * cells.weight.sum())
        self.loss = self.rss + self.ridge @ self.beta**2

        self.df = self.first - self.ridge[: self.first] @ self.variances[: self.first]
        self.df += PARAMETERS[features["kind"]].sum()
        self.shape = DIMENSION_PRICE * self.df + dictionary.log_counts(features).sum()
        self.variance = self.rss / max(cells.n - self.df, 1)
        # RSS/σ² + 2 shape, in the form that needs no σ²
        self.score = cells.n * np.log(self.variance) - self.df + 2 * self.shape

    def __len__(self) -> int:
        return len(self.features)

    def spline(self) -> KnotSpline:
        return KnotSpline(self.style, self.features, self.ridge, self.beta, self.rss, self.df, self.shape, self.score)

    def having(self, features: Array) -> "KnotFit":
        return KnotFit(self.dictionary, self.style, features, self.stiffness)

    def prices(self, features: Array) -> Array:
        """What each feature must save of the RSS to pay its way."""
        shapes = DIMENSION_PRICE * PARAMETERS[features["kind"]] + self.dictionary.log_counts(features)
        return 2 * self.variance * shapes

    def gains(self) -> Array:
        """The fall in the RSS from adding each jump, and each corner."""
        dictionary = self.dictionary
        overlap = dictionary.products(self.root @ self.x)
        outside = dictionary.norms - np.einsum("ijk,ijk->jk", overlap, overlap)
        return dictionary.products(self.residual) ** 2 / np.where(outside > dictionary.floor, outside, np.inf)
