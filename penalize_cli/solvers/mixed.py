"""A linear model with a random intercept for each group, by REML.

The model is y = Xβ + b_g + ε, with b ~ N(0, φ/λ). Given λ, a group of weight W counts as its rows' differences from
their mean, and as that mean with the weight Wλ/(W + λ). So the block of the groups is eliminated exactly, and costs
one row for each. The strengths follow Fellner and Schall, and other losses their working response. Its score
and curvature are means over each effect's posterior: at the mode, small groups would understate every parameter.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.data.datatype import datatype
from penalize_cli.data.folds import numbered
from penalize_cli.losses.mixing import means_about
from penalize_cli.losses.response import Response
from penalize_cli.solvers.matrix import Matrix, solve
from penalize_cli.solvers.variances import Expansion
from penalize_cli.terms.coding import ModelMatrix

MOST_UPDATES = 80
PATIENCE = 8  # updates, after which weak blocks are dropped
MOST_ROUNDS = 25  # of the working response
PRICE = 2.7  # of a block of several columns, in deviance: chance passes it once in twenty times
SETTLED = 0.01  # degrees of freedom, or units of the link
LONGEST_STEP = 2.0  # of the link: a working response overshoots where the curvature is small


@datatype
class MixedFit:
    coefficients: Array
    covariance: Array  # of the coefficients, over φ
    moments: Array  # the mean of xxᵀ over the rows
    strengths: Array  # of each block's shrinkage
    effects: Array  # b
    shrinkage: Array  # W/(W + λ): the share of its mean residual that each group keeps
    leverage: Array  # of each group on its own mean
    variance: float  # of b
    dispersion: float  # φ

    @property
    def uncertainty(self) -> Array:
        """The posterior variance of each effect."""
        return self.variance * (1 - self.shrinkage)


@datatype
class MixedModel:
    matrix: Matrix
    blocks: Indices  # of the columns. The intercept is block 0, and each other block is shrunken by itself
    groups: Indices
    response: Response

    def fit(self) -> list[MixedFit]:
        """One for each entry of the predictor."""
        response = self.response
        loss = response.loss
        if not loss.has_link:  # an effect shifts y, and its quantiles with it
            return [self._reml(response.y - response.offset, response.weights)]
        shape = (self.matrix.rows, loss.width)
        offset = np.reshape(response.offset, shape) if np.ndim(response.offset) else np.zeros(1)
        predictor = np.zeros(shape) + (offset if np.ndim(response.offset) else loss.link(response.mean))
        variances = np.zeros(shape)
        fits: list[MixedFit] = []
        for _ in range(MOST_ROUNDS):
            scores = weights = np.zeros(shape)
            for share, mean in means_about(loss, predictor.squeeze(), variances.squeeze()):
                scores = scores + share * response.scores(mean).reshape(shape)
                weights = weights + share * response.information(mean).reshape(shape)
            working = predictor - offset + scores / weights
            fits = [self._reml(working[:, k], weights[:, k], fits[k] if fits else None) for k in range(loss.width)]
            fitted = np.column_stack([self.matrix.times(fit.coefficients) + fit.effects[self.groups] for fit in fits])
            step = offset + fitted - predictor
            before = variances
            variances = np.transpose([fit.uncertainty for fit in fits])[self.groups].clip(max=LONGEST_STEP**2)
            if np.average(step**2 + (variances - before) ** 2, weights=weights) < SETTLED**2:
                break
            predictor += step.clip(-LONGEST_STEP, LONGEST_STEP)
        return fits

    def _reml(self, y: Array, weights: Array, start: MixedFit | None = None) -> MixedFit:
        blocks = self.blocks
        n = self.response.n
        centre = np.average(y, weights=weights)
        totals = np.bincount(self.groups, weights)
        means, within = self._split(y - centre, weights)
        plain = within + (means.T * totals) @ means
        sizes = np.bincount(blocks, np.diag(plain)[:-1]) + 1e-200
        strengths = np.minimum(start.strengths, 10 * sizes) if start else np.r_[0, sizes[1:] / n]
        ratio = min(start.dispersion / start.variance, 100 * totals.mean()) if start else totals.mean()  # λ
        least = max(self.response.loss.dispersion_range[0] * self.response.event, 1e-12 * plain[-1, -1] / n, 1e-200)
        # No later fit can undo a block that is kept by chance. A lone column pays as in AIC: z² − 1 − log z² at z² = 2.
        prices = np.r_[0, np.where(np.bincount(blocks) == 1, 1 - np.log(2), PRICE)[1:]]
        dropped = np.zeros(len(sizes), bool)
        before = np.zeros(1)
        for update in range(MOST_UPDATES):
            shrinkage = totals / (totals + ratio)
            gram = within + ratio * (means.T * shrinkage) @ means
            covariance = solve(gram[:-1, :-1] + np.diag(strengths[blocks]), np.eye(len(blocks)))
            beta = covariance @ gram[:-1, -1]
            residual = np.append(-beta, 1)
            effects = shrinkage * (means @ residual)
            leverage = ratio * shrinkage * np.sum(means[:, :-1] @ covariance * means[:, :-1], axis=1)
            freedom = np.bincount(blocks, 1 - strengths[blocks] * np.diag(covariance)).clip(1e-9)
            group_freedom = max(shrinkage @ (1 - leverage), 1e-9)
            squares = residual @ gram @ residual - ratio * effects @ effects
            dispersion = max(squares / max(n - freedom.sum() - group_freedom, 1), least)
            dispersion = dispersion if self.response.has_dispersion else 1.0
            variance = max(effects @ effects / group_freedom, 1e-9 * dispersion / totals.max())
            state = np.append(freedom, 20 * np.log([variance + dispersion / totals.mean(), dispersion]))
            if np.abs(state - before).max() < SETTLED or update % PATIENCE == PATIENCE - 1:
                expansion = Expansion(np.arange(len(blocks)), blocks, gram[:-1, :-1], gram[:-1, -1], dispersion)
                margins = expansion.gains(strengths) - prices
                weak = [k for k in np.argsort(margins) if margins[k] < 0 and not dropped[k]]
                if not weak and np.abs(state - before).max() < SETTLED:
                    break
                dropped[weak[: 1 + len(weak) // 2]] = True  # the weakest first, since two may share one effect
                dropped[freedom < SETTLED] = True
            before = state
            ratio = dispersion / variance
            estimates = freedom / (np.bincount(blocks, beta**2) / dispersion + 1e-6 / sizes)
            strengths = np.r_[0, np.where(dropped, 1e6 * sizes, estimates)[1:]]
        beta[0] += centre
        moments = plain[:-1, :-1] / totals.sum()
        correlation = variance / (variance + dispersion * n / totals.sum())
        # A lone column that was shrunken away is not known to be idle. Between them, they might hold all that is left.
        vague = np.where(np.bincount(blocks) == 1, len(sizes) * sizes / n * (1 - correlation), np.inf)
        covariance = solve(gram[:-1, :-1] + np.diag(np.minimum(strengths, vague)[blocks]), np.eye(len(blocks)))
        return MixedFit(beta, covariance, moments, strengths, effects, shrinkage, leverage, variance, dispersion)

    def _split(self, y: Array, weights: Array) -> tuple[Array, Array]:
        """Of X with y as a last column: each group's means, and the Gram matrix of the differences from them."""
        means = _group_means(self.matrix, self.matrix.columns, y, self.groups, weights)
        within = np.zeros((self.matrix.columns + 1,) * 2)
        for rows, block in self.matrix:
            differences = (np.vstack([block, y[rows]]).T - means[self.groups[rows]]) * np.sqrt(weights[rows, None])
            within += differences.T @ differences
        return means, within


def _group_means(blocks: Iterable[tuple[slice, Array]], width: int, y: Array, groups: Indices, weights: Array) -> Array:
    """A row for each group: of the columns, which come in transposed blocks, and then of y."""
    means = np.zeros((width + 1, groups.max() + 1))
    for rows, block in blocks:
        for sums, values in zip(means, [*block, y[rows]], strict=True):
            np.add.at(sums, groups[rows], weights[rows] * values)
    return np.ascontiguousarray((means / np.bincount(groups, weights)).T)


def whitened(matrix: ModelMatrix, parts: list[slice]) -> Iterator[tuple[Array, Array]]:
    """Blocks of X and y whose plain least squares, with no intercept, are those of the mixed model."""
    data = matrix.data
    assert data.group
    groups = numbered(data.group.values)
    y = data.response.values + np.asarray(data.taken)
    weights = np.ones(data.n) if data.mass is None else data.mass
    totals = np.bincount(groups, weights)
    means = _group_means(((rows, matrix.rows(rows).T) for rows in parts), len(matrix), y, groups, weights)
    kept = 1 / np.sqrt(1 + totals * data.group_ratio)
    centre = np.average(means, axis=0, weights=totals * kept**2)
    shifts = means - kept[:, None] * (means - centre)
    for rows in parts:
        yield matrix.rows(rows) - shifts[groups[rows], :-1], y[rows] - shifts[groups[rows], -1]
