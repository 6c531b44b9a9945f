"""What linear smoothers `fitted = A y` share: Arlot and Bach's two shapes, and GCV."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.families.criteria import gcv
from penalize_cli.models.path import ModelPath, Predictor
from penalize_cli.report.regression import predicted_estimate


def linear_smoothers(
    data: Data,
    labels: Sequence[str],
    sums: tuple[Array, Array, Array],
    predict: Predictor,
    describe: Callable[[int], dict[str, Any]],
    max_dim: int | None,
) -> ModelPath:
    """Candidates from Tr A, Tr AᵀA and the residual sum of squares of each smoother, the smoothest first.

    Noise lowers the mean residual sum of squares by σ² (2 Tr A − Tr AᵀA), which is thus the minimal shape.
    The penalty that estimates the risk is 2 σ² Tr A / n.
    """
    trace, square, rss = sums
    shape, n = 2 * trace - square, data.n
    rising = np.r_[True, shape[1:] > np.maximum.accumulate(shape)[:-1] * (1 + 1e-6)]
    kept = np.flatnonzero(rising & (trace <= (max_dim or np.inf)))
    if len(kept) < 3:
        cause = "raise `max_dim`" if rising.sum() >= 3 else "x has too few distinct values; try `family=nested`"
        raise InputError(f"fewer than three smoothers differ: {cause}")
    trace, shape, mse = trace[kept], shape[kept], rss[kept] / n
    return ModelPath(
        [labels[i] for i in kept.tolist()],
        trace,
        mse,
        shape,
        "2 Tr A − Tr AᵀA",
        lambda i: describe(kept[i]),
        estimate=lambda i: predicted_estimate(data, predict, kept[i], labels[kept[i]]),
        predict=lambda points, which: predict(points, kept[which]),
        n=n,
        final_shape=trace,
        rules={"gcv": gcv(mse, trace, n)},
        residual=mse[-1] / (n - shape[-1]) if n - shape[-1] >= 5 else None,
    )
