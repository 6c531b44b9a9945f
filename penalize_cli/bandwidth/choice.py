"""From Lepski's distances to a Report, for densities, regressions and the user's own estimators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from penalize_cli.bandwidth import answer
from penalize_cli.bandwidth.answer import Ladder
from penalize_cli.bandwidth.explosion import Lepski
from penalize_cli.bandwidth.losses import distances, with_factor
from penalize_cli.bandwidth.options import LepskiOptions
from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Doubt, Message
from penalize_cli.data.errors import InputError
from penalize_cli.report.content import Chart, Estimate, Report, Series

DEFAULT_POINTS = 101
CALIBRATION_POINTS = np.linspace(0.02, 0.98, 100)  # quantiles, at which a pointwise λ̂ is read


@dataclass(frozen=True)
class Choice:
    """The rule applied. λ̂ is read from `reference`, our own grid, whatever the candidates are."""

    reference: Lepski
    found: float
    used: float
    doubts: list[Message]
    indices: Array  # the selected candidate at each point; one for a global loss
    index: int  # their median
    comparison: Array  # B and V where that one was selected
    variance: Array

    @classmethod
    def overall(cls, reference: Lepski, rule: Lepski, options: LepskiOptions, allowed: int | None = None) -> "Choice":
        """Only the first `allowed` candidates may be selected."""
        found, used, doubts = _constants(reference, options)
        comparison = rule.comparison(used)[:allowed]
        index = int(np.argmin(comparison + used * rule.variance[:allowed]))
        return cls(reference, found, used, doubts, np.array([index]), index, comparison, rule.variance[:allowed])

    @classmethod
    def pointwise(
        cls, reference: Lepski, values: Array, variance: Array, options: LepskiOptions, allowed: int | None = None
    ) -> "Choice":
        """`values` and `variance` have a row for each candidate and a column for each point."""
        (found, used, doubts), parts = (_constants(reference, options), blocks(values.shape[1], len(values) ** 2))
        rules = (Lepski(distances("pointwise", values[:, p], 1), variance[:, p].T, reference.complexity) for p in parts)
        comparison = np.vstack([rule.comparison(used) for rule in rules])[:, :allowed]
        indices = np.argmin(comparison + used * variance.T[:, :allowed], axis=1)
        middle = np.argsort(indices, kind="stable")[len(indices) // 2]
        return cls(
            reference,
            found,
            used,
            doubts,
            indices,
            int(indices[middle]),
            comparison[middle],
            variance[:allowed, middle],
        )

    def selection(
        self,
        family: str,
        n: int | None,
        ladder: Ladder,
        options: LepskiOptions,
        estimate: Callable[[], Estimate],
        fields: dict[str, Any],
        assumed: Sequence[str],
        notes: Sequence[Doubt],
    ) -> Report:
        table = ladder.table(self.comparison, self.used)
        doubts = list(self.doubts)
        if options.loss != "pointwise":
            own = len(options.grid) > 0
            roughest = self.index == len(self.variance if own else self.reference.complexity) - 1
            doubts += answer.edge_warnings(roughest, self.index == 0 and (own or family == "density"), own)
        if left_out := len(set(options.grid)) - len(self.variance) * bool(len(options.grid)):
            text = f"Left out the {left_out} smallest of `grid`, which lie below the bandwidths that gave λ̂."
            notes = [*notes, Message("grid-trimmed", text)]
        return Report(
            "lepski",
            family,
            n,
            ladder.fields(self.index) | fields,
            self.found,
            self.used,
            table,
            self.index,
            {"method": "explosion", "loss": options.loss_name},
            estimate,
            lambda: [
                self.reference.chart(self.found, self.used),
                ladder.criterion_chart(table["criterion"], self.index),
            ],
            [*assumed, f"{options.loss_name} loss"],
            warnings=doubts,
            notes=notes,
        )


def _constants(reference: Lepski, options: LepskiOptions) -> tuple[float, float, list[Message]]:
    """λ̂, the constant to use, and any doubt about them."""
    found, factor = reference.critical(), with_factor(options).factor
    doubts = reference.doubts(found)
    found = min(found, reference.ceiling) if doubts else found
    return (found, found * factor, doubts) if factor else (found, options.constant or 0.0, [])


def usable_grid(grid: Sequence[float], roughest: float) -> Array:
    """The user's bandwidths, falling, without those below our own rough end, for which λ̂ would be too small."""
    own = np.unique(grid)[::-1]
    if len(own) and own[1] < roughest:
        raise InputError(f"`grid` needs two bandwidths of {roughest:.3g} or more; smaller ones only fit the noise")
    return own[own >= roughest]


def points_asked(x: Column, options: LepskiOptions) -> Array:
    """`at`, or else a grid across the bulk of the data."""
    if len(options.at):
        return np.array(options.at, float)
    low, high = np.quantile(x.values, [0.001, 0.999])
    return np.linspace(low, high, DEFAULT_POINTS)


def pointwise_answer(at: Column, name: str, bandwidths: Array, values: Array) -> tuple[dict[str, Any], Estimate]:
    """The record's fields and the estimate, from the bandwidth and the value at each point."""
    rows = [{"at": x, "bandwidth": h, name: v} for x, h, v in zip(at.values, bandwidths, values, strict=True)]
    order = np.argsort(at.values)
    series = [Series("line" if len(order) > 10 else "points", at.values[order], values[order])]
    chart = Chart("Locally adaptive estimate", at.name, name, series)
    fields: dict[str, Any] = {"pointwise": rows}
    if len(rows) > 1:
        fields["model"] = f"h from {bandwidths.min():.4g} to {bandwidths.max():.4g}"
    return fields, Estimate([at, Column("bandwidth", bandwidths), Column(name, values)], chart)
