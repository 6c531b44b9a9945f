"""A list of linear smoothers, for least squares."""

from collections.abc import Callable, Sequence

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt
from penalize_cli.data.errors import InputError
from penalize_cli.models.path import Mallows, ModelPath, Shapes, Slope
from penalize_cli.noise.variance import residual_variance
from penalize_cli.regression.families.deviances import Functions, Parameters
from penalize_cli.selection.criteria import gcv

SHORTEST_TAIL = 20  # degrees of freedom


def linear_smoothers(
    n: int,
    labels: Sequence[str],
    sums: tuple[Array, Array, Array],
    parameters: Parameters,
    model: Functions,
    variance: Functions | None,
    max_dim: int | None,
    doubts: Sequence[Doubt],
    sweep: Callable[[Array], Array] | None = None,
) -> ModelPath:
    """Candidates from Tr A, Tr AᵀA and the residual sum of squares of each smoother A, the smoothest first.

    Noise lowers the mean residual sum of squares by σ² (2 Tr A − Tr AᵀA), which is thus the minimal shape.
    The penalty that estimates the risk is 2 σ² Tr A / n (Arlot and Bach).
    """
    trace, square, rss = sums
    shape = 2 * trace - square
    rising = np.r_[True, shape[1:] > np.maximum.accumulate(shape)[:-1] * (1 + 1e-6)]
    kept = np.flatnonzero(rising & (trace <= (max_dim or np.inf)))
    if len(kept) < 3:
        cause = "raise `max_dim`" if rising.sum() >= 3 else "x has too few distinct values; try `family=nested`"
        raise InputError(f"fewer than three smoothers differ: {cause}")
    trace = trace[kept]
    shape = shape[kept]
    mse = rss[kept] / n
    noise = residual_variance(n * mse[-1], n, shape[-1], least_spare=5)
    # On a few distinct x the roughest smoother leaves pure error, and the list is too short to have a tail.
    is_saturated = bool(noise and sums[0].max() < min(SHORTEST_TAIL, n / 2 + 1, max_dim or np.inf))
    return ModelPath(
        [labels[i] for i in kept.tolist()],
        trace,
        mse,
        Shapes("2 Tr A − Tr AᵀA", shape, trace, is_trace=True),
        n,
        lambda i: parameters(kept[i]),
        lambda i: model(kept[i]),
        (lambda i: variance(kept[i])) if variance else None,
        (lambda x: sweep(x)[kept]) if sweep else None,
        {"gcv": gcv(mse, trace, n)},
        Mallows(noise / n) if noise and is_saturated else Slope(noise and noise / n),
        ending="complete" if is_saturated else "open",
        doubts=doubts,
    )
