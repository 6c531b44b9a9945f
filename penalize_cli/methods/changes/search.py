"""Choose the kind of one signal by penalized likelihood, and then its changes."""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.likelihoods import BINOMIAL, GAUSSIAN, POISSON
from penalize_cli.methods.changes import drift, scales
from penalize_cli.methods.changes.fits import LINES, SPREADS, STEPS, Fit, costs_of, price_of_change
from penalize_cli.methods.changes.scales import LONGEST_SPIKE, Scale, Signal
from penalize_cli.noise.laws import Counts
from penalize_cli.noise.memory import WHITE, Memory
from penalize_cli.noise.season import find_periods, harmonics, season_of
from penalize_cli.noise.spikes import median
from penalize_cli.solvers.segmentation.costs import Mean, SegmentModel
from penalize_cli.solvers.segmentation.partition import pruned_partition
from penalize_cli.solvers.segmentation.screening import segmentations

# Multiples of the price for independent noise. Steps inflate the first guess at the noise, and memory hides in it.
LADDER = np.array([0.4, 0.6, 0.8, 1.1, 1.6, 2.5, 5, 12, 40])
GENTLE = 2  # a ratio of values, over which the noise of their logarithms changes as much
LEAST_POSITIONS = 6  # two segments of the least size
SHORTLIST = 2  # proposals of each kind that get the full likelihood, beside the coarsest
BUDGET = 4e8  # costs that the exact search may take, a few seconds' worth, but at least 250 for each row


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
    searches = _searches(_kinds(signal, kind, period))
    best, proposals = min(searches, key=lambda search: search[0].score)
    rivals = [fit for fit, _ in searches]
    curve = drift.smooth(best.scale) if kind == "auto" and (best.breaks or best.memory is not WHITE) else None
    price = price_of_change(n * columns, best.model.parameters)
    winner = curve if curve and curve.degree and curve.score < min(fit.score for fit in rivals) else best
    rivals += [curve] if curve and curve.degree else []
    if drift.wanders(winner) or (winner is curve and len(drift.jumps(winner.scale, price))):
        path = drift.outlines(winner, kind, price)
        return Choice(path[0], rivals, path, price, wanders=True)
    if winner is not best:
        return Choice(winner, rivals, [winner], price)

    # With the noise held fixed, each change must pass a test of its own.
    costs, dispersion = costs_of(best.scale, best.model), dispersion_of(best)
    exact_ends = pruned_partition(costs, price * dispersion * inflation_of(best), max(BUDGET / n, 250))
    proposals = [ends for ends in proposals if len(ends) <= 2 * len(best.ends) + 2]
    path = [_under(best, ends) for ends in _distinct(proposals if exact_ends is None else [exact_ends, *proposals])]

    def criterion(fit: Fit) -> float:
        return fit.deviance + price * fit.breaks

    ends = min(path, key=criterion).ends
    path += [_under(best, each) for each in _distinct(_tails(replace(best, ends=ends)), [fit.ends for fit in path])]
    return Choice(min(path, key=criterion), rivals, path, price, screened=exact_ends is None)


def dispersion_of(fit: Fit) -> float:
    """The unit of its model's costs."""
    if fit.model.own_variance or (isinstance(fit.law, Counts) and not fit.law.excess):
        return 1.0
    residuals, n = fit.residuals(), len(fit.scale.y)
    freedom = max(n - fit.model.parameters * len(fit.ends), 1)
    return float(residuals.clean @ residuals.clean / freedom + residuals.blur.mean())


def inflation_of(fit: Fit) -> float:
    """What its memory does to the variance of a change between segments of the usual length."""
    n = len(fit.scale.y)
    return max(float(fit.memory.inflation(n / len(fit.ends), n)), 1.0)


def _under(best: Fit, ends: Array) -> Fit:
    """Other segments, under the noise of the best account."""
    fit = replace(best, ends=ends)
    fit = fit.judged(fit.residuals())
    if isinstance(fit.law, Counts):  # its deviance knows nothing of the order of the rows
        return replace(fit, deviance=best.deviance + (fit.deviance - best.deviance) / inflation_of(best))
    return fit


def _kinds(signal: Signal, kind: str, period: int | None) -> list[tuple[Scale, SegmentModel]]:
    if kind == "auto":
        plain = scales.plausible(signal)
    elif kind in ("counts", "binary"):
        plain = [scales.counted(signal, POISSON if kind == "counts" else BINOMIAL)]
    else:
        plain = [scales.gaussian(signal, kind == "log-mean")]
    if kind == "auto" and not signal.likelihood and not scales.is_binary(signal.values):
        resting = scales.amounts(signal)
        if resting and not _rests_on_schedule(resting):
            plain = [resting]
    if periods := find_periods(plain[0].y, signal.positions) if period is None else [period] * bool(period):
        if plain[0].likelihood is BINOMIAL:  # a season in a probability is taken out on the Gaussian scale
            plain.append(scales.gaussian(signal, logarithm=False))
        seasonal = [_seasonal(scale, each) for scale in plain if scale.likelihood is not BINOMIAL for each in periods]
        plain = seasonal if period else plain + seasonal
    models = {"auto": [STEPS, LINES, SPREADS], "linear": [LINES], "meanvar": [SPREADS]}.get(kind, [STEPS])
    return [
        (scale, model)
        for scale in plain
        for model in (models if scale.likelihood is GAUSSIAN else [Mean(STEPS.min_size, scale.likelihood)])
        if model is models[0] or model.parameters == 1 or len(scale.y) >= 2 * model.min_size
    ]


def _rests_on_schedule(scale: Scale) -> bool:
    """Whether a season, such as closed weekends, tells nearly every row at the bound from the others."""
    resting, positions = (scale.y == 0).astype(float), scale.signal.positions
    for period in find_periods(resting, positions)[-1:]:
        return bool(np.var(resting - season_of(resting, positions, period).at(positions)) < resting.var() / 5)
    return False


def _seasonal(scale: Scale, period: int) -> Scale:
    """Steps leak into a moving average, so the season is measured again about segments."""
    positions = scale.signal.positions
    first = scale.adjusted(season_of(scale.y, positions, period))
    if scale.likelihood is not GAUSSIAN:
        return first
    fit = min((_search(first, model)[0] for model in (STEPS, LINES)), key=lambda fit: fit.score)
    if inflation_of(fit) > 3:  # the segments leave a drift, which the moving average followed
        return first
    return scale.adjusted(harmonics(scale.y - fit.mean(fit.segments), positions, period))


def _searches(kinds: list[tuple[Scale, SegmentModel]]) -> list[tuple[Fit, list[Array]]]:
    """Where logarithms bend the values little, the proposals for the values serve them too."""
    searches, known = [], {}
    for scale, model in kinds:
        key = (model, scale.season and scale.season.period)
        gentle = scale.logarithm and scale.unit * np.ptp(scale.clean) < np.log(GENTLE)
        searches.append(_search(scale, model, known.get(key) if gentle else None))
        known[key] = searches[-1][1]
    return searches


def _search(scale: Scale, model: SegmentModel, proposals: list[Array] | None = None) -> tuple[Fit, list[Array]]:
    """The best account of one kind, and the segmentations that were proposed for it."""
    n, noise = len(scale.y), 1.0 if model.own_variance else scale.noise
    tail = _tail(scale)
    if proposals is None:
        prices = LADDER * noise * price_of_change(n, model.parameters)
        proposals = _distinct([np.array([n]), *segmentations(costs_of(scale, model), prices)[::-1]])
        proposals = _distinct(proposals + [_with_tail(ends, tail) for ends in proposals if tail])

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


def _tail(scale: Scale) -> int:
    """How many of the last rows, too few for a segment, stand apart from those before them."""
    level = median(scale.y[-LONGEST_SPIKE - 5 : -LONGEST_SPIKE])
    variance = scale.noise * scale.likelihood.variance(np.array(level)) / scale.weights[-1]
    apart = (scale.y[: -LONGEST_SPIKE - 1 : -1] - level) ** 2 > 9 * variance
    return int(np.cumprod(apart).sum())


def _tails(fit: Fit) -> list[Array]:
    """Its segments, and one more for the last few rows wherever they are two standard errors off."""
    residuals, rows = fit.residuals(), np.arange(1, min(fit.model.min_size, fit.ends[-1] // 2))
    squares = np.cumsum(residuals.raw[: -len(rows) - 1 : -1]) ** 2 / rows
    crowded = fit.breaks and fit.ends[-1] - fit.ends[-2] <= fit.model.min_size  # the least size may hold it back
    return [_with_tail(fit.ends, count) for count in rows[crowded | (squares > 4 * np.mean(residuals.clean**2))]]


def _with_tail(ends: Array, rows: int) -> Array:
    """With the last rows as a segment of their own, which takes the place of a break just before them."""
    n = ends[-1]
    return np.concatenate([ends[ends <= n - rows - STEPS.min_size], [n - rows, n]])


def _distinct(proposals: list[Array], known: list[Array] | None = None) -> list[Array]:
    seen = {ends.tobytes() for ends in known or []}
    return list({key: ends for ends in proposals if (key := ends.tobytes()) not in seen}.values())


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
    noisy = (returns & (lengths[1:-1] <= 2 * LONGEST_SPIKE)).any() or returns.sum() > max(len(ends) / 4, 2)
    # A lone first value, with no other move, is a warm-up or a rare event.
    if signal.likelihood or noisy or len(ends) > n / 3 or (len(ends) == 2 and lengths[0] <= LONGEST_SPIKE):
        return None
    return ends
