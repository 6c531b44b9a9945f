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
from penalize_cli.losses.response import Response
from penalize_cli.models.path import Estimates
from penalize_cli.noise.model import Noise
from penalize_cli.selection.regression import Fit, Regression
from penalize_cli.solvers.matrix import inverse_root

MOST_CELLS = 1_000_000  # of the rows that tell how far the sandwich exceeds the model


def coefficient_fields(estimates: Estimates, regression: Regression[Any]) -> dict[str, Any]:
    rows = regression.fit.rows
    noise = regression.noise
    estimates = _moved(estimates, regression.fit)
    contrasts = _contrasts(estimates, rows.loss.width)
    values = estimates.coefficients.ravel() @ contrasts
    root = inverse_root(estimates.information, estimates.strengths)
    variances = estimates.dispersion * np.sum((root.T @ contrasts) ** 2, axis=0)
    sample = rows.take(evenly(rows.n, MOST_CELLS // len(contrasts)))
    group_variance = float(np.mean(regression.groups.variances[-1])) if regression.groups else 0.0
    if regression.groups:
        sample = noise.whitened(regression.groups.taken_from(regression.data).without(noise.set_aside))
        group_variance = regression.groups.variance
    variances *= _sandwich(estimates, sample, contrasts, sample.size / rows.size, group_variance)
    errors = np.sqrt(variances * _dependence(estimates, rows, contrasts, noise))
    freedom = numbered(rows.group.values).max() if rows.group else (rows.size - len(values)) / max(noise.inflation, 1)
    margins = _student(max(freedom, 1)) * errors

    terms = []
    for name, value, error, margin in zip(_names(estimates, rows), values, errors, margins, strict=True):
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


def _moved(estimates: Estimates, fit: Fit[Any]) -> Estimates:
    coefficients = fit.factor * estimates.coefficients
    coefficients[0] += fit.shift
    return replace(estimates, coefficients=coefficients, dispersion=fit.factor**2 * estimates.dispersion)


def _student(freedom: float) -> float:
    """The 97.5% quantile. Fisher's expansion is good to 10⁻⁴ past 20, and spares most runs a slow import."""
    if freedom > 20:
        return 1.959964 + 2.372272 / freedom + 2.822499 / freedom**2 + 2.55585 / freedom**3
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


def _contrasts(estimates: Estimates, width: int) -> Array:
    """A column for each reported coefficient: in the predictors' own units, and for each class against the first."""
    coding = estimates.coding
    units = np.diag(np.r_[1, 1 / coding.scales])
    units[1:, 0] = -coding.means / coding.scales
    classes = np.eye(1) if width == 1 else np.eye(width)[1:] - np.eye(width)[0]
    return np.hstack([np.kron(units, row[:, None]) for row in classes])


def _names(estimates: Estimates, rows: Data) -> list[str]:
    names = ["(intercept)", *estimates.names]
    return names if rows.loss.width == 1 else [f"{k}: {name}" for k in rows.response.levels[1:] for name in names]


def _design(estimates: Estimates, rows: Data) -> Array:
    return np.column_stack([np.ones(rows.n), estimates.coding(rows.matrix)])


def _dependence(estimates: Estimates, rows: Data, contrasts: Array, noise: Noise) -> Array | float:
    """How AR(1) noise multiplies each variance: its spectrum, averaged over that of the coefficient's weights on y."""
    if not noise.rho or rows.loss.width > 1:
        return 1.0
    order = np.arange(rows.n) if noise.along_x else np.argsort(rows.rows)
    run = rows.take(order[: MOST_CELLS // len(contrasts)])
    root = inverse_root(estimates.information, estimates.strengths)
    weights = _design(estimates, run) @ root @ (root.T @ contrasts)
    power = np.abs(np.fft.fft(weights, 2 * run.n, axis=0)) ** 2
    spectrum = (1 - noise.rho**2) / (1 + noise.rho**2 - 2 * noise.rho * np.cos(np.pi * np.arange(2 * run.n) / run.n))
    return np.maximum(spectrum @ power / power.sum(axis=0).clip(1e-300), 1)


def _sandwich(estimates: Estimates, rows: Data, contrasts: Array, share: float, group_variance: float) -> Array:
    """From a `share` of the rows, the ratio of each variance to the one that the model gives for unrelated rows.

    A unit is a row, or a group whose shrunken effect has been taken out.
    """
    response = Response.of(rows)
    x = _design(estimates, rows)
    mean = rows.loss.mean(x @ estimates.coefficients + response.offset)
    dispersion = estimates.dispersion if rows.group else response.dispersion(mean, contrasts.shape[1])
    hessians = response.weights[:, None, None] * rows.loss.hessians(response.y, mean)
    size = len(contrasts)
    information = np.einsum("ia,ikl,ib->akbl", x, hessians, x, optimize=True).reshape(size, size)
    strengths = share * estimates.strengths
    plain = dispersion * np.sum((inverse_root(information, strengths).T @ contrasts) ** 2, axis=0)

    # For each unit: its score, its curvature, and the cross terms of the coefficients with a shift of it alone.
    scores = (x[:, :, None] * response.scores(mean).reshape(rows.n, 1, -1)).reshape(rows.n, size)
    cross = (x[:, :, None, None] * hessians[:, None]).reshape(rows.n, size, -1)
    if rows.group:
        units = numbered(rows.group.values)
        scores, cross, hessians = (_totals(units, values) for values in (scores, cross, hessians))
        prior = dispersion / max(group_variance, 1e-12 * dispersion) * np.eye(rows.loss.width)
        absorbed = cross @ np.linalg.inv(hessians + prior)
        information -= np.einsum("gak,gbk->ab", absorbed, cross, optimize=True)
        left = np.eye(rows.loss.width) - np.linalg.solve(hessians + prior, hessians)
    else:
        scores /= np.sqrt(response.counts)[:, None]
        left = np.eye(rows.loss.width) / response.counts[:, None, None]
    root = inverse_root(information, strengths)
    spread = np.einsum("gak,ar->grk", cross, root, optimize=True)
    leverage = np.einsum("grk,gkl,grl->g", spread, left @ _inverses(hessians), spread) / rows.loss.rank
    influence = scores @ (root @ (root.T @ contrasts))
    robust = 1 / (1 - leverage.clip(0, 0.99)) @ influence**2
    modelled = dispersion * np.sum((root.T @ contrasts) ** 2, axis=0)
    own = modelled if rows.loss.is_quadratic else plain  # least squares has allowed for the groups by itself
    return np.maximum(np.maximum(robust, modelled) / own.clip(1e-300), 1)


def _totals(units: Array, values: Array) -> Array:
    totals = np.zeros((units.max() + 1, *values.shape[1:]))
    np.add.at(totals, units, values)
    return totals


def _inverses(matrices: Array) -> Array:
    return 1 / matrices if matrices.shape[1] == 1 else np.linalg.pinv(matrices, 1e-10, hermitian=True)
