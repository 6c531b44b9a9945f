"""Good maxima of a Gaussian mixture's likelihood for each number of components, by EM from many starts."""

from collections.abc import Iterable

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.progress import track
from penalize_cli.density.em import EM, Maximum

SHORT_RUN = 8  # steps, for every start
LONG_RUN = 200  # for the best of them
SPLITS = 2  # components that are tried, of those that look most like two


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
