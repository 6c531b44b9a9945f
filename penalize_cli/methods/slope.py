"""`slope`: build a family's list until its tail is linear, calibrate it, and gather the evidence."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.columns import require_numeric, require_varying
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError, require_choice
from penalize_cli.data.text import listing, plural
from penalize_cli.families import fitted
from penalize_cli.families.catalogue import FAMILIES, Family, Kind
from penalize_cli.families.options import SlopeOptions
from penalize_cli.models.path import ModelPath
from penalize_cli.report import slope as evidence
from penalize_cli.report.content import Report
from penalize_cli.selection import verdict
from penalize_cli.selection.calibrate import Calibration, calibrate
from penalize_cli.terms.shapes import Shape

TOO_SHORT = ("no-linear-tail", "at-edge")


def select_model(data: Data, options: SlopeOptions) -> Report:
    name, data = arranged(data, options.family)
    family = FAMILIES[name]
    if options.max_dim and options.max_dim > family.limit:
        raise InputError(f"`max_dim` {options.max_dim:,} is over the limit of {family.limit:,} for {name}")
    data = usable(data, family)
    candidates, found = calibrated(family, data, options)

    rows = found.frontier.eligible
    baselines = {rule: rows[np.argmin(criterion[rows])] for rule, criterion in candidates.rules.items()}
    warnings = [*candidates.warnings, *found.warnings, *_validation(found, options)]
    selected = {"model": candidates.labels[found.index], "complexity": candidates.complexity[found.index]}
    if candidates.final_shape is not None and not options.shape:
        selected["noise_variance"] = data.n * found.constant
    return Report(
        "slope",
        name,
        candidates.n,
        selected | candidates.describe(found.index),
        found.constant,
        options.factor * found.inflation * found.constant,
        evidence.criterion_table(candidates, found),
        int(np.searchsorted(rows, found.index)),
        evidence.summary(candidates, found, options.calibration),
        estimate=lambda: candidates.estimate(found.index),
        charts=lambda: evidence.charts(candidates, found),
        assumed=[_assumption(name, family.kind, data), f"shape {candidates.shape_name}"],
        baselines={rule: {"model": candidates.labels[i]} for rule, i in baselines.items()},
        warnings=warnings,
        notes=[*data.doubts, *candidates.notes, *found.notes],
        shows_estimate=family.kind == "series",
    )


def arranged(data: Data, name: str | None) -> tuple[str, Data]:
    """The family, guessed from the count of columns if none is named, and the response in its place."""
    count = len(data.x) + len(data.y)
    if name is None:
        name = "histogram" if count == 1 else "polynomial" if count == 2 else "nested"
        name = "nested" if count == 2 and data.x[0].kind == "text" else name
    require_choice("family", name, FAMILIES)
    kind, columns = FAMILIES[name].kind, (*data.x, *data.y)
    names = listing(column.name for column in columns)
    if kind in ("table", "series"):
        return name, data
    if kind == "clusters" and data.y:
        raise InputError(f"{name} has no response; name its variables with `x`")
    if kind == "density" and count > 1:
        raise InputError(f"{name} takes one column, not {count} ({names}); choose it with `x`")
    if kind in ("density", "clusters"):
        return name, replace(data, x=columns, y=())
    if count < 2 or len(data.y) > 1 or (kind == "curve" and count > 2):
        needs = "one predictor" if kind == "curve" else "predictors"
        raise InputError(f"{name} takes {needs} and one response, but has {names}; choose them with `x` and `y`")
    return name, replace(data, x=columns[:-1], y=columns[-1:])


def usable(data: Data, family: Family) -> Data:
    if family.kind == "table":
        return data
    require_numeric(*data.y, *(() if family.kind == "predictors" else data.x))
    data = data.complete(family.least_rows)
    if family.kind != "series":  # a constant series has an answer: no change
        require_varying(*data.y, *(() if family.kind == "predictors" else data.x))
    return data


def calibrated(family: Family, data: Data, options: SlopeOptions) -> tuple[ModelPath, Calibration]:
    """The list and its calibration. Unless `max_dim` fixes it, a list that is too short grows."""
    largest = min(options.max_dim, data.n) if options.max_dim else min(family.cap, data.n // family.rows_each)
    size = largest if options.max_dim else min(family.start, largest)
    while True:
        candidates = _reshaped(family.build(data, max(size, 2), options), options)
        found = calibrate(candidates, options.calibration, options.factor)
        wanted = family.room * candidates.complexity[found.index] / found.frontier.complexity.max()
        short = any(warning.code in TOO_SHORT for warning in (*candidates.warnings, *found.warnings))
        short |= candidates.has_tail and wanted > 1
        ended = family.kind == "table" or size >= largest or candidates.complete or candidates.exhausted
        if ended or not (short and found.constant):
            return candidates, found
        size = min(max(2 * size, int(wanted * size) + 1), largest)


def _reshaped(candidates: ModelPath, options: SlopeOptions) -> ModelPath:
    """The candidates under the user's shapes."""
    if not options.shape:
        return candidates
    variables = {**candidates.variables, "D": candidates.complexity} | ({"n": candidates.n} if candidates.n else {})
    first, *second = (
        np.broadcast_to(Shape.parse(text).evaluate(variables), candidates.shape.shape).astype(float)
        for text in options.shape
    )
    # What the family knows about its own constant carries over to a multiple of its shape, and no further.
    with np.errstate(all="ignore"):
        ratio = (first[-1] - first[0]) / (candidates.shape[-1] - candidates.shape[0])
        alike = ratio > 0 and np.allclose(np.diff(first), ratio * np.diff(candidates.shape), rtol=1e-9, atol=0)
    return replace(
        candidates,
        shape=first,
        shape_name=" and ".join(options.shape),
        second_shape=second[0] if second else None,
        final_shape=ratio * candidates.penalty_shape if alike and not second else None,
        residual=candidates.residual / ratio if alike and candidates.residual else None,
        least_constant=candidates.least_constant / ratio if alike and not second else 0.0,
        has_tail=candidates.has_tail or not alike,
    )


def _validation(found: Calibration, options: SlopeOptions) -> list[Message]:
    if options.validation is None:
        return []
    larger = _reshaped(fitted.table(options.validation, 0, replace(options, max_dim=None)), options)
    shape, slope = larger.shape, found.constant
    if larger.second_shape is not None:
        shape, slope = found.constants[0] * shape + found.constants[1] * larger.second_shape, 1.0
    beyond = np.flatnonzero(shape > found.frontier.shape[-1])
    if not len(beyond):
        raise InputError("`validate` needs models larger than the list's largest, and its file has none")
    labels = [larger.labels[i] for i in beyond.tolist()]
    doubt = verdict.validation(found.frontier, slope, labels, shape[beyond], larger.contrast[beyond])
    return [doubt] if doubt else []


def _assumption(name: str, kind: Kind, data: Data) -> str:
    x, y = (listing((column.name_and_unit for column in columns), 5) for columns in (data.x, data.y))
    if kind == "table":
        sign = "−" if fitted.is_log_likelihood(y) else ""
        return f"a table of {plural(data.n, 'model')} with contrast {sign}{y} and complexity {data.x[0].name}"
    if kind == "series":
        return f"{name} of {y}, in the order of the rows"
    return f"{name} regression of {y} on {x}" if data.y else f"{name} of {x}"
