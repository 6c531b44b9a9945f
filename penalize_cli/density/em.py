"""EM for a Gaussian mixture, and good maxima of its likelihood from many starts.

A component's log-density is linear in the features 1, x and the products of x's entries, and the means of those
features over its rows are all that its next parameters need. So a step is two matrix products.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.progress import track

SHORT_RUN = 8  # steps, for every start
LONG_RUN = 200  # for the best of them
SPLITS = 2  # components that are tried, of those that look most like two


def free_parameters(form: str, components: Array, d: int) -> Array:
    matrix = d * (d + 1) // 2
    each = {"full": matrix, "tied": 0, "diag": d, "spherical": 1}[form]
    return components * (1 + d + each) - 1 + (matrix if form == "tied" else 0)


def product_pairs(form: str, d: int) -> tuple[Array, ...]:
    """The pairs of variables whose products are features. A tied covariance needs only their means over all rows."""
    return np.triu_indices(d) if form == "full" else (np.arange(0 if form == "tied" else d),) * 2


class Maximum(NamedTuple):
    """Of the likelihood: a local one, as far as EM has climbed it."""

    moments: Array  # for each component, the mean over all rows of its probability times each feature
    nll: float  # the mean over rows
    converged: bool


class EM:
    """On standardised rows `z`, a line for each variable. The squares of `floors` are added to every variance."""

    def __init__(self, z: Array, floors: Array, form: str) -> None:
        self.z = z
        self.form = form
        self.d, self.n = z.shape
        self.ridge = np.full(self.d, floors.max() ** 2) if form == "spherical" else floors**2
        self.pairs = product_pairs(form, self.d)
        self.second_moment = z @ z.T / self.n
        self.features = np.empty((1 + self.d + len(self.pairs[0]), self.n))
        self.features[0] = 1
        self.features[1 : self.d + 1] = z
        for line, i, j in zip(self.features[self.d + 1 :], *self.pairs, strict=True):
            np.multiply(z[i], z[j], out=line)

    def moments(self, shares: Array) -> Array:
        return shares @ self.features.T / self.n

    def parameters(self, moments: Array) -> tuple[Array, Array, Array]:
        """The M step: weights, means, and covariances as `models.mixture.Mixture` holds them."""
        weights = moments[:, 0].clip(1e-15)
        d = self.d
        means, products = np.split(moments[:, 1:] / weights[:, None], [d], axis=1)
        if self.form == "tied":
            return weights, means, (self.second_moment - (weights * means.T) @ means + np.diag(self.ridge))[None]
        centred = products - means[:, self.pairs[0]] * means[:, self.pairs[1]]
        if self.form != "full":
            variances = centred if self.form == "diag" else centred.mean(axis=1, keepdims=True)
            return weights, means, variances.clip(0) + self.ridge
        covariances = np.empty((len(weights), d, d))
        i, j = self.pairs
        covariances[:, i, j] = covariances[:, j, i] = centred
        return weights, means, covariances + np.diag(self.ridge)

    def shares(self, moments: Array) -> Array:
        """Each component's probability, given each row."""
        return _softmax(self._natural(moments)[0] @ self.features)[0]

    def run(self, moments: Array, steps: int) -> Maximum:
        """Until a step gains under 0.05 in the log-likelihood, or 10⁻⁵ a row: far less than a component costs."""
        before = np.inf
        tolerance = max(0.05 / self.n, 1e-5)
        for _ in range(steps - 1):
            following, nll = self._step(moments)
            if abs(before - nll) < tolerance:
                return Maximum(moments, nll, True)
            moments = following
            before = nll
        return Maximum(moments, self._step(moments)[1], False)

    def _step(self, moments: Array) -> tuple[Array, float]:
        """The next moments, and the contrast of these."""
        coefficients, common = self._natural(moments)
        following = np.zeros_like(moments)
        total = 0.0
        for rows in blocks(self.n, len(moments) + len(self.features), max(1 << 16, 256 * len(self.features))):
            shares, log_likelihood = _softmax(coefficients @ self.features[:, rows])
            following += shares @ self.features[:, rows].T
            total += log_likelihood
        return following / self.n, -(total / self.n + common)

    def _natural(self, moments: Array) -> tuple[Array, float]:
        """The coefficients of the features in each log(weight × density), and the mean of what all have in common."""
        weights, means, covariances = self.parameters(moments)
        common = -self.d / 2 * np.log(2 * np.pi)
        if covariances.ndim == 2:
            linear = means / covariances
            quadratic = -0.5 / covariances
            log_determinants = np.log(covariances).sum(1)
        else:
            precisions = np.linalg.inv(covariances)
            log_determinants = np.linalg.slogdet(covariances)[1]
            linear = (precisions @ means[:, :, None])[:, :, 0]
            quadratic = precisions[:, self.pairs[0], self.pairs[1]] * np.where(np.equal(*self.pairs), -0.5, -1)
            if self.form == "tied":
                quadratic = np.empty((len(means), 0))
                common = common - 0.5 * np.sum(precisions * self.second_moment)
        constants = np.log(weights) - 0.5 * (log_determinants + np.sum(linear * means, axis=1))
        return np.column_stack([constants, linear, quadratic]), common


def _softmax(logs: Array) -> tuple[Array, float]:
    """Each column's shares, in place, and the total of the columns' log-sums."""
    largest = logs.max(axis=0)
    logs -= largest
    np.exp(np.maximum(logs, -200, out=logs), out=logs)  # numbers nearer to zero are slow to multiply
    sums = logs.sum(axis=0)
    logs *= 1 / sums
    return logs, float(np.sum(largest + np.log(sums)))


def best_fits(em: EM, most: int, restarts: int, seed: int) -> list[Maximum]:
    """Go up by splitting and restarting; come down by dropping a component, and keep what is better."""
    random = np.random.default_rng(seed)
    fits = [em.run(em.moments(np.ones((1, em.n))), 2)]
    for k in track([*range(2, most + 1), *range(most - 1, 1, -1)], max(2 * most - 3, 1), "mixtures"):
        if k > len(fits):
            fits.append(_best(em, [*_split(em, fits[-1]), *(_seeded(em, k, random) for _ in range(restarts))]))
        else:
            rival = _best(em, [_dropped(em, fits[k])], to_beat=fits[k - 1].nll)
            fits[k - 1] = min(fits[k - 1], rival, key=lambda fit: fit.nll)
    return fits


def _best(em: EM, starts: Iterable[Array], to_beat: float = np.inf) -> Maximum:
    fit = min((em.run(moments, SHORT_RUN) for moments in starts), key=lambda fit: fit.nll)
    return fit if fit.converged or fit.nll >= to_beat else em.run(fit.moments, LONG_RUN)


def _seeded(em: EM, count: int, random: np.random.Generator) -> Array:
    """Each row given to the nearest of the seeds of greedy k-means++."""
    z = em.z
    squares = np.sum(em.z**2, axis=0)
    nearest = np.full(em.n, 4 * squares.max())
    labels = np.zeros(em.n, int)
    for k in range(count):
        running = np.cumsum(nearest + 1e-12)
        trials = np.searchsorted(running, random.random(2 + int(np.log(count))) * running[-1])
        distances = np.minimum(nearest, (squares[trials, None] - 2 * z[:, trials].T @ z + squares).clip(0))
        chosen = distances[distances.sum(axis=1).argmin()]
        labels[chosen < nearest] = k
        nearest = chosen
    return em.moments(labels == np.arange(count)[:, None])


def _split(em: EM, fit: Maximum) -> list[Array]:
    """Starts that cut one component across its longest axis, measured against the pooled covariance.

    Those are cut whose rows fall most clearly into two halves.
    """
    shares = em.shares(fit.moments)
    moments = em.moments(shares)
    sizes = shares.sum(axis=1) + 1e-10
    means = shares @ em.z.T / sizes[:, None]
    scatter = np.array([(share * em.z) @ em.z.T for share in shares]) / sizes[:, None, None]
    covariances = scatter - means[:, :, None] * means[:, None] + np.diag(em.ridge)
    pooled = np.tensordot(sizes / em.n, covariances, 1) if len(sizes) > 1 else np.eye(em.d)
    whitening = np.linalg.inv(np.linalg.cholesky(pooled))
    lengths, axes = np.linalg.eigh(whitening @ covariances @ whitening.T)
    directions = axes[:, :, -1] @ whitening
    directions *= np.sign(directions @ np.sqrt(np.arange(2, em.d + 2)))[:, None]  # whichever sign LAPACK gave
    along = directions @ em.z - np.sum(directions * means, axis=1, keepdims=True)
    spread = np.sum(shares * np.abs(along), axis=1) / sizes
    # The mean deviation squared, over the variance: 0.64 for a Gaussian, and 1 for two tight halves.
    promise = sizes * (spread**2 if em.form == "tied" else spread**2 / lengths[:, -1] - 0.5)
    halves = ((k, em.moments(shares[k] * (along[k] > 0))) for k in np.argsort(-promise)[:SPLITS])
    return [np.vstack([np.delete(moments, k, axis=0), half, moments[k] - half]) for k, half in halves]


def _dropped(em: EM, fit: Maximum) -> Array:
    """A start without the component that the others can best stand in for."""
    shares = em.shares(fit.moments)
    needed = -np.log(np.maximum(1 - shares, 1e-12)).sum(axis=1)
    rest = np.delete(shares, needed.argmin(), axis=0)
    return em.moments(rest / rest.sum(axis=0))
