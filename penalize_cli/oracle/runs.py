"""What the draws of an experiment show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.oracle.experiment import Experiment
from penalize_cli.oracle.theorems import THEOREMS

Z_95 = 1.96


@dataclass(frozen=True)
class Run:
    experiment: Experiment
    scores: dict[str, Array]  # with a row for each draw

    def mean(self, name: str) -> Array:
        return self.scores[name].mean(axis=0)

    @np.errstate(all="ignore")  # an exploded fit has an infinite risk
    def against_oracle(self, rule: str) -> dict[str, Array]:
        """The interval is by the delta method, on the logarithm of the ratio."""
        risk = self.mean(rule)
        ratio = risk / self.mean("oracle")
        influence = self.scores[rule] / risk - self.scores["oracle"] / self.mean("oracle")
        width = np.exp(Z_95 * influence.std(ddof=1) / np.sqrt(len(influence)))
        return {"risk": risk, "ratio": ratio, "ratio_low": ratio / width, "ratio_high": ratio * width}

    @cached_property
    def theorem(self) -> dict[str, Any] | None:
        """Counts of draws, then the setting. In a violation, the conditions held and the bound did not."""
        classes = self.experiment.classes
        if classes is None:
            return None
        rule, constant = next(iter(self.experiment.constants.items()))
        return {
            "number": THEOREMS[rule].number,
            "reps": len(self.scores["slack"]),
            "conditions_held": int(self.scores["conditions_held"].sum()),
            "bound_held": int(self.scores["bound_held"].sum()),
            "violations": int(np.sum(self.scores["conditions_held"] > self.scores["bound_held"])),
            "mean_slack": self.mean("slack"),
            "least_slack": self.scores["slack"].min(),
            "c": constant,
            "x": self.experiment.tail,
            "radius": classes.radius,
            "max_dim": classes.dimension[-1],
            "exact": classes.exact,
        }

    @np.errstate(all="ignore")
    def concentration(self, q: int) -> Array:
        """‖v̂ − E v̂‖ in L_q over E v̂, for the empirical excess loss v̂ of each class."""
        relative = self.scores["empirical_excess"] / self.mean("empirical_excess")
        return np.mean(np.abs(relative - 1) ** q, axis=0) ** (1 / q)


def rates(runs: Sequence[Run]) -> dict[str, dict[str, Any]]:
    """How the errors in one class (the largest at the smallest n), and each rule's risk, fall with n."""
    first = runs[0].experiment
    curves = {}
    if first.classes:
        names = ["estimation_error", "uniform_deviation"] if first.classes.exact else ["estimation_error"]
        curves = {name: [run.mean(name)[len(first.classes.dimension) - 1] for run in runs] for name in names}
    for name in ("oracle", *first.rules):
        if all(name in run.scores for run in runs):
            curves[name] = [run.mean(name) for run in runs]
    sizes = [run.experiment.n for run in runs]
    return {name: {"exponent": _exponent(sizes, np.array(values)), "values": values} for name, values in curves.items()}


def _exponent(sizes: list[int], values: Array) -> float:
    usable = np.isfinite(values).all() and values.min() > 0
    return np.polyfit(np.log(sizes), np.log(values), 1)[0] if usable else np.nan
