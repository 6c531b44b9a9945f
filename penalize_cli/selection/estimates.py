"""The estimates of the minimal constant. One that does not apply is NaN."""

import numpy as np

from penalize_cli.data.arrays import evenly, run_starts
from penalize_cli.selection.frontier import Frontier
from penalize_cli.selection.path import Path, first_below, largest_jumps, steepest_window
from penalize_cli.selection.robust import robust_slope, tail_slopes

METHODS = ("consensus", "jump", "threshold", "window", "regression", "ddse", "residual")

PLATEAU = 0.15  # the share of the regressions that must agree in `ddse`
DDSE_MODELS = 2000  # it costs the square of the count, so a longer list is thinned
DDSE_THINNED = 500


def path_estimates(path: Path, frontier: Frontier) -> dict[str, float]:
    jumps = largest_jumps(path, frontier.complexity)
    return {
        "jump": float(jumps[0]) if len(jumps) else np.nan,
        "threshold": first_below(path, frontier.complexity, 0.5),
        "window": steepest_window(path, frontier.complexity),
    }


def regression(frontier: Frontier) -> float:
    shape = frontier.shape[frontier.tail]
    contrast = frontier.contrast[frontier.tail]
    return -robust_slope(shape, contrast) if len(shape) > 1 else np.nan


def ddse(frontier: Frontier, final: Path, factor: float) -> float:
    """The slope in the middle of the last long run of starting points that select the same model."""
    if len(frontier) < 4:
        return np.nan
    kept = evenly(len(frontier), len(frontier) if len(frontier) <= DDSE_MODELS else DDSE_THINNED)
    slopes = -tail_slopes(frontier.shape[kept], frontier.contrast[kept], np.arange(len(kept) - 1))
    starts = run_starts(final.at(factor * slopes))
    lengths = np.diff(starts, append=len(slopes))
    long = np.flatnonzero(lengths >= PLATEAU * len(slopes))
    return float(slopes[starts[long[-1]] + lengths[long[-1]] // 2]) if len(long) else np.nan
