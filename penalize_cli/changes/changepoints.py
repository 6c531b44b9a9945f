"""`changepoints`: the best segmentation of a series into 1, 2, … segments, on the noise that `changes` finds."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, replace

import numpy as np

from penalize_cli.changes.candidates import Candidate, least_variance
from penalize_cli.changes.clock import Clock
from penalize_cli.changes.drift import INVISIBLE, OUTLINE_ROWS
from penalize_cli.changes.scales import Signal, measured
from penalize_cli.changes.search import choose
from penalize_cli.changes.segmentation.costs import Line, Mean, MeanVariance
from penalize_cli.changes.segmentation.exact import segmentations
from penalize_cli.changes.segmentation.segments import Segments
from penalize_cli.changes.tracks import Track
from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.data.ties import as_rounded
from penalize_cli.losses import GAUSSIAN
from penalize_cli.losses.base import likelihood_rules
from penalize_cli.models.path import EXACT, Ending, Mallows, ModelPath, Shapes, Slope
from penalize_cli.noise.memory import WHITE
from penalize_cli.noise.neighbours import resolution
from penalize_cli.selection.family import Family, FamilyOptions
from penalize_cli.terms.shapes import Shape

MODELS = {"mean": Mean(1), "linear": Line(3), "meanvar": MeanVariance(5)}
FIRST_LIST = 60
LONGEST_LIST = 3000
SHORTEST_LIST = 12  # with fewer segmentations, there is no slope to read
ROOM = 2.3  # the list's length over the count of segments, for the slope to be that of the noise
ROUNDING = 1e-12  # of a noise of size 1: a smaller mean square is an exact fit
CLOCK_CHANGE = np.timedelta64(1, "h")  # local time goes back by this much each autumn
FAULTS = {
    "seasonal": "has a season",
    "log-mean": "has noise that grows with its level",
    "meanvar": "changes in its spread",
    "counts": "holds counts, whose noise grows with their rate",
    "binary": "holds two values",
}


@datatype
class SegmentPath(ModelPath):
    _: KW_ONLY
    whole: Segments  # the series without its spikes, as one segment
    ends: Sequence[Array]

    def segments(self, i: int) -> Segments:
        return replace(self.whole, ends=self.ends[i])


def changepoints(data: Data, size: int, options: FamilyOptions) -> SegmentPath:
    n = data.n
    d = len(data.y)
    model = MODELS[options.segment_model]
    model = replace(model, min_size=options.min_size or model.min_size)
    if n < 3 * model.min_size:
        raise InputError(f"too few rows: {n} cannot hold three segments of {model.min_size}; lower `min_size`")
    clock = Clock.of_rows(data.rows)
    signals = {y.name: Signal(as_rounded(y.values), np.ones(n), clock) for y in data.y}
    tracks = [Track.of(name, np.arange(n), choose(signal, "auto", None, d)) for name, signal in signals.items()]
    values = np.array([_values(track, options.keep_outliers) for track in tracks])
    spikes = data.rows[(values != [signal.values for signal in signals.values()]).any(axis=0)]

    misfits = [_misfit(track, options.segment_model) for track in tracks]
    # The slope reads only independent, Gaussian noise. Any other is priced by what it adds to a long mean.
    priced = [j for j, track in enumerate(tracks) if misfits[j] or not _is_plain(track)]
    wanted = 0 if priced else int(ROOM * max(len(track.fit.ends) for track in tracks))
    if wanted > size and not options.max_dim:  # a shorter list would only be built again
        size = max(size, min(max(2 * size, wanted + 1), LONGEST_LIST, n // 3))
    # Segments that the least size holds in place gain nothing, and would flatten the slope.
    most = min(size, n // max(model.min_size, 2), options.max_dim or max(SHORTEST_LIST, n // (3 * model.min_size)))
    fewest = most if options.max_dim else min(most, FIRST_LIST // 2)

    # Each column is measured in its own noise, so that none dominates by its unit.
    scales = [measured(Signal(column, np.ones(n), clock)) for column in values]
    z = np.array([scale.y for scale in scales])
    noise = np.array([[scale.unit] for scale in scales])
    floors = np.sqrt([[least_variance(scale)] for scale in scales])
    whole = Segments(model, values, np.ones(n), clock.times, np.array([n]))
    deviances, ends = segmentations(model, z / floors if model.own_variance else z, clock.times, most, fewest)
    most = len(ends)

    counts = np.arange(1, most + 1)
    each = d * model.parameters
    parameters = counts * (1 + each) - 1
    least_squares = not (model.own_variance and np.ptp(values, axis=1).any())
    if least_squares:
        per_square = (float(noise[0, 0] ** 2) if d == 1 else 1.0) / n
        contrast = np.where(deviances > ROUNDING * n, deviances, 0) * per_square
        criteria = GAUSSIAN.criteria(contrast * n * d, parameters, n * d, None)
    else:
        per_square = 0.5 / n
        contrast = per_square * deviances + np.log(np.sqrt(2 * np.pi) * noise * floors).sum()
        criteria = likelihood_rules(contrast, parameters, n)
    # Fitted to simulated noise: a break gains 0.8 squares from the choice of its place, and 0.5 for each parameter.
    usual = (0.8 + 0.5 * each) * (1.3 if model.own_variance else 1) * per_square
    # The logarithm of the number of segmentations.
    shape = "lchoose(n-1,D-1)" if model.min_size == 1 else f"lchoose(n-1-{model.min_size - 1}*D,D-1)"
    shapes = Shapes.of(shape, Shape.parse(shape).evaluate({"n": n, "D": counts}))

    inflations = [_inflation(tracks[j], replace(whole, y=z[j]), misfits[j]) for j in priced]
    is_short = min(most, n // (3 * model.min_size)) < SHORTEST_LIST
    # Even an idle parameter gains one square, and a placed one more.
    slope = Slope(residual=usual if is_short else None, least=1.1 * per_square)
    ending: Ending = "complete" if most == n // model.min_size else "exhausted" if most < size else "open"
    doubts = [*_doubts(tracks, misfits), *_order(data)]
    if len(spikes):
        doubts.append(note("outliers.spikes", rows=spikes))
    if ending == "open" and most < wanted - ROOM:
        ending = "short"  # many equal changes also fall along a line
        doubts.append(warning("no-linear-tail"))
    return SegmentPath(
        [plural(count, "segment") for count in counts.tolist()],
        counts,
        contrast,
        replace(shapes, final=(counts - 1) * np.log(n), inflation=max(1, *inflations)) if inflations else shapes,
        n,
        lambda i: {"segments": i + 1, "breaks": data.rows[ends[i][:-1] - 1]},
        sweep=lambda x: np.array([replace(whole, ends=ends[i]).fitted()[0] for i in range(most)]),
        criteria=criteria,
        calibration=Mallows(usual) if inflations else slope,
        ending=ending,
        resolution=EXACT if least_squares and not inflations else None,
        doubts=doubts,
        doubts_of=lambda i: [note("provisional")] if i and n - ends[i][-2] <= 2 else [],
        whole=whole,
        ends=ends,
    )


def _values(track: Track, keep_outliers: bool) -> Array:
    scale = track.fit.scale
    values = scale.signal.values.copy()
    if not keep_outliers and len(track.spikes):
        values[track.spikes] = scale.restored(scale.in_season(scale.clean))[track.spikes]
    return values


def _is_plain(track: Track) -> bool:
    """Whether its noise is independent, Gaussian and not rounded, or there is none."""
    is_rounded = track.choice.price and resolution(track.fit.scale.signal.values)
    return track.best.memory is WHITE and track.best.law.parameters == 1 and not is_rounded


def _misfit(track: Track, named: str) -> str:
    """What the named model, which holds plain steps, would get wrong; empty if nothing."""

    def kind_of(candidate: Candidate) -> str:
        return "seasonal" if candidate.fit.scale.season else candidate.fit.shape

    if track.choice.wanders:
        return "wandering"
    best = track.choice.rivals[0]
    plain = [rival.score for rival in track.choice.rivals if kind_of(rival) in ("mean", named)]
    return "" if min(plain, default=np.inf) < best.score + np.log(track.fit.n) else kind_of(best)


def _inflation(track: Track, whole: Segments, misfit: str) -> float:
    """The long-run variance of one standardised column. For a drift it is all of it, so that only large shifts stay."""
    n = track.fit.n
    if misfit == "wandering" and not whole.model.own_variance:  # as its outline is priced
        share = track.fit.residuals.squares / (n * track.fit.scale.clean.var()) + INVISIBLE
        return float(whole.y.var() * max(share * n / OUTLINE_ROWS * np.log(OUTLINE_ROWS) / np.log(n), 1))
    drifts = misfit in ("wandering", "curve", "linear")
    squares = (whole.y - (whole if drifts else replace(whole, ends=track.fit.ends)).fitted()) ** 2
    squares[track.spikes] = 0
    if whole.model.own_variance:  # a square counts by its ratio to its segment's variance
        return float(squares.mean()) if drifts else track.best.inflation
    lone = squares.max() / (4 * np.log(n))  # a single row pays for no pair of breaks
    return float(max(squares.mean() * (1 if drifts else track.best.inflation), lone))


def _doubts(tracks: list[Track], misfits: list[str]) -> Iterator[Doubt]:
    for track, misfit in zip(tracks, misfits, strict=True):
        if misfit == "wandering":
            yield warning("wandering", column=track.name)
        elif misfit in ("linear", "curve"):
            yield warning("trend.steps", column=track.name)
        elif misfit:
            yield warning("wrong-model.segments", column=track.name, fault=FAULTS[misfit])
        elif track.best.inflation > 1.5:
            yield note("dependent-noise.changes", column=track.name, inflation=track.best.inflation)


def _order(data: Data) -> Iterator[Doubt]:
    """If the rows have dates, whether these run backwards, or neither way."""
    dates = data.labels.as_axis() if data.labels else None
    if not data.labels or dates is None or dates.dtype.kind != "M":
        return
    known = ~np.isnat(dates)
    steps = np.diff(dates[known])
    turns = min(steps < -CLOCK_CHANGE, steps > CLOCK_CHANGE, key=np.count_nonzero)
    if turns.any():
        yield warning("unordered", column=data.labels.name, row=data.rows[known][1 + turns.argmax()])
    elif len(steps) and dates[known][-1] < dates[known][0]:
        yield note("newest-first", column=data.labels.name)


FAMILIES = {
    "changepoints": Family(
        changepoints, "series", start=FIRST_LIST, cap=LONGEST_LIST, limit=5000, rows_each=3, room=ROOM
    )
}
