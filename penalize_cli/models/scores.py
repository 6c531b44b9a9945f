"""How good predictions are, from sums that grow block by block in bounded memory."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.losses import Loss

MOST_EXACT = 1 << 16  # distinct values in a tally, past which they are rounded
BITS = 12  # that they then keep: a variance or an AUC then moves by about 10⁻⁵


class Tally:
    """The distinct values met, in order, and the weight of each."""

    def __init__(self) -> None:
        self.values: Array = np.empty(0)
        self.weights: Array = np.empty(0)

    def add(self, values: Array, weights: Array) -> None:
        values = np.concatenate([self.values, values])
        if len(values) > MOST_EXACT:
            mantissas, exponents = np.frexp(values)
            values = np.ldexp(np.rint(mantissas * 2**BITS), exponents - BITS)
        self.values, places = np.unique(values, return_inverse=True)
        self.weights = np.bincount(places, np.concatenate([self.weights, weights]))


class Scores:
    """The error of some fitted values, beside that of the best constant for the same rows."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss
        self.rows = 0
        self.error = 0.0
        self.origin = 0.0  # of the tally of y, so that rounding spares its spread
        self.y = Tally()
        self.events = Tally()  # the log odds that were given to them,
        self.others = Tally()  # and to the other rows
        self.are_classes = loss.width > 1 or len(loss.ends) == 2  # until a share is met
        self.confusion = np.zeros((max(loss.width, 2),) * 2)  # a row for each true class

    def add(self, y: Array, mean: Array, weights: Array) -> None:
        if not self.rows and self.loss.support[0] < 0:
            self.origin = y[0]
        self.rows += len(y)
        self.error += weights @ self.loss.error(y, mean)
        self.y.add(y - self.origin, weights)
        self.are_classes = self.are_classes and not np.any(y % 1)
        if self.are_classes:
            likeliest = mean.argmax(axis=1) if mean.ndim > 1 else mean.round()
            np.add.at(self.confusion, (y.astype(int), likeliest.astype(int)), weights)
        if self.are_classes and mean.ndim == 1:
            self.events.add(self.loss.link(mean[y == 1]), weights[y == 1])
            self.others.add(self.loss.link(mean[y == 0]), weights[y == 0])

    def fields(self) -> dict[str, float]:
        y = self.y.values + self.origin
        weight = self.y.weights.sum()
        constant = self.loss.constant(y, self.y.weights)
        loss = float(self.error / weight)
        baseline = 0.0
        if len(y) > 1:
            baseline = float(self.y.weights @ self.loss.error(y, np.stack([constant]).repeat(len(y), 0)) / weight)
        fields = {"loss": loss, "baseline": baseline, "explained": 1 - loss / baseline if baseline else 0.0}
        fields |= self.loss.figures(loss)
        if self.are_classes:
            fields["accuracy"] = float(self.confusion.trace() / weight)
        if self.are_classes and len(self.events.values) and len(self.others.values):
            fields["auc"] = self._area_under_curve()
        return fields

    def _area_under_curve(self) -> float:
        """How often an event was given a greater chance than another row. A tie counts half."""
        passed = np.r_[0, self.others.weights.cumsum()]
        below, up_to = (np.searchsorted(self.others.values, self.events.values, side) for side in ("left", "right"))
        return float(np.average(passed[below] + passed[up_to], weights=self.events.weights) / (2 * passed[-1]))
