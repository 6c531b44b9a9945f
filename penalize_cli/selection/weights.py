"""The weights of an average of models: exponential in their criteria, or fitted to their out-of-fold predictions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array

# In units of the dispersion. Leung and Barron's bound holds from 4 on, for projections; 8 covers shrinkage too.
TEMPERATURES = 8 * 2.0 ** (np.arange(41) / 2)
LEAST_WEIGHT = 0.01  # a lighter model would lengthen the report and the saved file, and hardly move the fit
STEPS = 20  # so a greedy weight is a multiple of 5%


class Average(NamedTuple):
    weights: Array
    temperature: float
    criterion: float


def exponential_weights(criteria: Array, residuals: Array) -> Average:
    """Leung and Barron's, at the temperature that gives the average the least criterion.

    Criteria are deviances plus penalties, over the dispersion: each estimates a model's squared error on new rows.
    Its row of `residuals`, stretched to that length, stands for those errors, and their weighted mean for the errors
    of the average, which gains where the models err differently.
    """
    gram = residuals @ residuals.T
    stretch = np.sqrt(criteria / np.maximum(gram.diagonal(), 1e-300))
    gram = gram * stretch * stretch[:, None]
    np.fill_diagonal(gram, criteria)
    weights = np.exp(-(criteria - criteria.min()) / TEMPERATURES[:, None])
    weights[weights < LEAST_WEIGHT * weights.sum(axis=1, keepdims=True)] = 0
    weights /= weights.sum(axis=1, keepdims=True)
    averaged = np.sum(weights @ gram * weights, axis=1)
    best = int(np.argmax(averaged <= averaged.min() + 1e-6))  # of equals, the coldest
    return Average(weights[best], float(TEMPERATURES[best]), float(averaged[best]))


def greedy_weights(predictors: Array, loss: Callable[[Array], float], steps: int = STEPS) -> Array:
    """Each step adds the model, perhaps again, that most lowers the loss of the mean (Caruana and others, 2004)."""
    counts = np.zeros(len(predictors))
    total = np.zeros_like(predictors[0])
    for step in range(1, steps + 1):
        losses = np.array([loss((total + predictor) / step) for predictor in predictors])
        best = np.argmax(losses <= np.nanmin(losses) * (1 + 1e-9))  # of equals, the first
        counts[best] += 1
        total += predictors[best]
    return counts / steps
