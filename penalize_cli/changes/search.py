"""Choose the kind of one signal by penalized likelihood, and then its changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from penalize_cli.changes import drift, scales
from penalize_cli.changes.candidates import LINES, SPREADS, STEPS, Candidate, Segmentation, costs_of, price_of_change
from penalize_cli.changes.laws import Counts
from penalize_cli.changes.scales import Scale, Signal
from penalize_cli.changes.season import Period, find_periods, season_of
from penalize_cli.changes.segmentation.costs import Costs, Mean, SegmentModel
from penalize_cli.changes.segmentation.partition import pruned_partition
from penalize_cli.changes.segmentation.screening import largest_gain, segmentations
from penalize_cli.data.arrays import Array
from penalize_cli.losses import BINOMIAL, POISSON
from penalize_cli.noise.memory import WHITE

LEAST_POSITIONS = 6  # two segments of the least size
# Multiples of the price for independent noise. Steps inflate the first guess at the noise, and memory hides in it.
LADDER = np.array([0.4, 0.6, 0.8, 1.1, 1.6, 2.5, 5, 12, 40])
BUDGET = 3e7  # costs that the exact search may take: under a second's worth
MOST_EASING = 8  # beyond this, a spare change among the many segments becomes likelier than a missed one
MODELS: dict[str, SegmentModel] = {"linear": LINES, "meanvar": SPREADS}


class Search(NamedTuple):
    best: Candidate
    proposals: list[Segmentation]


@dataclass(frozen=True)
class Choice:
    best: Candidate
    rivals: list[Candidate]  # the best of each kind that was tried
    path: list[tuple[float, int]]  # the contrast and the count of breaks of each segmentation of the chosen kind
    price: float = 0.0  # 0 where nothing was tested
    wanders: bool = False
    screened: bool = False  # the exact search was given up


def choose(signal: Signal, kind: str, periods: Sequence[Period] | None, columns: int = 1) -> Choice:
    """`kind` may be "auto". `periods` of None are looked for."""
    n = len(signal.values)
    ends = _held_values(signal) if kind in ("auto", "mean") and not periods else None
    if ends is not None or n < LEAST_POSITIONS:
        scale = scales.gaussian(signal)
        fit = Segmentation(replace(scale, clean=scale.y, blur=1e-12), STEPS, np.array([n]) if ends is None else ends)
        exact = Candidate.of(fit, WHITE)
        return Choice(exact, [exact], [(exact.deviance, fit.breaks)])

    searches = list(_searches(signal, kind, periods))
    best, proposals = min(searches, key=lambda search: search.best.score)
    rivals = [search.best for search in searches]
    price = price_of_change(n * columns / _easing(best), best.fit.model.parameters)
    if drift.wanders(best) or (best.fit.degree and len(drift.jumps(best.fit.scale))):
        outlines = drift.outlines(best.fit.scale, kind)
        path = [(criterion, fit.breaks) for criterion, fit in outlines]
        return Choice(Candidate.of(outlines[0][1]), rivals, path, price, wanders=True)

    # With the noise held fixed, each change must pass a test of its own.
    tested = [best if fit is best.fit else replace(best, fit=fit) for fit in proposals]
    screened = False
    if best.fit.breaks > 1:  # the place of each then bears on the others
        costs = costs_of(best.fit.scale, best.fit.model)
        ends = pruned_partition(costs, price * best.dispersion * best.inflation, BUDGET / n)
        screened = ends is None
        tested += [] if ends is None else [best.cut_at(ends)]
    inflation = best.inflation if isinstance(best.law, Counts) else 1  # their deviance knows nothing of the order
    path = [(best.deviance + (each.deviance - best.deviance) / inflation, each.fit.breaks) for each in tested]
    index = int(np.argmin([deviance + price * breaks for deviance, breaks in path]))
    return Choice(tested[index], rivals, path, price, screened=screened)


def _searches(signal: Signal, kind: str, named: Sequence[Period] | None) -> Iterator[Search]:
    """On each scale, the season that suits steps; then lines, a curve and spreads, where steps leave them a gain."""
    candidates = _scales(signal, kind)
    periods = find_periods(candidates[0].y, signal.clock, signal.seen) if named is None else named
    if periods and all(np.isfinite(scale.loss.support[1]) for scale in candidates):
        candidates.append(scales.gaussian(signal))  # a season in a probability is taken out on this scale
    steps = None
    for scale in candidates:
        model = MODELS.get(kind, Mean(STEPS.min_size, scale.loss))
        may_repeat = not np.isfinite(scale.loss.support[1])
        if named and not may_repeat:
            continue
        if steps and scale.logarithm and not periods and scale.unit * np.ptp(scale.clean) < np.log(2):
            # Logarithms bend so narrow a range little: they are searched only if they better the steps found.
            same = Candidate.of(replace(steps.best.fit, scale=scale))
            if same.score > steps.best.score:
                yield Search(same, [same.fit])
                continue
        steps = _seasonal(scale, named, model) if named else _search(scale, model)
        for period in periods if may_repeat and not named else ():
            season = steps.best.fit.scale.season
            seasonal = _seasonal(scale, [*(season.periods if season else ()), period], model)
            steps, worse = sorted([steps, seasonal], key=lambda search: search.best.score)
            yield worse
        yield steps
        if kind == "auto":
            yield from _richer(steps.best)


def _richer(steps: Candidate) -> Iterator[Search]:
    scale = steps.fit.scale
    n = steps.fit.n
    if steps.memory is not WHITE or _may_slope(steps):
        may_bend = steps.memory is not WHITE or steps.fit.breaks > 0
        curve = drift.smooth(scale) if may_bend else Candidate.of(drift.curve(scale, 2))
        yield Search(curve, [curve.fit])
        if may_bend and scale.loss.is_quadratic and n >= 2 * LINES.min_size:
            yield _search(scale, LINES)
    if scale.loss.is_quadratic and n >= 2 * SPREADS.min_size:
        costs = Costs(SPREADS, steps.fit.residuals.clean / np.sqrt(steps.dispersion), np.ones(n), scale.times)
        if steps.law.parameters > 1 or largest_gain(costs) > price_of_change(n, 2):
            yield _search(scale, SPREADS)


def _weakest(best: Candidate) -> float:
    """The least gain of any break, in prices of a change."""
    fit = best.fit
    gains = costs_of(fit.scale, fit.model).gains(fit.segments.starts[:-1], fit.ends[:-1], fit.ends[1:])
    return float(gains.min() / (best.dispersion * price_of_change(fit.n, fit.model.parameters)))


def _may_slope(steps: Candidate) -> bool:
    """Stairs that imitate a slope gain at most eight prices each, or halving them would have paid."""
    fit = steps.fit
    if fit.breaks:
        return _weakest(steps) < 10
    times = fit.scale.times - fit.scale.times.mean()
    return bool((times @ fit.residuals.clean) ** 2 > np.log(fit.n) * steps.dispersion * (times @ times))


def _scales(signal: Signal, kind: str) -> list[Scale]:
    if kind in ("counts", "binary"):
        return [scales.counted(signal, POISSON if kind == "counts" else BINOMIAL)]
    if kind != "auto":
        return [scales.gaussian(signal, kind == "log-mean")]
    amounts = None if signal.loss or scales.is_binary(signal.values) else scales.amounts(signal)
    if amounts is None:
        return scales.plausible(signal)
    # Rows that rest on a schedule, as closed weekends do, are a season.
    resting = (amounts.y == 0).astype(float)
    periods = find_periods(resting, signal.clock, signal.seen)
    on_schedule = periods and np.var(resting - season_of(resting, periods, signal.seen).effect) < resting.var() / 5
    return scales.plausible(signal) if on_schedule else [amounts]


def _seasonal(scale: Scale, periods: Sequence[Period], model: SegmentModel) -> Search:
    """Steps leak into a moving average, so the season is measured again about segments, unless those leave a drift."""
    seen = scale.signal.seen
    first = _search(scale.adjusted(season_of(scale.y, periods, seen)), model)
    if not scale.loss.is_quadratic or first.best.inflation > 3:
        return first
    second = _search(scale.adjusted(season_of(scale.y, periods, seen, first.best.fit.mean)), model)
    return min(first, second, key=lambda search: search.best.score)


def _search(scale: Scale, model: SegmentModel) -> Search:
    """The best of the segmentations that a ladder of prices proposes."""
    n = len(scale.y)
    proposals = [Segmentation(scale, model, ends) for ends in _proposed(scale, model, n)]
    best = min(_shortlisted(proposals), key=lambda candidate: candidate.score)
    # The last segment may be shorter than the others, or pass for a spike, if a jump begins it.
    moves = np.diff(scale.y[STEPS.min_size - 1 :][-LINES.min_size :])
    for cut in n - len(moves) + np.flatnonzero(moves**2 > 16 * scale.noise) if scale.loss.is_quadratic else ():
        shorter = [Segmentation(scale, model, np.append(ends, n)) for ends in _proposed(scale, model, int(cut))]
        best = min([best, *_shortlisted(shorter)], key=lambda candidate: candidate.score)
        proposals += shorter
    return Search(best, [fit for fit in proposals if fit.breaks <= 2 * best.fit.breaks + 3])


def _proposed(scale: Scale, model: SegmentModel, rows: int) -> list[Array]:
    """For the first rows, from the coarsest."""
    prices = LADDER * (1.0 if model.own_variance else scale.noise) * price_of_change(rows, model.parameters)
    found = segmentations(costs_of(scale, model, rows), prices) if rows >= 2 * model.min_size else []
    return list({ends.tobytes(): ends for ends in [np.array([rows]), *found[::-1]]}.values())


def _shortlisted(proposals: list[Segmentation]) -> list[Candidate]:
    if not proposals[0].scale.loss.is_quadratic:
        return [*map(Candidate.of, proposals)]
    # Memory only explains breaks away, so it is not looked for in those finer than the best without it.
    finest = int(np.argmin([fit.rough_score(WHITE) for fit in proposals]))
    first, *others = sorted(proposals[: finest + 1], key=lambda fit: fit.rough_score(fit.memory))
    best = Candidate.of(first)
    # The rough score misleads where the noise is not white and Gaussian, or where short segments imitate two modes.
    if best.law.parameters == 1 and best.memory is WHITE and first.n > 30 * first.breaks:
        return [best]
    return [best, *(Candidate.of(fit) for i, fit in enumerate(others) if not i or fit is proposals[0])]


def _easing(best: Candidate) -> int:
    """As in Benjamini and Hochberg's rule, the test's level rises with the count of changes that are already plain.

    But if they all gain thrice their price, there is no reason to expect one near it.
    """
    breaks = best.fit.breaks
    return min(breaks - 2, MOST_EASING) if breaks > 3 and _weakest(best) < 3 else 1


def _held_values(signal: Signal) -> Array | None:
    """The segments of a signal without noise, such as a file's size, in which every move is a change.

    Rounded noise and rare events also repeat values, but they move often, or soon come back to the value before.
    """
    y = signal.values
    ends = np.append(np.flatnonzero(y[1:] != y[:-1]) + 1, len(y))
    if len(ends) == 1:
        return ends
    if signal.loss or len(ends) > len(y) / 3:
        return None
    held = y[ends - 1]
    lengths = np.diff(ends, prepend=0)
    sizes = np.abs(np.diff(held))
    returns = held[2:] == held[:-2]
    blips = np.count_nonzero(returns & (lengths[1:-1] <= 4))
    # A reverted change is a blip too, but then there are other moves, and of other sizes.
    noisy = blips and (2 * blips >= len(sizes) or np.allclose(sizes, sizes[0], atol=0))
    warms_up = len(ends) == 2 and lengths[0] < STEPS.min_size
    return None if noisy or warms_up or returns.sum() > max(len(ends) / 4, 2) else ends
