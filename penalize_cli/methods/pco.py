"""Penalized Comparison to Overfitting, of Lacour, Massart and Rivoirard, for a density."""

from dataclasses import dataclass, field

import numpy as np

from penalize_cli.bandwidth import answer, classical, regression
from penalize_cli.bandwidth.answer import Ladder
from penalize_cli.bandwidth.cloud import Cloud, cloud_of
from penalize_cli.bandwidth.density import Density
from penalize_cli.bandwidth.explosion import pco_explosion
from penalize_cli.bandwidth.matrices import Comparison, MatrixSearch, correlation, floor_of, least_multiple
from penalize_cli.bandwidth.observed import Observed
from penalize_cli.bandwidth.options import PcoOptions
from penalize_cli.bandwidth.pairs import MOST_ROWS, Pairs
from penalize_cli.bandwidth.spectrum import RESOLVED, Spectrum, overfitting
from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.report.content import Report
from penalize_cli.terms.kernels import GAUSSIAN, KERNELS, Kernel

STEP = 1.1  # between the bandwidths of the global search
FINEST_SPACING = 1e-4
AT_FLOOR = 0.9


@dataclass(frozen=True)
class Found:
    """The candidates c² × `direction`, from smooth to rough, in standard units."""

    plain: Comparison
    comparison: Comparison  # the same, unless it is stabilized
    direction: Array
    multiples: Array
    notes: list[Message] = field(default_factory=list)


def select_pco(data: Data, options: PcoOptions) -> Report:
    if data.y:
        return regression.select_pco(data, options)
    observed, kernel, constant = Observed.of(data, options), KERNELS[options.kernel], options.used_constant
    collinear = answer.collinear_columns(observed)
    if collinear and options.matrix == "full":
        raise InputError(f"{collinear} are collinear, so they have no joint density; leave one of them out of `x`")
    cloud = cloud_of(observed, options.grid)
    found = _on_a_line(cloud, kernel, options) if cloud.d == 1 else _among_matrices(cloud, observed, options)

    # Norms are reported in the data's units.
    covariances, volume = found.multiples[:, None, None] ** 2 * found.direction, cloud.scales.prod()
    norms = kernel.squared_norm(covariances)
    bias = plain = np.array([found.comparison.value(h) for h in covariances]) / volume
    if found.plain is not found.comparison:
        plain = np.array([found.plain.value(h) for h in covariances]) / volume
    bandwidths = np.sqrt(covariances.diagonal(axis1=1, axis2=2)) * cloud.scales
    ladder = Ladder(bandwidths, norms, norms / (cloud.n * volume))
    table = ladder.table(bias, constant)
    index = int(np.argmin(table["criterion"]))
    critical, explosion = pco_explosion(ladder, plain, constant)

    covariance = covariances[index] * np.outer(cloud.scales, cloud.scales)
    baselines = {"silverman": classical.silverman(cloud)}
    if cloud.d == 1 and isinstance(found.plain, Spectrum):
        baselines["sheather-jones"] = classical.sheather_jones(cloud, found.plain)
    warnings, notes = _edges(found, index, cloud, options)
    use = answer.conventions(observed, kernel, covariance)
    return Report(
        "pco",
        "density",
        observed.n,
        ladder.fields(index) | {"bandwidth_matrix": covariance, "kernel": kernel.name, "use": use},
        critical,
        constant,
        table,
        index,
        {"method": "explosion", "stabilized": options.stabilize, "effective_n": cloud.n},
        estimate=Density(observed, kernel, covariance).estimate,
        charts=lambda: [ladder.criterion_chart(table["criterion"], index), explosion],
        assumed=answer.density_assumption(observed, kernel) + [f"{options.matrix} matrix"] * (cloud.d > 1),
        baselines={rule: answer.baseline(h) for rule, h in baselines.items()},
        warnings=answer.collinear_warnings(collinear) or warnings,
        notes=[*observed.data.doubts, *cloud.notes, *found.notes, *notes],
        shows_estimate=cloud.d <= 2,
    )


def _on_a_line(cloud: Cloud, kernel: Kernel, options: PcoOptions) -> Found:
    """Search the whole range of bandwidths, then ever more closely around the best."""
    own, one = np.unique(options.grid)[::-1] / cloud.scales, np.eye(1)
    finest = min([max(overfitting(kernel, cloud), cloud.steps[0] / 4), *own[-1:]])
    widest = max([cloud.widest, *own[:1]])
    plain = Spectrum.of(cloud, kernel, max(finest / RESOLVED, FINEST_SPACING), 7 * widest, one)
    spectrum = plain.stabilized(one) if options.stabilize else plain
    if len(own):
        return Found(plain, spectrum, one, own)

    def best(widths: Array) -> int:
        bias = np.array([spectrum.value(one * h * h) for h in widths])
        return int(np.argmin(bias + options.used_constant * kernel.roughness / (cloud.n * widths)))

    least = np.sqrt(floor_of(spectrum)[0, 0])
    widths = near = np.geomspace(widest, least, max(int(np.log(widest / least) / np.log(STEP)), 1) + 2)
    for _ in range(3):
        i = best(near)
        chosen, near = near[i], np.geomspace(near[max(i - 1, 0)], near[min(i + 1, len(near) - 1)], 21)
    widths[np.argmin(np.abs(np.log(widths / chosen)))] = chosen
    return Found(plain, spectrum, one, widths)


def _among_matrices(cloud: Cloud, observed: Observed, options: PcoOptions) -> Found:
    d, notes = cloud.d, []
    if options.matrix == "full" and np.isfinite([observed.lower, observed.upper]).any():
        raise InputError("reflection at `lower` or `upper` would tilt a full matrix; use `matrix=diagonal`")
    if d > 2 and options.stabilize:
        raise InputError(f"`stabilize` works in one and two dimensions, not in {d}")
    frame = np.linalg.cholesky(correlation(cloud) + 1e-9 * np.eye(d)) if options.matrix == "full" else np.eye(d)

    def search(comparison: Comparison) -> Array:
        return MatrixSearch(comparison, options.used_constant / cloud.n, frame, cloud.widest).best(options.matrix)

    plain: Comparison
    comparison: Comparison
    if d > 2:
        plain = comparison = Pairs.of(cloud, frame, options.seed)
        best = search(plain)
        if cloud.z.shape[1] > MOST_ROWS:
            text = f"The bias is estimated from {MOST_ROWS:,} rows drawn by `seed`, and the variance from all."
            notes.append(Message("subsampled", text))
    else:
        slant = frame if frame[1, 1] < 0.5 and cloud.steps.max() < 0.05 * frame[1, 1] else np.eye(d)
        spacing = cloud.n ** (-1 / 6) / 8
        for _ in range(4):  # until the answer is well above the grid's own spacing
            plain = Spectrum.of(cloud, GAUSSIAN, spacing, 4 * cloud.widest, slant)
            comparison = plain.stabilized(frame) if options.stabilize else plain
            best, spacing = search(comparison), spacing / 2.5
            if least_multiple(best, plain.finest) < 0.65:
                break
    least = min(least_multiple(best, floor_of(plain)), 1.0)
    step = np.log(STEP) * (1 if d == 2 else 2)
    return Found(
        plain, comparison, best, np.exp(step * np.arange(int(np.log(3) / step), np.log(least) / step - 1e-9, -1)), notes
    )


def _edges(found: Found, index: int, cloud: Cloud, options: PcoOptions) -> tuple[list[Message], list[Message]]:
    """Warnings and notes on a bandwidth at the end of what was tried."""
    if len(options.grid):
        return answer.edge_warnings(index == len(found.multiples) - 1, index == 0, own_grid=True), []
    chosen = found.multiples[index] ** 2 * found.direction
    smallest = least_multiple(chosen, found.plain.finest) > AT_FLOOR
    if least_multiple(chosen, found.plain.rounding) > AT_FLOOR:
        text = "The rounding is coarse for so many rows, so the bandwidth is the smallest that hides its steps."
        return [], [Message("rounded", text)]
    return answer.edge_warnings(smallest, np.sqrt(chosen.diagonal().max()) > 0.98 * cloud.widest, False), []
