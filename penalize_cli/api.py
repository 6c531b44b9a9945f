"""The four commands as functions of arrays. Each returns the record that ``format` json` prints.

Variables are a vector, a matrix with a column for each, or a mapping from names to vectors, such as a data
frame. Further keywords are the command's options, as in `max_dim=40`; `constant` stands for ``constant``.
Bad input raises `InputError`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from penalize_cli.batch.workers import Workers
from penalize_cli.data.columns import Column, date_column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.methods import given_estimators
from penalize_cli.methods.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.methods.lepski import select_lepski
from penalize_cli.methods.pco import select_pco
from penalize_cli.methods.slope import select_model
from penalize_cli.methods.slope_options import SlopeOptions
from penalize_cli.oracle import given as given_models
from penalize_cli.oracle.check import check_oracle
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.report.bandwidths import bandwidth_report, estimator_report
from penalize_cli.report.record import Record, record_of
from penalize_cli.report.slope import slope_report
from penalize_cli.selection.losses import Loss


def slope(
    x: Any = None,
    y: Any = None,
    *,
    contrast: ArrayLike | None = None,
    complexity: ArrayLike | None = None,
    pen: ArrayLike | None = None,
    models: Sequence[str] | None = None,
    shape: str | Sequence[str] = (),
    **options: Any,
) -> Record:
    """Select a model for data, or among fitted `models` given their `contrast` and `complexity`.

    For `family="changepoints"` the signal is `y`, or `x` if it comes alone.
    """
    chosen = SlopeOptions.of(options | {"shape": shape})
    if contrast is not None or complexity is not None or chosen.family == "table":
        sample, chosen = (_models(contrast, models, complexity=complexity, pen=pen), replace(chosen, family="table"))
    elif chosen.family == "changepoints":
        given = _sample(x, y)
        sample = Data(y=given.y, labels=next(iter(given.x), None)) if given.y else Data(y=given.x)
    else:
        sample = _sample(x, y)
    return record_of(slope_report(select_model(sample, chosen)))


def pco(x: Any, y: Any = None, *, weights: Any = None, counts: Any = None, **options: Any) -> Record:
    """Select a bandwidth for the density of `x`, or for the regression of `y` on it."""
    return record_of(bandwidth_report(select_pco(_sample(x, y, weights, counts), PcoOptions.of(options))))


def lepski(
    x: Any = None,
    y: Any = None,
    *,
    loss: str | Loss | None = None,
    estimates: Any = None,
    weights: Any = None,
    counts: Any = None,
    **options: Any,
) -> Record:
    """Select a bandwidth, or one of the columns of `estimates`, which hold values at the points `x`.

    `loss` may be a function of two estimates' values on common points, returning their distance.
    """
    chosen = LepskiOptions.of(options | {"loss": loss})
    if estimates is not None:
        return record_of(
            estimator_report(given_estimators.select_given(_sample(x, estimates, weights, counts), chosen))
        )
    return record_of(bandwidth_report(select_lepski(_sample(x, y, weights, counts), chosen)))


def oracle_check(
    x: Any = None,
    y: Any = None,
    *,
    rules: str | Sequence[str] = (),
    n: int | Sequence[int] = (),
    jobs: int = 1,
    scheduler: str | None = None,
    contrast: ArrayLike | None = None,
    complexity: ArrayLike | None = None,
    epsilon: ArrayLike | None = None,
    risk: ArrayLike | None = None,
    models: Sequence[str] | None = None,
    **options: Any,
) -> Record:
    """Audit rules on data or on a `scenario`; or select among fitted `models` given their `epsilon`."""
    chosen = OracleOptions.of(options | {"rules": rules, "n": n, "map": Workers(jobs, scheduler).map})
    if epsilon is not None:
        order = np.arange(1, np.size(epsilon) + 1) if complexity is None else complexity
        sample = _models(contrast, models, complexity=order, epsilon=epsilon, risk=risk)
        return record_of(given_models.select_given(sample, chosen))
    if chosen.scenario is not None and not (x is None and y is None):
        raise InputError("a scenario makes its own data, so it takes neither x nor y")
    return record_of(check_oracle(None if chosen.scenario else _sample(x, y), chosen))


def _column(name: str, cells: Any) -> Column:
    values = np.asarray(cells)
    if values.ndim != 1:
        raise InputError(f"{name} must be a vector, but its shape is {values.shape}")
    if values.dtype.kind == "M":
        return date_column(name, (values - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    try:
        return Column(name, np.ma.filled(np.ma.asarray(cells).astype(float), np.nan))
    except (TypeError, ValueError):
        text = Column.of_text(name, [str(cell) for cell in values])
        missing = np.array([level in ("None", "nan", "<NA>", "") for level in text.levels])
        return text.holding(np.where(missing[text.values.astype(int)], np.nan, text.values))


def _columns(stem: str, data: Any) -> tuple[Column, ...]:
    if data is None:
        return ()
    if hasattr(data, "items") and getattr(data, "ndim", 2) == 2:
        return tuple(_column(str(name), cells) for name, cells in data.items())
    if np.ndim(data) != 2:
        return (_column(stem, data),)
    return tuple(_column(f"{stem}{j + 1}", cells) for j, cells in enumerate(np.asanyarray(data).T))


def _aligned(sample: Data) -> Data:
    columns = [*sample.columns, *filter(None, [sample.labels])]
    if not (sample.x or sample.y) or not sample.n:
        raise InputError("there are no data: pass x")
    for column in columns:
        if len(column.values) != sample.n:
            raise InputError(f"{column.name} has {len(column.values):,} values, but {columns[0].name} has {sample.n:,}")
    return sample


def _sample(x: Any, y: Any, weights: Any = None, counts: Any = None) -> Data:
    more = (
        None if cells is None else _column(name, cells) for name, cells in (("weights", weights), ("counts", counts))
    )
    return _aligned(Data(_columns("x", x), _columns("y", y), next(more), next(more)))


def _models(contrast: ArrayLike | None, models: Sequence[str] | None, **columns: ArrayLike | None) -> Data:
    if contrast is None or columns["complexity"] is None:
        raise InputError("fitted models need both contrast and complexity")
    labels = None if models is None else Column.of_text("models", [str(name) for name in models])
    x = tuple(_column(name, cells) for name, cells in columns.items() if cells is not None)
    return _aligned(Data(x, (_column("contrast", contrast),), labels=labels))
