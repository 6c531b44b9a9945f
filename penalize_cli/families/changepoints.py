"""`changepoints`: the best segmentation of a series into 1, 2, … segments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, snap
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import option
from penalize_cli.data.text import listing, plural
from penalize_cli.families.criteria import least_squares_rules, likelihood_rules
from penalize_cli.families.family import OWN, Family, FamilyOptions
from penalize_cli.models.path import ModelPath, Shapes, Traits
from penalize_cli.noise.series import Noise, long_run_variance, study
from penalize_cli.noise.spikes import difference_variance, resolution, without_spikes
from penalize_cli.report.content import Chart, Estimate, Series
from penalize_cli.selection.calibrate import calibrate
from penalize_cli.solvers.segmentation import search
from penalize_cli.solvers.segmentation.segments import Segments
from penalize_cli.terms.shapes import Shape

MIN_SIZES = {"mean": 1, "linear": 3, "meanvar": 5}
FIRST_LIST, SHORTEST_LIST = 60, 12
CLOCK_CHANGE = np.timedelta64(1, "h")  # local time goes back by this much each autumn


@dataclass(frozen=True)
class SegmentOptions(FamilyOptions):
    segment_model: str = option("mean", "changepoints: what a segment holds.", "M", choices=MIN_SIZES, panel=OWN)
    min_size: int | None = option(None, "changepoints: rows in a segment.", "N", between=(1, 10**9), panel=OWN)
    keep_outliers: bool = option(False, "changepoints: keep spikes.", panel=OWN)


def changepoints(data: Data, size: int, options: SegmentOptions) -> ModelPath:
    model, n, d = options.segment_model, data.n, len(data.y)
    min_size = options.min_size or MIN_SIZES[model]
    most = _list_length(size, n, d, min_size, options)
    values, notes = _cleaned(data, options)
    positions, centre = data.rows.astype(float), np.median(values, axis=1, keepdims=True)
    # Each column is measured in its own noise, so that none dominates by its unit.
    noise = np.array([[np.sqrt(difference_variance(y) / 2) or y.std() or 1.0] for y in values])
    z = snap((values - centre) / noise)
    floors = np.array([max(resolution(y) / 2, 0.02) ** 2 for y in z])
    costs, ends = search.segmentations(model, z, positions, floors, most, min_size)

    counts = np.arange(1, most + 1)
    each = d * (1 if model == "mean" else 2)  # parameters in a segment
    parameters = counts * (1 + each) - 1
    unit = float(noise[0, 0] ** 2) if d == 1 and model != "meanvar" else 1.0
    chance = (0.5 if model == "meanvar" else unit) / n  # what an idle parameter gains
    usual = (0.8 + 0.5 * each) * (1.3 if model == "meanvar" else 1) * chance  # λ̂ on simulated noise
    if model == "meanvar":
        contrast = costs / n + np.log(noise).sum()
        rules = likelihood_rules(contrast, parameters, n)
    else:
        contrast = np.where(costs > 1e-15 * n, costs, 0) * unit / n
        rules = least_squares_rules(contrast, parameters, n * d, None)

    # The logarithm of the number of segmentations.
    shape = "lchoose(n-1,D-1)" if min_size == 1 else f"lchoose(n-1-{min_size - 1}*D,D-1)"

    def fit(i: int, y: Array = values) -> Segments:
        return Segments.of(y, positions, ends[i], sloped=model == "linear")

    def describe(i: int) -> dict[str, Any]:
        table = _segment_table(data, fit(i), model)
        return {"segments": i + 1, "breaks": data.rows[ends[i][:-1] - 1], "segment_table": table}

    found = ModelPath(
        [plural(count, "segment") for count in counts.tolist()],
        counts,
        contrast,
        Shapes.of(shape, Shape.parse(shape).evaluate({"n": n, "D": counts})),
        n,
        describe,
        estimate=lambda i: Estimate(_segment_columns(data, fit(i), model), _chart(data, fit(i))),
        sweep=lambda x: np.array([fit(i).fitted[0] for i in range(most)]),
        criteria=rules,
        traits=Traits(
            least_squares=model != "meanvar",
            least_constant=1.1 * chance,
            # Too short a list has no slope to read.
            residual=usual if min(most, n // (3 * min_size)) < SHORTEST_LIST else None,
            complete=most == n // min_size,
            exhausted=most < size,
        ),
        doubts=[*notes, *(doubt.warned() for doubt in _disorder(data))],
    )
    if not np.ptp(values, axis=1).any():
        return replace(found, contrast=np.zeros(most)).knowing(least_squares=True)
    return _priced_for_dependence(found, data, z, lambda i, j: fit(i, z[[j]]), model, unit / n, usual)


def _priced_for_dependence(
    found: ModelPath,
    data: Data,
    z: Array,
    fit: Callable[[int, int], Segments],
    model: str,
    per_square: float,
    usual: float,
) -> ModelPath:
    """`fit(i, j)` is candidate i on column j of `z`, and `per_square` turns its sums of squares into contrast."""
    calibration = calibrate(found)
    plain, warnings = calibration.index, list[Doubt]()
    # Many equal changes also fall along a line, but a steeper one than the noise can explain.
    if (
        calibration.constant > 1.3 * usual * max(map(long_run_variance, z))
        and model != "meanvar"
        and not found.traits.complete
    ):
        text = "The longest segmentations still gain more than noise would give. Raise `max_dim`."
        warnings.append(Message("no-linear-tail", text))
    if model == "meanvar":  # a square counts for half its ratio to the segment's variance
        per_square /= 2 * max(np.mean([np.mean((y - fit(plain, j).fitted) ** 2) for j, y in enumerate(z)]), 1)

    def worth(price: float) -> int:
        return min(plain, int(np.argmin(found.contrast + price * per_square * found.complexity)))

    def noise_of(j: int) -> Noise:
        return study(data.y[j].name, z[j], fit(plain, j), model == "linear", lambda price: fit(worth(price), j))

    noises = [noise_of(j) for j in range(len(z))]
    price = max(noise.price for noise in noises)
    warnings += [noise.warning for noise in noises if noise.warning]
    doubts = [*(noise.note for noise in noises if noise.note), *(doubt.warned() for doubt in warnings)]
    return found.knowing(*doubts, most_credible=worth(price) if price else None)


def _list_length(size: int, n: int, d: int, min_size: int, options: SegmentOptions) -> int:
    model = options.segment_model
    if n < 3 * min_size:
        raise InputError(f"too few rows: {n} cannot hold three segments of {min_size}; lower `min_size`")
    # Segments that the least size holds in place gain nothing, and would flatten the slope.
    most = min(size, n // 2, n // min_size, options.max_dim or max(SHORTEST_LIST, n // (3 * min_size)))
    search.require_feasible(model, d, n, most if options.max_dim else min(most, FIRST_LIST // 2))
    return min(most, search.most_segments(model, d, n))


def _cleaned(data: Data, options: SegmentOptions) -> tuple[Array, list[Message]]:
    """The series, a row for each column, without its spikes."""
    raw = np.array([column.values for column in data.y])
    if options.keep_outliers:
        return raw, []
    values = np.array([without_spikes(y, local_scale=options.segment_model == "meanvar") for y in raw])
    spikes = data.rows[(values != raw).any(axis=0)]
    text = (
        f"Set aside {plural(len(spikes), 'isolated spike')}, in {'rows' if len(spikes) > 1 else 'row'} "
        f"{listing(spikes, 10)}; `keep_outliers` keeps them."
    )
    return values, [Message("outliers", text)] if len(spikes) else []


def _disorder(data: Data) -> list[Message]:
    """A warning if the rows have dates, and these run neither forwards nor backwards."""
    if not data.labels or (dates := data.labels.as_axis()) is None or dates.dtype.kind != "M":
        return []
    known = ~np.isnat(dates)
    steps = np.diff(dates[known])
    turns = min(steps < -CLOCK_CHANGE, steps > CLOCK_CHANGE, key=np.count_nonzero)
    if not turns.any():
        return []
    text = (
        f"{data.labels.name} is out of order, first in row {data.rows[known][1 + turns.argmax()]}. "
        "Sort the rows or, if the file holds several series, pass `by`."
    )
    return [Message("unordered", text)]


def _measures(fit: Segments, model: str) -> dict[str, Array]:
    more = {"linear": {"slope": fit.slopes}, "meanvar": {"sd": fit.spreads}}.get(model, {})
    return {"level": fit.levels, **more, "jump": fit.jumps}


def _bounds(data: Data, fit: Segments) -> list[Column]:
    """The first and the last position of each segment, by label if the rows have one."""
    labels = data.labels or Column("row", data.rows)
    return [replace(labels.take(at), name=name) for name, at in (("start", fit.starts), ("end", fit.ends - 1))]


def _segment_table(data: Data, fit: Segments, model: str) -> list[dict[str, Any]]:
    table: dict[str, Any] = {column.name: column.as_text() for column in _bounds(data, fit)}
    table["rows"] = fit.ends - fit.starts
    table |= {name: values[0] if len(values) == 1 else values.T for name, values in _measures(fit, model).items()}
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def _segment_columns(data: Data, fit: Segments, model: str) -> list[Column]:
    columns = [Column("segment", np.arange(len(fit.ends)) + 1), *_bounds(data, fit)]
    columns += [Column("first_row", data.rows[fit.starts]), Column("last_row", data.rows[fit.ends - 1])]
    for name, values in _measures(fit, model).items():
        for y, row in zip(data.y, values, strict=True):
            columns.append(Column(name if len(data.y) == 1 else f"{name}_{y.name}", row))
    return columns


def _chart(data: Data, fit: Segments) -> Chart:
    axis = data.labels.as_axis() if data.labels else None
    name, at = "row", data.rows
    if data.labels and axis is not None and np.all(axis[1:] >= axis[:-1]):
        name, at = data.labels.name, axis
    corners = np.column_stack([fit.starts, fit.ends - 1]).ravel()
    series = [
        Series("points", at, data.y[0].values, "data"),
        Series("line", at[corners], fit.fitted[0, corners], "fit"),
    ]
    return Chart("Series and segments", name, data.y[0].name, series)


FAMILIES = {
    "changepoints": Family(
        changepoints, "series", SegmentOptions, start=FIRST_LIST, cap=3000, limit=5000, rows_each=3, room=2.3
    )
}
