"""The kinds of series that are worth comparing for one signal: a scale, perhaps with a season, and a segment model."""

import numpy as np

from penalize_cli.changes import scales
from penalize_cli.changes.fits import MODELS, STEPS
from penalize_cli.changes.proposals import best_of, best_of_each
from penalize_cli.changes.scales import Scale, Signal
from penalize_cli.changes.season import find_periods, harmonics, season_of
from penalize_cli.changes.segmentation.costs import Mean, SegmentModel
from penalize_cli.losses import BINOMIAL, GAUSSIAN, POISSON

LONG, SAMPLE = 30_000, 8000  # positions: past the first, the kind is chosen on samples of about the second
STRIDES = (5, 10, 20, 30, 60, 120, 300, 600)  # they divide a day of seconds, whose season then survives thinning

Kinds = list[tuple[Scale, SegmentModel]]


def kinds_of(signal: Signal, kind: str, period: int | None) -> Kinds:
    """`kind` may be "auto". A `period` of None is looked for, and one of 0 is no season."""
    plain = _scales(signal, kind)
    models = MODELS.get(kind, [STEPS])
    if len(signal.values) > LONG:
        plain, models, period = _narrowed(signal, kind, period, plain, models)
    if periods := find_periods(plain[0].y, signal.positions) if period is None else [period] * bool(period):
        if plain[0].likelihood is BINOMIAL:  # a season in a probability is taken out on the Gaussian scale
            plain.append(scales.gaussian(signal, logarithm=False))
        adjustable = [scale for scale in plain if scale.likelihood is not BINOMIAL]
        seasonal = [_seasonal(scale, each, models) for scale in adjustable for each in periods]
        plain = seasonal if period else plain + seasonal
    return [
        (scale, model)
        for scale in plain
        for model in (models if scale.likelihood is GAUSSIAN else [Mean(STEPS.min_size, scale.likelihood)])
        if model is models[0] or model.parameters == 1 or len(scale.y) >= 2 * model.min_size
    ]


def _scales(signal: Signal, kind: str) -> list[Scale]:
    if kind in ("counts", "binary"):
        return [scales.counted(signal, POISSON if kind == "counts" else BINOMIAL)]
    if kind != "auto":
        return [scales.gaussian(signal, kind == "log-mean")]
    resting = None if signal.likelihood or scales.is_binary(signal.values) else scales.amounts(signal)
    return [resting] if resting and not _rests_on_schedule(resting) else scales.plausible(signal)


def _narrowed(
    signal: Signal, kind: str, period: int | None, plain: list[Scale], models: list[SegmentModel]
) -> tuple[list[Scale], list[SegmentModel], int]:
    """What wins on a thinned copy, which shows slow features, or on the last rows, which show quick ones."""
    stride = next((each for each in STRIDES if len(signal.values) <= each * SAMPLE), STRIDES[-1])
    winners = []
    for rows, step in ((np.flatnonzero(signal.positions % stride == 0), stride), (slice(-SAMPLE, None), 1)):
        sample = Signal(signal.values[rows], signal.weights[rows], signal.positions[rows] // step, signal.likelihood)
        if len(sample.values) < SAMPLE / 10 or not np.ptp(sample.values):
            return plain, models, period or 0
        # A season that the user names may not fit a sample, where it is looked for instead.
        fits = [fit for fit, _ in best_of_each(kinds_of(sample, kind, period and None))]
        winners.append(min(fits, key=lambda fit: fit.score))
    slow, quick = (fit.scale for fit in winners)
    if period is None:  # a slow period is a multiple of a quick one, or else its alias is
        period = slow.season.period * stride if slow.season else 0
        if quick.season and np.lcm(quick.season.period, stride) >= period:
            period = quick.season.period
    alike = [each for each in plain if (each.likelihood, each.logarithm) == (slow.likelihood, slow.logarithm)]
    return alike or plain, [model for model in models if model in [fit.model for fit in winners]] or models[:1], period


def _rests_on_schedule(scale: Scale) -> bool:
    """Whether a season, such as closed weekends, tells nearly every row at the bound from the others."""
    resting, positions = (scale.y == 0).astype(float), scale.signal.positions
    for period in find_periods(resting, positions)[-1:]:
        return bool(np.var(resting - season_of(resting, positions, period).at(positions)) < resting.var() / 5)
    return False


def _seasonal(scale: Scale, period: int, models: list[SegmentModel]) -> Scale:
    """Steps leak into a moving average, so the season is measured again about segments."""
    positions = scale.signal.positions
    first = scale.adjusted(season_of(scale.y, positions, period))
    if scale.likelihood is not GAUSSIAN:
        return first
    fit = min((best_of(first, model)[0] for model in models[:2]), key=lambda fit: fit.score)
    if fit.inflation > 3:  # the segments leave a drift, which the moving average followed
        return first
    return scale.adjusted(harmonics(scale.y - fit.mean(fit.segments), positions, period))
