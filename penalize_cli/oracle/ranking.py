"""A user's table of nested models, with their own ε."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.oracle.theorems import ROUNDING, THEOREMS
from penalize_cli.selection.table import signed_contrast, usable_rows

WAY_OUT = "Theorem 1 needs neither nesting nor order: pass `rules=uniform`, with ε bounding |R − R̂|"


def select_given(table: Data, options: OracleOptions) -> tuple[str, dict[str, Any], list[Doubt]]:
    """The rule, its table of the models, and the doubts.

    The contrast is y. The columns of x are the complexity and ε; then, as far as known, R(f̂) and R(f*).

    R(f̂) ≥ R(f*) can stand in for the latter. That loosens the bound, by at most ε if the conditions hold.
    """
    rule, *others = options.rules or ["bartlett"]
    if others or rule not in THEOREMS or options.max_ratio or options.sweep or options.family:
        raise InputError("`epsilon` draws nothing: it takes one `rules`, bartlett or uniform, and no audit's option")
    rows, labels, doubts = usable_rows(table)
    if len(rows) < 2:
        raise InputError(f"too few models: {len(rows)} with finite entries, and a choice needs two")
    complexity, epsilon, *risks = (column.values[rows] for column in table.x)
    contrast = signed_contrast(table)[rows]
    if epsilon.min() < 0:
        raise InputError(f"ε bounds a supremum that is never negative, but is below 0 at {labels[epsilon.argmin()]}")
    if rule == "bartlett":
        _require_ordered(labels, complexity, epsilon)
        rises = np.flatnonzero(np.diff(contrast) > ROUNDING * np.ptp(contrast))
        doubts += [warning("worse-fits.nested", model=labels[k + 1]) for k in rises[:1]]
    if len(risks) == 1 and table.x[2].name == "best_risk":
        raise InputError("the least risks give only the bound; the fitted models' own, `risk`, are held against it")
    if len(risks) == 1:
        doubts.append(note("weaker-bound", theorem=THEOREMS[rule].number, column=table.x[2].name))
    elif risks and (above := risks[1] > risks[0] + ROUNDING * np.abs(risks[0])).any():
        raise InputError(
            f'"{table.x[3].name}" is the least risk in each class, but at {labels[above.argmax()]} it is above '
            f'"{table.x[2].name}", the risk of the fitted model; check which column is which'
        )
    models = {"model": labels, "complexity": complexity} | THEOREMS[rule].table(contrast, epsilon, *risks)
    return rule, models, [*table.doubts, *doubts]


def _require_ordered(labels: list[str], complexity: Array, epsilon: Array) -> None:
    if len(tied := np.flatnonzero(np.diff(complexity) == 0)):
        pair = f"{labels[tied[0]]} and {labels[tied[0] + 1]}"
        raise InputError(f"{pair} are equally complex, so neither holds the other, as Theorem 4 needs. {WAY_OUT}")
    if len(falls := np.flatnonzero(np.diff(epsilon) < 0)):
        raise InputError(
            f"ε falls from {labels[falls[0]]} to {labels[falls[0] + 1]}, but Theorem 4 needs it to rise, "
            f"since each class's ε must also cover the classes inside it. {WAY_OUT}"
        )
