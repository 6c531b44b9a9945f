"""What counts as beyond chance: one level, 1% on two sides, for every test of the noise."""

import numpy as np

from penalize_cli.data.arrays import Array

BY_CHANCE = 2.57  # standard errors


def standard_score(terms: Array) -> float:
    """Σt / √Σt², the sum of independent terms over its own standard error. No one term can take it past 1."""
    return float(terms.sum() / (np.hypot.reduce(terms) or 1))


def price(n: int) -> float:
    """Of a parameter, in deviance: BIC's, and at least that of a test at this level."""
    return max(float(np.log(n)), BY_CHANCE**2)
