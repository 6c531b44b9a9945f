"""Exponential weights (Leung and Barron), at the temperature that gives the average the least criterion."""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array

# In units of the dispersion. Leung and Barron's bound holds from 4 on, for projections; 8 covers shrinkage too.
TEMPERATURES = 8 * 2.0 ** (np.arange(41) / 2)
LEAST_WEIGHT = 0.01  # a lighter model would lengthen the report and the saved file, and hardly move the fit


class Average(NamedTuple):
    weights: Array
    temperature: float
    criterion: float


def exponential_weights(criteria: Array, residuals: Array) -> Average:
    """Criteria are deviances plus penalties, over the dispersion. `residuals` has a row for each model.

    A criterion estimates the model's squared error on new rows. Residuals that are stretched to that length stand for
    those errors, and their weighted mean for the errors of the average: it gains where the models err differently.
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


def best_alone(criteria: Array) -> Average:
    return Average(np.eye(len(criteria))[criteria.argmin()], 0.0, float(criteria.min()))
