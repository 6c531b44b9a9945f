"""What all least-squares families share: their contrast, classical rules and fitted values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from penalize_cli.arrays import Array
from penalize_cli.calibration.candidates import Candidates, Predictor
from penalize_cli.calibration.classical import least_squares_rules
from penalize_cli.sample import Sample
from penalize_cli.smoothing.fitted import predicted_estimate


def least_squares(
    sample: Sample,
    labels: Sequence[str],
    dimension: Array,
    rss: Array,
    predict: Predictor,
    describe: Callable[[int], dict[str, Any]],
) -> Candidates:
    """Candidates with the shape D, from each model's residual sum of squares."""
    n, mse = sample.n, np.maximum(rss, 0) / sample.n
    variance = float(mse[-1] * n / (n - dimension[-1])) if n > dimension[-1] else None
    return Candidates(
        labels,
        dimension,
        mse,
        dimension.astype(float),
        "D",
        describe,
        estimate=lambda i: predicted_estimate(sample, predict, i, labels[i]),
        predict=predict,
        n=n,
        rules=least_squares_rules(mse, dimension, n, variance),
        residual=variance and variance / n,
        least_squares=True,
    )
