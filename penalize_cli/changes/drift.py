"""Signals that move without changes: smooth curves, and noise that wanders like a random walk."""

from dataclasses import replace

import numpy as np

from penalize_cli.changes import scales
from penalize_cli.changes.fits import LINES, MODELS, STEPS, Fit, costs_of
from penalize_cli.changes.scales import LONGEST_SPIKE, Scale
from penalize_cli.changes.segmentation.costs import Mean
from penalize_cli.changes.segmentation.screening import segmentations
from penalize_cli.data.arrays import Array
from penalize_cli.losses import GAUSSIAN
from penalize_cli.noise.memory import Memory

MOST_DEGREE, ROWS_A_DEGREE = 14, 12
BINS = 1000  # a curve of that degree is as well fitted to the means of so many
OUTLINE_ROWS = 20  # a wandering series is outlined as if it had so many independent rows
INVISIBLE = 0.01  # of the variance: departures under a tenth of the standard deviation do not show in a plot
TOWERING = 2.5  # the largest of many draws is so far above the next only in tails heavier than t(3)'s
RECENT = 10


def smooth(scale: Scale) -> Fit:
    """The polynomial that BIC prefers, on the scale of the likelihood's link."""
    n, likelihood, times = len(scale.y), scale.likelihood, scale.times
    x, starts = 2 * (times - times[0]) / np.ptp(times) - 1, np.arange(0, n, -(-n // BINS))
    y = scale.clean if likelihood is GAUSSIAN else scale.y
    weights = np.add.reduceat(scale.weights, starts)
    centres, means = (np.add.reduceat(scale.weights * values, starts) / weights for values in (x, y))
    most = max(min(MOST_DEGREE, n // ROWS_A_DEGREE), 1) if likelihood is GAUSSIAN else min(2, n - 2)
    basis = np.polynomial.chebyshev.chebvander(centres, most)
    model, ends = Mean(STEPS.min_size, likelihood), np.array([n])
    if likelihood is GAUSSIAN:
        q, r = np.linalg.qr(basis * np.sqrt(weights)[:, None])
        effects = q.T @ (means * np.sqrt(weights))
        rss = np.maximum(scale.weights @ y**2 - np.cumsum(effects**2), 0) + n * scale.mean_blur
        size = 2 + int(np.argmin((n * np.log(rss) + np.log(n) * np.arange(most + 1))[1:]))
        curves = [np.linalg.lstsq(r[:size, :size], effects[:size])[0]]
    else:
        curves = [_irls(scale, basis[:, :size], means, weights) for size in range(2, most + 2)]
    fits = []
    for coefficients in curves:
        curve = likelihood.mean(np.polynomial.chebyshev.chebval(x, coefficients))
        fit = Fit(scale, model, ends, curve, len(coefficients) - 1)
        if likelihood is GAUSSIAN and fit.degree == 1:
            fit = Fit(scale, LINES, ends)
        residuals = fit.residuals()
        fits.append(fit.with_noise(residuals, Memory.of(residuals.clean, mild=likelihood is not GAUSSIAN)))
    return min(fits, key=lambda fit: fit.score)


def _irls(scale: Scale, basis: Array, y: Array, weights: Array) -> Array:
    likelihood, coefficients = scale.likelihood, np.zeros(basis.shape[1])
    mean = (y * weights + np.average(y, weights=weights) * weights.mean()) / (weights + weights.mean())
    predictor = likelihood.link(mean)
    for _ in range(8):
        variance = np.maximum(likelihood.variance(mean), 1e-12)
        root = np.sqrt(weights * variance)
        coefficients = np.linalg.lstsq(basis * root[:, None], root * (predictor + (y - mean) / variance))[0]
        predictor = basis @ coefficients
        mean = likelihood.mean(predictor)
    return coefficients


def wanders(fit: Fit) -> bool:
    """Whether the noise cannot be told from a random walk.

    Dickey and Fuller's test rejects one at 1% where n(1 − ρ) > 20, that is with ten effective rows. Each further
    parameter of the mean, fitted to a walk, adds about four (Perron).
    """
    n, parameters = len(fit.scale.y), fit.breaks + fit.model.sloped * len(fit.ends) + fit.degree
    inflation = float(fit.memory.inflation(n, n))
    return inflation > 3 and n / inflation < 10 + 4 * parameters


def outlines(winner: Fit, kind: str, price: float) -> list[Fit]:
    """Steps, lines and a parabola that outline a wandering signal, the most telling first.

    No test applies, so this describes: Schwarz's criterion with `OUTLINE_ROWS` rows keeps only the breaks that
    dominate the plot. A move that towers over all others is a break in any outline.
    """
    scale = winner.scale
    if scale.likelihood is not GAUSSIAN or (scale.logarithm and kind == "auto" and not scale.season):
        scale = scales.gaussian(scale.signal, logarithm=False)
    n, y = len(scale.y), scale.clean
    total = n * float(y.var()) + 1e-12
    abrupt = jumps(scale, price)

    def outlined(fit: Fit) -> Fit:
        residuals = fit.residuals()
        deviance = OUTLINE_ROWS * np.log(residuals.clean @ residuals.clean / total + INVISIBLE)
        parameters = fit.model.parameters * len(fit.ends) + fit.degree + 2 * fit.breaks
        return replace(fit, deviance=deviance + np.log(OUTLINE_ROWS) * parameters)

    fits = []
    for model in MODELS.get(kind, [STEPS])[:2] if kind != "meanvar" else [STEPS]:
        proposals = [np.array([n]), *segmentations(costs_of(scale, model), total * np.geomspace(0.004, 0.5, 8))]
        for ends in {ends.tobytes(): ends for ends in proposals}.values():
            apart = np.abs(ends[:-1, None] - abrupt).min(axis=1, initial=n) >= model.min_size
            fits.append(outlined(Fit(scale, model, np.union1d(ends[:-1][apart], [*abrupt, n]).astype(int))))
    if kind == "auto" and not len(abrupt):
        parabola = np.polynomial.Chebyshev.fit(scale.times, y, 2)(scale.times)
        if abs(np.sign(np.diff(parabola)).mean()) > 0.8:  # growth or decay, not a turn
            fits.append(outlined(Fit(scale, STEPS, np.array([n]), parabola, 2)))
    fits.sort(key=lambda fit: fit.deviance)
    residuals = fits[0].residuals()
    first = fits[0].with_noise(residuals, Memory.of(residuals.clean))
    return [replace(first, deviance=fits[0].deviance), *fits[1:]]


def jumps(scale: Scale, price: float) -> Array:
    """The rows after moves that no drift explains.

    These are up to three moves, each `TOWERING` times any other. Among the `RECENT` rows, on which a gate acts, it
    is enough to be the largest move and to pass the test for a change.
    """
    moves = np.diff(np.concatenate([scale.clean[:-LONGEST_SPIKE], scale.y[-LONGEST_SPIKE:]]))
    sizes = np.abs(moves - np.median(moves))
    if sizes[-2] > 0 and abs(moves[-1] + moves[-2]) < sizes[-2] / 2:  # a spike that has already ended
        sizes[-2:] = 0
    largest = np.argsort(-sizes)[:4]
    count = np.flatnonzero(sizes[largest[:-1]] > TOWERING * sizes[largest[1:]]).max(initial=-1) + 1
    if not count and largest[0] >= len(sizes) - RECENT:
        count = sizes[largest[0]] ** 2 > price * np.mean(np.delete(sizes, largest[0]) ** 2)
    return np.sort(largest[: int(count)]) + 1
