"""One run on a file that is too long to hold: from statistics of its rows, or else from a bounded sample."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from penalize_cli.batch.parts import Parts
from penalize_cli.data.arrays import distinct
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.losses import ExponentialFamily
from penalize_cli.methods.prepare import arranged, usable
from penalize_cli.methods.slope import fit_family, regression_rows, select_regression
from penalize_cli.methods.streamed_densities import density_of_stream, pco_of_stream
from penalize_cli.noise.far import MOST
from penalize_cli.noise.survey import NeedsAllRowsError, Survey, landmarks
from penalize_cli.regression.auto.tables import CONSTANT, fit_table
from penalize_cli.regression.recipe import Selector, regress
from penalize_cli.regression.streamed.groups import TwoStage, with_every_group
from penalize_cli.regression.streamed.pools import CurvePool, LinearPool
from penalize_cli.regression.streamed.regression import coded_like, regress_stream
from penalize_cli.regression.untold import is_named_as_unit
from penalize_cli.report.bandwidths import bandwidth_report
from penalize_cli.report.content import Report
from penalize_cli.report.regression import row_columns
from penalize_cli.report.slope import slope_report
from penalize_cli.selection.bandwidth_options import PcoOptions
from penalize_cli.selection.catalogue import METHODS
from penalize_cli.selection.family import Averaging, Method
from penalize_cli.selection.regression import Regression
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.terms.coding import MAX_LEVELS

SAMPLE_ROWS = 1 << 18  # of up to 8 columns, for the noise and the cells; they place a quantile to 0.1%
FITTED_ROWS = 1 << 21  # of up to 8 columns, for a fit that no statistic serves
MOST_VALUES = 1 << 27  # in a sample of a very wide table: 1 GB


class Streamed(NamedTuple):
    report: Report
    rows: Callable[[], Iterator[Iterable[Column]]] | None = None  # the estimate, where it has a line for each row


def streamed_pco(parts: Parts, rows: int, options: PcoOptions) -> Streamed:
    like = parts.stream.like
    if like.y or len(like.x) > 2 or any(column.kind == "text" for column in like.columns):
        raise NeedsAllRowsError("all but a density of one or two variables needs every row")
    sample, _ = _surveyed(parts, Survey(SAMPLE_ROWS / rows))
    return Streamed(bandwidth_report(pco_of_stream(_noted(sample), parts.scan, options)))


def streamed_slope(parts: Parts, rows: int, options: SlopeOptions) -> Streamed:
    name, like = arranged(parts.stream.like, options.family, options.asks_for_one_list)
    family = METHODS[name]
    options.require_suited_to(name)
    obstacles = {
        name: family.form == "smooth" and family.kind not in ("curve", "density"),
        "a column of counts": like.counts,
        "cross-validation": options.cv,
        "resampling": options.stability,
    }
    for obstacle, is_met in obstacles.items():
        if is_met:
            raise NeedsAllRowsError(f"{obstacle} needs every row")
    parts = replace(parts, stream=parts.stream.with_response(family.is_regression))
    if family.is_regression:
        return _regression(name, parts, like, rows, options)
    sample = usable(_surveyed(parts, Survey(SAMPLE_ROWS / rows))[0], family, options)
    return Streamed(slope_report(density_of_stream(name, _noted(sample), parts.scan, options)))


def _regression(name: str, parts: Parts, like: Data, rows: int, options: SlopeOptions) -> Streamed:
    family = METHODS[name]

    def recipe(name: str, data: Data, select: Selector[Any], *settings: Any) -> Regression[Any]:
        if pool:
            return regress_stream(pool, n, parts.scan, name, data, select, *settings)
        if isinstance(family, Averaging) and not data.is_curve:  # some members read the file again
            from penalize_cli.regression.streamed.additive import of_every_row

            select = partial(fit_table, fit_family, options, of_every_row=partial(of_every_row, parts.scan))
        regression = regress(name, data, select, *settings)
        return with_every_group(parts.scan, regression) if data.group else regression

    sampled = partial(_sample, parts, like, family, options)
    sample, n = sampled(_rows_of(SAMPLE_ROWS, like) / rows) if _pool_for(family, like) else (like, 0)
    pool = _pool_for(family, sample) if n else None
    if not pool:
        sample, n = sampled(_rows_of(FITTED_ROWS, like) / rows)
    selection = select_regression(name, sample, options, recipe)
    regression = selection.regression
    assert regression
    members = regression.fit.evidence.parts if isinstance(family, Averaging) else ()
    fitted = n - len(regression.noise.set_aside) if pool else regression.fit.rows.size
    seen = {part.family: part.rows or fitted for part in members} or {name: fitted}
    each = _by_count(seen) + ("; the groups' effects are from them all" if regression.groups else "")
    doubt = note("streamed" if pool else "streamed.sampled", sample=sample.n, rows=n, each=each)
    report = slope_report(replace(selection, doubts=[doubt, *selection.doubts]))

    def estimates() -> Iterator[Iterable[Column]]:
        for block in map(partial(coded_like, landmarks(sample)), parts.stream.blocks()):
            if block.n:
                yield row_columns(replace(regression, data=block))

    extra = {**report.extra, "streamed": {"sample": sample.n, "rows": seen}}
    return Streamed(replace(report, n=n, extra=extra), estimates)


def _rows_of(most: int, like: Data) -> float:
    """Fewer past eight columns, down to a sixteenth, as in `is_long`. A fit gets half the most that are held."""
    width = len(like.columns)
    return min(most * np.clip(8 / width, 1 / 16, 1), MOST_VALUES / width)


def _sample(parts: Parts, like: Data, family: Method, options: SlopeOptions, share: float) -> tuple[Data, int]:
    """And the count of usable rows. If it has few rows of each group, it is drawn again, with the groups whole.

    So it is for a column that may name groups, which single rows could not show.
    """
    fills = options.missing == "fill" and not like.is_curve

    def drawn(chances: float | TwoStage) -> tuple[Data, int]:
        sample, survey = _surveyed(parts, Survey(chances, MOST + 1, fills))
        sample = regression_rows(sample, family, options)
        doubts = tuple(_counted_in_file(doubt, survey) for doubt in sample.doubts)
        return replace(sample, doubts=doubts), survey.n

    sample, n = drawn(share)
    names = [column for column in sample.x if column.kind == "text" or is_named_as_unit(column)]
    finest = max(names, key=lambda column: len(distinct(column.values)), default=None)
    column = sample.group or (finest if options.noise == "auto" else None)
    if column and (two_stage := TwoStage.of(sample, column, share)):
        by_groups, _ = drawn(two_stage)
        sample = by_groups if by_groups.group else sample
    return sample, n


def _counted_in_file(doubt: Doubt, survey: Survey) -> Doubt:
    """The sample has a blank of each column that has any, but not all of them."""
    if doubt.name != "filled":
        return doubt
    return doubt._replace(values={**doubt.values, "cells": max(doubt.values["cells"], survey.blanks)})


def _by_count(seen: dict[str, int]) -> str:
    """As in "ridge and additive saw 30,000; boosting saw 12,000". The constant is only a yardstick."""
    families = defaultdict(list)
    for family, rows in seen.items():
        if family != CONSTANT or len(seen) == 1:
            families[rows].append(family)
    return "; ".join(f"{' and '.join(families[rows])} saw {rows:,}" for rows in sorted(families, reverse=True))


def _pool_for(family: Method, data: Data) -> type[CurvePool | LinearPool] | None:
    """Cells serve any curve of means. Moments serve least squares on a fixed basis, unless it is very wide."""
    if data.group:
        return None
    if data.is_curve and (family.kind == "curve" or isinstance(family, Averaging)):
        return CurvePool if isinstance(data.loss, ExponentialFamily) else None
    is_narrow = sum(len(column.levels) or 1 for column in data.x) <= MAX_LEVELS
    return LinearPool if family.form == "linear" and data.loss.is_quadratic and is_narrow else None


def _noted(sample: Data) -> Data:
    return sample.noting(note("streamed", sample=sample.n))


def _surveyed(parts: Parts, empty: Survey) -> tuple[Data, Survey]:
    survey = parts.scan(empty)
    sample = survey.sample(can_fill=not empty.fills and len(parts.stream.like.x) > 1)
    return replace(sample, doubts=(*parts.stream.table.notes, *sample.doubts)), survey
