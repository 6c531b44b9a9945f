"""Signals that move between their changes: smooth curves, and noise that wanders like a random walk."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import log

import numpy as np

from penalize_cli.changes.candidates import LINES, STEPS, Candidate, Segmentation, costs_of, price_of_change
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
MOST_JUMPS = 5  # along a curve
BINS = 1000  # such a curve is as well fitted to the means of so many
OUTLINE_ROWS = 20  # a wandering series is outlined as if it had so many independent rows
INVISIBLE = 0.01  # of the variance: departures under a tenth of the standard deviation do not show in a plot
GAP = 2.5  # the largest of many draws is so far above the next only in tails heavier than t(3)'s


def curve(scale: Scale, knots: int, cuts: Sequence[int] = ()) -> Segmentation:
    """A natural cubic spline in time, on the scale of the link, with a jump at each cut. Two knots make a line."""
    n = len(scale.y)
    if knots == 2 and "linear" in scale.law.kinds:
        return Segmentation(scale, LINES, np.array([n]))
    starts = np.arange(0, n, -(-n // BINS))
    weights = np.add.reduceat(scale.weights, starts)
    times, means = np.add.reduceat(scale.weights * [scale.times, scale.clean], starts, axis=1) / weights
    basis = _basis(times.tobytes(), knots)
    steps = [np.add.reduceat(scale.weights * (np.arange(n) >= cut), starts) / weights for cut in cuts]
    columns = np.vstack([basis, *steps])
    newton = Newton(Matrix.of(columns), Response(scale.law.loss, means, weights, np.ones(len(means))))
    predictor = newton.maximum_likelihood(np.arange(len(columns)), newton.null).coefficients[: len(basis)] @ basis
    mean = scale.law.loss.mean(np.interp(scale.times, times, predictor))
    return Segmentation(scale, Mean(STEPS.min_size, scale.law.loss), np.array([*sorted(cuts), n]), mean, len(basis) - 1)


@lru_cache(32)
def _basis(places: bytes, knots: int) -> Array:
    """Kept for each further jump, scale and group, since it costs as much as a fit."""
    times = np.frombuffer(places)
    line = Line.of(0, times)
    return model_matrix([line, Spline.of(line, times, knots)] if knots > 2 else [line], times[:, None])


def smooth(rival: Candidate) -> list[Candidate]:
    """The curve that BIC prefers to set against some steps; then with one more jump, for as long as that pays."""
    fit = rival.fit
    scale = fit.scale
    most_knots = min(fit.n if rival.memory.persists else 2 + 2 * fit.breaks, fit.n // ROWS_A_KNOT)
    sizes = [knots for knots in KNOTS if knots <= most_knots]
    found = [_best(curve(scale, knots) for knots in (2, *sizes))]
    # With jumps of its own, it must save a break or explain a plain dependence.
    most_jumps = MOST_JUMPS if rival.inflation > 2 else min(fit.breaks - 1, MOST_JUMPS)
    for left in range(most_jumps if sizes and "linear" in scale.law.kinds else 0, 0, -1):
        last = found[-1]
        trial = _with_a_jump(last.fit)
        if not trial:
            break
        gain = last.score - Candidate.of(trial).score + log(fit.n) * (trial.degree - last.fit.degree)
        if last.score - left * gain > rival.score + log(fit.n) * last.fit.degree:  # it cannot catch up, with any knots
            break
        best = _best(curve(scale, knots, trial.ends[:-1].tolist()) for knots in sizes)
        if best.score >= last.score:
            break
        found.append(best)
    return found


def _best(curves: Iterable[Segmentation]) -> Candidate:
    return min(map(Candidate.of, curves), key=lambda candidate: candidate.score)


def _with_a_jump(fit: Segmentation) -> Segmentation | None:
    """With one more, if that passes its test. The curve gets more knots first, or the jump might only patch a bend.

    A curve rounds a jump off, and the running sum of its residuals then peaks there.
    """
    scale = fit.scale
    knots = 3 * (fit.degree + 1) // 2
    cuts = fit.ends[:-1].tolist()
    before = curve(scale, knots, cuts).residuals
    cut = 1 + int(np.abs(np.cumsum(before.clean * np.sqrt(scale.weights))).argmax())
    if min(abs(cut - end) for end in (0, *fit.ends)) < STEPS.min_size:
        return None
    trial = curve(scale, knots, [*cuts, cut])
    dispersion = trial.residuals.squares / trial.freedom + scale.blur
    return trial if before.squares - trial.residuals.squares > price_of_change(fit.n) * dispersion else None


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
