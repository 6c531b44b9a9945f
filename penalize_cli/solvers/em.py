"""Good maxima of a Gaussian mixture's likelihood, by scikit-learn's EM from many starts."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.progress import track

SHORT_RUN, LONG_RUN = 8, 200  # iterations: every start gets the first, the best of them the second
SPLITS = 2


def free_parameters(form: str, components: Array, d: int) -> Array:
    matrix = d * (d + 1) // 2
    each = {"full": matrix, "tied": 0, "diag": d, "spherical": 1}[form]
    return components * (1 + d + each) - 1 + (matrix if form == "tied" else 0)


@dataclass(frozen=True)
class Fit:
    model: Any
    nll: float  # the mean over rows
    uncertainty: float  # the mean of −log P(a row's own label), which ICL adds to BIC


class Search:
    """Fits to standardised rows `z`, in which no component is narrower than `floors`."""

    def __init__(self, z: Array, floors: Array, form: str, seed: int) -> None:
        # scikit-learn adds one constant to every variance, so each column is measured in its own floor.
        self.units = np.full(len(floors), floors.max()) if form == "spherical" else floors
        self.z, self.x, self.form = z, z / self.units, form
        self.random = np.random.RandomState(seed)

    def memberships(self, fit: Fit) -> Array:
        return fit.model.predict_proba(self.x)

    def density(self, fit: Fit, z: Array) -> Array:
        return np.exp(fit.model.score_samples(z / self.units)) / self.units.prod()

    def best_fits(self, most: int, restarts: int) -> list[Fit]:
        """Go up by splitting and restarting; come down by dropping a component, and keep what is better."""
        fits = [self._best([np.ones((len(self.x), 1))])]
        for k in track([*range(2, most + 1), *range(most - 1, 1, -1)], max(2 * most - 3, 1), "mixtures"):
            if k > len(fits):
                fresh = [self._seeded(k) for _ in range(restarts)]
                fits.append(self._best([*self._split(self.memberships(fits[-1])), *fresh]))
            else:
                rival = self._best([self._dropped(self.memberships(fits[k]))], to_beat=fits[k - 1].nll)
                fits[k - 1] = min(fits[k - 1], rival, key=lambda fit: fit.nll)
        return fits

    def _best(self, starts: Iterable[Array], to_beat: float = np.inf) -> Fit:
        shift = np.log(self.units).sum()
        with warnings.catch_warnings(action="ignore"):  # a short run is not meant to converge
            models = [self._started(shares).fit(self.x) for shares in starts]
            model = max(models, key=lambda model: model.lower_bound_)
            if not model.converged_ and shift - model.lower_bound_ < to_beat:
                model.set_params(max_iter=LONG_RUN).fit(self.x)
        own = model.predict_proba(self.x).max(axis=1)
        return Fit(model, shift - model.score(self.x), -np.log(own).mean())

    def _moments(self, shares: Array) -> tuple[Array, Array, Array]:
        """The size, the mean and the covariance of each component."""
        sizes = shares.sum(axis=0) + 1e-10
        means = shares.T @ self.x / sizes[:, None]
        scatter = np.array([(share * (self.x - m).T) @ (self.x - m) for share, m in zip(shares.T, means, strict=True)])
        return sizes, means, scatter / sizes[:, None, None] + np.eye(self.x.shape[1])

    def _started(self, shares: Array) -> Any:
        from sklearn.mixture import GaussianMixture

        sizes, means, covariances = self._moments(shares)
        weights = sizes / sizes.sum()
        if self.form in ("full", "tied"):
            precisions = np.linalg.inv(covariances if self.form == "full" else np.tensordot(weights, covariances, 1))
            precisions = (precisions + precisions.mT) / 2
        else:
            variances = np.diagonal(covariances, axis1=1, axis2=2)
            precisions = 1 / (variances if self.form == "diag" else variances.mean(axis=1))
        return GaussianMixture(
            len(sizes),
            covariance_type=self.form,
            tol=max(0.05 / len(self.x), 1e-5),
            reg_covar=1.0,
            max_iter=SHORT_RUN,
            weights_init=weights,
            means_init=means,
            precisions_init=precisions,
            warm_start=True,
        )

    def _seeded(self, count: int) -> Array:
        """Each row given to the nearest of k-means++'s seeds."""
        from sklearn.cluster import kmeans_plusplus

        seeds = kmeans_plusplus(self.z, count, random_state=self.random)[0]
        return np.eye(count)[np.argmin(np.sum(seeds**2, axis=1) - 2 * self.z @ seeds.T, axis=1)]

    def _split(self, shares: Array) -> list[Array]:
        """Starts that cut one component across its longest axis, measured against the pooled covariance.

        Those are cut whose rows fall most clearly into two halves.
        """
        sizes, means, covariances = self._moments(shares)
        pooled = np.tensordot(sizes / sizes.sum(), covariances, 1) if len(sizes) > 1 else np.diag(self.units**-2)
        whitening = np.linalg.inv(np.linalg.cholesky(pooled))
        lengths, axes = np.linalg.eigh(whitening @ covariances @ whitening.T)
        along = np.einsum("nkd,kd->nk", self.x[:, None] - means, axes[:, :, -1] @ whitening, optimize=True)
        spread = np.sum(shares * np.abs(along), axis=0) / sizes
        promise = sizes * (spread**2 if self.form == "tied" else spread**2 / lengths[:, -1] - 0.5)
        starts = []
        for k in np.argsort(-promise)[:SPLITS]:
            half = shares[:, k] * (along[:, k] > 0)
            starts.append(np.column_stack([np.delete(shares, k, axis=1), half, shares[:, k] - half]))
        return starts

    def _dropped(self, shares: Array) -> Array:
        """A start without the component that the others can best stand in for."""
        needed = -np.log(np.maximum(1 - shares, 1e-12)).sum(axis=0)
        rest = np.delete(shares, needed.argmin(), axis=1) + 1e-300
        return rest / rest.sum(axis=1, keepdims=True)
