"""The coefficients of a linear model, with standard errors that allow for unequal noise, dependence and groups.

A variance is the model's own or the sandwich's, whichever is larger: from few rows, or from a level with no events,
a sandwich is far too small. The sandwich divides each squared score by one less its leverage (HC2).
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.folds import numbered
from penalize_cli.data.scales import student_quantile
from penalize_cli.losses.response import Response
from penalize_cli.models.path import Estimates
from penalize_cli.selection.regression import Fit, Regression
from penalize_cli.solvers.matrix import inverse_root

MOST_CELLS = 400_000  # of the rows that tell how far the sandwich exceeds the model


def coefficient_fields(estimates: Estimates, regression: Regression[Any]) -> dict[str, Any]:
    fit = regression.fit
    rows = fit.rows
    noise = regression.noise
    coefficients = fit.factor * estimates.coefficients
    coefficients[0] += fit.shift
    estimates = replace(estimates, coefficients=coefficients, dispersion=fit.factor**2 * estimates.dispersion)
    contrasts = _contrasts(estimates, rows.loss.width)
    values = coefficients.ravel() @ contrasts
    root = inverse_root(estimates.information, estimates.strengths)
    variances = estimates.dispersion * np.sum((root.T @ contrasts) ** 2, axis=0)
    variances *= _sandwich(estimates, regression, contrasts)
    if noise.rho and rows.loss.width == 1:
        order = np.arange(rows.n) if noise.along_x else np.argsort(rows.rows)
        run = _design(estimates, rows.take(order[: MOST_CELLS // len(contrasts)]))
        variances *= _dependence(run @ root @ (root.T @ contrasts), noise.rho)
    errors = np.sqrt(variances)
    freedom = numbered(rows.group.values).max() if rows.group else (rows.size - len(values)) / max(noise.inflation, 1)
    margins = student_quantile(max(freedom, 1), 0.975) * errors

    names = ["(intercept)", *estimates.names]
    if rows.loss.width > 1:
        names = [f"{level}: {name}" for level in rows.response.levels[1:] for name in names]
    terms = []
    for name, value, error, margin in zip(names, values, errors, margins, strict=True):
        term = {"name": name, "estimate": value, "se": error, "low": value - margin, "high": value + margin}
        if rows.loss.ratio:
            ratios = np.exp(np.clip([value, value - margin, value + margin], -700, 700))
            term |= dict(zip(("ratio", "ratio_low", "ratio_high"), ratios, strict=True))
        terms.append(term)
    allowed = ["unequal noise"]
    if noise.rho:
        allowed.append("dependence")
    if rows.group:
        allowed.append(f"the groups of {rows.group.name}")
    about = f"The 95% intervals allow for {' and '.join(allowed)}. {estimates.caveat}".strip()
    if rows.loss.width > 1:
        about += f' Each class is compared with "{rows.response.levels[0]}".'
    return {"terms": terms, "terms_note": about, "terms_ratio": rows.loss.ratio or None}


def moved_fields(fields: Mapping[str, Any], fit: Fit[Any]) -> dict[str, Any]:
    """Those of a candidate's parameters that change as the fit is moved to the mean of y."""
    moved: dict[str, Any] = {}
    if "intercept" in fields:
        moved["intercept"] = fit.factor * fields["intercept"] + fit.shift
    if "coefficients" in fields:
        moved["coefficients"] = {name: fit.factor * value for name, value in fields["coefficients"].items()}
    if leaves := fields.get("leaf_table"):
        moved["leaf_table"] = [leaf | {"fitted": fit.factor * leaf["fitted"] + fit.shift} for leaf in leaves]
    return moved


def _contrasts(estimates: Estimates, width: int) -> Array:
    """A column for each reported coefficient: in the predictors' own units, and for each class against the first."""
    coding = estimates.coding
    units = np.diag(np.r_[1, 1 / coding.scales])
    units[1:, 0] = -coding.means / coding.scales
    classes = np.eye(1) if width == 1 else np.eye(width)[1:] - np.eye(width)[0]
    return np.hstack([np.kron(units, row[:, None]) for row in classes])


def _design(estimates: Estimates, rows: Data) -> Array:
    return np.column_stack([np.ones(rows.n), estimates.coding(rows.matrix)])


def _dependence(weights: Array, rho: float) -> Array:
    """How AR(1) noise multiplies each variance: its spectrum, averaged over that of the coefficient's weights on y."""
    n = len(weights)
    power = np.abs(np.fft.fft(weights, 2 * n, axis=0)) ** 2
    spectrum = (1 - rho**2) / (1 + rho**2 - 2 * rho * np.cos(np.pi * np.arange(2 * n) / n))
    return np.maximum(spectrum @ power / power.sum(axis=0).clip(1e-300), 1)


def _sandwich(estimates: Estimates, regression: Regression[Any], contrasts: Array) -> Array:
    """The ratio of each variance to the one that the model gives. A unit is a row or, less its effect, a group."""
    size = len(contrasts)
    every = regression.fit.rows
    rows = every.take(evenly(every.n, max(MOST_CELLS // size, 10 * size)))
    if groups := regression.groups:
        rows = regression.noise.whitened(groups.taken_from(regression.data).without(regression.noise.set_aside))
    strengths = estimates.strengths * rows.size / every.size
    response = Response.of(rows)
    x = _design(estimates, rows)
    mean = rows.loss.mean(x @ estimates.coefficients + response.offset)
    dispersion = estimates.dispersion if groups else response.dispersion(mean, contrasts.shape[1])

    # For each unit: its score, its curvature, and the cross terms of a shift of it alone with the coefficients.
    scores = (x[:, :, None] * response.scores(mean).reshape(rows.n, 1, -1)).reshape(rows.n, size)
    hessians = response.weights[:, None, None] * rows.loss.hessians(response.y, mean)
    cross = (x[:, None, :, None] * hessians[:, :, None]).reshape(rows.n, -1, size)
    information = (x.T @ cross.reshape(rows.n, -1)).reshape(size, size)
    root = own = inverse_root(information, strengths)
    if groups and rows.group:
        units = numbered(rows.group.values)
        scores, cross, hessians = (_totals(units, values) for values in (scores, cross, hessians))
        prior = dispersion / max(groups.variance, 1e-12 * dispersion) * np.eye(rows.loss.width)
        shrunken = np.linalg.inv(hessians + prior)
        # A Newton step takes each effect to its mode under these weights, where a group's score is free of it.
        firsts = np.unique(units, return_index=True)[1]
        effects = groups.effects[groups.of_rows({rows.group.name: rows.group.take(firsts)}, len(firsts))]
        slopes = scores[:, : rows.loss.width] - (effects - effects.mean(axis=0)).reshape(len(firsts), -1) @ prior
        scores -= np.einsum("gk,gkl,gls->gs", slopes, shrunken, cross)
        root = inverse_root(information - cross.reshape(-1, size).T @ (shrunken @ cross).reshape(-1, size), strengths)
        own = inverse_root(estimates.information * rows.size / every.size, strengths)  # which may allow for them too
        inner = _inverses(hessians) - shrunken
    else:
        scores /= np.sqrt(response.counts)[:, None]
        inner = _inverses(hessians) / response.counts[:, None, None]
    spread = (cross.reshape(-1, size) @ root).reshape(*cross.shape[:2], -1)
    leverage = np.einsum("gkr,gkl,glr->g", spread, inner, spread) / rows.loss.rank
    robust = 1 / (1 - leverage.clip(0, 0.99)) @ (scores @ (root @ (root.T @ contrasts))) ** 2
    modelled, plain = (dispersion * np.sum((each.T @ contrasts) ** 2, axis=0) for each in (root, own))
    return np.maximum(np.maximum(robust, modelled) / plain.clip(1e-300), 1)


def _totals(units: Array, values: Array) -> Array:
    totals = np.zeros((units.max() + 1, *values.shape[1:]))
    np.add.at(totals, units, values)
    return totals


def _inverses(matrices: Array) -> Array:
    return 1 / matrices if matrices.shape[1] == 1 else np.linalg.pinv(matrices, 1e-10, hermitian=True)
