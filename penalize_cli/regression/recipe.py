"""Any method's regression under real noise: find the noise, select on whitened rows, and judge the answer."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt
from penalize_cli.data.errors import InputError
from penalize_cli.losses import LIKELIHOODS
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.model import Model
from penalize_cli.models.predictors import Tree
from penalize_cli.noise.dependence import MOST_ROWS
from penalize_cli.noise.estimate import along_rows, noise_of_curve, noise_of_residuals
from penalize_cli.noise.leverage import far_rows
from penalize_cli.noise.model import INDEPENDENT, Noise
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.noise.repeats import without_copies
from penalize_cli.regression import diagnostics
from penalize_cli.regression.bands import uncertainty_of
from penalize_cli.regression.stability import stability_of
from penalize_cli.selection.regression import Evidence, Fit, Regression

Selector = Callable[[Data, Noise], Fit[Evidence]]  # on whitened rows, which for a curve are sorted

MOST_EXPANDED = 2_000_000  # observations, up to which counts are written out so that the noise can be read
WORTH_REFITTING = 1.1  # an inflation of the penalty


def regress(family: str, data: Data, select: Selector[Evidence], options: NoiseOptions) -> Regression[Evidence]:
    if options.noise == "auto":
        fit, noise = _without_copies_or_far_rows(data, select)
    else:
        fit, noise = select(_in_order(data), Noise()), Noise()
    return regression_of(family, data, fit, noise, select, options)


def regression_of(
    family: str, data: Data, fit: Fit[Evidence], noise: Noise, select: Selector[Evidence], options: NoiseOptions
) -> Regression[Evidence]:
    rows, n = fit.rows, fit.rows.size
    # The contrast is a mean under weights of mean 1; `scale` is the sd at a weight of 1 as they are written.
    spare = max(n - float(noise.effective(np.array(fit.freedom), n)), 1)
    counts = rows.counts.values if rows.counts else None
    weight = np.average(rows.weights.values, weights=counts) if rows.weights else 1
    scale = float(np.sqrt(max(fit.contrast, 0) * n / spare * weight))
    if not noise.weighted:
        scale = float(np.sqrt(_rss(fit.function, rows, noise) / spare))

    doubts = []
    if options.noise == "auto":
        sd = noise.relative_sd(replace(data.take(evenly(data.n, MOST_ROWS)), weights=None))
        doubts = diagnostics.noise_doubts(noise, n + len(noise.outliers), float(sd.max() / sd.min()))
        doubts += _crowd_doubts(fit, data, noise)
        doubts += diagnostics.absurd_doubts(rows) or _residual_doubts(fit, noise)

    def model() -> Model:
        some = data.take(evenly(data.n, 10 * MOST_ROWS)).without(noise.far)
        residuals = residuals_of(means_of(fit.function, some), some, noise) / (scale or 1) * np.sqrt(n / spare)
        usual = float(data.weights.values.mean()) if data.weights else 1.0
        plain = Model.of(family, fit.label, data.without(noise.far), fit.function)
        return replace(plain, uncertainty=uncertainty_of(fit, noise, scale, residuals, usual))

    stability = stability_of(fit, noise, select, options) if options.stability else None
    return Regression(fit, data, noise, scale, doubts, cache(model), options.interval, stability)


def _in_order(data: Data) -> Data:
    return data.sorted() if data.is_curve else data


def _without_copies_or_far_rows(data: Data, select: Selector[Evidence]) -> tuple[Fit[Evidence], Noise]:
    rows = without_copies(data)
    copies = data.size - rows.size
    if rows.counts and rows.size <= MOST_EXPANDED:
        rows = replace(rows.take(np.repeat(np.arange(rows.n), rows.counts.values.astype(int))), counts=None)
    fit, noise = _allowing_for_noise(rows, select)
    # A smoother of many predictors selects nothing, and without the far rows it would extrapolate to the next ones.
    if len(far := far_rows(rows, only_absurd=not (rows.is_curve or fit.choice.label))):
        try:
            inner, inner_noise = _allowing_for_noise(rows.without(far), select)
        except InputError:  # the others alone cannot be fitted, as when only the far rows differ in y
            return fit, replace(noise, copies=copies)
        # They stay if the others are fitted as well, to within a 3σ row each, and no parameter is spent on one or
        # two of them: several that agree with each other are evidence like any other.
        others = Response.of(inner.rows)
        ours, theirs = (others.deviance(means_of(f.function, inner.rows)) for f in (inner, fit))
        added, new = (
            fit.choice.complexity - inner.choice.complexity,
            {*fit.choice.variables} - {*inner.choice.variables},
        )
        is_lean = fit.choice.is_like(inner.choice) or max(added, len(new)) <= (len(far) - 1) // 3
        if not (is_lean and theirs <= ours * (1 + 9 * len(far) / inner.rows.n)):
            fit, noise = inner, replace(inner_noise, far=far)
    return fit, replace(noise, copies=copies)


def _allowing_for_noise(data: Data, select: Selector[Evidence]) -> tuple[Fit[Evidence], Noise]:
    rows, noise = _in_order(data), Noise()
    if data.counts:
        return select(rows, noise), noise
    if data.is_curve:
        noise = noise_of_curve(rows)
    fit = select(noise.whitened(rows), noise)
    if not data.is_curve and data.likelihood == "gaussian":
        fit, noise = _from_residuals(fit, select)
    if not noise.rho and not (data.is_curve and _is_monotone(data.x[0].values)):
        start = data.take(np.arange(min(data.n, MOST_ROWS))).without(noise.outliers)
        residuals = residuals_of(means_of(fit.function, start), start, noise)
        noise = along_rows(noise, start, residuals) if _is_noise(residuals, start) else noise
        if noise.inflation > WORTH_REFITTING:
            return select(fit.rows, noise), noise
        noise = replace(noise, inflation=1.0)
    return fit, noise


def _from_residuals(plain: Fit[Evidence], select: Selector[Evidence]) -> tuple[Fit[Evidence], Noise]:
    data = plain.rows
    noise, aside = noise_of_residuals(data, plain.function, means_of(plain.function, data)), data.rows[:0]
    for read_again in (True, True, False):  # outliers spoil a fit, whose residuals then blame sound rows too
        if np.array_equal(noise.outliers, aside):
            break
        plain, aside = select(data.without(noise.outliers), INDEPENDENT), noise.outliers
        noise = noise_of_residuals(data, plain.function, means_of(plain.function, data)) if read_again else noise
    if noise.log_sd is None:
        return plain, noise
    weighted = select(noise.whitened(data), noise)
    # Cp cannot count the search of a tree.
    if isinstance(plain.function, Tree) or weights_pay(plain, weighted, noise, plain.rows):
        return weighted, noise
    return plain, replace(noise, weighted=False)


def weights_pay(plain: Fit[Evidence], weighted: Fit[Evidence], noise: Noise, sample: Data) -> bool:
    """By Cp for the unweighted loss. Weights lower the variance, but bias a model whose form is not quite right."""
    rows = plain.rows
    ratios = (noise.relative_sd(sample) / INDEPENDENT.relative_sd(sample)) ** 2
    ours, theirs = (_rss(fit.function, rows) for fit in (weighted, plain))
    variance, efficiency = theirs / max(rows.size - plain.freedom, 1), ratios.mean() * np.mean(1 / ratios)
    return bool(ours + 2 * variance * weighted.freedom / efficiency <= theirs + 2 * variance * plain.freedom)


def _rss(function: Function, rows: Data, noise: Noise = INDEPENDENT) -> float:
    squares = residuals_of(means_of(function, rows), rows, noise) ** 2
    return float(np.sum(squares * rows.counts.values if rows.counts else squares))


def _is_monotone(x: Array) -> bool:
    return bool(np.all(x[1:] >= x[:-1]) or np.all(x[1:] <= x[:-1]))


def means_of(function: Function, data: Data) -> Array:
    return LIKELIHOODS[data.likelihood].mean(at_rows(function, data))


def residuals_of(means: Array, data: Data, noise: Noise = INDEPENDENT) -> Array:
    """Pearson's, over each row's relative sd."""
    units = data.trials or data.exposure
    variance = LIKELIHOODS[data.likelihood].variance(means) / (units.values if units else 1)
    return (data.y[0].values - means) / np.sqrt(variance) / noise.relative_sd(data)


def _is_noise(residuals: Array, data: Data) -> bool:
    """Not so those of an exact fit, nor those of outcomes that a fit separates, whose squares are far below 1."""
    return bool(np.mean(residuals**2) > (1e-9 * data.y[0].values.var() if data.likelihood == "gaussian" else 0.5))


def _crowd_doubts(fit: Fit[Evidence], data: Data, noise: Noise) -> list[Doubt]:
    if not len(noise.outliers) or not len(wild := np.flatnonzero(np.isin(data.rows, noise.outliers))):
        return []
    aside = data.take(wild)
    return diagnostics.crowd_doubts(data, wild, aside.y[0].values - means_of(fit.function, aside))


def _residual_doubts(fit: Fit[Evidence], noise: Noise) -> list[Doubt]:
    rows = fit.rows
    if rows.n > MOST_ROWS:  # some runs of rows, which keep their neighbours
        rows = rows.take((evenly(rows.n - 499, MOST_ROWS // 500)[:, None] + np.arange(500)).ravel())
    doubts = diagnostics.fit_doubts(fit, rows, means := means_of(fit.function, rows))
    if rows.is_curve and not doubts and _is_noise(residuals := residuals_of(means, rows), rows):
        return diagnostics.leftover_doubts(rows.x[0].values, residuals, noise)
    return doubts
