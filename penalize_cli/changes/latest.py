"""Whether the last values have left those before them: a test that asks nothing of the law of the noise.

The mean of the middle half of the last k values is set against the median of the values before them, in standard
errors. That must pass Student's test, and their lower quartile must beat that of any k values in the recent past.
A spike or a burst such as the series has had before thus proves nothing, and each further row adds to the evidence.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from penalize_cli.changes.shifts import SIEGMUND, Levels, Place, Shift, student
from penalize_cli.data.arrays import MAD_TO_SD, Array
from penalize_cli.noise.neighbours import SPIKE, median

BASELINE = 20  # values: their median adds a tenth to the error of a mean of three
PAST = 100  # values at least, so that noise beats its record one time in a hundred
LONGEST = 100  # values: a longer departure is left to the segments


class Latest:
    """For departures of up to `reach` values. A break in the `slack` rows before one may be its own, misplaced."""

    def __init__(self, levels: Levels, reach: int, price: float, slack: int = 0) -> None:
        self.slack = slack
        self.levels = levels
        fit = levels.best.fit
        self.fit = fit
        self.reach = min(reach, LONGEST, fit.n // 2)
        self.first = max(fit.n - max(PAST, 20 * self.reach) - self.reach, 0)
        self.rows = np.arange(self.first, fit.n)
        self.y = fit.scale.observed[self.first :]
        self.root = np.sqrt(fit.scale.weights[self.first :])
        self.residuals = (self.y - levels.mean[self.first :]) * self.root
        sd = float(np.sqrt(levels.variances[-1] + fit.scale.blur))
        self.floor = sd * fit.scale.law.loss.dispersion_range[0]  # counts have no quiet spells
        # Spikes, and the departure itself, may have swollen it.
        past = self.residuals[: -self.reach]
        distances = np.abs(past - median(past))
        usual = distances.clip(max=SPIKE * MAD_TO_SD * median(distances))
        self.sd = max(min(sd, float(np.sqrt(np.mean(usual**2))) or sd), self.floor)
        self.quantile = student(np.sqrt(price), fit.freedom)
        # Where the noise drifts, only the nearest values tell the level.
        self.baseline = 3 if levels.best.inflation_over(BASELINE) > 3 else min(BASELINE, fit.n // 2)

    @cached_property
    def centres(self) -> Array:
        """For each row, the median of the residuals before it."""
        before = np.concatenate([np.full(self.baseline, median(self.residuals[: self.baseline])), self.residuals[:-1]])
        return _middle(sliding_window_view(before, self.baseline), (self.baseline - 1) // 2)

    @cached_property
    def scales(self) -> Array:
        """For each row, the noise: that of the whole, unless the rows before it plainly show another."""
        moves = np.minimum(np.abs(np.diff(self.residuals[:-1])), 6 * self.sd) * np.sqrt(np.pi) / 2
        local = np.convolve(np.append(np.full(BASELINE + 1, self.sd), moves), np.ones(BASELINE) / BASELINE, "valid")
        least = max(self.sd / 10, self.floor, np.sqrt(self.fit.scale.blur), 1e-100)
        return np.maximum(np.clip(self.sd, local / 1.5, local * 1.5), least)

    def error(self, k: int) -> float:
        return float(np.sqrt((1 if k < 3 else 1.2) / k + 1.5 / self.baseline))

    def thresholds(self, k: int, way: int) -> tuple[float, float]:
        """In residuals: what the size of a departure of k values must pass, and the record that its quartile must."""
        past = len(self.rows) - 2 * k + 1
        windows = sliding_window_view(self.residuals, k)[:past]
        departures = way * (windows - self.centres[:past, None]) / self.scales[:past, None]
        spread = max(self.error(k), MAD_TO_SD * median(np.abs(_middle(departures, (k + 1) // 4))))
        # A season fits the turns that it was learnt from better than it foretells the next.
        season = self.fit.scale.season
        turns = max(self.fit.n / season.length, 1.5) if season else np.inf
        noise = self.scales[-k] * np.sqrt(1 + 2 / (turns - 1))
        return noise * self.quantile * spread, noise * 1.001 * _quartile(departures).max()

    def expected(self, k: int) -> Array:
        """The last k values, had nothing changed."""
        fit = self.fit
        segment = int(np.searchsorted(fit.ends, fit.n - k - 1 - self.slack, "right"))
        return self.levels.along(segment, self.rows[-k:]) + self.centres[-k] / self.root[-k:]

    def shift(self, ways: Sequence[int]) -> Shift | None:
        """The likeliest departure that passes the test, in one of these directions."""
        gains = {}
        for k in range(1, 1 + (self.reach if self.slack else min(self.reach, self.fit.segments.sizes[-1]))):
            departures = (self.y[-k:] - self.expected(k)) * self.root[-k:]
            size = float(_middle(departures, (k + 1) // 4))
            way = 1 if size > 0 else -1
            noise = self.scales[-k]
            has_returned = way * departures[-1] < min(abs(size) / 2, abs(size) - 3 * noise)
            if way not in ways or has_returned or abs(size) <= self.quantile * self.error(k) * noise:
                continue
            least, record = self.thresholds(k, way)
            if abs(size) > least and _quartile(way * departures) > max(record, abs(size) / 4):
                # No row counts for more than the step itself, so that a spike does not place it.
                squares = np.minimum(np.square([departures, departures - size]), size**2).sum(axis=1)
                gains[k] = (squares[0] - squares[1]) / self.scales[-self.reach] ** 2
        if not gains:
            return None
        k = max(gains, key=gains.__getitem__)
        near = [each for each, gain in gains.items() if gain >= gains[k] - SIEGMUND]
        size = float(_middle(self.y[-k:] - self.expected(k), (k + 1) // 4))
        return self._moved(size, Place(*(self.fit.n - each for each in (k, max(near), min(near)))))

    def least(self, k: int, way: int) -> Shift:
        """The least departure of k values that would pass."""
        k = min(k, self.reach)
        row = self.fit.n - k
        return self._moved(way * max(self.thresholds(k, way)) / self.root[-k:].mean(), Place(row, row, row))

    def _moved(self, size: float, place: Place) -> Shift:
        k = self.fit.n - place.row
        level = self.expected(k)[0]
        variance = (self.scales[-k] / self.root[-k:].mean()) ** 2
        before = self.levels.level(level, variance / self.baseline, slice(-k, None))
        return Shift(place, before, self.levels.level(level + size, variance / k, slice(-k, None)), provisional=k < 3)


def _quartile(windows: Array) -> Array:
    return np.sort(windows)[..., windows.shape[-1] // 4]


def _middle(windows: Array, cut: int) -> Array:
    """The mean of each window, less `cut` values at each end."""
    size = windows.shape[-1]
    return np.sort(windows)[..., cut : size - cut].sum(axis=-1) / (size - 2 * cut)
