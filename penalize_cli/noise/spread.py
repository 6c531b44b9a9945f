"""Unequal variance: a Gamma regression of squared residuals on one covariate, kept if it earns its parameters."""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, run_starts, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.ties import least_gap
from penalize_cli.models.curves import Pieces

BLOCK = 24  # rows behind a rough local scale, which is then within a quarter or so
CLIP = 3.5  # local scales, at which a residual is clipped: a jump or an outlier must not pass for variance
KNOTS = (2, 3, 5, 9, 17)
LEAST_RATIO = 1.3  # of the largest sd to the smallest: below it, weights would gain under 3%
MOST_RATIO = 50  # a stretch without noise must not take all the weight
MOST_LEVELS = 20
ROWS_PER_KNOT = 7  # with fewer, a variance can come out many times too small, and those rows would rule the fit


class Spread(NamedTuple):
    log_sd: Pieces
    evidence: float  # twice the log of the quasi-likelihood ratio, less the price of the parameters


def price(n: int) -> float:
    """Of a parameter, in deviance: BIC's, and at least that of a test at the 1% level."""
    return max(float(np.log(n)), 6.6)


def with_rounding(residuals: Array, rows: Data) -> Array:
    """Their sizes, with the variance of any rounding added: a run of equal values is not free of noise."""
    variance = least_gap(rows.response.values) ** 2 / 12 * (rows.weights.values if rows.weights else 1)
    return np.sqrt(residuals**2 + variance)


def spread_along(covariate: Array, residuals: Array, is_text: bool = False) -> Spread | None:
    """Neighbouring residuals may be correlated. Ties of the covariate are shuffled, unless it comes sorted."""
    n = len(residuals)
    if n < BLOCK or not np.ptp(covariate) or not residuals.any():
        return None
    if np.any(covariate[1:] < covariate[:-1]):
        order = np.lexsort((np.random.default_rng(0).random(n), snap(covariate / covariate.std())))
        covariate = np.sort(covariate)
        residuals = residuals[order]
    squares, start = _clipped_squares(residuals)
    starts = run_starts(covariate)
    sizes = np.diff(starts, append=n)
    rank = np.repeat((starts + sizes / 2) / n, sizes)
    if is_text and len(starts) <= MOST_LEVELS and sizes.min() >= 5:
        bases = [np.repeat(np.eye(len(starts)), sizes, axis=0)]
    elif is_text or not _hints_at_variation(rank, squares):
        return None
    else:
        # A variance that is a power of a skewed covariate is straight along the logit of the rank.
        counts = [k for k in KNOTS if k <= len(starts)]
        scales = (rank, np.log(rank / (1 - rank)))
        bases = [broken_lines(u, np.linspace(u[0], u[-1], k)) for u in scales for k in counts]
        bases = [basis for basis in bases if basis.shape[1] == 2 or basis.sum(axis=0).min() >= ROWS_PER_KNOT]

    fits = [_gamma_regression(basis, squares, start) for basis in bases]
    gains = np.array([-2 * fit.sum() - 2 * np.sum(squares * np.exp(-fit) - 1) for fit in fits])
    gains /= max(_dispersion(squares * np.exp(-fits[np.argmax(gains)])), 2)
    extra = np.array([basis.shape[1] - 1 for basis in bases])
    evidence = float(np.max(gains - price(n) * extra))
    log_sd = fits[np.argmax(gains - 4 * extra)] / 2  # once it is known to vary, a price nearer AIC's fits it better
    if evidence <= 0 or np.ptp(log_sd) < np.log(LEAST_RATIO):
        return None
    at = starts if len(starts) <= 129 else np.rint((n - 1) * np.sin(np.linspace(0, np.pi / 2, 129)) ** 2).astype(int)
    at = at[run_starts(covariate[at])]
    origin = covariate[0]
    span = covariate[-1] - origin
    values = np.maximum(log_sd[at], log_sd.max() - np.log(MOST_RATIO))
    return Spread(Pieces.through(origin, span, (covariate[at] - origin) / span, values), evidence)


def _clipped_squares(residuals: Array) -> tuple[Array, Array]:
    """The squares, of mean 1, and the logarithm of their rough local level."""
    n = len(residuals)
    sizes = np.abs(residuals)
    firsts = np.rint(np.linspace(0, n - BLOCK, -(-n // BLOCK))).astype(int)
    ordered = np.sort(sizes[firsts[:, None] + np.arange(BLOCK)])
    upper = ordered[:, 2 * BLOCK // 3]  # 1σ, were it Gaussian
    upper = np.where(upper > 1e-4 * ordered[:, -1], upper, ordered[:, -1])  # among mostly equal values it is no scale
    scale = np.interp(
        np.arange(n), firsts + BLOCK / 2, np.maximum(upper, np.median(upper) / 1000 or upper.max() / 1000)
    )
    squares = np.minimum(sizes, CLIP * scale) ** 2
    return squares / squares.mean(), np.log(scale**2 / squares.mean())


def _dispersion(ratios: Array) -> float:
    """The long-run variance of values over their mean. For the squares of independent Gaussian residuals it is 2."""
    centred = ratios / ratios.mean() - 1
    return float(centred @ centred + 2 * max(sum(centred[k:] @ centred[:-k] for k in (1, 2)), 0)) / len(ratios)


def _hints_at_variation(rank: Array, squares: Array) -> bool:
    """A score test on the first cosines, which spares most clean data the regressions."""
    roots = np.cbrt(squares)  # nearly Gaussian, and not ruled by the largest
    scores = 2 * (np.cos(np.pi * np.outer(np.arange(1, 7), rank)) @ (roots / roots.mean() - 1)) ** 2 / len(rank)
    return bool(np.max(np.cumsum(scores) / max(_dispersion(roots), 1e-9) - 4 * np.arange(1, 7)) > 0)


def broken_lines(position: Array, knots: Array) -> Array:
    """A basis of them, with a column for each knot."""
    place = np.interp(position, knots, np.arange(len(knots)))
    return np.maximum(1 - np.abs(place[:, None] - np.arange(len(knots))), 0)


def _gamma_regression(basis: Array, squares: Array, log_variance: Array) -> Array:
    """By Fisher scoring, whose weights under the log link are constant."""
    solver = np.linalg.pinv(basis.T @ basis, hermitian=True) @ basis.T
    log_variance = basis @ (solver @ log_variance)
    for _ in range(12):
        step = solver @ (squares * np.exp(-log_variance) - 1)
        log_variance = np.maximum(log_variance + basis @ (step / max(1, np.abs(step).max())), -14)
    return log_variance
