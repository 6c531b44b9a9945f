"""Is it worse now than it was? What should stop a build, and what could have gone unseen."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from penalize_cli.changes.candidates import price_of_change
from penalize_cli.changes.latest import Latest
from penalize_cli.changes.options import ChangesOptions
from penalize_cli.changes.search import LEAST_POSITIONS
from penalize_cli.changes.shifts import Level, Place, Shift, Z
from penalize_cli.changes.tracks import Track
from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype

TIME = r"[nuµμm]?s(ec(ond)?s?)?|(nano|micro|milli)seconds?|min(ute)?s?|h(ours?)?"
RATE = re.compile(rf".*(/|per[ _-])\s*({TIME})|[kmg]?(hz|bps)|[rqtf]ps|i?ops|[kmgt]?flops", re.IGNORECASE)
COST = re.compile(rf"({TIME}|[kmgt]?i?b(ytes?)?|allocs|cycles|instructions)(\s*/.*)?|.*/\s*(op|iter)", re.IGNORECASE)
WAYS = {"rise": (1,), "fall": (-1,), "any": (1, -1)}


def worse_in(unit: str) -> str:
    """Rates are better high, and times and sizes low. In any other unit, either way may be worse."""
    return "fall" if RATE.fullmatch(unit.strip()) else "rise" if COST.fullmatch(unit.strip()) else "any"


class Judgement(NamedTuple):
    track: Track  # with the break that the last values showed, if one fails
    failures: list[Shift]  # each from the level that was to the level now
    resolution: Shift | None  # the least change, filling the window, that would have stood out from the noise


@datatype
class Gate:
    options: ChangesOptions
    direction: str
    start: int  # the first position of the window
    accepted: Array  # positions

    @property
    def ways(self) -> Sequence[int]:
        return WAYS[self.direction]

    def is_large(self, shift: Shift) -> bool:
        """A change of exactly the limit is, whatever the rounding."""
        size = shift.percent if self.options.is_relative else shift.size
        return abs(size) >= self.options.least_change * (1 - 1e-6)

    def _is_large_spread(self, shift: Shift) -> bool:
        before, after = shift.others or (0, 0)
        return self.is_large(Shift(shift.place, Level(before, 0), Level(after, 0)))

    def judged(self, track: Track) -> Judgement:
        n = track.fit.n
        start = int(np.searchsorted(track.positions, self.start))
        if start == n or n < LEAST_POSITIONS:
            return Judgement(track, [], None)
        failures = self._steps(track, start) or self._drifts(track, start)
        if not track.choice.price:  # there is no noise
            return Judgement(track, failures, Shift(Place(start, start, start), Level(1, 0), Level(1, 0)))
        # A least size keeps out the small accidents, and the test's level is then shared among the window's places.
        price = price_of_change(n - start) if self.options.least_change else track.choice.price
        latest = Latest(track.levels, n - start + track.fit.model.min_size, price)
        shift = None if failures else latest.shift(self.ways)
        if shift and shift.place.high >= start and self.is_large(shift) and not self._is_accepted(track, shift):
            track = track.ending_with(shift)
            failures = [shift]
        return Judgement(track, failures, latest.least(n - start, self.ways[0]))

    def _is_accepted(self, track: Track, shift: Shift) -> bool:
        earliest = track.positions[shift.place.low - 1] + 1
        return bool(np.any((earliest <= self.accepted) & (self.accepted <= track.positions[shift.place.high])))

    def _steps(self, track: Track, start: int) -> list[Shift]:
        """The changes that reach into the window, and have not been undone, or outdone by one that was accepted."""
        failures: list[Shift] = []
        ends = track.fit.ends
        now = len(ends) - 1
        for new, (old, shift) in reversed(track.changes.items()):
            if self._is_accepted(track, shift):
                now = old
                continue
            if shift.place.high < start:
                continue
            moves = {np.sign(shift.size)} if shift.aspect == "level" else set()
            since = shift
            if now != new or (track.fit.model.sloped and shift is not track.latest):
                since = replace(shift, after=track.levels.at(now, ends[now] - 1, slice(shift.place.row, ends[new])))
            if shift.others and track.fit.model.sloped:
                moves.add(np.sign(shift.others[1] - shift.others[0]))
                since = since if shift.aspect == "level" else replace(since, aspect="drift")
            stands = since.strength > Z or abs(since.size) >= abs(shift.size) / 2
            if stands and self.is_large(since) and np.sign(since.size) in moves.intersection(self.ways):
                failures.insert(0, since)
            elif shift.aspect == "spread" and self.direction == "any" and self._is_large_spread(shift):
                failures.insert(0, shift)
        return failures

    def _drifts(self, track: Track, start: int) -> list[Shift]:
        """Along lines or a curve, from the best level since the window opened, or since an accepted change."""
        fit = track.fit
        if not (fit.model.sloped or fit.degree):
            return []
        first = max(start - 1, 0, *np.searchsorted(track.positions, self.accepted).clip(max=fit.n - 1).tolist())
        first = max([first, *(shift.place.row for shift in track.shifts if self._is_accepted(track, shift))])
        failures = []
        for way in self.ways:
            row = first + int(np.argmin(way * track.levels.mean[first:]))
            rows = slice(row, fit.n)
            was = track.levels.at(int(np.searchsorted(fit.ends, row, "right")), row, rows)
            shift = Shift(Place(row, row, row), was, track.levels.at(fit.breaks, fit.n - 1, rows), aspect="drift")
            if way * shift.size > 0 and self.is_large(shift) and (self.options.least_change or shift.strength > Z):
                failures.append(shift)
        return failures
