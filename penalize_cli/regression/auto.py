"""`slope` with `family=auto`: estimate the noise once, take the best model of each family, and average them."""

from dataclasses import replace
from functools import cache

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.path import ModelPath
from penalize_cli.models.sums import Sum
from penalize_cli.noise.model import Noise
from penalize_cli.regression.families.searched import settled
from penalize_cli.regression.members import FAILURES, Entry, entries, reason_of
from penalize_cli.selection.average import Averaged
from penalize_cli.selection.calibrate import Calibrated
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.parts import Part, least_dispersion
from penalize_cli.selection.regression import Choice, Fit
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.selection.weights import best_alone, exponential_weights


class _PartError(Exception):
    """A list was built, but its model could not be evaluated. Holds the list's place, and the reason."""


def fit_average(options: SlopeOptions, rows: Data, noise: Noise) -> Fit[tuple[ModelPath, Calibrated]]:
    """On whitened rows, which for a curve are sorted."""
    fitted = _tempered(rows, noise)
    averaged, doubts = _averaged(options, fitted, noise)
    path, calibration = averaged.listed(options.factor)
    label, df, weights = path.labels[0], float(path.complexity[0]), averaged.average.weights
    function, contrast = averaged.function(weights), float(path.contrast[0])
    if fitted is not rows:
        contrast = Response.of(rows).deviance(at_rows(function, rows)) / rows.size

    @cache
    def variance() -> Function:
        return Sum((averaged.variance(weights),), np.array([path.contrast[0] / contrast if contrast else 1.0]))

    def rougher() -> tuple[Function, Function]:
        """None is needed: the other families show the bias, and the variance holds their spread."""
        return function, variance()

    # On a table, only a model that was judged by leave-one-out can come near the rows, and that is no fault.
    choice = Choice(df if rows.is_curve else min(df, rows.size / 2), None)
    evidence = path.noting(*doubts), calibration
    return Fit(evidence, rows, label, choice, averaged.freedom, contrast, lambda: function, variance, rougher)


def _tempered(rows: Data, noise: Noise) -> Data:
    """A table's rows weighted by 1/sd where the variance was found to vary, and not by 1/variance.

    No family is exactly right for a table, and full weights move its misfit to the noisy rows, which hold most of the
    error of prediction.
    """
    if rows.is_curve or noise.log_sd is None or rows.weights is None:
        return rows
    return replace(rows, weights=Column("weight", rows.weights.values * np.exp(at_rows(noise.log_sd, rows))))


def _averaged(options: SlopeOptions, rows: Data, noise: Noise) -> tuple[Averaged, list[Doubt]]:
    """Of the families that do not fail."""
    rho = noise.rho if noise.along_x and rows.likelihood == "gaussian" else 0.0
    built, doubts = entries(FAMILIES, rows, options, rho)
    while built:
        try:
            averaged, said = _compared(options, built, rows, noise, rho)
            return averaged, doubts + said
        except _PartError as error:
            k, reason = error.args
            doubts.append(note("family-failed", family=built.pop(k).family, reason=reason))
    raise InputError(f"no family could be fitted: {reason}")


def _compared(
    options: SlopeOptions, built: list[Entry], rows: Data, noise: Noise, rho: float
) -> tuple[Averaged, list[Doubt]]:
    """Under dependence along x the families are compared on whitened residuals; under any other, by dearer shapes."""
    response, n = Response.of(rows), rows.size

    def shapes(entry: Entry, whitened: bool) -> Array:
        df = np.maximum(entry.path.complexity, 1e-9)
        return entry.shape if rho and whitened else entry.shape * np.maximum(noise.effective(df, n) / df, 1)

    @cache
    def part(k: int, index: int) -> Part:
        try:
            return Part.of(built[k].family, built[k].path, index, rows, response, rho)
        except FAILURES as error:
            raise _PartError(k, reason_of(error)) from error

    own, common = [shapes(entry, entry.whitens) for entry in built], [shapes(entry, True) for entry in built]
    dispersions, dispersion = np.ones(len(built)), 1.0
    binary = rows.likelihood == "binomial" and np.isin(response.y, (0, 1)).all()  # then the mean fixes the variance
    if not binary:
        pilots = [part(k, settled(n * e.path.contrast, e.path.complexity, own[k], n)) for k, e in enumerate(built)]
        dispersions = np.array([pilot.dispersion(response) for pilot in pilots])
        deviance, df, shape = np.array([(p.deviance, p.df, common[k][p.index]) for k, p in enumerate(pilots)]).T
        dispersion = float(dispersions[_best_pilot(deviance, df, shape, dispersions, n)])

    ranked = []
    for k, entry in enumerate(built):
        # A curve is judged at its own x. A table's new rows have new x, where what a family misses acts as more noise.
        price = dispersion if rows.is_curve else max(dispersion, dispersions[k])
        price = n * (entry.path.residual or 0) if entry.member.left_out else price
        best = part(k, int(np.nanargmin(n * entry.path.contrast + options.factor * price * own[k])))
        may_lean = not (binary or entry.whitens or entry.member.left_out)  # the latter two give no leverage
        penalty = price * common[k][best.index] + (best.leaning(rows, response, price) / 2 if may_lean else 0)
        ranked.append(((best.deviance + options.factor * penalty) / dispersion, best))
    ranked.sort(key=lambda pair: round(pair[0], 6))  # several families may offer the same constant or line
    criteria, parts = np.array([criterion for criterion, _ in ranked]), [best for _, best in ranked]

    exact = bool(dispersion <= least_dispersion(response) and 2 * parts[0].df <= n)
    average = best_alone(criteria)
    if options.average and not exact:
        average = exponential_weights(criteria, np.array([p.residuals for p in parts]))
    doubts = [note("exact-fit", model=parts[0].label)] * exact + _doubts(parts, average.weights, options)
    return Averaged(rows, response, rho, dispersion, parts, criteria, average), doubts


def _best_pilot(deviance: Array, df: Array, shape: Array, dispersions: Array, n: int) -> int:
    """The model whose dispersion all are to share. The least dispersion would overfit.

    A signal that only one family can follow passes for noise with the others, and at that price it is never bought.
    So a model is also taken if, each paying at its own dispersion, it has less than half the criterion.
    """
    best = settled(deviance, df, shape, n)
    criteria = np.where(2 * df <= n, deviance + 2 * dispersions * shape, np.inf)
    return int(criteria.argmin()) if 2 * criteria.min() < criteria[best] < np.inf else best


def _doubts(parts: list[Part], weights: Array, options: SlopeOptions) -> list[Doubt]:
    """What the families in the average have to say, each thing once. Only the leading one can cast doubt."""
    said = [[*part.path.doubts, *part.path.doubts_of(part.index)] for part in parts]
    notes = {doubt.code: doubt for k in np.flatnonzero(weights)[::-1] for doubt in said[k] if not doubt.is_warning}
    doubts = [*notes.values(), *(doubt for doubt in said[0] if doubt.is_warning)]
    doubts += [warning("at-edge.family", family=parts[0].family)] * parts[0].is_at_edge
    unused = [keyword for keyword in options.changed() if keyword in ("shape", "calibration")]
    return doubts + [note("option-ignored", family="auto", keyword=keyword) for keyword in unused]
