"""How the rows near a point are weighted: by a local polynomial, by rank, or by the kernel of a ridge."""

from collections.abc import Iterator

import numpy as np

from penalize_cli.data.arrays import Array, blocks

RIDGE = 1e-7  # of h², added to the local variance of x: a lone node then has a slope of zero
RIDGE_KERNELS = {"laplacian": "cityblock", "rbf": "sqeuclidean"}  # each is exp(−γ × this distance)


def local_weights(x: Array, weight: Array, degree: int, h: float, points: Array) -> Array:
    """For each point, the weights of the nodes `x` in a Gaussian kernel's local mean or local plane."""
    x = x / h
    points = points / h
    if x.shape[1] == 1:
        offsets = x.T - points
        kernel = offsets**2
    else:
        kernel = np.sum(x**2, axis=1) - 2 * points @ x.T
    kernel -= kernel.min(axis=1, keepdims=True)
    kernel *= -0.5
    kernel = np.exp(kernel.clip(-300, out=kernel), out=kernel)
    kernel *= weight
    kernel *= 1 / kernel.sum(axis=1, keepdims=True)
    if degree == 0:
        return kernel
    if x.shape[1] == 1:
        mean = np.vecdot(kernel, offsets)[:, None]
        offsets -= mean
        tilt = kernel * offsets
        tilt *= mean / (np.vecdot(tilt, offsets)[:, None] + RIDGE)
        return np.subtract(kernel, tilt, out=kernel)
    d = x.shape[1]
    mean = kernel @ x
    moments = (kernel @ (x[:, :, None] * x[:, None]).reshape(len(x), -1)).reshape(-1, d, d)
    covariance = moments - mean[:, :, None] * mean[:, None] + RIDGE * np.eye(d)
    lever = np.linalg.solve(covariance, (points - mean)[..., None])[..., 0]
    return kernel * (1 + lever @ x.T - np.sum(lever * mean, axis=1, keepdims=True))


def nearest_means(
    points: Array, nodes: Array, values: Array, weights: Array, counts: Array, ks: Array
) -> Iterator[tuple[Array, Array]]:
    """For each point, the weight and the mean value of the nearest nodes that hold k rows, at each k."""
    pairs = weights + 1j * weights * values  # one running sum then gives both
    single = np.all(counts == 1)
    for orders in _nearest(points, nodes, min(int(ks.max()), len(nodes))):
        sums = pairs.take(orders).cumsum(axis=1)
        if single:
            sums = sums.take(ks - 1, axis=1)
        else:
            sums = np.take_along_axis(sums, np.array([row.searchsorted(ks) for row in counts[orders].cumsum(1)]), 1)
        yield from zip(sums.real, sums.imag / sums.real, strict=True)


def _nearest(points: Array, nodes: Array, count: int) -> Iterator[Array]:
    """For each point, at least so many nodes in order of distance, in blocks of points."""
    from scipy.spatial import KDTree
    from scipy.spatial.distance import cdist

    if count * 2 ** min(nodes.shape[1], 30) > len(nodes):  # a k-d tree would visit most nodes anyway
        for rows in blocks(len(points), len(nodes), 1 << 17):
            yield _in_order(cdist(points[rows], nodes), count)
        return
    tree = KDTree(nodes)
    for rows in blocks(len(points), count):
        distances, orders = tree.query(points[rows], count + 1)
        for i in np.flatnonzero((np.diff(distances) < 2e-9).any(axis=1)):  # ties must break alike either way
            near = np.sort(tree.query_ball_point(points[rows][i], distances[i, -1] * (1 + 1e-9) + 2e-9))
            orders[i] = near[_in_order(cdist(points[rows][i : i + 1], nodes[near]), count + 1)[0, : count + 1]]
        yield orders


def _in_order(distances: Array, count: int) -> Array:
    """The first columns of each row in order of distance; those that are equal to 9 decimals, in their own order.

    Sorting integers that hold the distance and the column is ten times as fast as a stable `argsort`.
    """
    bits = distances.shape[1].bit_length()
    distances *= np.minimum(1e9, 2.0 ** (62 - bits) / (1 + distances.max(axis=1, keepdims=True)))
    keys = np.rint(distances, out=distances).astype(np.int64)
    keys <<= bits
    keys |= np.arange(keys.shape[1])
    if 2 * count < keys.shape[1]:
        keys.partition(count)
        keys = keys[:, :count]
    keys.sort()
    return keys & (1 << bits) - 1


def ridge_kernel(name: str, gamma: float, a: Array, b: Array) -> Array:
    from scipy.spatial.distance import cdist

    return np.exp(-gamma * cdist(a, b, RIDGE_KERNELS[name]))
