"""`table`: models that the user has already fitted."""

import re

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column, require_numeric
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing, plural
from penalize_cli.families.criteria import least_squares_rules, likelihood_rules
from penalize_cli.families.options import SlopeOptions
from penalize_cli.models.path import ModelPath
from penalize_cli.report.content import Estimate

FEWEST = 3


def is_log_likelihood(name: str) -> bool:
    return re.sub(r"[\W_]", "", name.casefold()) in ("loglik", "loglikelihood", "logl", "ll", "llf")


def usable_rows(data: Data) -> tuple[Array, list[str], list[Message]]:
    """The rows with finite entries in order of complexity, their labels, and a note on the failed fits.

    The contrast is y. The first x is the complexity, and the rest are further columns in use.
    """
    require_numeric(*data.x, *data.y)
    complexity = data.x[0]
    given = data.labels.as_text() if data.labels else [""] * data.n
    labels = [label or f"{complexity.name}={size:g}" for label, size in zip(given, complexity.values, strict=True)]
    finite = np.logical_and.reduce([np.isfinite(column.values) for column in data.columns])
    rows = np.flatnonzero(finite)
    rows = rows[np.argsort(complexity.values[rows], kind="stable")]
    notes = []
    if not finite.all():
        failed = [labels[i] for i in np.flatnonzero(~finite)]
        text = f"Dropped {plural(len(failed), 'model')} with a missing or infinite entry: {listing(failed, 12)}."
        notes.append(Message("rows-dropped", text))
    return rows, [labels[i] for i in rows.tolist()], notes


def signed_contrast(data: Data) -> Array:
    return data.y[0].values * (-1 if is_log_likelihood(data.y[0].name) else 1)


def row_estimate(label: str, complexity: float, contrast: float) -> Estimate:
    numbers = {"complexity": complexity, "contrast": contrast}
    return Estimate([Column.of_text("model", [label]), *(Column(k, np.array([v])) for k, v in numbers.items())])


def table(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    rows, labels, notes = usable_rows(data)
    if options.max_dim:
        rows = rows[data.x[0].values[rows] <= options.max_dim]
    complexity, contrast = data.x[0].values[rows], signed_contrast(data)[rows]
    if len(np.unique(complexity)) < FEWEST and options.validation is not data:
        raise InputError(
            f"too few models: {len(np.unique(complexity))} of distinct complexity have a finite contrast, "
            f"and at least {FEWEST} are needed (10 for a slope that can be trusted)"
        )
    pen = next((column for column in data.x[1:] if column.name.casefold() == "pen"), None)
    name, n = data.y[0].name.casefold(), options.n
    squares = name in ("rss", "mse") and n is not None and n > complexity.max() and contrast.min() >= 0
    return ModelPath(
        labels[: len(rows)],
        complexity,
        contrast,
        complexity if pen is None else pen.values[rows],
        "D" if pen is None else pen.name,
        describe=lambda _: {},
        estimate=lambda i: row_estimate(labels[i], complexity[i], contrast[i]),
        n=n,
        variables={column.name: column.values[rows] for column in (*data.y, *data.x)},
        rules=_classical_rules(name, contrast, complexity, n),
        residual=contrast[complexity == complexity.max()].min() / (n - complexity.max())
        if squares and n and pen is None
        else None,
        optimised=True,
        notes=notes,
    )


def _classical_rules(name: str, contrast: Array, complexity: Array, n: int | None) -> dict[str, Array]:
    """AIC and BIC need the contrast's scale, which its name tells: `contrast` is a mean, as in capushe."""
    if name in ("rss", "mse"):
        if n is None or n <= complexity.max():
            return {}
        mse = contrast / (n if name == "rss" else 1)
        return least_squares_rules(mse, complexity, n, mse[-1] * n / (n - complexity[-1]))
    if name in ("nll", "deviance") or is_log_likelihood(name):
        total = contrast / (2 if name == "deviance" else 1)
        return likelihood_rules(total / n, complexity, n) if n else {"aic": total + complexity}
    return likelihood_rules(contrast, complexity, n) if n and name == "contrast" else {}
