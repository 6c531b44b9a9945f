"""A mixture of Gaussians, in the data's units."""

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.datatype import datatype
from penalize_cli.models.densities import Density, are_covariances, are_shares


@datatype
class Mixture(Density):
    weights: Array  # the largest first
    means: Array  # a row for each component
    covariances: Array  # a matrix for each, or one for all; or else a row of variances for each

    def __call__(self, x: Array) -> Array:
        return np.exp(self.log_density(x))

    def log_density(self, x: Array) -> Array:
        return self._posterior(x)[1]

    def columns(self, x: Array) -> dict[str, Array]:
        shares, logs = self._posterior(x)
        probabilities = {f"probability_{k + 1}": share for k, share in enumerate(shares)}
        return {"label": shares.argmax(axis=0) + 1, **probabilities, "density": np.exp(logs)}

    @property
    def deviations(self) -> Array:
        """The standard deviation of each component along each variable."""
        variances = self.covariances if self.covariances.ndim == 2 else self.covariances.diagonal(0, 1, 2)
        return np.broadcast_to(np.sqrt(variances), self.means.shape)

    def is_sound(self, width: int) -> bool:
        count = self.weights.size
        shape = self.covariances.shape
        if not are_shares(self.weights) or self.means.shape != (count, width):
            return False
        if shape == (count, width):
            return self.covariances.min() > 0
        return shape in ((count, width, width), (1, width, width)) and are_covariances(self.covariances)

    def _posterior(self, x: Array) -> tuple[Array, Array]:
        """Each component's probability given each row, and the logarithm of each row's density."""
        logs = np.empty((len(self.weights), len(x)))
        is_diagonal = self.covariances.ndim == 2
        roots = np.sqrt(self.covariances) if is_diagonal else np.linalg.cholesky(self.covariances)
        whitening = 1 / roots if is_diagonal else np.linalg.inv(roots)
        for rows in blocks(len(x), x.shape[1], 1 << 16):
            for k, mean in enumerate(self.means):
                offsets = (x[rows] - mean).T
                scaling = whitening[k % len(whitening)]
                z = scaling[:, None] * offsets if is_diagonal else scaling @ offsets
                logs[k, rows] = -0.5 * np.einsum("ij,ij->j", z, z).clip(max=1e300)
        volumes = np.log(np.sqrt(2 * np.pi) * (roots if is_diagonal else roots.diagonal(0, 1, 2))).sum(axis=1)
        logs += (np.log(self.weights.clip(1e-300)) - volumes)[:, None]
        largest = logs.max(axis=0)
        shares = np.exp(logs - largest)
        return shares / shares.sum(axis=0), largest + np.log(shares.sum(axis=0))
