"""The commands as functions. Each returns the record that the command prints, and bad input raises `InputError`.

Variables are a vector, a matrix with a column for each, a mapping from names to vectors, or a table of pandas,
polars or Arrow. Further keywords are the command's options, with underscores: `max_dim=40`, `refit=False`.
"""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from penalize_cli.batch.workers import Workers
from penalize_cli.changes.options import ChangesOptions
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options
from penalize_cli.fitted import Model, Record, load
from penalize_cli.io.arrays import column_of, data_of, require_aligned
from penalize_cli.io.options import ReadOptions
from penalize_cli.methods.bandwidths import select_lepski, select_pco
from penalize_cli.methods.slope import select_model
from penalize_cli.models.groups import Models
from penalize_cli.oracle.check import check_oracle
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.report.audit import audit_report, given_report
from penalize_cli.report.bandwidths import bandwidth_report, estimator_report
from penalize_cli.report.changes.content import run_changes
from penalize_cli.report.content import Report
from penalize_cli.report.outcome import Outcome, Request
from penalize_cli.report.slope import slope_report
from penalize_cli.selection import given_estimators
from penalize_cli.selection.bandwidth_options import LepskiOptions, Loss, PcoOptions
from penalize_cli.selection.slope_options import SlopeOptions

__all__ = ["Model", "Record", "changes", "lepski", "load", "oracle_check", "pco", "slope"]

Chosen = TypeVar("Chosen", bound=Options)


def slope(
    x: Any = None,
    y: Any = None,
    *,
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    contrast: ArrayLike | None = None,
    complexity: ArrayLike | None = None,
    pen: ArrayLike | None = None,
    models: Sequence[str] | None = None,
    jobs: int = 1,
    **options: Any,
) -> Record:
    """Select a model by the slope heuristics, for data or among models that are already fitted.

    Parameters
    ----------
    x : array_like or table, optional
        The predictors, or the variables of a density or a mixture.
    y : array_like, optional
        The response. For ``family="changepoints"`` the signal is `y`, or `x` if it comes alone.
    weights, counts : array_like, optional
        Each row's known precision, and how many rows it stands for.
    trials, exposure : array_like, optional
        `y` counts successes among these trials, or events over this exposure.
    groups : array_like, optional
        Rows with the same label are related, as are a patient's visits. Each group gets a shrunken effect.
    contrast, complexity, pen : array_like, optional
        In place of data: each fitted model's training loss, its dimension, and its shape if that is another.
    models : sequence of str, optional
        Their labels.
    jobs : int
        Processes for the resamples of `stability`; -1 for every core.
    **options
        Those of ``penalize slope``, such as `family`, `shape`, `max_dim`, `noise` and `likelihood`.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(-1, 1, 400)
    >>> record = slope(x, 1 + 2 * x**2 + 0.05 * np.random.default_rng(1).standard_normal(400), shape="D")
    >>> record["selected"]["model"], record["verdict"]
    ('degree 2', 'ok')
    >>> record.model.predict([0, 1]).round(1)
    array([1., 3.])
    """
    workers = Workers(jobs)
    chosen, reading = _options(SlopeOptions, slope, options, map=workers.map, map_folds=workers.map_folds)
    if contrast is not None or complexity is not None or chosen.family == "table":
        data = _fitted_models(contrast, models, complexity=complexity, pen=pen)
        chosen = replace(chosen, family="table")
    else:
        data = data_of(x, y, reading, groups, weights=weights, counts=counts, trials=trials, exposure=exposure)
    if chosen.family == "changepoints":
        data = replace(data, x=(), y=data.y or data.x, labels=data.x[0] if data.x and data.y else None)
    return _record(slope_report(select_model(data, chosen)))


def pco(
    x: Any, y: Any = None, *, weights: Any = None, counts: Any = None, groups: Any = None, jobs: int = 1, **options: Any
) -> Record:
    """Select a bandwidth by Penalized Comparison to Overfitting.

    Parameters
    ----------
    x : array_like or table
        The variables of a density, or the one predictor of a regression.
    y : array_like, optional
        The response of a regression.
    weights, counts : array_like, optional
        Each row's importance (in a regression, its precision), and how many rows it stands for.
    groups : array_like, optional
        In a regression, the labels of related rows.
    jobs : int
        Processes for the resamples of `stability`.
    **options
        Those of ``penalize pco``, such as `stabilize`, `adaptive`, `matrix` and `lower`. ``--lambda`` is `constant`.

    Examples
    --------
    >>> import numpy as np
    >>> record = pco(np.random.default_rng(0).standard_normal(5000), stabilize=True)
    >>> round(record["selected"]["bandwidth"][0], 1), record.model.predict([0]).round(1)
    (0.2, array([0.4]))
    """
    chosen, reading = _options(PcoOptions, pco, options, map=Workers(jobs).map)
    data = data_of(x, y, reading, groups, weights=weights, counts=counts)
    return _record(bandwidth_report(select_pco(data, chosen)))


def lepski(
    x: Any = None,
    y: Any = None,
    *,
    loss: str | Loss | None = None,
    estimates: Any = None,
    weights: Any = None,
    counts: Any = None,
    groups: Any = None,
    jobs: int = 1,
    **options: Any,
) -> Record:
    """Select a bandwidth, or one of your own estimators, by Goldenshluger and Lepski's method.

    Parameters
    ----------
    x, y, weights, counts, groups, jobs
        As for `pco`.
    loss : {"l2", "l1", "sup", "hellinger", "pointwise"} or callable, optional
        A function takes two estimates' values on common points, and returns their distance.
    estimates : array_like or table, optional
        A column for each estimator, from smooth to rough, with its values at the points `x`.
    **options
        Those of ``penalize lepski``, such as `at`, `factor` and `complexity`. ``--lambda`` is `constant`.

    Examples
    --------
    >>> import numpy as np
    >>> record = lepski(np.random.default_rng(0).standard_normal(5000), loss="l1")
    >>> record["verdict"], record.model.predict([0]).round(1)
    ('ok', array([0.4]))
    """
    chosen, reading = _options(LepskiOptions, lepski, options, loss=loss, map=Workers(jobs).map)
    data = data_of(x, y if estimates is None else estimates, reading, groups, weights=weights, counts=counts)
    if estimates is not None:
        return _record(estimator_report(given_estimators.select_given(data, chosen)))
    return _record(bandwidth_report(select_lepski(data, chosen)))


def changes(
    y: Any,
    x: Any = None,
    *,
    trials: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    adjust: ArrayLike | None = None,
    unit: str | None = None,
    **options: Any,
) -> Record:
    """Find the changes in a series, whatever its kind.

    Parameters
    ----------
    y : array_like or table
        The series, or a column for each of several.
    x : array_like, optional
        The positions: numbers or dates, which sort the rows, or text such as commits.
    trials, exposure : array_like, optional
        `y` counts successes among these trials, or events over this exposure.
    adjust : array_like, optional
        Each value of it, such as a machine, has a level of its own.
    unit : str, optional
        That of `y`, such as "ms" or "ops/s", which tells what ``fail_on="worse"`` means.
    **options
        Those of ``penalize changes``, such as `model`, `season`, `fail_on`, `min_change` and `within`.

    Examples
    --------
    >>> import numpy as np
    >>> record = changes(np.repeat([100, 120], 50) + np.random.default_rng(0).standard_normal(100))
    >>> [(change["row"], round(change["percent"])) for change in record["selected"]["changes"]]
    [(51, 20)]
    """
    given = {name: cells for name, cells in (("adjust", adjust), ("unit", unit)) if cells is not None}
    chosen, reading = _options(ChangesOptions, changes, options, **{name: name for name in given})
    data = data_of(x, y, reading, trials=trials, exposure=exposure)
    if not data.y or len(data.x) > 1:
        raise InputError("y is the series, and x at most one column of positions")
    if isinstance(unit, str):
        given["unit"] = [unit] * data.n
    others = tuple(column_of(name, cells, "text") for name, cells in given.items())
    require_aligned([*data.y, *others])
    return _record(run_changes(replace(data, x=others, labels=next(iter(data.x), None)), chosen))


def oracle_check(
    x: Any = None,
    y: Any = None,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    contrast: ArrayLike | None = None,
    complexity: ArrayLike | None = None,
    epsilon: ArrayLike | None = None,
    risk: ArrayLike | None = None,
    best_risk: ArrayLike | None = None,
    models: Sequence[str] | None = None,
    **options: Any,
) -> Record:
    """Check Bartlett's oracle inequalities, and audit selection rules against the oracle.

    Parameters
    ----------
    x, y : array_like or table, optional
        Rows to be drawn from as a population. A `scenario` takes neither.
    jobs : int
        Processes for the draws; -1 for every core.
    scheduler : str, optional
        The address of a Dask cluster for them.
    contrast, complexity, epsilon, risk : array_like, optional
        In place of data: each nested model's training loss, dimension, ε and, if it is known, risk.
    best_risk : array_like, optional
        With `risk`: the least risk in each class, from which the theorem's own bound starts.
    models : sequence of str, optional
        Their labels.
    **options
        Those of ``penalize oracle-check``, such as `scenario`, `n`, `reps` and `rules`, which is ``--rule``.

    Examples
    --------
    >>> oracle_check(scenario="sine", n=200, reps=10, rules="bartlett")["theorem"]["violations"]
    0
    """
    chosen, reading = _options(OracleOptions, oracle_check, options, map=Workers(jobs, scheduler).map)
    if epsilon is not None:
        order = np.arange(1, np.size(epsilon) + 1) if complexity is None else complexity
        data = _fitted_models(contrast, models, complexity=order, epsilon=epsilon, risk=risk, best_risk=best_risk)
        return _record(given_report(data, chosen), with_model=False)
    if chosen.scenario is not None and not (x is None and y is None):
        raise InputError("a scenario makes its own data, so it takes neither x nor y")
    population = None if chosen.scenario else data_of(x, y, reading)
    return _record(audit_report(check_oracle(population, chosen)), with_model=False)


def _options(kind: type[Chosen], function: Any, keywords: dict[str, Any], **more: Any) -> tuple[Chosen, ReadOptions]:
    """A command's own options, and those that say what cells mean."""
    na = [str(cell) for cell in np.ravel(keywords.pop("na", ()))]
    reading = ReadOptions(text=keywords.pop("text", ()), na=na, date_format=keywords.pop("date_format", None))
    return kind.of(keywords | more, others=inspect.signature(function).parameters), reading


def _record(report: Report, with_model: bool = True) -> Record:
    record = Record(Outcome.of(report, Request(report.command), {}).record)
    if with_model and report.model:
        record.model = Model(Models.single(report.model()))
    return record


def _fitted_models(contrast: ArrayLike | None, models: Sequence[str] | None, **columns: ArrayLike | None) -> Data:
    if contrast is None or columns["complexity"] is None:
        raise InputError("fitted models need both contrast and complexity")
    labels = None if models is None else Column.of_text("models", [str(name) for name in models])
    x = {name: cells for name, cells in columns.items() if cells is not None}
    return data_of(x, {"contrast": contrast}, ReadOptions(), labels=labels)
