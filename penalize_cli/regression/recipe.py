"""Any method's regression under real noise: estimate the noise, select once on whitened rows, and judge the answer."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from penalize_cli.data.arrays import evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.copies import originals
from penalize_cli.data.dataset import Data
from penalize_cli.models.function import at_rows
from penalize_cli.models.model import Model
from penalize_cli.models.schema import Variable
from penalize_cli.noise.dependence import MOST_ROWS
from penalize_cli.noise.estimate import noise_of
from penalize_cli.noise.model import INDEPENDENT, Form, Noise
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.regression.bands import dispersion_of, size_columns, uncertainty_of, with_held_out_spread
from penalize_cli.regression.diagnostics import fit_doubts, noise_doubts
from penalize_cli.regression.held_out import stability_of
from penalize_cli.selection.regression import Evidence, Fit, Regression

Selector = Callable[[Data, Noise], Fit[Evidence]]  # on whitened rows, which for a curve are sorted
Recipe = Callable[[str, Data, Selector[Any], NoiseOptions, Form], Regression[Any]]

MOST_WRITTEN_OUT = 2_000_000  # observations, up to which counts become rows so that the noise can be read


def regress(
    family: str, data: Data, select: Selector[Evidence], options: NoiseOptions, form: Form = "smooth"
) -> Regression[Evidence]:
    def prepared(data: Data) -> tuple[Data, Noise]:
        rows = data.sorted() if data.is_curve else data
        return estimate_noise(rows, form) if options.noise == "auto" else (rows, INDEPENDENT)

    def regression_on(data: Data, rows: Data, noise: Noise) -> Regression[Evidence]:
        rows = rows.without(noise.set_aside)
        fit = with_mean_kept(select(noise.whitened(rows), noise), noise, rows)
        stability = stability_of(fit, noise, select, options) if options.stability else None
        return replace(judge(family, data, noise, fit, options), stability=stability)

    if not data.group:
        return regression_on(data, *prepared(data))
    from penalize_cli.regression.groups import pilot_of, with_groups

    # Outliers spoil the groups' effects, and so hide lesser ones, which show once the pilot's variance has fallen.
    noise = INDEPENDENT
    variance = np.inf
    while True:
        muted = noise.set_aside
        pilot = pilot_of(data, data.group, muted)
        rows, noise = prepared(pilot.taken_from(data))
        if np.array_equal(noise.set_aside, muted) or not pilot.fits[0].dispersion < variance / 2:
            break
        variance = pilot.fits[0].dispersion
    return with_groups(regression_on(pilot.taken_from(data), rows, noise), data, pilot)


def estimate_noise(data: Data, form: Form) -> tuple[Data, Noise]:
    """The distinct rows, which count their copies, and the noise that they show."""
    if data.counts and (data.size > MOST_WRITTEN_OUT or not data.loss.is_quadratic):  # a table of frequencies
        return data, INDEPENDENT
    if data.counts:
        data = replace(data.take(np.repeat(np.arange(data.n), data.counts.values.astype(int))), counts=None)
    has_ties = not (data.is_curve and np.diff(data.x[0].values).all())
    first = originals(data) if has_ties else np.empty(0, int)
    if np.all(first[1:] > first[:-1]):
        return data, noise_of(data, form)
    counts = np.bincount(first, minlength=data.n)
    rows = replace(data, counts=Column("count", 1.0 * counts)).take(np.flatnonzero(counts))
    noise = noise_of(rows, form)
    # A row goes with its copies. One with far more of them than the others have is no accident.
    original = np.where(counts[first] <= 2 * np.median(counts[counts > 0]), data.rows[first], 0)
    outliers = np.unique(data.rows[np.isin(original, noise.outliers)])
    far = np.unique(data.rows[np.isin(original, noise.far)])
    return rows, replace(noise, outliers=outliers, far=far, copies=data.n - rows.n)


def judge(family: str, data: Data, noise: Noise, fit: Fit[Evidence], options: NoiseOptions) -> Regression[Evidence]:
    """`data` are the rows as they were given, or a sample of them."""
    searches = options.noise == "auto"
    noise = with_held_out_spread(noise, fit, data)
    scale = float(np.sqrt(dispersion_of(fit, noise, data)))
    doubts = noise_doubts(noise, fit, data) + fit_doubts(fit, noise) if searches else []

    def model() -> Model:
        plain = Model.of(family, fit.label, data.without(noise.far), fit.function)
        sizes = tuple(map(Variable.of, size_columns(data)))
        uncertainty = uncertainty_of(fit, noise, scale, data, searches)
        return replace(plain, uncertainty=uncertainty, floor=data.floor, optional=sizes)

    return Regression(fit, data, noise, scale, doubts, cache(model), options.interval, data.floor)


def with_mean_kept(fit: Fit[Evidence], noise: Noise, rows: Data) -> Fit[Evidence]:
    """Estimated weights may move the mean of a fit, within chance. If they move it further, it is moved back.

    Under skewed noise none of it is chance, since a large y lowers its own weight.
    """
    if not (noise.log_sd and noise.weighted):
        return fit
    function = fit.function
    for some in (rows.take(evenly(rows.n, MOST_ROWS)), rows):  # the first mostly spares the second
        y = some.response.values
        mass = np.ones(some.n) if some.mass is None else some.mass
        residuals = mass * (y - at_rows(function, some))
        error = np.linalg.norm(residuals) or 1
        is_skewed = np.sqrt(some.n) * abs((residuals / error) ** 2 @ (residuals / error)) > 2
        if abs(residuals.sum()) < error * (0.2 if is_skewed else 2):
            return fit
    shift = float(residuals.sum() / mass.sum())
    mean = float(np.average(y, weights=mass))
    fit = replace(fit, make=lambda: function)
    if y.min() >= 0 and mean > shift:  # amounts are scaled, and so keep their sign
        return replace(fit, factor=mean / (mean - shift))
    return replace(fit, shift=shift)
