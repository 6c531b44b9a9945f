"""One column's answer, and the changes that the columns share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.likelihoods import GAUSSIAN
from penalize_cli.methods.changes import drift
from penalize_cli.methods.changes.fits import price_of_change
from penalize_cli.methods.changes.search import Choice
from penalize_cli.methods.changes.shifts import Levels, Shift, located
from penalize_cli.noise.laws import Counts

CLOSE = 2  # in deviance: a difference "not worth more than a bare mention" (Kass and Raftery)
SWITCHES = 16  # eight times there and back is a cycle


@dataclass(frozen=True)
class Track:
    """A column, with the position of each of its values."""

    name: str
    positions: Array
    choice: Choice
    levels: Levels
    shifts: list[Shift]
    left_out: bool = False

    @classmethod
    def of(cls, name: str, positions: Array, choice: Choice) -> "Track":
        fit, intervals = located(choice.fit)
        levels = Levels(fit)
        return cls(name, positions, choice, levels, [levels.shift(*pair) for pair in enumerate(intervals)])

    @property
    def restless(self) -> bool:
        """Whether it wanders, or keeps switching up and down as a thermostat does."""
        rises = np.array([shift.after > shift.before for shift in self.shifts])
        return self.choice.wanders or (len(rises) >= SWITCHES and np.mean(rises[1:] != rises[:-1]) > 0.8)

    def set_aside(self) -> "Track":
        """With only the jumps that no drift explains."""
        abrupt = drift.jumps(self.levels.fit.scale, self.choice.price)
        return replace(self, shifts=[shift for shift in self.shifts if shift.index in abrupt], left_out=True)

    @cached_property
    def spikes(self) -> Array:
        """The indices of the values that were kept out of the levels."""
        fit = self.levels.fit
        return np.flatnonzero(fit.segments.y != fit.scale.y)

    def doubts(self, changes: list["Change"]) -> list[Doubt]:
        choice, fit, name = self.choice, self.choice.fit, self.name
        if self.left_out:
            return [note("drifting-column", column=name)]
        doubts = []
        if fit.scale.season:
            doubts.append(note("seasonal", column=name, period=fit.scale.season.period))
        if len(self.spikes):
            doubts.append(note("outliers.positions", column=name, rows=self.positions[self.spikes] + 1))
        if choice.wanders:
            return [*doubts, warning("wandering", column=name)]
        if fit.inflation > 1.5:
            doubts.append(note("dependent-noise.changes", column=name, inflation=fit.inflation))
        if isinstance(fit.law, Counts) and fit.law.excess and not fit.scale.coarse:
            mean = fit.residuals().mean
            doubts.append(
                note("overdispersed.changes", column=name, ratio=fit.law.dispersion(fit.scale.weights, mean).mean())
            )
        if fit.curve is not None or (fit.model.sloped and not fit.breaks):
            first, last = self.levels.fitted()[[0, -1]]
            doubts.append(note("trend.no-change", column=name, first=first, last=last))
        if choice.screened:
            doubts.append(note("screened", column=name))
        follows = sum(name in change.shifts for change in changes) > len(self.shifts)  # another column settled it
        return doubts if follows else doubts + self._close_calls()

    def _close_calls(self) -> list[Doubt]:
        choice, fit = self.choice, self.choice.fit
        best = min(choice.rivals, key=lambda rival: rival.score)
        rivals = [rival for rival in choice.rivals if rival.score < best.score + CLOSE and rival.breaks != best.breaks]
        least = fit.deviance + choice.price * fit.breaks + CLOSE
        rivals += [other for other in choice.path if other.deviance + choice.price * other.breaks < least]
        counts = [rival.breaks for rival in rivals if rival.breaks != fit.breaks]
        return [warning("close-call", column=self.name, count=counts[0])] if counts and choice.price else []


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


def shared_changes(tracks: list[Track]) -> list[Change]:
    """Shifts of different columns are one change where their intervals meet. The best placed one gives the place."""
    placed = [
        (int(track.positions[shift.low - 1] + 1), int(track.positions[shift.high]), track, shift)
        for track in tracks
        for shift in track.shifts
    ]
    changes: list[Change] = []
    places = np.zeros(len(placed), int)
    for low, high, track, shift in sorted(placed, key=lambda item: (item[1] - item[0], -item[3].strength)):
        position, known = int(track.positions[shift.index]), places[: len(changes) * (len(tracks) > 1)]
        near = [
            i for i in np.flatnonzero((low - 1 <= known) & (known <= high + 1)) if track.name not in changes[i].shifts
        ]
        if near:
            changes[min(near, key=lambda i: abs(places[i] - position))].shifts[track.name] = shift
        else:
            places[len(changes)] = position
            changes.append(Change(position, low, high, {track.name: shift}))
    changes.sort(key=lambda change: change.position)
    if len(tracks) > 1:
        for track in tracks:
            _add_followers(changes, track, price_of_change(5 * len(tracks)))
    return changes


def _add_followers(changes: list[Change], track: Track, price: float) -> None:
    """Once the place is known, a column needs less evidence to have moved there too: a test at 1% for all columns."""
    fit = track.levels.fit
    if track.left_out or fit.curve is not None or fit.scale.likelihood is not GAUSSIAN:
        return
    for change in changes:
        index = int(np.searchsorted(track.positions, change.position))
        if track.name not in change.shifts and np.abs(np.append(0, fit.ends) - index).min() >= fit.model.min_size:
            j = int(np.searchsorted(fit.ends, index))
            shift = Levels(replace(fit, ends=np.insert(fit.ends, j, index))).shift(j, (index, index))
            if shift.strength**2 > price and shift.aspect == "level":
                change.shifts[track.name] = shift
