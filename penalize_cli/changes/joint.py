"""The changes that several columns share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import sqrt
from statistics import NormalDist

import numpy as np

from penalize_cli.changes.candidates import LEVEL, STEPS, price_of_change
from penalize_cli.changes.segmentation.costs import Costs
from penalize_cli.changes.segmentation.screening import segmentations
from penalize_cli.changes.shifts import SIEGMUND, Shift, Z
from penalize_cli.changes.tracks import Track
from penalize_cli.data.datatype import datatype
from penalize_cli.noise.memory import WHITE

ROWS_A_COLUMN = 5  # with fewer, the columns' covariance is too rough to invert
COCHRAN = 25  # rows, for each unit of squared skewness, that make a mean nearly Gaussian
CROWD = 3  # columns, whose change draws in those that others misplaced


@datatype
class Change:
    """`position` is the first of the new segment, from 0. The first of the `shifts` is the clearest."""

    position: int
    low: int
    high: int
    shifts: dict[str, Shift]

    @classmethod
    def of(cls, track: Track, shift: Shift) -> "Change":
        row, low, high = shift.place
        positions = track.positions
        earliest = int(positions[low - 1] + 1 if low else positions[0])  # it may have come in a gap
        return cls(int(positions[row]), earliest, int(positions[high]), {track.name: shift})

    @property
    def lead(self) -> Shift:
        return next(iter(self.shifts.values()))


def merged(tracks: Sequence[Track], shifts: Iterable[tuple[Track, Shift]]) -> list[Change]:
    """Shifts of different columns are one change where their intervals meet. The best placed comes first."""
    singles = [Change.of(track, shift) for track, shift in shifts]
    if len(tracks) == 1:
        return singles
    slack = 1 + min(len(tracks[0].positions) // 200, 5)  # where rows are many, one event takes a few to spread
    groups = [[single] for single in sorted(singles, key=lambda one: (one.high - one.low, -one.lead.strength))]
    groups = _joined(groups, slack, 1, 1)
    # Among many columns, some miss a shared place by more than their 95% intervals allow.
    groups = _joined(sorted(groups, key=len, reverse=True), slack, 3, CROWD)
    return sorted(map(_centred, groups), key=lambda change: change.position)


def _joined(groups: list[list[Change]], slack: int, stretch: int, majority: int) -> list[list[Change]]:
    """Each group joins the nearest earlier one in its stretched interval that has `majority` times its columns."""
    kept: list[list[Change]] = []
    for group in groups:
        first = group[0]
        low = first.position - stretch * (first.position - first.low + slack)
        high = first.position + stretch * (first.high - first.position + slack)
        near = [other for other in kept if low <= other[0].position <= high and len(other) >= majority * len(group)]
        if majority == 1:
            near = [other for other in near if all(first.shifts.keys() != one.shifts.keys() for one in other)]
        if near:
            min(near, key=lambda other: abs(other[0].position - first.position)).extend(group)
        else:
            kept.append(group)
    return kept


def _centred(group: list[Change]) -> Change:
    """A crowd is placed at its weighted median: the best placed of many is only lucky."""
    shifts: dict[str, Shift] = {}
    for single in group:
        shifts.setdefault(next(iter(single.shifts)), single.lead)
    first = replace(group[0], shifts=shifts)
    if len(group) < CROWD:
        return first
    weights = np.clip([single.lead.strength for single in group], 1, 1e6) ** 2
    place = int(np.quantile([single.position for single in group], 0.5, weights=weights, method="inverted_cdf"))
    return replace(first, position=place, low=min(first.low, place), high=max(first.high, place))


def breaks_of(tracks: Sequence[Track]) -> list[Change]:
    return merged(tracks, ((track, shift) for track in tracks for shift in track.shifts))


def sharing(tracks: list[Track]) -> list[Track]:
    """With the breaks that they take from one another. Columns that drift or burst give way to those that do not."""
    if len(tracks) == 1:
        return tracks
    unsteady = [track.choice.wanders or track.bursts > 0 for track in tracks]
    if not all(unsteady):
        tracks = [track.set_aside() if aside else track for track, aside in zip(tracks, unsteady, strict=True)]
    # Once the place is known, a column needs less evidence to have moved there too: a test at 1% for them all.
    known = [(change.position, change.low, change.high) for change in breaks_of(tracks)]
    tracks = [track.following(known, price_of_change(2 * len(tracks))) for track in tracks]
    faint = _faint_changes(tracks)
    return [track.following(faint, Z**2) for track in tracks]


def _faint_changes(tracks: list[Track]) -> list[tuple[int, int, int]]:
    """The places, with their intervals, of steps too small for any one column, in those whose noise is white."""
    positions = max((track.positions for track in tracks), key=len)
    n = len(positions)
    white = [track.fit for track in tracks if track.fit.n == n and track.best.memory is WHITE and not track.left_out]
    residuals = [fit.residuals.clean for fit in white]
    z = np.array([each / each.std() for each in residuals if each.std() > 1e-3]).reshape(-1, n)
    z = z[COCHRAN * np.mean(z**3, axis=1) ** 2 < n / 2]  # else a few large values would pass for a step
    if not 2 <= len(z) <= n / ROWS_A_COLUMN:
        return []
    variances, axes = np.linalg.eigh(z @ z.T / n)
    z = (axes / np.sqrt(np.maximum(variances, 1e-3))).T @ z  # so that correlated columns count once
    spread = 2 / (9 * len(z))
    quantile = len(z) * (1 - spread - NormalDist().inv_cdf(LEVEL / n) * sqrt(spread)) ** 3  # Wilson and Hilferty
    costs = Costs(STEPS, z, np.ones(n), np.arange(float(n)))
    bounds = np.append(0, segmentations(costs, np.array([quantile]))[-1])
    places = []
    for start, cut, end in zip(bounds, bounds[1:], bounds[2:], strict=False):
        cuts = np.arange(start + 1, end)
        gains = costs.gains(np.array([start]), cuts, np.array([end]))
        near = cuts[gains >= gains[cut - start - 1] - SIEGMUND]
        places.append((int(positions[cut]), int(positions[near[0]]), int(positions[near[-1]])))
    return places
