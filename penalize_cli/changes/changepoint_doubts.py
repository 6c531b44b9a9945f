"""What `slope` adds for change points: a higher price where the noise is dependent, and a second opinion."""

from dataclasses import replace

import numpy as np

from penalize_cli.changes.changepoints import SegmentPath
from penalize_cli.changes.segmentation.segments import Segments
from penalize_cli.changes.series import Dependence, dependence, long_run_variance
from penalize_cli.changes.spikes import is_sparse
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.models.calibrations import Slope
from penalize_cli.models.path import ModelPath
from penalize_cli.selection.calibrate import calibrate
from penalize_cli.selection.slope_options import SlopeOptions

CLOCK_CHANGE = np.timedelta64(1, "h")  # local time goes back by this much each autumn
STEEP = 1.3  # λ̂ on simulated noise stays within this factor of its usual value
SECOND_OPINION = 2000  # values, which tell the kind of a series in a tenth of a second


def priced_for_dependence(path: SegmentPath, data: Data) -> ModelPath:
    """The path, knowing the last segmentation that its noise could not have made."""
    z, model, per_square = path.standardised, path.whole.model, path.per_square
    if not np.ptp(z, axis=1).any():
        return path
    calibration, doubts = calibrate(path), list[Doubt]()
    plain = calibration.index
    # Many equal changes also fall along a line, but a steeper one than the noise can explain.
    steep = calibration.constant > STEEP * path.usual * max(map(long_run_variance, z))
    if steep and not (model.own_variance or path.ending == "complete" or any(map(is_sparse, z))):
        doubts.append(warning("no-linear-tail.segments"))
        path = replace(path, ending="short") if path.can_grow else path
    if model.own_variance:  # a square counts by its ratio to its segment's variance
        per_square /= max(float(np.mean((z - replace(path.segments(plain), y=z).fitted()) ** 2)), 1)

    def worth(price: float) -> int:
        return min(plain, int(np.argmin(path.contrast + price * per_square * path.complexity)))

    def of_column(j: int) -> Dependence:
        def at(price: float) -> Segments:
            return replace(path.segments(worth(price) if price else plain), y=z[j])

        return dependence(data.y[j].name, at)

    columns = [of_column(j) for j in range(len(z))]
    price = max(column.price for column in columns)
    doubts += [column.doubt for column in columns if column.doubt]
    assert isinstance(path.calibration, Slope)
    credible = replace(path.calibration, most_credible=worth(price) if price else None)
    return replace(path, calibration=credible).noting(*doubts)


def series_doubts(path: SegmentPath, index: int, data: Data, options: SlopeOptions) -> list[Doubt]:
    recent = index > 0 and data.n - path.ends[index][-2] <= 2
    return [*_order(data), *_second_opinion(path, index, data, options), *[note("provisional")] * bool(recent)]


def _order(data: Data) -> list[Doubt]:
    """If the rows have dates, whether these run backwards, or neither way."""
    if not data.labels or (dates := data.labels.as_axis()) is None or dates.dtype.kind != "M":
        return []
    known = ~np.isnat(dates)
    steps = np.diff(dates[known])
    back, forth = steps < -CLOCK_CHANGE, steps > CLOCK_CHANGE
    if (turns := min(back, forth, key=np.count_nonzero)).any():
        return [warning("unordered", column=data.labels.name, row=data.rows[known][1 + turns.argmax()])]
    return [note("newest-first", column=data.labels.name)] if len(steps) and dates[known][-1] < dates[known][0] else []


def _second_opinion(path: SegmentPath, index: int, data: Data, options: SlopeOptions) -> list[Doubt]:
    """A warning if `changes`, which picks the kind of series, counts otherwise for a reason that this model ignores."""
    from penalize_cli.changes.options import ChangesOptions
    from penalize_cli.changes.select import find_changes

    stride = -(-data.n * len(data.y) // SECOND_OPINION)
    if data.n < 20 * stride or len(data.y) > 20:
        return []
    other = find_changes(Data(y=tuple(y.take(slice(None, None, stride)) for y in data.y)), ChangesOptions())
    count = len(other.changes)
    if abs(count - index) <= max(count, index) / 10:  # with many changes, one or two to spare are expected
        return []
    for track in other.tracks:
        fit = track.choice.fit
        kind = "seasonal" if fit.scale.season else "curve" if fit.curve is not None else fit.kind
        if kind != options.segment_model and not track.choice.wanders:
            return [warning(f"wrong-model.{kind}", column=track.name)]
    # The same model: a thinned series, or options of the user's own, would explain the difference.
    if stride > 1 or set(options.changed()) - {"family", "segment_model"} or other.tracks[0].choice.wanders:
        return []
    return [warning("wrong-model.count", count=count)]
