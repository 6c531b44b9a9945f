"""The best account of one kind: propose segmentations along a ladder of prices, and score them."""

from dataclasses import replace

import numpy as np

from penalize_cli.changes.fits import STEPS, Fit, costs_of, price_of_change
from penalize_cli.changes.scales import Scale
from penalize_cli.changes.segmentation.costs import SegmentModel
from penalize_cli.changes.segmentation.screening import segmentations
from penalize_cli.changes.spikes import median
from penalize_cli.data.arrays import Array
from penalize_cli.losses import GAUSSIAN
from penalize_cli.noise.memory import Memory

# Multiples of the price for independent noise. Steps inflate the first guess at the noise, and memory hides in it.
LADDER = np.array([0.4, 0.6, 0.8, 1.1, 1.6, 2.5, 5, 12, 40])
GENTLE = 2  # a ratio of values, over which the noise of their logarithms changes as much
SHORTLIST = 2  # proposals of each kind that get the full likelihood, beside the coarsest


def best_of_each(kinds: list[tuple[Scale, SegmentModel]]) -> list[tuple[Fit, list[Array]]]:
    """Where logarithms bend the values little, the proposals for the values serve them too."""
    searches, known = [], dict[object, list[Array]]()
    for scale, model in kinds:
        key = (model, scale.season and scale.season.period)
        gentle = scale.logarithm and scale.unit * np.ptp(scale.clean) < np.log(GENTLE)
        searches.append(best_of(scale, model, known.get(key) if gentle else None))
        known[key] = searches[-1][1]
    return searches


def best_of(scale: Scale, model: SegmentModel, proposals: list[Array] | None = None) -> tuple[Fit, list[Array]]:
    """The best account of one kind, and the segmentations that were proposed for it."""
    n, noise = len(scale.y), 1.0 if model.own_variance else scale.noise
    tail = tail_of(scale)
    if proposals is None:
        prices = LADDER * noise * price_of_change(n, model.parameters)
        proposals = distinct([np.array([n]), *segmentations(costs_of(scale, model), prices)[::-1]])
        proposals = distinct(proposals + [with_tail(ends, tail) for ends in proposals if tail])

    def roughly(ends: Array) -> tuple[float, Fit]:
        fit = Fit(scale, model, ends)
        residuals = fit.residuals()
        memory = Memory.of(residuals.clean, mild=scale.likelihood is not GAUSSIAN)
        fit = replace(fit, memory=memory)
        if scale.likelihood is not GAUSSIAN:
            fit = fit.with_noise(residuals, fit.memory)
            return fit.score, fit
        return residuals.rough_deviance(fit.memory) + fit.penalty, fit

    ranked = sorted(map(roughly, proposals), key=lambda pair: pair[0])
    shortlist = [fit for i, (_, fit) in enumerate(ranked) if i < SHORTLIST + bool(tail) or not fit.breaks]
    fits = [fit if fit.law else fit.with_noise(fit.residuals(), fit.memory) for fit in shortlist]
    return min(fits, key=lambda fit: fit.score), proposals


def tail_of(scale: Scale) -> int:
    """How many of the last rows, which may have been taken for a spike, stand apart from those before them."""
    most = STEPS.min_size
    level = median(scale.y[-most - 5 : -most])
    variance = scale.noise * scale.likelihood.variance(np.array(level)) / scale.weights[-1]
    apart = (scale.y[: -most - 1 : -1] - level) ** 2 > 9 * variance
    if apart[0]:
        return int(np.cumprod(apart).sum())
    # Back at that level, they may still have left a segment too short to set it.
    for rows in range(1, most):
        if (np.subtract.outer(scale.y[-rows:], scale.y[-rows - most : -rows]) ** 2).min() > 9 * variance:
            return rows
    return 0


def with_tail(ends: Array, rows: int) -> Array:
    """With the last rows as a segment of their own, which takes the place of a break just before them."""
    n = ends[-1]
    return np.concatenate([ends[ends <= n - rows - STEPS.min_size], [n - rows, n]])


def distinct(proposals: list[Array], known: list[Array] | None = None) -> list[Array]:
    seen = {ends.tobytes() for ends in known or []}
    return list({key: ends for ends in proposals if (key := ends.tobytes()) not in seen}.values())
