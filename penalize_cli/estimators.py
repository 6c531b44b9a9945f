"""The selectors as scikit-learn estimators. Their parameters are the options of `slope` and `pco`."""

from collections.abc import Callable
from dataclasses import field, fields, make_dataclass
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from penalize_cli import api
from penalize_cli.data.arrays import Array
from penalize_cli.data.options import Options
from penalize_cli.density.em import free_parameters
from penalize_cli.fitted import Record
from penalize_cli.io.arrays import cells_of, named_cells
from penalize_cli.selection.catalogue import METHODS
from penalize_cli.selection.slope_options import CalibrationOptions

__all__ = ["PCODensity", "SlopeClassifier", "SlopeMixture", "SlopeRegressor"]

Estimator = TypeVar("Estimator", bound=type)

OF_REGRESSIONS = [family.options for family in METHODS.values() if family.is_regression]
ONLY_IN_REGRESSION = ("noise", "interval", "stability", "likelihood", "missing", "cv")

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
    if sample_weight is not None and not np.any(sample_weight := np.asarray(sample_weight, float)):
        raise ValueError("every sample weight is zero")
    return sample_weight


def _likeliest(probabilities: Array) -> Array:
    if np.isnan(probabilities).any():
        raise ValueError("X has a missing value (NaN), so a row has no class")
    return probabilities.argmax(axis=1)


class _Selector(BaseEstimator):
    def _checked(self, x: Any, y: Any = "no_validation", fitting: bool = False) -> tuple[Any, Any]:
        """A table keeps its names, text and dates. Anything else must be an array of numbers."""
        if not fitting:
            check_is_fitted(self)
        finite = "allow-nan" if getattr(self, "missing", None) == "fill" else True
        if (table := named_cells(x)) is not None:
            validate_data(self, x, y, reset=fitting, skip_check_array=True)
            # The names and their order have been checked, so the columns can go by position.
            x = table if fitting else dict(zip(self.model_.variables, table.values(), strict=True))
            return x, y if isinstance(y, str) else column_or_1d(y, warn=True)
        checked = validate_data(self, x, y, reset=fitting, ensure_all_finite=finite, ensure_min_samples=1 + fitting)
        return (checked, None) if isinstance(y, str) else checked

    def _keep(self, record: Record) -> Self:
        assert record.model
        self.record_, self.model_ = record, record.model
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "fill"
        return tags


@_taking(CalibrationOptions, *OF_REGRESSIONS, without=("interval", "cv"))
class SlopeRegressor(RegressorMixin, _Selector):
    """Regression whose complexity the slope heuristics select.

    Parameters
    ----------
    family : str, optional
        Any regression of `penalize_cli.slope`; "auto" averages several. The default is "polynomial" for one
        column, and "nested" for more.
    **options
        The other options of `penalize_cli.slope`, such as `noise`, `likelihood` and `max_dim`.

    Attributes
    ----------
    record_ : Record
        The evidence, and the verdict.
    model_ : Model

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> x, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> "bmi" in SlopeRegressor(family="stepwise").fit(x, y).record_["selected"]["variables"]
    True
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Select and fit. `sample_weight` holds precisions, so a weight of 2 is not a repeated row."""
        x, y = self._checked(X, y, fitting=True)
        return self._keep(api.slope(x, np.asarray(y, float), weights=_weights(sample_weight), **self.get_params()))

    def predict(self, X: Any) -> Array:
        x = self._checked(X)[0]
        return self.model_.predict(x)


@_taking(CalibrationOptions, *OF_REGRESSIONS, without=("interval", "cv", "likelihood"))
class SlopeClassifier(ClassifierMixin, _Selector):
    """Logistic regression whose complexity the slope heuristics select. For more classes, see `OneVsRestClassifier`.

    Parameters
    ----------
    family : str, optional
        Any family of `penalize_cli.slope` that takes the binomial likelihood.
    **options
        The other options of `penalize_cli.slope`.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    record_ : Record
    model_ : Model
        It predicts the probability of the second class.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> x, y = load_breast_cancer(return_X_y=True)
    >>> SlopeClassifier(family="ridge").fit(x[::2], y[::2]).score(x[1::2], y[1::2]) > 0.9
    True
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, y = self._checked(X, y, fitting=True)
        check_classification_targets(y)
        if (target := type_of_target(y, input_name="y")) != "binary":
            raise ValueError(f"Only binary classification is supported, and y is {target}. See OneVsRestClassifier.")
        self.classes_, outcome = np.unique(y, return_inverse=True)
        weights = _weights(sample_weight)
        if len(np.unique(outcome if weights is None or weights.shape != outcome.shape else outcome[weights > 0])) < 2:
            raise ValueError("y holds only one class, and two are needed")
        return self._keep(api.slope(x, outcome, weights=weights, likelihood="binomial", **self.get_params()))

    def predict_proba(self, X: Any) -> Array:
        x = self._checked(X)[0]
        second = self.model_.predict(x)
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> Array:
        likeliest = _likeliest(self.predict_proba(X))
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class _Density(DensityMixin, _Selector):
    def score_samples(self, X: Any) -> Array:
        """The logarithm of the density at each row."""
        x = self._checked(X)[0]
        return self.model_.log_density(x)


@_taking(api.PcoOptions, without=ONLY_IN_REGRESSION)
class PCODensity(_Density):
    """A kernel density whose bandwidth PCO selects.

    Parameters
    ----------
    **options
        Those of `penalize_cli.pco`, such as `stabilize`, `adaptive`, `matrix` and `lower`.

    Attributes
    ----------
    bandwidth_ : ndarray of shape (n_features,)
        The kernel's standard deviation along each column.
    record_ : Record
    model_ : Model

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


@_taking(CalibrationOptions, METHODS["mixture"].options, without=("family", *ONLY_IN_REGRESSION), covariance=None)
class SlopeMixture(_Density):
    """A Gaussian mixture whose number of components the slope heuristics select.

    Parameters
    ----------
    covariance : {"full", "tied", "diag", "spherical"}, optional
        By default "full" or, if the rows are too few for three such components, "spherical".
    **options
        The other options of `penalize_cli.slope` for a mixture, such as `restarts` and `max_dim`.

    Attributes
    ----------
    n_components_ : int
    record_ : Record
    model_ : Model
        Its labels count from 1, and those of `predict` from 0.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).standard_normal((300, 2)) + 8 * (np.arange(300) % 2)[:, None]
    >>> SlopeMixture(max_dim=6).fit(x).n_components_
    2
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        x, options = self._checked(X, fitting=True)[0], self.get_params()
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
