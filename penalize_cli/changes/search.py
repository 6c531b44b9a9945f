"""Choose the kind of one signal by penalized likelihood, and then its changes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from penalize_cli.changes import drift
from penalize_cli.changes.candidates import LINES, SPREADS, STEPS, Candidate, Segmentation, costs_of, price_of_change
from penalize_cli.changes.laws import Normals
from penalize_cli.changes.scales import Scale, Signal, measured, plausible
from penalize_cli.changes.season import Period, find_periods
from penalize_cli.changes.segmentation.costs import Costs, Mean, SegmentModel
from penalize_cli.changes.segmentation.dual import best_partition
from penalize_cli.changes.segmentation.screening import SHORT, largest_gain, segmentations
from penalize_cli.data.arrays import Array
from penalize_cli.noise.memory import WHITE
from penalize_cli.noise.neighbours import without_spikes

LEAST_POSITIONS = 6  # two segments of the least size
# Multiples of the price for independent noise. Steps inflate the first guess at the noise, and memory hides in it.
LADDER = np.array([0.4, 0.6, 0.8, 1.1, 1.6, 2.5, 5, 12, 40])
BUDGET = 3e7  # costs that the exact search may take: under a second's worth
MOST_EASING = 8  # beyond this, a spare change among the many segments becomes likelier than a missed one
MODELS: dict[str, SegmentModel] = {"linear": LINES, "meanvar": SPREADS}


class Search(NamedTuple):
    best: Candidate
    proposals: list[Segmentation]


class Choice(NamedTuple):
    best: Candidate
    rivals: list[Candidate]  # the best of each kind that was tried, from the lowest score
    path: list[tuple[float, int]]  # the contrast and the count of breaks of each segmentation of the chosen kind
    price: float = 0.0  # 0 where nothing was tested
    wanders: bool = False
    screened: bool = False  # the exact search was given up


def choose(signal: Signal, kind: str, periods: Sequence[Period] | None, columns: int = 1) -> Choice:
    """`kind` may be "auto". `periods` of None are looked for."""
    n = len(signal.values)
    ends = _held_values(signal) if kind in ("auto", "mean") and not periods else None
    if ends is not None or n < LEAST_POSITIONS:
        scale = measured(signal)
        fit = Segmentation(replace(scale, clean=scale.y, blur=1e-12), STEPS, np.array([n]) if ends is None else ends)
        exact = Candidate.of(fit, WHITE)
        return Choice(exact, [exact], [(exact.deviance, fit.breaks)])

    searches = sorted(_searches(signal, kind, periods), key=_score)
    best, proposals = searches[0]
    rivals = [search.best for search in searches]
    # As in Benjamini and Hochberg's rule, the test's level rises with the count of changes that are already plain.
    # But if they all gain thrice their price, there is no reason to expect one near it.
    easing = min(best.fit.breaks - 2, MOST_EASING) if best.fit.breaks > 3 and _weakest(best) < 3 else 1
    price = price_of_change(n * columns / easing, best.fit.model.parameters)
    if drift.wanders(best):
        outlines = drift.outlines(best.fit.scale, kind)
        path = [(criterion, fit.breaks) for criterion, fit in outlines]
        return Choice(Candidate.of(outlines[0][1]), rivals, path, price, wanders=True)

    # With the noise held fixed, each change must pass a test of its own.
    proposals = [fit for fit in proposals if fit.breaks <= 2 * best.fit.breaks + 3]
    screened = False
    # A long series is screened on grids, which miss some of many close changes.
    if best.fit.breaks > 1 and n > SHORT and not best.fit.degree:
        costs = costs_of(best.fit.scale, best.fit.model)
        ends = best_partition(costs, price * best.dispersion * best.inflation, BUDGET / n)
        screened = ends is None
        proposals += [] if ends is None else [Segmentation(best.fit.scale, best.fit.model, ends)]
    tested = [best if fit is best.fit else Candidate(fit, best.memory, best.law) for fit in proposals]
    inflation = 1 if best.law.whitens else best.inflation
    path = [(best.deviance + (each.deviance - best.deviance) / inflation, each.fit.breaks) for each in tested]
    index = int(np.argmin([deviance + price * breaks for deviance, breaks in path]))
    return Choice(tested[index], rivals, path, price, screened=screened)


def _score(search: Search) -> float:
    return search.best.score


def _searches(signal: Signal, kind: str, named: Sequence[Period] | None) -> Iterator[Search]:
    """On each scale, the season that suits steps; then lines, a curve and spreads, where steps leave them a gain."""
    scales = plausible(signal, kind)
    periods = find_periods(scales[0].y, signal.clock, signal.seen) if named is None else named
    if named is None and not periods and scales[0].clean is not scales[0].y:  # spikes may drown a season
        periods = find_periods(scales[0].clean, signal.clock, signal.seen)
    leaders: list[Search] = []
    for scale in scales:
        if leaders and scale.logarithm and not periods and scale.unit * np.ptp(scale.clean) < np.log(2):
            # Logarithms bend so narrow a range little. They take the plain steps, and their place if they fit better.
            best, proposals = leaders.pop()
            bent = [Segmentation(scale, fit.model, fit.ends) for fit in proposals]
            same = Candidate.of(next(fit for fit in bent if fit.ends is best.fit.ends), best.memory)
            steps, worse = sorted([Search(best, proposals), Search(same, bent)], key=_score)
            leaders.append(steps)
            yield worse
            continue
        model = MODELS.get(kind)
        steps = _search(scale, model, named or [])
        for period in () if named else periods:
            season = steps.best.fit.scale.season
            seasonal = _search(scale, model, [*(season.periods if season else ()), period])
            steps, worse = sorted([steps, seasonal], key=_score)
            yield worse
        leaders.append(steps)
    for steps in leaders:
        yield steps
        yield from _richer(steps.best) if kind == "auto" else ()


def _richer(steps: Candidate) -> Iterator[Search]:
    """A curve, and lines and spreads where the law has them."""
    fit = steps.fit
    scale = fit.scale
    # Stairs that imitate a slope gain at most eight prices each, or halving them would have paid.
    may_bend = steps.memory.persists or (fit.breaks and _weakest(steps) < 10)
    if may_bend or (not fit.breaks and _is_tilted(steps)):
        curves = drift.smooth(steps)
        yield Search(curves[-1], [curve.fit for curve in curves])
    if "linear" in scale.law.kinds and may_bend and fit.n >= 2 * LINES.min_size:
        yield _search(scale, LINES)
    if "meanvar" in scale.law.kinds and fit.n >= 2 * SPREADS.min_size:
        costs = Costs(SPREADS, fit.residuals.clean / np.sqrt(steps.dispersion), np.ones(fit.n), scale.times)
        if steps.law.parameters > 1 or largest_gain(costs) > price_of_change(fit.n, 2):
            yield _search(scale, SPREADS)


def _is_tilted(flat: Candidate) -> bool:
    times = flat.fit.scale.times - flat.fit.scale.times.mean()
    gain = (times @ flat.fit.residuals.clean) ** 2 / (times @ times) / flat.dispersion
    return bool(gain > np.log(flat.fit.n) * (1 + flat.memory.rho) / (1 - flat.memory.rho))


def _weakest(best: Candidate) -> float:
    """The least gain of any break, in prices of a change."""
    fit = best.fit
    gains = costs_of(fit.scale, fit.model).gains(fit.segments.starts[:-1], fit.ends[:-1], fit.ends[1:])
    return float(gains.min() / (best.dispersion * price_of_change(fit.n, fit.model.parameters)))


def _search(scale: Scale, model: SegmentModel | None, periods: Sequence[Period] = ()) -> Search:
    """The best of the segmentations, by default steps, that a ladder of prices proposes once any season is out."""
    scale = scale.without_season(periods) if periods else scale
    model = model or Mean(STEPS.min_size, scale.law.loss)
    n = len(scale.y)
    proposals = []
    shortlist: list[Candidate] = []
    # The last segment may be shorter than the others if a jump begins it.
    for rows in n, *scale.late_jumps(max(STEPS.min_size - 1, n - LINES.min_size)):
        fits = [Segmentation(scale, model, ends) for ends in _proposed(scale, model, rows)]
        proposals += fits
        shortlist += _shortlisted(fits)
    best = min(shortlist, key=lambda candidate: candidate.score)
    if isinstance(best.law, Normals) and best.law.has_two_modes and model.parameters == 1:
        # Least squares takes the second mode for noise. Without it, smaller steps stand out.
        y = scale.y - best.law.modes(best.fit.residuals.raw) / np.sqrt(scale.weights)
        ends = _proposed(replace(scale, clean=without_spikes(y)), model, n)
        fits = [Segmentation(scale, model, each) for each in ends[1:4]]
        proposals += fits
        best = min([best, *map(Candidate.of, fits)], key=lambda candidate: candidate.score)
    return Search(best, proposals)


def _proposed(scale: Scale, model: SegmentModel, rows: int) -> list[Array]:
    """Segmentations of the first rows, from the coarsest. Any later rows are one more segment."""
    prices = LADDER * (1.0 if model.own_variance else scale.noise) * price_of_change(rows, model.parameters)
    found = segmentations(costs_of(scale, model, rows), prices)
    return found if rows == len(scale.y) else [np.append(ends, len(scale.y)) for ends in found]


def _shortlisted(proposals: list[Segmentation]) -> list[Candidate]:
    # Memory only explains breaks away, so it is not looked for in those finer than the best without it.
    finest = min(range(len(proposals)), key=lambda i: proposals[i].rough_score(WHITE))
    first, *others = sorted(proposals[: finest + 1], key=lambda fit: fit.rough_score(fit.memory))
    best = Candidate.of(first)
    # The rough score misleads where the noise is not white and Gaussian.
    if best.law.parameters == 1 and best.memory is WHITE:
        return [best]
    return [best, *(Candidate.of(fit) for i, fit in enumerate(others) if not i or fit is proposals[0])]


def _held_values(signal: Signal) -> Array | None:
    """The segments of a signal without noise, such as a file's size, in which every move is a change.

    Rounded noise and rare events also repeat values, but they move often, or soon come back to the value before.
    """
    y = signal.values
    ends = np.append(np.flatnonzero(y[1:] != y[:-1]) + 1, len(y))
    if len(ends) == 1:
        return ends
    if signal.law or len(ends) > len(y) / 3:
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
