"""The exact path λ ↦ argmin(contrast + λ × shape), and where it explodes."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype

WINDOW = 0.15  # η: a window runs from λ/(1+η) to λ(1+η)


@datatype
class Path:
    """`models[i]` is selected for λ between `knots[i − 1]` and `knots[i]`; the knots rise."""

    knots: Array
    models: Array

    def at(self, constant: Array | float) -> Array:
        """The model selected by each constant; on a knot, the simpler one."""
        return self.models[np.searchsorted(self.knots, constant, side="right")]

    def positive(self) -> "Path":
        first = np.searchsorted(self.knots, 0, side="right")
        return Path(self.knots[first:], self.models[first:])

    def falls(self, complexity: Array) -> Array:
        return -np.diff(complexity[self.models])


def exact_path(shape: Array, contrast: Array) -> Path:
    """The lower convex hull of the points (shape, contrast), in O(M log M)."""
    s = shape.tolist()
    c = contrast.tolist()
    hull: list[int] = []
    for k in np.lexsort((contrast, shape)).tolist():
        if hull and s[k] == s[hull[-1]]:
            continue
        while len(hull) > 1:
            i, j = hull[-2:]
            if (c[j] - c[i]) / (s[j] - s[i]) < (c[k] - c[j]) / (s[k] - s[j]):
                break
            hull.pop()
        hull.append(k)
    models = np.array(hull[::-1])
    return Path(-np.diff(contrast[models]) / np.diff(shape[models]), models)


def largest_jumps(path: Path, complexity: Array) -> Array:
    """The constants at which the complexity falls the most, smallest first."""
    falls = path.falls(complexity)
    return path.knots[falls >= falls.max(initial=0) * (1 - 1e-9)]


def first_below(path: Path, complexity: Array, share: float) -> float:
    """The smallest λ whose model has at most a share of the largest complexity; NaN if no knot does it."""
    small = complexity[path.models] <= share * complexity.max()
    return float(path.knots[small.argmax() - 1]) if small.any() and not small[0] else np.nan


def steepest_window(path: Path, complexity: Array) -> float:
    """The centre of the window of λ over which the complexity falls the most."""
    if not len(path.knots):
        return np.nan
    ends = np.searchsorted(path.knots, path.knots * (1 + WINDOW) ** 2, side="right")
    along = complexity[path.models]
    start = int(np.argmax(along[:-1] - along[ends]))
    return float(np.sqrt(path.knots[start]) * np.sqrt(path.knots[ends[start] - 1]))
