"""One column's answer, and the doubts about it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from penalize_cli.changes import drift
from penalize_cli.changes.candidates import STEPS, Candidate, Segmentation
from penalize_cli.changes.incidents import Incident, excursions, incidents_of, lasting
from penalize_cli.changes.latest import Latest
from penalize_cli.changes.laws import Counts
from penalize_cli.changes.search import LEAST_POSITIONS, Choice
from penalize_cli.changes.shifts import Levels, Place, Shift, located
from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note, warning

CLOSE = 2  # in deviance: a difference "not worth more than a bare mention" (Kass and Raftery)
MANY = 100  # changes, which nobody reads as a list of events


@datatype
class Track:
    """A column, with the position of each of its values."""

    name: str
    positions: Array
    choice: Choice
    places: list[Place]
    latest: Shift | None = None  # the last break, if the test of the last values found it and measured it
    bursts: int = 0  # breaks so brief and many that they were taken for noise
    left_out: bool = False
    is_amended: bool = False  # its breaks are no longer those of its choice

    @classmethod
    def of(cls, name: str, positions: Array, choice: Choice, bursts: int = 0) -> "Track":
        track = cls(name, positions, choice, located(choice.best), bursts=bursts)
        size = track.fit.model.min_size
        last = track.fit.residuals.raw[-size:]
        if choice.price and np.max(last * last) > 6 * track.best.dispersion / max(track.best.inflation, 1):
            shift = Latest(track.levels, size, choice.price, size - 1).shift((1, -1))
            if shift and all(place.row != shift.place.row for place in track.places):
                return track.ending_with(shift)
        return track

    @cached_property
    def best(self) -> Candidate:
        best = self.choice.best
        ends = np.array([*(place.row for place in self.places), best.fit.n])
        is_same = ends.tolist() == best.fit.ends.tolist()
        return best if is_same else replace(best, fit=replace(best.fit, ends=ends))

    @property
    def fit(self) -> Segmentation:
        return self.best.fit

    @cached_property
    def levels(self) -> Levels:
        return Levels(self.best)

    @cached_property
    def shifts(self) -> list[Shift]:
        """One for each break."""
        shifts = [self.levels.shift(j, j + 1, place) for j, place in enumerate(self.places)]
        return [self.latest if self.latest and self.latest.place == each.place else each for each in shifts]

    @cached_property
    def changes(self) -> dict[int, tuple[int, Shift]]:
        """The shifts that last, by the segment that each begins, with the segment that it leaves.

        An excursion is one only if it comes back to another level.
        """
        changes = {j + 1: (j, shift) for j, shift in enumerate(self.shifts)}
        for old, new in excursions(self.levels):
            for j in range(old + 1, new + 1):
                del changes[j]
            shift = self.levels.shift(old, new, self.places[new - 1])
            if shift.strength**2 > self.choice.price and shift.size:
                changes[new] = (old, shift)
        return dict(sorted(changes.items()))

    @cached_property
    def incidents(self) -> list[Incident]:
        return [] if self.left_out else incidents_of(self.levels, self.choice.price)

    def ending_with(self, shift: Shift) -> "Track":
        """With the last values as a segment, whose break takes the place of any just before or among them."""
        size = min(self.fit.model.min_size, len(self.positions) - shift.place.row + STEPS.min_size - 1)
        places = [place for place in self.places if place.row <= shift.place.row - size]
        return replace(self, places=[*places, shift.place], latest=shift, is_amended=True)

    def set_aside(self) -> "Track":
        """With only the jumps that no drift explains."""
        abrupt = {*drift.jumps(self.fit.scale).tolist(), self.latest and self.latest.place.row}
        return replace(self, places=[place for place in self.places if place.row in abrupt], left_out=True)

    def following(self, positions: list[tuple[int, int, int]], price: float) -> "Track":
        """With a break at each of the positions, given with their intervals, where its level moves by the price."""
        if self.left_out or self.fit.degree or not self.choice.price:
            return self
        track = self
        for row, low, high in np.searchsorted(self.positions, positions).tolist():
            elsewhere = np.abs(np.append(0, track.fit.ends) - row).min() >= self.fit.model.min_size
            if elsewhere and not any(low <= place.high and place.low <= high for place in track.places):
                place = Place(row, max(low, 1), min(high, self.fit.n - 1))
                finer = replace(track, places=sorted([*track.places, place]), is_amended=True)
                j = finer.places.index(place)
                shift = finer.levels.shift(j, j + 1, place)
                track = finer if shift.strength**2 > price and shift.aspect == "level" else track
        return track

    @cached_property
    def spikes(self) -> Array:
        """The indices of the values that were kept out of the levels."""
        return np.flatnonzero(self.fit.segments.y != self.fit.scale.y)

    def doubts(self, labels: Column) -> list[Doubt]:
        name = self.name
        fit = self.fit
        if fit.n < LEAST_POSITIONS:
            return [warning("short-series", column=name, count=fit.n)]
        if self.left_out:
            return [note("drifting-column", column=name)]
        doubts = []
        if fit.scale.season:
            cycles = [period.name or f"every {period.length:,} positions" for period in fit.scale.season.periods]
            doubts.append(note("seasonal", column=name, cycles=cycles))
        if len(self.spikes):
            first = labels.take(self.positions[self.spikes[:4]]).as_text()
            doubts.append(note("outliers.positions", column=name, count=len(self.spikes), x=labels.name, at=first))
        if self.bursts:
            doubts.append(note("bursts", column=name, moves=self.bursts, count=lasting(fit.n)))
        if len(self.changes) >= MANY:
            doubts.append(warning("many-changes", column=name, count=len(self.changes)))
        if self.choice.wanders:
            return [*doubts, warning("wandering", column=name)]
        if self.choice.screened:
            doubts.append(note("screened", column=name))
        if self.best.inflation > 1.5:
            doubts.append(note("dependent-noise.changes", column=name, inflation=self.best.inflation))
        if isinstance(self.best.law, Counts) and self.best.law.excess and not fit.scale.is_amounts:
            ratio = self.best.law.dispersion(fit.scale.weights, fit.mean).mean()
            doubts.append(note("overdispersed.changes", column=name, ratio=ratio))
        if (fit.degree or fit.model.sloped) and not fit.breaks:
            start, end = fit.scale.restored(self.levels.mean[[0, -1]])
            doubts.append(note("trend.no-change", column=name, first=start, last=end))
        return doubts if self.is_amended or self.bursts or not self.choice.price else doubts + self._close_calls()

    def _close_calls(self) -> list[Doubt]:
        choice = self.choice
        best = choice.rivals[0]
        counts = [rival.fit.breaks for rival in choice.rivals if rival.score < best.score + CLOSE]
        counts = [count for count in counts if count != best.fit.breaks]
        least = min(deviance + choice.price * breaks for deviance, breaks in choice.path)
        counts += [breaks for deviance, breaks in choice.path if deviance + choice.price * breaks < least + CLOSE]
        others = [count for count in counts if count != self.fit.breaks]
        return [warning("close-call", column=self.name, count=others[0])] if others else []
