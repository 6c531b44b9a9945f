"""The two kinds of list that least squares makes: projections, and linear smoothers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.errors import InputError
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath, Shapes, Traits
from penalize_cli.noise.variance import residual_variance
from penalize_cli.selection.criteria import gcv, least_squares_rules

SHORTEST_TAIL = 20  # degrees of freedom

Parameters = Callable[[int], Mapping[str, Any]]
Functions = Callable[[int], Function]


def projections(
    n: int,
    labels: Sequence[str],
    dimension: Array,
    rss: Array,
    parameters: Parameters,
    model: Functions,
    variance: Functions,
) -> ModelPath:
    """Candidates with the shape D, from each model's weighted residual sum of squares."""
    mse = np.maximum(rss, 0) / n
    noise = residual_variance(n * mse[-1], n, dimension[-1])
    criteria, traits = least_squares_rules(mse, dimension, n, noise), Traits(noise and noise / n, least_squares=True)
    shapes = Shapes.of("D", dimension)
    return ModelPath(labels, dimension, mse, shapes, n, parameters, model, variance, None, criteria, traits)


def linear_smoothers(
    n: int,
    labels: Sequence[str],
    sums: tuple[Array, Array, Array],
    parameters: Parameters,
    model: Functions,
    variance: Functions | None,
    max_dim: int | None,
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
    trace, shape, mse = trace[kept], shape[kept], rss[kept] / n
    noise = residual_variance(n * mse[-1], n, shape[-1], least_spare=5)
    # On a few distinct x the roughest smoother leaves pure error, and the list is too short to have a tail.
    is_saturated = bool(noise and sums[0].max() < min(SHORTEST_TAIL, n / 2 + 1, max_dim or np.inf))
    return ModelPath(
        [labels[i] for i in kept.tolist()],
        trace,
        mse,
        Shapes("2 Tr A − Tr AᵀA", shape, trace),
        n,
        lambda i: parameters(kept[i]),
        lambda i: model(kept[i]),
        (lambda i: variance(kept[i])) if variance else None,
        (lambda x: sweep(x)[kept]) if sweep else None,
        {"gcv": gcv(mse, trace, n)},
        Traits(noise and noise / n, smoother=True, has_tail=not is_saturated, complete=is_saturated),
    )
