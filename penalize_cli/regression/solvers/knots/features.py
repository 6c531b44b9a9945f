"""What a free-knot spline is made of, on the unit interval: jumps, corners, bumps and a smooth trend."""

from functools import cache

import numpy as np

from penalize_cli.data.arrays import Array

JUMP, CORNER, BUMP = range(3)
PARAMETERS = np.array([2, 2, 3])  # a size and a place; a bump also has a width
FEATURE = np.dtype([("kind", int), ("at", float), ("width", float)])  # the width is 1 but for a bump
TREND_PIECES = 24  # what is finer than this is left to the features
TREND_DECAY = 3  # the j-th mode of the trend has a prior size of 1/j³, as in a quintic smoothing spline


def features_of(kind: int, at: Array, width: Array | float = 1.0) -> Array:
    features = np.empty(len(at), FEATURE)
    features["kind"] = kind
    features["at"] = at
    features["width"] = width
    return features


def bell(t: Array) -> Array:
    """The cubic B-spline with knots at −2, …, 2, scaled to a height of 1."""
    far = np.maximum(2 - np.abs(t), 0)
    near = np.maximum(far - 1, 0)
    return far * far * far / 4 - near * near * near


def bell_slope(t: Array) -> Array:
    far = np.maximum(2 - np.abs(t), 0)
    near = np.maximum(far - 1, 0)
    return np.sign(t) * (3 * near * near - 0.75 * far * far)


def feature_values(features: Array, u: Array) -> Array:
    """A row for each feature."""
    kind = features["kind"]
    t = (u - features["at"][:, None]) / features["width"][:, None]
    t[kind == JUMP] = t[kind == JUMP] >= 0
    t[kind == CORNER] = np.maximum(t[kind == CORNER], 0)
    t[kind == BUMP] = bell(t[kind == BUMP])
    return t


def feature_slopes(features: Array, sizes: Array, u: Array) -> Array:
    """The derivatives of a sum of features: in each corner's place, then each bump's place in widths, and log width."""
    corners = features["kind"] == CORNER
    bumps = features["kind"] == BUMP
    t = (u - features["at"][bumps, None]) / features["width"][bumps, None]
    slope = -sizes[bumps, None] * bell_slope(t)
    return np.concatenate([-sizes[corners, None] * (u > features["at"][corners, None]), slope, slope * t])


def trend_values(u: Array) -> Array:
    """A row for each mode of the trend: the line, then cubic splines that turn ever more often."""
    return _trend_modes() @ bell(u * TREND_PIECES - np.arange(-1, TREND_PIECES + 2)[:, None])


@cache
def _trend_modes() -> Array:
    size = TREND_PIECES + 3
    bend = np.diff(np.eye(size), 2, axis=0)
    modes = np.linalg.eigh(bend.T @ bend)[1].T[1:]
    line = np.linspace(-1, 1, size)
    modes[0] = line / np.linalg.norm(line)
    return modes / np.arange(1, size)[:, None] ** TREND_DECAY
