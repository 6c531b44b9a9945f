"""Bartlett's rule on a user's table of fitted nested models, with their own ε."""

from typing import Any

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.families.fitted import signed_contrast, usable_rows
from penalize_cli.oracle.first import criterion_chart, theorem_table
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.oracle.theorems import THEOREMS
from penalize_cli.report.content import Report
from penalize_cli.report.slope import row_estimate

WAY_OUT = "Theorem 1 needs neither nesting nor order: pass `rules=uniform`, with ε bounding |R − R̂|"


def select_given(sample: Data, options: OracleOptions) -> Report:
    """The contrast is y. The columns of x are the complexity, ε and, if it is known, each model's risk."""
    rule = options.rules[0] if options.rules else "bartlett"
    if len(options.rules) > 1 or rule not in THEOREMS or options.max_ratio or options.sweep or options.family:
        raise InputError(
            "`epsilon` draws nothing: it takes one `rules`, bartlett or uniform, and no option of an audit"
        )
    rows, labels, notes = usable_rows(sample)
    if len(rows) < 2:
        raise InputError(f"too few models: {len(rows)} with finite entries, and a choice needs two")
    complexity, epsilon, *risk = (column.values[rows] for column in sample.x)
    contrast, theorem, warnings = signed_contrast(sample)[rows], THEOREMS[rule], []
    if epsilon.min() < 0:
        raise InputError(
            f"ε bounds a supremum that is never negative, but it is {epsilon.min():g} at {labels[epsilon.argmin()]}"
        )
    if rule == "bartlett":
        if len(tied := np.flatnonzero(np.diff(complexity) == 0)):
            pair = f"{labels[tied[0]]} and {labels[tied[0] + 1]}"
            raise InputError(f"{pair} are equally complex, so neither holds the other, as Theorem 4 needs. {WAY_OUT}")
        if len(falls := np.flatnonzero(np.diff(epsilon) < 0)):
            raise InputError(
                f"ε falls from {labels[falls[0]]} to {labels[falls[0] + 1]}, but Theorem 4 needs it to rise, "
                f"since each class's ε must also cover the classes inside it. {WAY_OUT}"
            )
        if len(rises := np.flatnonzero(np.diff(contrast) > 1e-9 * np.ptp(contrast))):
            text = (
                f"{labels[rises[0] + 1]} fits worse than a smaller model, which nested minimisers never do. Refit it."
            )
            warnings.append(Message("worse-fits", text))

    index = theorem.select(contrast, epsilon)
    table: dict[str, Any] = {"model": labels, "complexity": complexity} | theorem_table(
        theorem, contrast, epsilon, next(iter(risk), None)
    )
    inequality, failures = None, []
    if risk:
        reached, bound = risk[0][index], table["bound"].min()
        inequality = {"risk": reached, "bound": bound, "slack": bound - reached, "holds": reached <= bound}
        if reached > bound:
            failures.append(
                f"The selected model's risk, {reached:.4g}, is above the bound, {bound:.4g}: ε is too small."
            )
    return Report(
        "oracle-check",
        "table",
        options.n[0] if options.n else None,
        {"model": labels[index], "complexity": complexity[index]},
        None,
        theorem.in_penalty,
        table,
        index,
        {"method": "given"},
        estimate=lambda: row_estimate(labels[index], complexity[index], contrast[index]),
        charts=lambda: [criterion_chart(table, index)],
        assumed=[f"a table of {len(rows):,} models", f"Theorem {theorem.number}, with ε from {sample.x[1].name}"],
        warnings=warnings,
        notes=[*sample.doubts, *notes],
        extra={"rule": rule, "rules": {}, "theorem": None, "inequality": inequality, "failures": failures},
    )
