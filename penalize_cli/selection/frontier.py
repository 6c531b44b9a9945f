"""The candidates that calibration may read: the best of each shape, while the shape rises."""

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.models.path import ModelPath, Slope

FAILED_STEPS = 3  # a fit has failed when a smaller model beats it by this many ordinary steps


@datatype
class Frontier:
    eligible: Array  # the candidates that may be selected
    models: Array  # those from which λ is read, in order of shape
    shape: Array
    contrast: Array
    complexity: Array
    doubts: list[Doubt]

    def __len__(self) -> int:
        return len(self.models)

    def part(self, start: float, end: float = 1.0) -> slice:
        """The models between two fractions of the range of complexity or, where it is thin, of the count."""
        low = self.complexity.min()
        high = self.complexity.max()
        ordered = np.maximum.accumulate(self.complexity)
        first = int(np.searchsorted(ordered, low + start * (high - low)))
        last = int(np.searchsorted(ordered, low + end * (high - low), side="right"))
        return slice(first, last)

    @property
    def tail(self) -> slice:
        """The upper half, with at least five models if half the list has as many."""
        return slice(max(0, min(self.part(0.5).start, max(len(self) - 5, (len(self) - 1) // 2))), len(self))


def frontier_of(candidates: ModelPath) -> Frontier:
    eligible, doubts = _while_rising(candidates)
    shape = candidates.shapes.minimal
    contrast = candidates.contrast
    ordered = eligible[np.lexsort((contrast[eligible], shape[eligible]))]
    models = ordered[run_starts(shape[ordered])]
    if isinstance(candidates.calibration, Slope) and candidates.calibration.local_optima and len(models) > 2:
        failed = _failed(contrast[models])
        if failed[len(models) // 2 :].any():
            doubts.append(warning("worse-fits", models=[candidates.labels[i] for i in models[failed][::-1]]))
        models = models[~failed]
    complexity = candidates.complexity[models]
    return Frontier(eligible, models, shape[models], contrast[models], complexity, doubts)


def _failed(contrast: Array) -> Array:
    step = np.median(np.abs(np.diff(contrast[(len(contrast) - 1) // 2 :])))
    return contrast - np.minimum.accumulate(contrast) > FAILED_STEPS * step + 1e-12 * np.ptp(contrast)


def _while_rising(candidates: ModelPath) -> tuple[Array, list[Doubt]]:
    """The candidates up to the peak of the shape, and a note on any beyond it."""
    shape = candidates.shapes.minimal
    labels = candidates.labels
    count = len(candidates.labels)
    starts = run_starts(candidates.complexity)
    least = np.minimum.reduceat(shape, starts)
    with np.errstate(invalid="ignore"):
        broken = ~np.isfinite(least) | np.r_[False, np.diff(least) < -1e-9 * np.abs(least[1:])]
    end = count
    if broken.any():
        sound = least[: broken.argmax()]
        at_peak = sound >= sound.max(initial=-np.inf) - 1e-9 * np.abs(sound)
        end = int(starts[at_peak.argmax() + 1]) if len(sound) else 0
    eligible = np.flatnonzero(np.isfinite(shape[:end]))
    name = f'the shape "{candidates.shapes.name}"'
    if count > 1 and len(set(shape[eligible].tolist())) < 2:
        odd = np.flatnonzero(~np.isfinite(shape))
        fact = f"is {shape[odd[0]]} at {labels[odd[0]]}" if len(odd) else "does not rise with the complexity"
        raise InputError(f'{name} {fact}; pass a `shape` that is finite and rises, such as "D"')
    if end == count:
        return eligible, []
    return eligible, [note("shape-stops-rising", first=labels[end], more=count - end - 1, shape=candidates.shapes.name)]
