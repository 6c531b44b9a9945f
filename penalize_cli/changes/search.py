"""Choose the kind of one signal by penalized likelihood, and then its changes."""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.changes import drift, scales
from penalize_cli.changes.fits import LINES, STEPS, Fit, costs_of, price_of_change
from penalize_cli.changes.kinds import kinds_of
from penalize_cli.changes.laws import Counts, Normals
from penalize_cli.changes.proposals import best_of_each, distinct, tail_of, with_tail
from penalize_cli.changes.scales import LONGEST_SPIKE, Signal
from penalize_cli.changes.segmentation.partition import pruned_partition
from penalize_cli.data.arrays import Array
from penalize_cli.noise.memory import WHITE

LEAST_POSITIONS = 6  # two segments of the least size
BUDGET = 1e8  # costs that the exact search may take: two or three seconds' worth
FAR = 3  # times the price: a change of that size is missed about once in 400
MOST_EASING = 8  # beyond this, a spare change among the many segments becomes likelier than a missed one


@dataclass(frozen=True)
class Choice:
    fit: Fit
    rivals: list[Fit]  # the best account of each kind
    path: list[Fit]  # the segmentations of the chosen kind, judged under its noise
    price: float
    wanders: bool = False
    screened: bool = False  # the exact search was given up


def choose(signal: Signal, kind: str, period: int | None, columns: int = 1) -> Choice:
    """`kind` may be "auto". A `period` of None is looked for, and one of 0 is no season."""
    n = len(signal.values)
    ends = _held_values(signal) if kind in ("auto", "mean") and not period else None
    if ends is not None or n < LEAST_POSITIONS:
        scale = scales.gaussian(signal, logarithm=False)
        fit = Fit(replace(scale, clean=scale.y, blur=1e-12), STEPS, np.array([n]) if ends is None else ends)
        fit = fit.with_noise(fit.residuals(), WHITE)
        return Choice(fit, [fit], [fit], 0.0)
    searches = best_of_each(kinds_of(signal, kind, period))
    best, proposals = min(searches, key=lambda search: search[0].score)
    rivals = [fit for fit, _ in searches]
    curve = drift.smooth(best.scale) if kind == "auto" and (best.breaks or best.memory is not WHITE) else None
    price = price_of_change(n * columns / _easing(best), best.model.parameters)
    winner = curve if curve and curve.degree and curve.score < min(fit.score for fit in rivals) else best
    rivals += [curve] if curve and curve.degree else []
    if drift.wanders(winner) or (winner is curve and len(drift.jumps(winner.scale, price))):
        path = drift.outlines(winner, kind, price)
        return Choice(path[0], rivals, path, price, wanders=True)
    if winner is not best:
        return Choice(winner, rivals, [winner], price)

    # With the noise held fixed, each change must pass a test of its own.
    if (tail := tail_of(best.scale)) and best.segments.sizes[-1] > LINES.min_size:
        # The last rows must not teach the law to expect them.
        best = replace(best, ends=with_tail(best.ends, tail))
        best = best.with_noise(best.residuals(), best.memory)
    costs, dispersion = costs_of(best.scale, best.model), dispersion_of(best)
    exact_ends = pruned_partition(costs, price * dispersion * best.inflation, BUDGET / n)
    proposals = [ends for ends in proposals if len(ends) <= 2 * len(best.ends) + 2]
    path = [_under(best, ends) for ends in distinct(proposals if exact_ends is None else [exact_ends, *proposals])]

    def criterion(fit: Fit) -> float:
        return fit.deviance + price * fit.breaks

    ends = min(path, key=criterion).ends
    path += [_under(best, each) for each in distinct(_tails(replace(best, ends=ends)), [fit.ends for fit in path])]
    fit = min(path, key=criterion)
    if rows := next((rows for rows in range(tail, 0, -1) if _breaks_the_record(fit, rows, price)), 0):
        path = [fit := _under(best, with_tail(fit.ends, rows))]
    return Choice(fit, rivals, path, price, screened=exact_ends is None)


def _easing(fit: Fit) -> int:
    """As in Benjamini and Hochberg's rule, the test's level rises with the count of changes that are already plain.

    But if they are all far above their price, there is no reason to expect one near it.
    """
    if fit.breaks <= 3:
        return 1
    gains = costs_of(fit.scale, fit.model).gains(fit.segments.starts[:-1], fit.ends[:-1], fit.ends[1:])
    price = dispersion_of(fit) * price_of_change(len(fit.scale.y), fit.model.parameters)
    return min(fit.breaks - 2, MOST_EASING) if gains.min() < FAR * price else 1


def _breaks_the_record(fit: Fit, tail: int, price: float) -> bool:
    """Whether the last rows are further off than any earlier spike, and pass the test against the usual noise.

    A law with a heavy tail would excuse them. But under any law, the last of n rows is the furthest one time in n.
    """
    if not isinstance(fit.law, Normals) or fit.law.parameters == 1 or fit.segments.sizes[-1] <= LINES.min_size:
        return False
    residuals = fit.residuals()
    last, earlier = residuals.raw[-tail:], residuals.raw[:-tail]
    nearest = max(last.min(), -last.max())  # below 0 if they lie on both sides
    return bool(nearest > np.abs(earlier).max() and tail * nearest**2 > price * dispersion_of(fit))


def dispersion_of(fit: Fit) -> float:
    """The unit of its model's costs."""
    if fit.model.own_variance or (isinstance(fit.law, Counts) and not fit.law.excess):
        return 1.0
    residuals, n = fit.residuals(), len(fit.scale.y)
    freedom = max(n - fit.model.parameters * len(fit.ends), 1)
    return float(residuals.clean @ residuals.clean / freedom + residuals.blur.mean())


def _under(best: Fit, ends: Array) -> Fit:
    """Other segments, under the noise of the best account."""
    fit = replace(best, ends=ends)
    fit = fit.judged(fit.residuals())
    if isinstance(fit.law, Counts):  # its deviance knows nothing of the order of the rows
        return replace(fit, deviance=best.deviance + (fit.deviance - best.deviance) / best.inflation)
    return fit


def _tails(fit: Fit) -> list[Array]:
    """Its segments, and one more for the last few rows wherever they are two standard errors off."""
    residuals, rows = fit.residuals(), np.arange(1, min(fit.model.min_size, fit.ends[-1] // 2))
    squares = np.cumsum(residuals.raw[: -len(rows) - 1 : -1]) ** 2 / rows
    crowded = fit.breaks and fit.ends[-1] - fit.ends[-2] <= fit.model.min_size  # the least size may hold it back
    return [with_tail(fit.ends, count) for count in rows[crowded | (squares > 4 * np.mean(residuals.clean**2))]]


def _held_values(signal: Signal) -> Array | None:
    """The segments of a signal without noise, such as a file's size, in which every move is a change.

    Rounded noise and rare events also repeat values, but they move often, or soon come back to the value before.
    """
    y, n = signal.values, len(signal.values)
    ends = np.append(np.flatnonzero(y[1:] != y[:-1]) + 1, n)
    if len(ends) == 1:
        return ends
    held, lengths = y[ends - 1], np.diff(ends, prepend=0)
    returns = held[2:] == held[:-2]
    blips, sizes = np.count_nonzero(returns & (lengths[1:-1] <= 2 * LONGEST_SPIKE)), np.abs(np.diff(held))
    # A reverted change is a blip too, but then there are other moves, and of other sizes.
    noisy = blips and (2 * blips >= len(sizes) or np.allclose(sizes, sizes[0], atol=0))
    noisy = noisy or returns.sum() > max(len(ends) / 4, 2)
    # A lone first value, with no other move, is a warm-up or a rare event.
    if signal.likelihood or noisy or len(ends) > n / 3 or (len(ends) == 2 and lengths[0] <= LONGEST_SPIKE):
        return None
    return ends
