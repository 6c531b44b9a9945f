"""What a regression knows of its own error: a band for the mean, and an interval for a new row."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.losses import ExponentialFamily, Loss
from penalize_cli.models.function import Function


@datatype
class Uncertainty:
    error: Function  # the fit's mean squared error at x, on the scale of the link
    log_sd: Function  # of a row of the usual size at x; under another loss, of the root of its dispersion
    freedom: float  # the degrees of freedom behind the noise's estimate
    levels: Array  # rising probabilities,
    quantiles: Array  # and the standardised noise's quantiles at them; both empty if it is Gaussian
    log_sd_by_fit: Function | None = None  # a further term of `log_sd`, of the fitted value
    is_held_out: bool = False  # the noise was read from held-out rows, so it includes the fit's own error
    usual_size: float = 1.0  # see `row_sizes`
    event: float = 1.0  # what one event adds to y × size, where the loss counts events
    span: tuple[float, ...] = ()  # of a curve's x, past which nothing is known
    strata: tuple[float, ...] = ()  # rising fitted values; `quantiles` then has a column for each

    def is_sound(self, width: int) -> bool:
        shape = (*self.levels.shape, len(self.strata)) if self.strata else self.levels.shape
        tabled = self.levels.ndim == 1 and self.quantiles.shape == shape and len(self.span) in (0, 2)
        x = np.zeros((1, width))
        works = self.error(x).shape == self.sd(x, x[:, 0]).shape == (1,)
        return tabled and works and self.freedom >= 1 and min(self.usual_size, self.event) > 0

    def sd(self, x: Array, fitted: Array) -> Array:
        return np.exp(self.log_sd(x) + (self.log_sd_by_fit(fitted[:, None]) if self.log_sd_by_fit else 0))

    def _quantiles_at(self, tails: Array, fitted: Array) -> Array:
        columns = [np.interp(tails, self.levels, column) for column in np.atleast_2d(self.quantiles.T)]
        return np.array([np.interp(fitted, self.strata or [0], row) for row in np.transpose(columns)])

    def intervals(
        self, x: Array, fitted: Array, loss: Loss, level: float, sizes: Array | None = None
    ) -> dict[str, Array]:
        """A row whose size is not known, or not positive, has the usual one."""
        from scipy.special import stdtrit  # exact, so that a saved model keeps its bounds

        assert isinstance(loss, ExponentialFamily)
        tails = np.array([1 - level, 1 + level]) / 2
        multiples = stdtrit(self.freedom, tails)[:, None]
        error = np.sqrt(self.error(x).clip(0))
        band = loss.mean(loss.link(fitted) + multiples * error)
        size = self.usual_size if sizes is None else np.where(np.isfinite(sizes) & (sizes > 0), sizes, self.usual_size)
        sd = self.sd(x, fitted) * np.sqrt(self.usual_size / size)
        if not loss.has_link:  # the noise adds to the predictor, so its own quantiles serve
            noise = self._quantiles_at(tails, fitted) if len(self.levels) else multiples
            margin = multiples * error * (not self.is_held_out)
            is_outward = noise * multiples > 0  # under extreme skew, both quantiles may lie on one side
            new = fitted + np.where(is_outward, np.sign(noise) * np.hypot(noise * sd, margin), noise * sd + margin)
        else:
            dispersion = sd**2 + error**2 * loss.information(fitted, fitted)
            new = loss.quantiles(tails, fitted, dispersion, size / self.event)
        bounds = np.vstack([band, new])
        if self.span:
            bounds[:, (x[:, 0] < self.span[0]) | (x[:, 0] > self.span[1])] = np.nan
        return dict(zip(("lower", "upper", "new_lower", "new_upper"), bounds, strict=True))


def row_sizes(rows: Data) -> Array:
    """How much each row tells: its known weight times its trials or exposure."""
    factors = [column.values for column in (rows.weights, rows.trials, rows.exposure) if column]
    return np.prod(factors, axis=0) if factors else np.ones(rows.n)


def require_intervals(loss: Loss) -> None:
    """They come from the law of y about its mean, which only a likelihood of one number gives."""
    if isinstance(loss, ExponentialFamily):
        return
    instead = "each class has its probability" if loss.width > 1 else "for a range, fit a low quantile and a high one"
    raise InputError(f"a {loss.name} fit has no intervals, so drop `interval`; {instead}")
