"""A cheap first fit, whose residuals show the noise: a robust ridge on lines, levels and a few broken lines."""

from dataclasses import replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, blocks, distinct, evenly, snap
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.folds import FOLDS
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.predictors import Linear
from penalize_cli.models.sums import Sum
from penalize_cli.noise.chance import price
from penalize_cli.noise.spread import broken_lines
from penalize_cli.terms.coding import NUMERIC, Coding

SAMPLE = 8000  # rows, whose residuals give a local sd to a few percent
MOST_COLUMNS = 150
MOST_BENDS = 8
NEWTON_STEPS = 2  # a third changes ρ very little
STRENGTHS = np.r_[np.geomspace(1e3, 1e-5, 17), 0]  # of the ridge, for each row
HUBER = 3  # times the ninth decile of the residuals' sizes, or 5σ: no row pulls harder than one so far off


@datatype
class Pilot:
    rows: Data
    coding: Coding
    function: Function
    fitted: Array
    unswayed: Array  # the same without the pull of each row's fold on the slopes, which would echo its noise
    leverage: Array
    is_straight: bool

    @classmethod
    def of(cls, rows: Data, may_bend: bool = True, is_robust: bool = True) -> Self:
        """By least squares, whatever the loss. It is meant for up to SAMPLE rows."""
        x = rows.matrix
        y = rows.response.values
        weights = np.ones(rows.n) if rows.mass is None else rows.mass / rows.mass.mean()
        coding = _coding(rows, x)
        lines = coding(x)
        beta, fitted, unswayed, leverage = _ridge(lines, y, weights, is_robust)
        knots = _bends(x, lines, coding, y - fitted) if may_bend else {}
        if knots:
            columns = np.hstack([lines, *(broken_lines(x[:, j], at) for j, at in knots.items())])
            beta, fitted, unswayed, leverage = _ridge(columns, y, weights, is_robust)
        slopes, *heights = np.split(beta[1:], np.cumsum([len(coding), *map(len, knots.values())])[:-1])
        parts: list[Function] = [Linear(coding, slopes, float(beta[0]))]
        for (j, at), values in zip(knots.items(), heights, strict=True):
            parts.append(Pieces(0.0, 1.0, at, np.c_[values[:-1], np.diff(values)], j))
        return cls(rows, coding, Sum(tuple(parts), np.ones(len(parts))), fitted, unswayed, leverage, not knots)

    @classmethod
    def under_loss(cls, rows: Data) -> Self:
        """With a link, of the working response: least squares on y itself would leave its curve in the residuals."""
        if not rows.loss.has_link:
            return cls.of(rows)
        response = Response.of(rows)
        predictor = rows.loss.link((response.softened(np.ones(rows.n)) if rows.loss.ends else response).y)
        for _ in range(NEWTON_STEPS):
            z, weights = response.working(predictor)
            pilot = cls.of(Data(rows.x, (Column("z", z),), Column("weight", weights), kept=rows.kept))
            predictor = pilot.fitted
        return pilot

    def on(self, rows: Data) -> Self:
        """The same fit at other rows, or at so many that none has a pull on it."""
        fitted = at_rows(self.function, rows)
        return replace(self, rows=rows, fitted=fitted, unswayed=fitted, leverage=np.zeros(rows.n))

    @property
    def is_exact(self) -> bool:
        return bool(np.abs(self.residuals).max() <= 1e-12 * np.abs(self.fitted).max())

    @property
    def residuals(self) -> Array:
        """Studentised: each has the variance of its row's noise."""
        return (self.rows.response.values - self.fitted) / np.sqrt(1 - self.leverage)

    @property
    def errors(self) -> Array:
        """Of each row's prediction by the others."""
        return (self.rows.response.values - self.fitted) / (1 - self.leverage)

    def nearest(self, asked: Data, count: int, apart: int = 0) -> Array:
        """For each row asked, the positions of its nearest rows in x that are over `apart` rows away in the file."""
        known = self.coding(self.rows.matrix)
        found = []
        for some in blocks(asked.n, len(known)):
            distances = snap(np.sum(known**2, axis=1) - 2 * self.coding(asked.block(some)) @ known.T)
            distances[np.abs(asked.rows[some, None] - self.rows.rows) <= apart] = np.inf
            found.append(np.argpartition(distances, count, axis=1)[:, :count])
        return np.vstack(found)


def _coding(rows: Data, x: Array) -> Coding:
    """Numbers and the commonest levels. Of very many, only those that go with y beyond chance."""
    pairs = []
    for j, column in enumerate(rows.x):
        if column.kind == "text":
            levels, counts = np.unique(column.values.astype(int), return_counts=True)
            pairs += [(j, level) for level in levels[np.argsort(-counts, kind="stable")[:MOST_COLUMNS]]]
        else:
            pairs.append((j, NUMERIC))
    owners, levels = np.array(pairs).T
    raw = x[:, owners]
    raw = np.where(levels == NUMERIC, raw, raw == levels)
    sd = raw.std(axis=0)
    coding = Coding(owners, levels, raw.mean(axis=0), np.where(levels == NUMERIC, sd, 0.5))
    varying = np.flatnonzero(np.ptp(raw, axis=0))
    if len(varying) <= MOST_COLUMNS:
        return coding.only(varying)
    y = rows.response.values
    ranks = np.searchsorted(np.sort(y), y).astype(float)
    scores = np.abs((ranks - ranks.mean()) @ raw)[varying] / sd[varying]
    best = np.argsort(-scores)[:MOST_COLUMNS]
    return coding.only(varying[best[scores[best] > ranks.std() * np.sqrt(2 * rows.n * np.log(len(varying)))]])


def _ridge(columns: Array, y: Array, weights: Array, is_robust: bool) -> tuple[Array, Array, Array, Array]:
    """The intercept and coefficients, then `fitted`, `unswayed` and `leverage`. The strength is chosen by GCV."""
    n = len(y)
    root = np.sqrt(weights)
    centre = weights @ columns / n
    centred = (columns - centre) * root[:, None]
    squares, vectors = np.linalg.eigh(centred.T @ centred)
    full = squares > 1e-10 * squares.max(initial=0)
    rotation = vectors[:, full] / np.sqrt(squares[full])
    basis = centred @ rotation
    shrinkages = squares[full] / (squares[full] + n * STRENGTHS[:, None])
    shrinkages = shrinkages[shrinkages.sum(axis=1) < n / 2]
    clipped = y
    for _ in range(60 if is_robust else 1):
        mean = weights @ clipped / n
        target = (clipped - mean) * root
        projection = target @ basis
        rss = np.sum((target - basis @ projection) ** 2) + (1 - shrinkages) ** 2 @ projection**2
        shrinkage = shrinkages[np.argmin(rss / (n - 1 - shrinkages.sum(axis=1)) ** 2)]
        fitted = mean + basis @ (shrinkage * projection) / root
        reach = HUBER * np.sort(np.abs(y - fitted) * root)[-1 - n // 10] / root
        before = clipped
        clipped = np.clip(y, fitted - reach, fitted + reach)
        if np.all(np.abs(clipped - before) <= reach / 10):
            break
    beta = rotation @ (shrinkage * projection)
    leverage = np.minimum(weights / n + basis**2 @ shrinkage, 0.99)
    # Whole folds are left out, to first order. Left out singly, rows of like x would line up by their own noise.
    errors = (clipped - fitted) * root / (1 - leverage) * FOLDS / (FOLDS - 1)
    unswayed = fitted.copy()
    for fold in (slice(k, None, FOLDS) for k in range(FOLDS)):
        unswayed[fold] -= basis[fold] @ (shrinkage * (errors[fold] @ basis[fold])) / root[fold]
    return np.r_[mean - centre @ beta, beta], fitted, unswayed, leverage


def _bends(x: Array, lines: Array, coding: Coding, residuals: Array) -> dict[int, Array]:
    """Knots for the predictors along which the residuals' means differ beyond chance, by a χ² on eight bins."""
    n = len(residuals)
    bound = HUBER * np.sort(np.abs(residuals))[-1 - n // 10]
    residuals = np.clip(residuals, -bound, bound)
    residuals -= residuals.mean()
    gains = np.zeros(len(coding))
    for k in np.flatnonzero(coding.levels == NUMERIC):
        bins = np.clip(snap(2 * lines[:, k]) + 4, 0, 7).astype(int)
        gains[k] = np.sum(np.bincount(bins, residuals) ** 2 / np.bincount(bins).clip(1))
    best = np.argsort(-gains)[:MOST_BENDS]
    bent = coding.owners[best[gains[best] > (6 + 2 * price(n)) * residuals.var()]]
    quantiles = evenly(n, int(np.clip(n / 30, 4, 12)))
    knots = {int(j): distinct(np.sort(x[:, j])[quantiles]) for j in bent}
    return {j: at for j, at in knots.items() if len(at) > 2}
