"""What all least-squares families share: their contrast, classical rules and fitted values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.families.criteria import least_squares_rules
from penalize_cli.models.path import ModelPath, Predictor
from penalize_cli.report.regression import predicted_estimate


def least_squares(
    data: Data,
    labels: Sequence[str],
    dimension: Array,
    rss: Array,
    predict: Predictor,
    describe: Callable[[int], dict[str, Any]],
) -> ModelPath:
    """Candidates with the shape D, from each model's residual sum of squares."""
    n, mse = data.n, np.maximum(rss, 0) / data.n
    variance = float(mse[-1] * n / (n - dimension[-1])) if n > dimension[-1] else None
    return ModelPath(
        labels,
        dimension,
        mse,
        dimension.astype(float),
        "D",
        describe,
        estimate=lambda i: predicted_estimate(data, predict, i, labels[i]),
        predict=predict,
        n=n,
        rules=least_squares_rules(mse, dimension, n, variance),
        residual=variance and variance / n,
        least_squares=True,
    )
