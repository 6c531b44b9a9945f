"""`slope` with `family=auto`: estimate the noise once, take the best model of each family, and average them."""

from dataclasses import replace
from functools import cache

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.families.auto import entries
from penalize_cli.families.catalogue import FAMILIES
from penalize_cli.families.searched import settled
from penalize_cli.likelihoods.response import Response
from penalize_cli.methods.slope_options import SlopeOptions
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath
from penalize_cli.models.sums import Sum
from penalize_cli.noise.model import Noise
from penalize_cli.selection.average import Averaged, Part, root_deviances
from penalize_cli.selection.calibrate import EXACT, Calibration
from penalize_cli.selection.regression import Choice, Fit
from penalize_cli.selection.weights import best_alone, exponential_weights

LEANING_ROWS = 50_000  # past this, no few rows hold enough of the criterion to change the weights
MOST_LEVERAGE = 0.95  # the only row of a level has 1, and tells nothing by being left out


def fit_average(options: SlopeOptions, rows: Data, noise: Noise) -> Fit[tuple[ModelPath, Calibration]]:
    """On whitened rows, which for a curve are sorted."""
    fitted = _tempered(rows, noise)
    averaged, doubts = _averaged(options, fitted, noise)
    path, calibration = averaged.listed(options.factor)
    label, df, weights = path.labels[0], float(path.complexity[0]), averaged.average.weights
    function, contrast = averaged.function(weights), float(path.contrast[0])
    if fitted is not rows:
        contrast = Response.of(rows).deviance(_at_rows(function, rows)) / rows.size

    @cache
    def variance() -> Function:
        return Sum((averaged.variance(weights),), np.array([path.contrast[0] / contrast if contrast else 1.0]))

    def rougher() -> tuple[Function, Function]:
        """None is needed: the other families show the bias, and the variance holds their spread."""
        return function, variance()

    # On a table, only a model that was judged by leave-one-out can come near the rows, and that is no fault.
    choice = Choice(df if rows.is_curve else min(df, rows.size / 2), None)
    evidence = path.knowing(*doubts), calibration
    return Fit(evidence, rows, label, choice, df, contrast, lambda: function, variance, rougher)


def _tempered(rows: Data, noise: Noise) -> Data:
    """A table's rows weighted by 1/sd where the variance was found to vary, and not by 1/variance.

    No family is exactly right for a table, and full weights move its misfit to the noisy rows, which hold most of the
    error of prediction.
    """
    if rows.is_curve or noise.log_sd is None or rows.weights is None:
        return rows
    return replace(rows, weights=Column("weight", rows.weights.values * np.exp(_at_rows(noise.log_sd, rows))))


def _averaged(options: SlopeOptions, rows: Data, noise: Noise) -> tuple[Averaged, list[Doubt]]:
    """Under dependence along x the families are compared on whitened residuals; under any other, by dearer shapes."""
    response, n = Response.of(rows), rows.size
    rho = noise.rho if noise.along_x and rows.likelihood == "gaussian" else 0.0
    built, doubts = entries(FAMILIES, rows, options, rho)
    dearer = [entry.shape * _inflation(entry.path, noise) for entry in built]
    own = [entry.shape if rho and entry.whitens else shape for entry, shape in zip(built, dearer, strict=True)]
    common = [entry.shape for entry in built] if rho else dearer

    @cache
    def part(k: int, index: int) -> Part:
        model = built[k].path.model
        assert model
        function = model(index)
        predictor = _at_rows(function, rows)
        residuals = np.nan_to_num(root_deviances(response, predictor, rho), nan=1e100, posinf=1e100, neginf=1e100)
        return Part(built[k].family, built[k].path, index, function, predictor, residuals)

    dispersions, dispersion = np.ones(len(built)), 1.0  # a yes or no has none to estimate
    if not (rows.likelihood == "binomial" and np.isin(response.y, (0, 1)).all()):
        pilots = [part(k, settled(n * e.path.contrast, e.path.complexity, own[k], n)) for k, e in enumerate(built)]
        dispersions = np.array([_dispersion(response, pilot) for pilot in pilots])
        # That of the best model, since the least of them would overfit.
        totals = np.array([(p.deviance, p.df, common[k][p.index]) for k, p in enumerate(pilots)])
        dispersion = float(dispersions[settled(totals[:, 0], totals[:, 1], totals[:, 2], n)])
    # A curve is judged at its own x. New rows of a table have new x, where what a family misses acts as more noise.
    prices = np.full(len(built), dispersion) if rows.is_curve else np.maximum(dispersions, dispersion)
    for k, entry in enumerate(built):
        prices[k] = options.factor * (n * (entry.path.traits.residual or 0) if entry.member.left_out else prices[k])
    parts = [part(k, int(np.nanargmin(n * e.path.contrast + prices[k] * own[k]))) for k, e in enumerate(built)]
    part.cache_clear()

    criteria = np.array([p.deviance + prices[k] * common[k][p.index] for k, p in enumerate(parts)])
    for k, entry in enumerate(built):
        if not (entry.whitens or entry.member.left_out):  # their variance is no leverage
            criteria[k] += options.factor / 2 * _leaning(rows, response, parts[k], prices[k] / options.factor)
    criteria /= dispersion
    order = np.argsort(criteria.round(6), kind="stable")  # several families may offer the same constant or line
    parts, criteria = [parts[k] for k in order], criteria[order]
    exact = bool(dispersion <= _least_dispersion(response) and 2 * parts[0].df <= n)
    average = best_alone(criteria)
    if options.average and not exact:
        average = exponential_weights(criteria, np.array([p.residuals for p in parts]))
    doubts += [note("exact-fit", model=parts[0].label)] * exact + _doubts(parts, average.weights, options)
    return Averaged(rows, response, rho, dispersion, parts, criteria, average), doubts


def _inflation(path: ModelPath, noise: Noise) -> Array:
    """Of the noise that each candidate takes in, by dependence."""
    df = np.maximum(path.complexity, 1e-9)
    return np.maximum(noise.effective(df, path.n or 1) / df, 1)


def _leaning(rows: Data, response: Response, part: Part, dispersion: float) -> float:
    """What leaving out each row costs beyond what equal noise would: a fit that leans on a few rows pays for them."""
    if part.path.variance is None or rows.n > LEANING_ROWS:
        return 0.0
    information = response.weights * response.likelihood.variance(response.likelihood.mean(part.predictor))
    leverage = (information * _at_rows(part.path.variance(part.index), rows) / response.counts).clip(0, MOST_LEVERAGE)
    expected = (
        dispersion
        * (1 - leverage)
        * response.counts
        * min(1, part.deviance / dispersion / max(response.n - part.df, 1))
    )
    return max(float((part.residuals**2 - expected) @ ((1 - leverage) ** -2 - 1)), 0.0)


def _at_rows(function: Function, rows: Data) -> Array:
    return np.concatenate([function(rows.block(some)) for some in blocks(rows.n, len(rows.x))])


def _dispersion(response: Response, part: Part) -> float:
    law = response.likelihood
    squares = response.pearson(law.mean(part.predictor)) if law.is_bounded else part.deviance
    return max(squares / max(response.n - part.df, 1), _least_dispersion(response), float(law.is_bounded))


def _least_dispersion(response: Response) -> float:
    """What rounding error can account for."""
    return EXACT * response.deviance(np.full(len(response.y), response.mean)) / response.n


def _doubts(parts: list[Part], weights: Array, options: SlopeOptions) -> list[Doubt]:
    """What the families in the average have to say, each thing once. Only the leading one can cast doubt."""
    said = [[*part.path.doubts, *part.path.doubts_of(part.index)] for part in parts]
    notes = {doubt.code: doubt for k in np.flatnonzero(weights)[::-1] for doubt in said[k] if not doubt.is_warning}
    doubts, leader = [*notes.values(), *(doubt for doubt in said[0] if doubt.is_warning)], parts[0]
    if leader.index == len(leader.path.labels) - 1 and not (
        leader.path.traits.complete or leader.path.traits.exhausted
    ):
        doubts.append(warning("at-edge.family", family=leader.family))
    unused = [keyword for keyword in options.changed() if keyword in ("shape", "calibration")]
    return doubts + [note("option-ignored", family="auto", keyword=keyword) for keyword in unused]
