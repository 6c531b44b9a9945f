"""One run on a file that is too long to hold, where the method needs only statistics of its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from penalize_cli.batch.parts import Parts
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.methods.prepare import arranged, usable
from penalize_cli.methods.slope import fit_family, judged
from penalize_cli.methods.streamed_densities import density_of_stream, pco_of_stream
from penalize_cli.noise.survey import NeedsAllRowsError, Survey
from penalize_cli.regression.streamed.regression import regress_stream, weighted_blocks
from penalize_cli.report.bandwidths import bandwidth_report
from penalize_cli.report.content import Report
from penalize_cli.report.regression import with_regression
from penalize_cli.report.slope import slope_report
from penalize_cli.selection.bandwidth_options import PcoOptions
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.slope_options import SlopeOptions

CURVES = (
    "polynomial",
    "cosine",
    "fourier",
    "spline",
    "smoothing-spline",
    "regressogram",
    "haar",
    "piecewise-polynomial",
)
LINEAR = ("nested", "ridge", "stepwise", "lasso")
DENSITIES = ("histogram", "irregular-histogram", "cosine-density")
MOST_COLUMNS = 500  # with more, the sample has too few rows for each


class Streamed(NamedTuple):
    report: Report
    rows: Callable[[], Iterator[Sequence[Column]]] | None = None  # the estimate, where it has a line for each row


def streamed_pco(parts: Parts, rows: int, options: PcoOptions) -> Streamed:
    like = parts.stream.like
    if like.y or len(like.x) > 2 or _has_text(*like.columns):
        raise NeedsAllRowsError("all but a density of one or two variables needs every row")
    return Streamed(bandwidth_report(pco_of_stream(_surveyed(parts, rows)[0], parts.scan, options)))


def streamed_slope(parts: Parts, rows: int, options: SlopeOptions) -> Streamed:
    name, like = arranged(parts.stream.like, options.family, options.asks_for_one_list)
    family, options = FAMILIES[name], replace(options, map=map)
    gaussian = options.likelihood in (None, "gaussian") and not (like.trials or like.exposure or _has_text(*like.y))
    for obstacle, is_met in {
        name: name not in CURVES + LINEAR + DENSITIES,
        "a binary or count response": not gaussian,
        f"a table of over {MOST_COLUMNS} predictors": len(like.x) > MOST_COLUMNS,
        "a column of counts": like.counts,
        "a column of groups": like.group,
        "so long a list": (options.max_dim or 0) > family.limit,
        "cross-validation": options.cv,
        "resampling": options.stability,
    }.items():
        if is_met:
            raise NeedsAllRowsError(f"{obstacle} needs every row")
    parts = replace(parts, stream=parts.stream.with_response(family.is_regression))
    sample, n = _surveyed(parts, rows, can_fill=name in LINEAR)
    has_blanks = any(doubt.name == "rows-dropped.streamed" for doubt in sample.doubts)
    if has_blanks and options.missing == "fill" and name in LINEAR:
        raise NeedsAllRowsError("filling missing values needs every row, which `missing=drop` does not")
    sample = usable(sample, family, options)
    if name in DENSITIES:
        return Streamed(slope_report(density_of_stream(name, sample, parts.scan, options)))
    regression, found = regress_stream(name, sample, n, parts.scan, partial(fit_family, name, options), options)
    report = slope_report(
        judged(name, regression.data, *regression.fit.evidence, options, regression.model, regression)
    )

    def estimates() -> Iterator[Sequence[Column]]:
        for block, weight in weighted_blocks(regression, found, parts.stream.blocks()):
            *columns, _ = with_regression(report, replace(regression, data=block)).estimate().columns
            yield [*columns, weight]

    return Streamed(replace(report, n=n), estimates)


def _has_text(*columns: Column) -> bool:
    return any(column.kind == "text" for column in columns)


def _surveyed(parts: Parts, rows: int, can_fill: bool = False) -> tuple[Data, int]:
    survey = parts.scan(Survey.for_table(rows, len(parts.stream.like.columns)))
    sample = survey.sample(can_fill)
    return replace(sample, doubts=(*parts.stream.table.notes, *sample.doubts)), survey.n
