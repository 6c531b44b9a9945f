"""The rules that choose a bandwidth, scored by their integrated squared error."""

from collections.abc import Sequence

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.density.bandwidths import DensityFit
from penalize_cli.methods.bandwidths import select_lepski, select_pco
from penalize_cli.oracle.population import Population
from penalize_cli.selection.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection
from penalize_cli.terms.binning import linear_bins

KERNEL = "kernel"  # the family of kernel densities
ADAPTIVE = "pco-adaptive"
FORMULAS = ("silverman", "sheather-jones")
KERNEL_RULES = ("pco", "pco-stabilized", "lepski", *FORMULAS, ADAPTIVE)
COARSE = 50  # bandwidths across the grid's whole range, at most 19% apart
FINE = np.geomspace(0.85, 1.18, 13)  # times the best of those: 3% apart, which leaves the least error within 0.1%


def select_bandwidth(rule: str, sample: Data) -> BandwidthSelection:
    """The run whose answer, or one of whose baselines, is the rule's."""
    if rule == "lepski":
        return select_lepski(sample, LepskiOptions())
    return select_pco(sample, PcoOptions(stabilize=rule == "pco-stabilized", adaptive=rule == ADAPTIVE))


def kernel_risks(population: Population, draw: Data, rules: Sequence[str]) -> dict[str, float]:
    """The error of each rule's estimate, and as "oracle" the least of any one bandwidth."""
    runs = {rule: select_bandwidth(rule, draw) for rule in [rule for rule in rules if rule not in FORMULAS] or ["pco"]}
    bandwidths = {**next(iter(runs.values())).baselines} | {rule: run.bandwidth for rule, run in runs.items()}
    errors, least = _errors(population, draw, np.array([bandwidths[rule][0] for rule in rules]))
    risks = dict(zip(rules, errors, strict=True), oracle=least)
    if ADAPTIVE in runs and isinstance(fit := runs[ADAPTIVE].fit, DensityFit):
        risks[ADAPTIVE] = population.excess(fit.density(population.nodes.matrix))
    return risks


def _errors(population: Population, draw: Data, bandwidths: Array) -> tuple[Array, float]:
    """By Parseval's identity, on the population's grid."""
    grid = population.nodes.x[0].values
    spacing = population.weights[0]
    t = 2 * np.pi * np.fft.rfftfreq(len(grid), spacing)
    cells = len(grid)
    counts = linear_bins((draw.matrix.T - grid[0]) / spacing, np.full(draw.n, 1 / draw.n), [cells])
    empirical = np.fft.rfft(counts) / np.sinc(t * spacing / (2 * np.pi)) ** 2
    true = np.fft.rfft(population.truth) * spacing
    power = np.abs(empirical) ** 2
    cross = (empirical * true.conj()).real
    whole = spacing * population.truth @ population.truth

    def errors(h: Array) -> Array:
        smooth = np.exp(np.maximum(-0.5 * (h[:, None] * t[1:]) ** 2, -300))  # subnormal numbers are slow
        return whole + (2 * (smooth**2 @ power[1:] - 2 * smooth @ cross[1:]) - 1) / (cells * spacing)

    coarse = np.geomspace(1.5 * spacing, cells * spacing / 8, COARSE)
    risks = errors(bandwidths)
    return risks, min(errors(coarse[errors(coarse).argmin()] * FINE).min(), risks.min())
