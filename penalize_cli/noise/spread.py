"""Unequal variance: a Gamma regression of squared residuals on one covariate, kept if it earns its parameters."""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, distinct, run_starts, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.ties import least_gap
from penalize_cli.models.curves import Pieces
from penalize_cli.noise.chance import price
from penalize_cli.noise.neighbours import median

BLOCK = 24  # rows behind a rough local scale, which is then within a quarter or so
CLIP = 3.5  # local scales, at which a residual is clipped: a jump or an outlier must not pass for variance
CELLS = 128
KNOTS = (2, 3, 5, 9, 17)
LEAST_RATIO = 1.3  # of the largest sd to the smallest: below it, weights would gain under 3%
MOST_RATIO = 50  # a stretch without noise must not take all the weight
MOST_LEVELS = 20
ROWS_PER_KNOT = 7  # with fewer, a variance can come out many times too small, and those rows would rule the fit


class Spread(NamedTuple):
    log_sd: Pieces
    evidence: float  # twice the log of the quasi-likelihood ratio, less the price of the parameters


def with_rounding(residuals: Array, rows: Data) -> Array:
    """Their sizes, with the variance of any rounding added: a run of equal values is not free of noise."""
    variance = least_gap(rows.response.values) ** 2 / 12 * (rows.weights.values if rows.weights else 1)
    return np.sqrt(residuals**2 + variance)


def spread_along(covariate: Array, residuals: Array, is_text: bool = False, toll: float = 0.0) -> Spread | None:
    """Neighbouring residuals may be correlated. A covariate that was picked among others pays a `toll` in deviance."""
    n = len(residuals)
    if n < BLOCK or not np.ptp(covariate) or not residuals.any():
        return None
    if np.any(covariate[1:] < covariate[:-1]):  # ties are shuffled
        order = np.lexsort((np.random.default_rng(0).random(n), snap(covariate / covariate.std())))
        covariate = np.sort(covariate)
        residuals = residuals[order]
    squares, start = _clipped_squares(residuals)
    ties = run_starts(covariate)
    counts = np.diff(ties, append=n)
    rank = np.repeat((ties + counts / 2) / n, counts)
    has_levels = is_text and len(ties) <= MOST_LEVELS and counts.min() >= 5
    if not has_levels and (is_text or _score_test(rank, squares) <= toll):
        return None
    # The means of cells are all that the regression needs. Cells are narrowest at the ends.
    wanted = n * np.sin(np.linspace(0, np.pi / 2, CELLS, endpoint=False)) ** 2
    starts = ties if len(ties) <= CELLS else ties[np.searchsorted(ties, wanted, "right") - 1]
    starts = distinct(np.r_[starts, ties[-1]])
    sizes = np.diff(starts, append=n)
    means, start, place = np.add.reduceat([squares, start, rank], starts, axis=1) / sizes
    bases = [np.eye(len(starts))] if has_levels else _bases(place, sizes)
    fits = np.array([_gamma_regression(basis, means, sizes, start) for basis in bases])
    gains = -2 * (fits + means * np.exp(-fits) - 1) @ sizes
    gains /= max(_dispersion(squares * np.exp(-fits[np.argmax(gains)]).repeat(sizes)), 2)
    extra = np.array([basis.shape[1] - 1 for basis in bases])
    evidence = float(np.max(gains - price(n) * extra)) - toll
    log_sd = fits[np.argmax(gains - 4 * extra)] / 2  # once it is known to vary, a price nearer AIC's fits it better
    if evidence <= 0 or np.ptp(log_sd) < np.log(LEAST_RATIO):
        return None
    at = covariate[starts + sizes // 2]
    log_sd = np.maximum(log_sd, log_sd.max() - np.log(MOST_RATIO))
    return Spread(Pieces.through(at[0], np.ptp(at), (at - at[0]) / np.ptp(at), log_sd), evidence)


def _bases(rank: Array, sizes: Array) -> list[Array]:
    """A variance that is a power of a skewed covariate is straight along the logit of the rank."""
    scales = (rank, np.log(rank / (1 - rank)))
    bases = [broken_lines(u, np.linspace(u[0], u[-1], k)) for u in scales for k in KNOTS if k <= max(len(rank), 2)]
    return [basis for basis in bases if basis.shape[1] == 2 or np.min(sizes @ basis) >= ROWS_PER_KNOT]


def _clipped_squares(residuals: Array) -> tuple[Array, Array]:
    """The squares, of mean 1, and the logarithm of their rough local level."""
    n = len(residuals)
    sizes = np.abs(residuals)
    firsts = np.rint(np.linspace(0, n - BLOCK, -(-n // BLOCK))).astype(int)
    ordered = np.sort(sizes[firsts[:, None] + np.arange(BLOCK)])
    upper = ordered[:, 2 * BLOCK // 3]  # 1σ, were it Gaussian
    upper = np.where(upper > 1e-4 * ordered[:, -1], upper, ordered[:, -1])  # among mostly equal values it is no scale
    scale = np.interp(np.arange(n), firsts + BLOCK / 2, np.maximum(upper, median(upper) / 1000 or upper.max() / 1000))
    squares = np.minimum(sizes, CLIP * scale) ** 2
    return squares / squares.mean(), np.log(scale**2 / squares.mean())


def _dispersion(ratios: Array) -> float:
    """The long-run variance of values over their mean. For the squares of independent Gaussian residuals it is 2."""
    centred = ratios / ratios.mean() - 1
    return float(centred @ centred + 2 * max(sum(centred[k:] @ centred[:-k] for k in (1, 2)), 0)) / len(ratios)


def _score_test(rank: Array, squares: Array) -> float:
    """The evidence of the first cosines, at a low price, which spares most clean data the regressions."""
    roots = np.cbrt(squares)  # nearly Gaussian, and not ruled by the largest
    scores = 2 * (np.cos(np.pi * np.outer(np.arange(1, 7), rank)) @ (roots / roots.mean() - 1)) ** 2 / len(rank)
    return float(np.max(np.cumsum(scores) / max(_dispersion(roots), 1e-9) - 4 * np.arange(1, 7)))


def broken_lines(position: Array, knots: Array) -> Array:
    """A basis of them, with a column for each knot."""
    place = np.interp(position, knots, np.arange(len(knots)))
    return np.maximum(1 - np.abs(place[:, None] - np.arange(len(knots))), 0)


def _gamma_regression(basis: Array, squares: Array, sizes: Array, log_variance: Array) -> Array:
    """By Fisher scoring, whose weights under the log link are constant: one factorisation serves every step."""
    solver = np.linalg.solve(basis.T * sizes @ basis + 1e-9 * np.eye(basis.shape[1]), basis.T * sizes)
    log_variance = basis @ (solver @ log_variance)
    for _ in range(12):
        step = solver @ (squares * np.exp(-log_variance) - 1)
        log_variance = np.maximum(log_variance + basis @ (step / max(1, np.abs(step).max())), -14)
    return log_variance
