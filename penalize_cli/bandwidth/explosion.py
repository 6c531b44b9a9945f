"""Where each criterion explodes, and the Goldenshluger-Lepski rule itself.

Estimators run from smooth to rough. `distances[m, k]` is the loss between estimators m and k.
"""

from dataclasses import dataclass

import numpy as np

from penalize_cli.bandwidth.answer import Ladder, explosion_chart
from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Message
from penalize_cli.report.content import Chart
from penalize_cli.selection.path import exact_path

FALL = 0.25  # λ̂ is where the complexity has fallen to this share of the largest
PAST = 1.5  # times λ̂: where the explosion must be over


def pco_explosion(ladder: Ladder, comparison: Array, used: float) -> tuple[float | None, Chart]:
    """The λ of the largest fall in complexity along the exact path, and the chart of that path."""
    path = exact_path(ladder.variance, comparison)
    falls = path.falls(ladder.complexity)[: max(1, np.searchsorted(path.knots, 1))]  # later ones are signal
    found = float(path.knots[falls.argmax()]) if len(falls) else None
    constants = np.linspace(min(found or 0, used, 0) - 0.5, max(used, 1) + 0.5, 300)
    return found, explosion_chart(constants, ladder.complexity[path.at(constants)], found, used)


@dataclass(frozen=True)
class Lepski:
    """The rule for one loss or, with a leading axis on both arrays, at many points at once."""

    distances: Array
    variance: Array
    complexity: Array
    ceiling: float = np.inf  # the largest λ̂ that noise can explain, where its variance is known

    def comparison(self, constant: float) -> Array:
        """B(m): the most by which a rougher estimator differs from m, beyond its own noise."""
        return np.triu(self.distances - constant * self.variance[..., None, :]).max(axis=-1).clip(0)

    def select(self, constant: float) -> Array:
        return np.argmin(self.comparison(constant) + constant * self.variance, axis=-1)

    def selected_complexity(self, constant: float) -> float:
        return float(np.mean(self.complexity[self.select(constant)]))

    def critical(self) -> float:
        """λ̂, by bisection."""
        target = max(FALL * self.complexity[-1], self.complexity[0] * (1 + 1e-9))
        high = float(np.max(np.triu(self.distances) / self.variance[..., None, :]))
        low = high * 1e-12
        for _ in range(25 if high else 0):
            middle = np.sqrt(low) * np.sqrt(high)
            low, high = (low, middle) if self.selected_complexity(middle) <= target else (middle, high)
        return high

    def chart(self, found: float, used: float) -> Chart:
        constants = np.linspace(0, 1.5 * max(found, used) or 1, 100)
        return explosion_chart(constants, np.array([*map(self.selected_complexity, constants)]), found, used)

    def doubts(self, found: float) -> list[Message]:
        """Past a true explosion the complexity keeps falling fast; past signal it hardly moves."""
        after = self.selected_complexity(PAST * found)
        if not found or after <= max(0.7 * FALL * self.complexity[-1], self.complexity[0] * (1 + 1e-9)):
            return []
        text = (
            "The complexity falls gradually as λ grows, so even the roughest estimators hold signal and λ̂ is "
            "uncertain. More rows or rougher estimators would settle it; compare with pco, or set `constant`."
        )
        return [Message("no-explosion", text)]
