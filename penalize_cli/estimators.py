"""The selectors as scikit-learn estimators. Their parameters are the options of `slope` and `pco`.

Once fitted, each has `record_`, with the evidence and the verdict, and `model_`.
"""

from collections.abc import Callable
from dataclasses import field, fields, make_dataclass
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from penalize_cli import api
from penalize_cli.batch.workers import Workers
from penalize_cli.data.arrays import Array
from penalize_cli.data.options import Options
from penalize_cli.density.em import free_parameters
from penalize_cli.fitted import Record
from penalize_cli.io.arrays import cells_of, named_cells
from penalize_cli.selection.catalogue import METHODS
from penalize_cli.selection.family import foreign_options
from penalize_cli.selection.slope_options import SlopeOptions

__all__ = ["PCODensity", "SlopeClassifier", "SlopeMixture", "SlopeRegressor"]

Estimator = TypeVar("Estimator", bound=type)

NOT_IN_REGRESSION = foreign_options(*(name for name, family in METHODS.items() if family.is_regression))
ONLY_IN_REGRESSION = ("noise", "interval", "stability", "likelihood", "missing", "cv", "quantile", "power")
NOT_FOR_CLASSES = ("interval", "scheduler", "likelihood", "quantile", "power")

# The checks of scikit-learn's `check_estimator` that each estimator fails by design, and why.
_PRECISIONS = {"check_sample_weight_equivalence_on_dense_data": "a weight is a precision, not a count of rows"}
EXPECTED_FAILURES: dict[str, dict[str, str]] = {
    "SlopeRegressor": _PRECISIONS,
    "SlopeClassifier": _PRECISIONS,
    "PCODensity": {"check_sample_weight_equivalence_on_dense_data": "it has 30 columns, and a density at most 10"},
    "SlopeMixture": {"check_estimators_nan_inf": "it also fits 10 rows, too few for three components"},
}


def _taking(*kinds: type[Options], without: tuple[str, ...] = (), **defaults: Any) -> Callable[[Estimator], Estimator]:
    """Give an estimator a keyword for each option. As scikit-learn asks, they are stored unchecked until `fit`."""
    declared = {item.name: item for kind in kinds for item in fields(kind) if "option" in item.metadata}
    parameters = [
        (name, item.type, field(default=defaults.get(name, item.default)))
        for name, item in declared.items()
        if name not in without
    ]

    def decorate(estimator: Estimator) -> Estimator:
        estimator.__init__ = make_dataclass(estimator.__name__, parameters, kw_only=True).__init__  # type: ignore[misc]
        return estimator

    return decorate


def _weights(sample_weight: Any) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    if not weights.any():
        raise ValueError("every sample weight is zero")
    return weights


def _likeliest(probabilities: Array) -> Array:
    if np.isnan(probabilities).any():
        raise ValueError("X has a missing value (NaN), so a row has no class")
    return probabilities.argmax(axis=1)


class _Selector(BaseEstimator):
    def _checked(self, x: Any, y: Any = "no_validation", fitting: bool = False) -> tuple[Any, Any]:
        """A table keeps its names, text and dates, and is matched by name. Anything else must hold numbers."""
        if not fitting:
            check_is_fitted(self)
        table = named_cells(x)
        if table is None:
            finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
            checked = validate_data(self, x, y, reset=fitting, ensure_all_finite=finite, ensure_min_samples=1 + fitting)
            return (checked, None) if isinstance(y, str) else checked
        if hasattr(x, "columns"):
            validate_data(self, x, y, reset=fitting, skip_check_array=True)
        elif fitting:
            self.n_features_in_ = len(table)
        return table, None if isinstance(y, str) else column_or_1d(y, warn=True)

    def _keep(self, record: Record) -> Self:
        assert record.model
        self.record_ = record
        self.model_ = record.model
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "fill"
        return tags


@_taking(SlopeOptions, Workers, without=("interval", "scheduler", *NOT_IN_REGRESSION), jobs=1)
class SlopeRegressor(RegressorMixin, _Selector):
    """Regression with no constant to tune.

    `family` is any regression of `penalize_cli.slope`; the default, "auto", averages several. The other parameters are
    that function's options, such as `likelihood`, `quantile` and `jobs`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> x, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> "bmi" in SlopeRegressor(family="stepwise").fit(x, y).record_["selected"]["variables"]
    True
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`sample_weight` holds precisions, so a weight of 2 is not a repeated row. Rows of a group are related."""
        x, y = self._checked(X, y, fitting=True)
        weights = _weights(sample_weight)
        return self._keep(api.slope(x, np.asarray(y, float), weights=weights, groups=groups, **self.get_params()))

    def predict(self, X: Any, groups: Any = None) -> Array:
        """A group that was fitted adds its own effect."""
        x = self._checked(X)[0]
        return self.model_.predict(x, groups)


@_taking(SlopeOptions, Workers, without=(*NOT_FOR_CLASSES, *NOT_IN_REGRESSION), jobs=1)
class SlopeClassifier(ClassifierMixin, _Selector):
    """The probabilities of any number of classes, with no constant to tune.

    The parameters are those of `SlopeRegressor` that suit classes. `classes_` lists these in the order of the columns.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> x, y = load_breast_cancer(return_X_y=True)
    >>> SlopeClassifier(family="ridge").fit(x[::2], y[::2]).score(x[1::2], y[1::2]) > 0.9
    True
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        x, y = self._checked(X, y, fitting=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = _weights(sample_weight)
        if len(np.unique(codes if weights is None or weights.shape != codes.shape else codes[weights > 0])) < 2:
            raise ValueError("y holds only one class, and two are needed")
        return self._keep(api.slope(x, self._levels[codes], weights=weights, groups=groups, **self.get_params()))

    @property
    def _levels(self) -> Array:
        """Numbered, so that none is read as a number, as a blank, or as another's spelling."""
        return np.array([f"class {k}: {label}" for k, label in enumerate(self.classes_)])

    def predict_proba(self, X: Any) -> Array:
        x = self._checked(X)[0]
        columns = self.model_.predict_columns(x)
        if len(self.classes_) == 2:
            return np.column_stack([1 - columns["fitted"], columns["fitted"]])
        never = np.zeros(len(columns["fitted"]))  # for a class whose rows all weighed nothing
        return np.column_stack([columns.get(f"probability_{level}", never) for level in self._levels])

    def predict(self, X: Any) -> Array:
        likeliest = _likeliest(self.predict_proba(X))
        return self.classes_[likeliest]


class _Density(DensityMixin, _Selector):
    def score_samples(self, X: Any) -> Array:
        """The logarithm of the density at each row."""
        x = self._checked(X)[0]
        return self.model_.log_density(x)


@_taking(api.PcoOptions, without=ONLY_IN_REGRESSION)
class PCODensity(_Density):
    """A kernel density whose bandwidth PCO selects.

    The parameters are the options of `penalize_cli.pco`, such as `stabilize`, `adaptive`, `matrix` and `lower`.
    `bandwidth_` is the kernel's standard deviation along each column.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).standard_normal((2000, 1))
    >>> np.exp(PCODensity(stabilize=True).fit(x).score_samples([[0]])).round(1)
    array([0.4])
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        record = api.pco(self._checked(X, fitting=True)[0], weights=_weights(sample_weight), **self.get_params())
        self.bandwidth_ = np.array(record["selected"]["bandwidth"])
        return self._keep(record)

    def score(self, X: Any, y: Any = None) -> float:
        """The total log-likelihood, as `KernelDensity` gives it."""
        return float(self.score_samples(X).sum())


@_taking(SlopeOptions, without=("family", *ONLY_IN_REGRESSION, *foreign_options("mixture")), covariance=None)
class SlopeMixture(_Density):
    """A Gaussian mixture whose number of components the slope heuristics select.

    The parameters are the options of `penalize_cli.slope` for a mixture, such as `restarts` and `max_dim`. By default
    `covariance` is "full" or, if the rows are too few for three such components, "spherical".
    `n_components_` is their number. The labels of `model_` count from 1, and those of `predict` from 0.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).standard_normal((300, 2)) + 8 * (np.arange(300) % 2)[:, None]
    >>> SlopeMixture(max_dim=6).fit(x).n_components_
    2
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        x = self._checked(X, fitting=True)[0]
        options = self.get_params()
        columns = list(cells_of("x", x).values())
        if options["covariance"] is None and len(columns[0]) < free_parameters("full", np.array(3), len(columns)):
            options["covariance"] = "spherical"
        record = api.slope(x, family="mixture", **options)
        self.n_components_ = record["selected"]["components"]
        return self._keep(record)

    def predict_proba(self, X: Any) -> Array:
        x = self._checked(X)[0]
        columns = self.model_.predict_columns(x)
        return np.column_stack([columns[f"probability_{k + 1}"] for k in range(self.n_components_)])

    def predict(self, X: Any) -> Array:
        return _likeliest(self.predict_proba(X))

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        return self.fit(X).predict(X)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood, as `GaussianMixture` gives it."""
        return float(self.score_samples(X).mean())
