"""Signals that move without changes: smooth curves, and noise that wanders like a random walk."""

import numpy as np

from penalize_cli.changes.candidates import LINES, STEPS, Candidate, Segmentation, costs_of
from penalize_cli.changes.scales import Scale, measured
from penalize_cli.changes.segmentation.costs import Mean
from penalize_cli.changes.segmentation.screening import segmentations
from penalize_cli.data.arrays import Array
from penalize_cli.losses.response import Response
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.newton import Newton
from penalize_cli.terms.line import Line
from penalize_cli.terms.splines import Spline
from penalize_cli.terms.term import model_matrix

KNOTS = (3, 4, 6, 9, 14)
ROWS_A_KNOT = 10
BINS = 1000  # such a curve is as well fitted to the means of so many
OUTLINE_ROWS = 20  # a wandering series is outlined as if it had so many independent rows
INVISIBLE = 0.01  # of the variance: departures under a tenth of the standard deviation do not show in a plot
GAP = 2.5  # the largest of many draws is so far above the next only in tails heavier than t(3)'s


def curve(scale: Scale, knots: int) -> Segmentation:
    """A natural cubic spline in time, on the scale of the link. With two knots it is a line."""
    n = len(scale.y)
    if knots == 2 and "linear" in scale.law.kinds:
        return Segmentation(scale, LINES, np.array([n]))
    starts = np.arange(0, n, -(-n // BINS))
    weights = np.add.reduceat(scale.weights, starts)
    times, means = np.add.reduceat(scale.weights * [scale.times, scale.clean], starts, axis=1) / weights
    line = Line.of(0, times)
    terms = [line, Spline.of(line, times, knots)] if knots > 2 else [line]
    basis = model_matrix(terms, times[:, None])
    newton = Newton(Matrix.of(basis), Response(scale.law.loss, means, weights, np.ones(len(means))))
    predictor = newton.maximum_likelihood(np.arange(len(basis)), newton.null).coefficients @ basis
    mean = scale.law.loss.mean(np.interp(scale.times, times, predictor))
    return Segmentation(scale, Mean(STEPS.min_size, scale.law.loss), np.array([n]), mean, len(basis) - 1)


def smooth(scale: Scale, most: int) -> Candidate:
    """The curve that BIC prefers, with at `most` so many knots."""
    most = min(most, len(scale.y) // ROWS_A_KNOT)
    curves = [curve(scale, knots) for knots in (2, *KNOTS) if knots <= max(most, 2)]
    return min(map(Candidate.of, curves), key=lambda candidate: candidate.score)


def wanders(candidate: Candidate) -> bool:
    """Whether the noise cannot be told from a random walk.

    Dickey and Fuller's test rejects one at 1% where n(1 − ρ) > 20, that is with ten effective rows. Each further
    parameter of the mean, fitted to a walk, adds about four (Perron).
    """
    fit = candidate.fit
    parameters = fit.breaks + fit.model.sloped * len(fit.ends) + fit.degree
    inflation = candidate.inflation_over(fit.n)
    return inflation > 3 and fit.n / inflation < 10 + 4 * parameters


def outlines(scale: Scale, kind: str) -> list[tuple[float, Segmentation]]:
    """Steps, lines and smooth growth that outline a wandering signal, each after its criterion, the best first.

    No test applies, so this describes: Schwarz's criterion with `OUTLINE_ROWS` rows keeps only the breaks that
    dominate the plot. A jump is a break in any outline.
    """
    if "linear" not in scale.law.kinds or (scale.logarithm and kind == "auto" and not scale.season):
        scale = measured(scale.signal)
    n = len(scale.y)
    total = n * float(scale.clean.var()) + 1e-12
    abrupt = jumps(scale)
    fits = []
    for model in (STEPS, LINES) if kind == "auto" else (LINES if kind == "linear" else STEPS,):
        for ends in segmentations(costs_of(scale, model), total * np.geomspace(0.004, 0.5, 8)):
            fits.append(Segmentation(scale, model, np.union1d(ends, abrupt)))
    if kind == "auto" and not len(abrupt):
        curves = [curve(scale, knots) for knots in KNOTS[:2]]
        # Growth or decay, with no turn that shows.
        fits += [fit for fit in curves if abs(fit.mean[-1] - fit.mean[0]) > 0.9 * np.abs(np.diff(fit.mean)).sum()]

    def criterion(fit: Segmentation) -> float:
        parameters = fit.model.parameters * len(fit.ends) + fit.degree + 2 * fit.breaks
        return OUTLINE_ROWS * np.log(fit.residuals.squares / total + INVISIBLE) + np.log(OUTLINE_ROWS) * parameters

    return sorted(((criterion(fit), fit) for fit in fits), key=lambda pair: pair[0])


def jumps(scale: Scale) -> Array:
    """The rows after moves that no drift explains: up to three, each `GAP` times any other."""
    moves = np.diff(scale.clean)
    sizes = np.abs(moves - np.median(moves))
    largest = np.argsort(-sizes)[:4]
    count = np.flatnonzero(sizes[largest[:-1]] > GAP * sizes[largest[1:]]).max(initial=-1) + 1
    return np.sort(largest[:count]) + 1
