"""One column's answer, and the doubts about it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from penalize_cli.changes import drift
from penalize_cli.changes.fits import costs_of
from penalize_cli.changes.laws import Counts
from penalize_cli.changes.search import Choice, dispersion_of
from penalize_cli.changes.shifts import Levels, Shift, located
from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.losses import GAUSSIAN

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
    follows: bool = False  # it took a break from other columns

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

    def following(self, places: list[tuple[int, int, int]], price: float) -> "Track":
        """With a break at each of the places, given with their intervals, where its level moves by the price."""
        fit, intervals = self.levels.fit, [(shift.low, shift.high) for shift in self.shifts]
        if self.left_out or fit.curve is not None or fit.scale.likelihood is not GAUSSIAN or not self.choice.price:
            return self
        for index, low, high in np.searchsorted(self.positions, places).tolist():
            elsewhere = np.abs(np.append(0, fit.ends) - index).min() >= fit.model.min_size
            if elsewhere and not any(low <= last and first <= high for first, last in intervals):
                j = int(np.searchsorted(fit.ends, index))
                finer = replace(fit, ends=np.insert(fit.ends, j, index))
                interval = (max(low, 1), min(high, len(self.positions) - 1))
                shift = Levels(finer).shift(j, interval)
                if shift.strength**2 > price and shift.aspect == "level":
                    fit, intervals = finer, [*intervals[:j], interval, *intervals[j:]]
        if fit is self.levels.fit:
            return self
        levels = Levels(fit)
        return replace(self, levels=levels, shifts=[levels.shift(*pair) for pair in enumerate(intervals)], follows=True)

    def needs(self, shift: Shift, shared: list[int]) -> bool:
        """Whether a shift still passes its test, were the column also cut at the `shared` positions."""
        fit = self.levels.fit
        if self.left_out or not self.choice.price:
            return True
        cuts = np.searchsorted(self.positions, shared)
        if shift.index in cuts:
            return False
        bounds = np.union1d(np.r_[0, fit.ends], cuts)
        j = int(np.searchsorted(bounds, shift.index))
        with np.errstate(all="ignore"):  # a piece may be too short for its model, and then shows nothing
            gain = costs_of(fit.scale, fit.model).gains(*bounds[j - 1 : j + 2, None])[0]
        return bool(gain > self.choice.price * dispersion_of(fit) * fit.inflation)

    def yielding(self, shift: Shift, position: int, is_taken: bool) -> "Track":
        """With a shift moved to a position or, if it has a break there already, without it."""
        fit, index = self.levels.fit, int(np.searchsorted(self.positions, position))
        intervals = {each.index: (each.low, each.high) for each in self.shifts if each.index != shift.index}
        if not is_taken and 0 < index < len(self.positions):
            intervals.setdefault(index, (min(shift.low, index), max(shift.high, index)))
        levels = Levels(replace(fit, ends=np.array([*sorted(intervals), fit.ends[-1]])))
        shifts = [levels.shift(j, intervals[end]) for j, end in enumerate(sorted(intervals))]
        return replace(self, levels=levels, shifts=shifts, follows=True)

    @cached_property
    def spikes(self) -> Array:
        """The indices of the values that were kept out of the levels."""
        fit = self.levels.fit
        return np.flatnonzero(fit.segments.y != fit.scale.y)

    def doubts(self) -> list[Doubt]:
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
        return doubts if self.follows else doubts + self._close_calls()

    def _close_calls(self) -> list[Doubt]:
        choice, fit = self.choice, self.choice.fit
        best = min(choice.rivals, key=lambda rival: rival.score)
        rivals = [rival for rival in choice.rivals if rival.score < best.score + CLOSE and rival.breaks != best.breaks]
        least = fit.deviance + choice.price * fit.breaks + CLOSE
        rivals += [other for other in choice.path if other.deviance + choice.price * other.breaks < least]
        counts = [rival.breaks for rival in rivals if rival.breaks != fit.breaks]
        return [warning("close-call", column=self.name, count=counts[0])] if counts and choice.price else []
