"""The changes that several columns share."""

from dataclasses import dataclass, replace
from math import sqrt
from statistics import NormalDist

import numpy as np

from penalize_cli.changes.columns import Track
from penalize_cli.changes.fits import LEVEL, STEPS, price_of_change
from penalize_cli.changes.segmentation.costs import Costs
from penalize_cli.changes.segmentation.screening import segmentations
from penalize_cli.changes.shifts import SIEGMUND, Shift, Z
from penalize_cli.losses import GAUSSIAN
from penalize_cli.noise.memory import WHITE
from penalize_cli.noise.model import long_run_ratio

ROWS_A_COLUMN = 5  # with fewer, the columns' covariance is too rough to invert
MAJORITY = 3  # times the columns of one change, which another must have for the first to be judged against it


@dataclass(frozen=True)
class Change:
    """`position` is the first of the new segment, from 0. The first of the `shifts` is the clearest."""

    position: int
    low: int
    high: int
    shifts: dict[str, Shift]

    @property
    def lead(self) -> Shift:
        return next(iter(self.shifts.values()))


def _slack(tracks: list[Track]) -> int:
    """Where rows are many, one event takes a few to spread."""
    return 1 + min(len(tracks[0].positions) // 200, 5)


def _merged(tracks: list[Track]) -> list[Change]:
    """Shifts of different columns are one change where their intervals meet. The best placed comes first."""
    placed = [
        (int(track.positions[shift.low - 1] + 1), int(track.positions[shift.high]), track, shift)
        for track in tracks
        for shift in track.shifts
    ]
    changes: list[Change] = []
    slack, places = _slack(tracks), np.zeros(len(placed), int)
    for low, high, track, shift in sorted(placed, key=lambda item: (item[1] - item[0], -item[3].strength)):
        position, known = int(track.positions[shift.index]), places[: len(changes) * (len(tracks) > 1)]
        near = [
            i
            for i in np.flatnonzero((low - slack <= known) & (known <= high + slack))
            if track.name not in changes[i].shifts
        ]
        if near:
            changes[min(near, key=lambda i: abs(places[i] - position))].shifts[track.name] = shift
        else:
            places[len(changes)] = position
            changes.append(Change(position, low, high, {track.name: shift}))
    by_name = {track.name: track for track in tracks}
    return sorted((_centred(change, by_name) for change in changes), key=lambda change: change.position)


def _centred(change: Change, tracks: dict[str, Track]) -> Change:
    """At the median of its columns' places, weighted by their evidence: the best placed of many is only lucky."""
    if len(change.shifts) < MAJORITY:
        return change
    places = np.array([tracks[name].positions[shift.index] for name, shift in change.shifts.items()])
    weights = np.clip([shift.strength for shift in change.shifts.values()], 1, 1e6) ** 2
    place = int(np.quantile(places, 0.5, weights=weights, method="inverted_cdf"))
    return replace(change, position=place, low=min(change.low, place), high=max(change.high, place))


def _without_strays(tracks: list[Track]) -> list[Track]:
    """Among many columns, some misplace a shared change by more than their intervals allow.

    So a change must still pass its test, in some column, once that is cut where far more columns change.
    """
    changes, slack = sorted(_merged(tracks), key=lambda change: len(change.shifts)), _slack(tracks)
    by_name = {track.name: track for track in tracks}
    for i, change in enumerate(changes):
        larger = [
            other
            for other in changes[i + 1 :]
            if len(other.shifts) >= MAJORITY * len(change.shifts)
            or (abs(other.position - change.position) <= slack and other.shifts.keys().isdisjoint(change.shifts))
        ]
        shared = [other.position for other in larger]
        if larger and not any(by_name[name].needs(shift, shared) for name, shift in change.shifts.items()):
            nearest = larger[np.abs(np.subtract(shared, change.position)).argmin()]
            for name, shift in change.shifts.items():
                by_name[name] = by_name[name].yielding(shift, nearest.position, name in nearest.shifts)
    return list(by_name.values())


def shared_changes(tracks: list[Track]) -> tuple[list[Track], list[Change]]:
    """The changes, and the tracks with the breaks that they take from one another."""
    if len(tracks) > 1:
        tracks = _without_strays(tracks)
        # Once the place is known, a column needs less evidence to have moved there too: a test at 1% for them all.
        known, price = [(c.position, c.low, c.high) for c in _merged(tracks)], price_of_change(2 * len(tracks))
        tracks = [track.following(known, price) for track in tracks]
        faint = _faint_changes(tracks)
        tracks = [track.following(faint, Z**2) for track in tracks]
    return tracks, _merged(tracks)


def _faint_changes(tracks: list[Track]) -> list[tuple[int, int, int]]:
    """The places, with their intervals, of steps too small for any one column, in those whose noise is white."""
    positions = max((track.positions for track in tracks), key=len)
    fits = [track.levels.fit for track in tracks if len(track.positions) == len(positions) and not track.left_out]
    residuals = [fit.residuals().clean for fit in fits if fit.memory is WHITE and fit.scale.likelihood is GAUSSIAN]
    z, n = np.array([each / each.std() for each in residuals if each.std() > 1e-3]), len(positions)
    if not 2 <= len(z) <= n / ROWS_A_COLUMN:
        return []
    variances, axes = np.linalg.eigh(z @ z.T / n)
    z = (axes / np.sqrt(np.maximum(variances, 1e-3))).T @ z  # so that correlated columns count once
    rho, spread = np.clip(np.mean(z[:, 1:] * z[:, :-1]), 0, 0.9), 2 / (9 * len(z))
    quantile = len(z) * (1 - spread - NormalDist().inv_cdf(LEVEL / n) * sqrt(spread)) ** 3  # Wilson and Hilferty
    costs = Costs(STEPS, z, np.ones(n), np.arange(float(n)))
    bounds = np.append(0, segmentations(costs, np.array([quantile * long_run_ratio(rho)]))[0])
    places = []
    for start, cut, end in zip(bounds, bounds[1:], bounds[2:], strict=False):
        cuts = np.arange(start + 1, end)
        gains = costs.gains(np.array([start]), cuts, np.array([end]))
        near = cuts[gains >= gains[cut - start - 1] - SIEGMUND]
        places.append((int(positions[cut]), int(positions[near[0]]), int(positions[near[-1]])))
    return places
