"""Choosing among predictors: `nested` takes them in order, `stepwise` and `lasso` search."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing, plural
from penalize_cli.families.options import SlopeOptions
from penalize_cli.families.regression import least_squares
from penalize_cli.models.path import ModelPath
from penalize_cli.solvers.least_squares import COLLINEAR, GrowingFit, Predictors, Triangle
from penalize_cli.terms.shapes import Shape

SEARCH_SHAPE = "D*(2+log(p/D))"
FREEDOM = 20  # with this many rows to spare, the full model gives the noise variance


def _linear_models(
    predictors: Predictors, labels: list[str], supports: Sequence[Array], rss: Array, fit: Callable[[int], Array]
) -> ModelPath:
    """`fit` gives the standardised coefficients of a candidate, whose columns are its support."""
    found = least_squares(
        predictors.data,
        labels,
        np.array([len(support) + 1 for support in supports]),
        rss,
        lambda points, which: predictors.combine(points, np.array([fit(i) for i in which])),
        lambda i: predictors.in_original_units(fit(i), supports[i]),
    )
    return replace(found, variables={"p": len(predictors)}, notes=predictors.notes)


def nested(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """The first 0, 1, 2, … predictors. A text predictor enters as one block."""
    predictors = Predictors(data)
    most = min(len(predictors), data.n - 3 if len(predictors) <= data.n - 3 else data.n // 2)
    fit, labels, counts, redundant = GrowingFit(Triangle.of(predictors), most), ["intercept only"], [0], []
    owners = np.unique(predictors.owners)
    for owner in owners[:size]:
        block = np.flatnonzero(predictors.owners == owner)
        if len(fit) + len(block) > most:
            break
        if sum(fit.add(column) for column in block.tolist()):
            labels.append(f"up to {data.x[owner].name}")
            counts.append(len(fit))
        else:
            redundant.append(data.x[owner].name)
    if len(counts) == 1:
        raise InputError(f"too few rows: {data.n} cannot fit even the first predictor")
    if redundant:
        text = f"Left out columns that the earlier ones determine: {listing(redundant)}."
        predictors.notes.append(Message("collinear", text))
    supports = [np.array(fit.columns[:count], int) for count in counts]
    rss = np.array(fit.rss)[counts]
    found = _linear_models(predictors, labels, supports, rss, lambda i: fit.coefficients(counts[i]))
    complete = len(counts) - 1 + len(redundant) == len(owners)
    # With every predictor in, what is left is noise: no slope can tell its variance better.
    return replace(found, complete=complete, has_tail=not (complete and data.n - len(fit) >= FREEDOM))


def _searched(
    predictors: Predictors, triangle: Triangle, supports: Sequence[Array], rss: Array, variance: float | None
) -> ModelPath:
    """Candidates from a search, whose shape pays for it. `variance` is the full model's, if it has one."""

    def fit(i: int) -> Array:
        beta = np.zeros(len(predictors))
        beta[supports[i]] = np.linalg.lstsq(triangle.x[:, supports[i]], triangle.y)[0]
        return beta

    sizes, n = np.array([len(support) for support in supports]), predictors.data.n
    found = _linear_models(predictors, [plural(size, "variable") for size in sizes], supports, rss, fit)
    variance = variance or _settled_variance(sizes, rss, n, len(predictors))
    cp = {"cp": found.contrast + 2 * variance * sizes / n}
    return replace(
        found,
        complexity=sizes,
        shape=Shape.parse(SEARCH_SHAPE).evaluate({"D": sizes, "p": len(predictors)}),
        shape_name=SEARCH_SHAPE,
        rules={name: found.rules[name] for name in ("aic", "bic")} | cp,
        residual=variance / n,
        has_tail=False,
        complete=sizes[-1] >= np.linalg.matrix_rank(triangle.x, rtol=COLLINEAR),
    )


def _full_variance(triangle: Triangle, n: int) -> float | None:
    """The noise variance from the model with every predictor, if that leaves enough rows."""
    p = triangle.x.shape[1]
    if n - p - 1 < min(FREEDOM, p):
        return None
    beta, _, rank, _ = np.linalg.lstsq(triangle.x, triangle.y, rcond=COLLINEAR)
    return float(np.sum((triangle.y - triangle.x @ beta) ** 2) / (n - rank - 1))


def _settled_variance(sizes: Array, rss: Array, n: int, p: int) -> float:
    """The noise variance where the search stops finding more than noise would offer.

    Among p idle predictors, the best lowers n log(RSS) by about 2 log p. Further on a search eats the
    noise itself, the residuals shrink geometrically, and their slope says nothing about the variance.
    """
    early = sizes <= max(1, n / np.log(max(p, 3)) / 1.5)
    score = (n - sizes) * np.log(np.maximum(rss, 1e-300) / rss[0]) + 2 * np.log(p) * sizes
    settled = int(np.argmin(score[early]))
    return float(rss[settled] / (n - sizes[settled] - 1))


def stepwise(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """Forward selection: each step adds the column that lowers the residual sum of squares the most."""
    predictors = Predictors(data)
    triangle = Triangle.of(predictors)
    variance = _full_variance(triangle, data.n)
    most = min(size, len(predictors), data.n if variance else data.n // 2)
    fit = GrowingFit(triangle, most)
    unexplained = np.full(len(predictors), float(data.n))  # each column's squared length outside the fit
    while len(fit) < most and (free := unexplained > 1e-10 * data.n).any():
        gains = np.where(free, (fit.residual @ triangle.x) ** 2 / np.where(free, unexplained, 1), -1)
        best = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))  # of equal columns, the first
        if fit.add(best):
            unexplained -= (fit.basis[len(fit) - 1] @ triangle.x) ** 2
        unexplained[best] = 0
    supports, rss = [np.array(fit.columns[:k], int) for k in range(len(fit) + 1)], np.array(fit.rss)
    return _searched(predictors, triangle, supports, rss, variance)


def lasso(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """The supports along the lasso's path, each refitted by least squares; the best of each size."""
    from sklearn.linear_model import lars_path

    predictors = Predictors(data)
    triangle = Triangle.of(predictors)
    variance = _full_variance(triangle, data.n)
    most = min(size, len(predictors), data.n if variance else data.n // 2)
    columns = _first_of_equals(triangle.x)
    # LARS has absolute tolerances, so it is given a problem of a fixed size.
    x, y = triangle.x[:, columns] / np.sqrt(data.n), 1e4 * triangle.y / np.linalg.norm(triangle.y)
    with warnings.catch_warnings(action="ignore"):
        path = lars_path(x, y, method="lasso", max_iter=2 * most + 10)[2]

    best: dict[int, tuple[float, Array]] = {0: (float(triangle.y @ triangle.y), np.empty(0, int))}
    fit = GrowingFit(triangle, most)
    for support in (columns[active] for active in (path[:, :-1] + path[:, 1:] != 0).T):
        if len(support) > most:
            break
        if not set(fit.columns) <= set(support):  # a variable has left: start afresh
            fit = GrowingFit(triangle, most)
        for column in np.setdiff1d(support, fit.columns):
            fit.add(column)
        if fit.rss[-1] < best.get(len(fit), (np.inf,))[0]:
            best[len(fit)] = fit.rss[-1], np.array(fit.columns)
    rss, supports = zip(*(best[count] for count in sorted(best)), strict=True)
    return _searched(predictors, triangle, supports, np.array(rss), variance)


def _first_of_equals(x: Array) -> Array:
    """The columns that do not repeat an earlier one, in other units or with the other sign."""
    probes = np.random.default_rng(0).standard_normal((3, len(x))) / np.linalg.norm(x[:, 0])
    return np.sort(np.unique(np.round(np.abs(probes @ x), 7), axis=1, return_index=True)[1])
