"""What `pco` and `lepski` say alike about a bandwidth: its fields, its table, its charts and its doubts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from penalize_cli.bandwidth.observed import Observed
from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Message
from penalize_cli.data.text import listing
from penalize_cli.report.content import Chart, Series
from penalize_cli.terms.kernels import EPANECHNIKOV, GAUSSIAN, Kernel

COLLINEAR = 1e-10


def label(bandwidth: Array) -> str:
    return "h = " + ", ".join(f"{h:.4g}" for h in bandwidth)


def baseline(bandwidth: Array) -> dict[str, Any]:
    return {"model": label(bandwidth), "bandwidth": bandwidth}


@dataclass(frozen=True)
class Ladder:
    """Candidates from smooth to rough. The penalty is a constant times `variance`."""

    bandwidths: Array  # a row for each, in the data's units
    complexity: Array
    variance: Array

    def table(self, comparison: Array, constant: float) -> dict[str, Any]:
        return {
            "model": [label(h) for h in self.bandwidths],
            "bandwidth": self.bandwidths[:, 0] if self.bandwidths.shape[1] == 1 else self.bandwidths,
            "complexity": self.complexity,
            "shape": self.variance,
            "contrast": comparison,
            "penalty": constant * self.variance,
            "criterion": comparison + constant * self.variance,
        }

    def fields(self, index: int) -> dict[str, Any]:
        bandwidth = self.bandwidths[index]
        return {
            "model": label(bandwidth),
            "complexity": self.complexity[index],
            "bandwidth": bandwidth,
            "bandwidth_matrix": np.diag(bandwidth**2),
        }

    def criterion_chart(self, criterion: Array, index: int) -> Chart:
        h = self.bandwidths[:, 0]
        near = (np.abs(np.log(h / h[index])) < np.log(5)) | (len(h) < 15)
        near &= criterion <= np.quantile(criterion[near], 0.85 if len(h) >= 15 else 1)
        name = "bandwidth" if self.bandwidths.shape[1] == 1 else "bandwidth of the first variable"
        series, marks = [Series("line", h[near], criterion[near])], {label(self.bandwidths[index]): h[index]}
        return Chart("Penalized criterion", name, "criterion", series, marks, log_x=True)


def explosion_chart(constants: Array, complexity: Array, found: float | None, used: float) -> Chart:
    marks = {"λ used": used} if found is None else {"λ̂": found, "λ used": used}
    return Chart("Explosion", "λ", "selected complexity", [Series("steps", constants, complexity)], marks)


def edge_warnings(smallest: bool, largest: bool, own_grid: bool) -> list[Message]:
    if own_grid:
        advice = "Widen `grid`, or leave it out."
    elif smallest:
        advice = "The data have ties or detail finer than any candidate; look at the estimate, and check `constant`."
    else:
        advice = "The data show no feature that a smaller one would capture."
    text = f"The {'smallest' if smallest else 'largest'} bandwidth tried was selected. {advice}"
    return [Message("at-edge", text)] if smallest or largest else []


def collinear_columns(observed: Observed) -> str:
    """The names of columns of which one is a linear function of the others; empty if there are none."""
    if len(observed.names) == 1:
        return ""
    x = observed.data.matrix
    values, vectors = np.linalg.eigh(np.corrcoef(x.T))
    if values[0] > 1e-5:
        return ""
    # One wild row, or two distant clusters, can make any columns look collinear. Their ranks do not.
    low, high = np.quantile(x, [0.3, 0.45], axis=0)
    residuals = (x - x.mean(axis=0)) / x.std(axis=0) @ vectors[:, 0]
    if residuals.std() > 0.02 * np.abs(vectors[:, 0]) @ ((high - low) / x.std(axis=0)) and values[0] > COLLINEAR**2:
        return ""
    return listing(np.array(observed.names)[np.abs(vectors[:, 0]) > 0.01])


def collinear_warnings(names: str) -> list[Message]:
    text = f"{names} are collinear, so they have no joint density. Leave one of them out of `x`."
    return [Message("collinear", text)] if names else []


def conventions(observed: Observed, kernel: Kernel, covariance: Array) -> dict[str, str]:
    """What to pass to other libraries for the same estimate."""
    h = np.sqrt(covariance.diagonal())
    if len(h) > 1:
        entries = ", ".join(f"{value:.5g}" for value in covariance.ravel())
        calls = {"R": f"ks::kde(x, H = matrix(c({entries}), {len(h)}))"} if len(h) == 2 else {}
        if np.count_nonzero(covariance) == len(h):
            calls["sklearn"] = f"KernelDensity(bandwidth=1), fitted to X / [{_numbers(h)}]"
        return calls
    calls = {}
    if kernel is GAUSSIAN:  # scipy multiplies by the sample's standard deviation
        variance = np.cov(observed.data.x[0].values, aweights=observed.weights, fweights=observed.counts)
        calls["scipy"] = f"gaussian_kde(x, bw_method={h[0] / np.sqrt(variance):.5g})"
        calls["sklearn"] = f"KernelDensity(bandwidth={h[0]:.5g})"
    elif kernel is EPANECHNIKOV:  # scikit-learn takes the half-width
        calls["sklearn"] = f'KernelDensity(bandwidth={h[0] * kernel.reach:.5g}, kernel="epanechnikov")'
    named = "" if kernel is GAUSSIAN else f', kernel = "{kernel.name}"'
    return calls | {"R": f"density(x, bw = {h[0]:.5g}{named})"}


def _numbers(values: Sequence[float] | Array) -> str:
    return ", ".join(f"{value:.5g}" for value in values)


def density_assumption(observed: Observed, kernel: Kernel) -> list[str]:
    data = observed.data
    parts = [f"density of {listing(x.name_and_unit for x in data.x)}", f"{kernel.name} kernel"]
    parts += [f"weighted by {data.weights.name}"] if data.weights else []
    return parts + ["reflected at the bounds"] * bool(np.isfinite([observed.lower, observed.upper]).any())
