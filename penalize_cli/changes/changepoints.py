"""`changepoints`: the best segmentation of a series into 1, 2, … segments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.changes.segmentation import search
from penalize_cli.changes.segmentation.costs import Line, Mean, MeanVariance, SegmentModel
from penalize_cli.changes.segmentation.segments import Segments
from penalize_cli.changes.spikes import is_sparse, noise_scale, without_isolated_spikes
from penalize_cli.data.arrays import Array, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.data.ties import as_rounded
from penalize_cli.models.calibrations import Slope
from penalize_cli.models.path import EXACT, ModelPath, Shapes
from penalize_cli.selection.criteria import least_squares_rules, likelihood_rules
from penalize_cli.selection.family import Family
from penalize_cli.selection.family_options import SegmentOptions
from penalize_cli.terms.shapes import Shape

MODELS = {"mean": Mean(1), "linear": Line(3), "meanvar": MeanVariance(5)}
FIRST_LIST, SHORTEST_LIST = 60, 12  # with fewer segmentations than the second, there is no slope to read
ROUNDING = 1e-12  # of a noise of size 1: a smaller mean square is an exact fit


@dataclass(frozen=True, kw_only=True)
class SegmentPath(ModelPath):
    whole: Segments  # the series without its spikes, as one segment
    ends: Sequence[Array]
    standardised: Array  # the same, with each column in its own noise
    per_square: float  # what a square of that adds to the contrast
    usual: float  # λ̂ on independent noise

    def segments(self, i: int) -> Segments:
        return replace(self.whole, ends=self.ends[i])


def changepoints(data: Data, size: int, options: SegmentOptions) -> SegmentPath:
    model, n, d = MODELS[options.segment_model], data.n, len(data.y)
    model = replace(model, min_size=options.min_size or model.min_size)
    fewest, most = _list_lengths(size, n, d, model, options.max_dim)
    raw = np.array([as_rounded(column.values) for column in data.y])
    values = raw if options.keep_outliers else np.array([without_isolated_spikes(y, model.own_variance) for y in raw])
    spikes = data.rows[(values != raw).any(axis=0)]
    # Each column is measured in its own noise, so that none dominates by its unit.
    noise, floors = np.array([noise_scale(y) for y in values]).T[..., None]
    z = snap((values - np.median(values, axis=1, keepdims=True)) / noise)
    whole = Segments(model, values, np.ones(n), data.rows.astype(float), np.array([n]))
    searched = z / floors if model.own_variance else z
    deviances, ends = search.segmentations(model, searched, whole.positions, most, fewest)
    most = len(ends)

    least_squares = not (model.own_variance and np.ptp(values, axis=1).any())
    if least_squares:
        per_square = (float(noise[0, 0] ** 2) if d == 1 else 1.0) / n
        contrast = np.where(deviances > ROUNDING * n, deviances, 0) * per_square
        if contrast[0] and any(map(is_sparse, values)):  # to give each event a segment is no exact fit
            most = max(int(np.count_nonzero(contrast)), 2)
            contrast = np.maximum(contrast[:most], contrast[0] / n)
    else:
        per_square, contrast = 0.5 / n, 0.5 * deviances / n + np.log(np.sqrt(2 * np.pi) * noise * floors).sum()
    counts, each = np.arange(1, most + 1), d * model.parameters
    parameters = counts * (1 + each) - 1
    # Fitted to simulated noise: a break gains 0.8 squares from the choice of its place, and 0.5 for each parameter.
    usual = (0.8 + 0.5 * each) * (1.3 if model.own_variance else 1) * per_square
    # The logarithm of the number of segmentations.
    shape = "lchoose(n-1,D-1)" if model.min_size == 1 else f"lchoose(n-1-{model.min_size - 1}*D,D-1)"
    return SegmentPath(
        [plural(count, "segment") for count in counts.tolist()],
        counts,
        contrast,
        Shapes.of(shape, Shape.parse(shape).evaluate({"n": n, "D": counts})),
        n,
        lambda i: {"segments": i + 1, "breaks": data.rows[ends[i][:-1] - 1]},
        sweep=lambda x: np.array([replace(whole, ends=ends[i]).fitted()[0] for i in range(most)]),
        criteria=least_squares_rules(contrast, parameters, n * d, None)
        if least_squares
        else likelihood_rules(contrast, parameters, n),
        calibration=Slope(
            residual=usual if min(most, n // (3 * model.min_size)) < SHORTEST_LIST else None,
            least=1.1 * per_square,  # even an idle parameter gains one square, and a placed one more
        ),
        ending="complete" if most == n // model.min_size else "exhausted" if most < size else "open",
        resolution=EXACT if least_squares else None,
        doubts=[note("outliers.spikes", rows=spikes)] if len(spikes) else [],
        whole=whole,
        ends=ends,
        standardised=z,
        per_square=per_square,
        usual=usual,
    )


def _list_lengths(size: int, n: int, d: int, model: SegmentModel, max_dim: int | None) -> tuple[int, int]:
    """The fewest segmentations that will do, and the most to look for."""
    if n < 3 * model.min_size:
        raise InputError(f"too few rows: {n} cannot hold three segments of {model.min_size}; lower `min_size`")
    # Segments that the least size holds in place gain nothing, and would flatten the slope.
    most = min(size, n // 2, n // model.min_size, max_dim or max(SHORTEST_LIST, n // (3 * model.min_size)))
    fewest = most if max_dim else min(most, FIRST_LIST // 2)
    search.require_feasible(model, d, n, fewest)
    return fewest, min(most, search.most_segments(model, d, n))


FAMILIES = {
    "changepoints": Family(
        changepoints, "series", SegmentOptions, start=FIRST_LIST, cap=3000, limit=5000, rows_each=3, room=2.3
    )
}
