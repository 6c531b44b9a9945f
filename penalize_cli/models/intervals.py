"""What a regression knows of its own error: a band for the mean, and an interval for a new row."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.losses import Likelihood
from penalize_cli.models.function import Function


@dataclass(frozen=True)
class Uncertainty:
    error: Function  # the fit's mean squared error at x, on the scale of the link
    log_sd: Function  # of the noise at x; under another likelihood, of the root of the dispersion
    freedom: float  # the degrees of freedom behind the noise's estimate
    levels: Array  # rising probabilities,
    quantiles: Array  # and the standardised noise's quantiles at them; both empty if it is Gaussian

    def is_sound(self, width: int) -> bool:
        tabled = self.levels.ndim == 1 and self.levels.shape == self.quantiles.shape
        return tabled and self.freedom >= 1 and self.error.is_sound(width) and self.log_sd.is_sound(width)

    def intervals(self, x: Array, fitted: Array, likelihood: Likelihood, level: float) -> dict[str, Array]:
        from scipy.special import stdtrit

        tails = np.array([1 - level, 1 + level]) / 2
        multiples, error = stdtrit(self.freedom, tails)[:, None], np.sqrt(self.error(x).clip(0))
        band, sd = likelihood.mean(likelihood.link(fitted) + multiples * error), np.exp(self.log_sd(x))
        if likelihood.is_quadratic:
            noise = np.interp(tails, self.levels, self.quantiles)[:, None] if len(self.levels) else multiples
            new = fitted + np.sign(noise) * np.hypot(noise * sd, multiples * error)
        else:
            new = likelihood.quantiles(tails, fitted, sd**2 + error**2 * likelihood.variance(fitted))
        return {"lower": band[0], "upper": band[1], "new_lower": new[0], "new_upper": new[1]}
