"""Kernels, each scaled to a standard deviation of 1: a bandwidth means the same for all of them."""

from collections.abc import Callable
from math import pi, sqrt

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype


@datatype
class Kernel:
    """Both functions take a squared radius, which lets the Gaussian serve in any dimension."""

    name: str
    profile: Callable[[Array], Array]  # K(u) / K(0), of u²
    transform: Callable[[Array], Array]  # ∫ K(u) cos(tu) du, of t²
    peak: float  # K(0) in one dimension
    roughness: float  # ∫ K² in one dimension
    reach: float  # beyond which it is zero, or as good as zero

    def squared_norm(self, covariance: Array) -> Array:
        """‖K_H‖², for one bandwidth matrix or a stack of them."""
        return self.roughness ** covariance.shape[-1] / np.sqrt(np.linalg.det(covariance))


def _epanechnikov_transform(squared: Array) -> Array:
    s = np.sqrt(5 * np.maximum(squared, 1e-3))
    return np.where(squared < 1e-3, 1 - squared / 2 + 5 * squared**2 / 56, 3 * (np.sin(s) - s * np.cos(s)) / s**3)


def _biweight_transform(squared: Array) -> Array:
    s = np.sqrt(7 * np.maximum(squared, 1e-3))
    exact = 15 * ((3 - s * s) * np.sin(s) - 3 * s * np.cos(s)) / s**5
    return np.where(squared < 1e-3, 1 - squared / 2 + 7 * squared**2 / 72, exact)


def _bell(squared: Array) -> Array:
    exponent = np.asarray(-0.5 * squared)
    return np.exp(np.maximum(exponent, -300, out=exponent), out=exponent)  # numbers nearer to 0 are slow to multiply


GAUSSIAN = Kernel("gaussian", _bell, _bell, 1 / sqrt(2 * pi), 1 / sqrt(4 * pi), 5.0)
EPANECHNIKOV = Kernel(
    "epanechnikov", lambda s: np.maximum(1 - s / 5, 0), _epanechnikov_transform, 0.75 / sqrt(5), 0.6 / sqrt(5), sqrt(5)
)
BIWEIGHT = Kernel(
    "biweight",
    lambda s: np.maximum(1 - s / 7, 0) ** 2,
    _biweight_transform,
    15 / 16 / sqrt(7),
    5 / 7 / sqrt(7),
    sqrt(7),
)
KERNELS = {kernel.name: kernel for kernel in (GAUSSIAN, EPANECHNIKOV, BIWEIGHT)}
