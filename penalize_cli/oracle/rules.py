"""The rules under audit, and their risks on a draw. Each runs the selector that users run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.folds import FOLDS, Folds
from penalize_cli.density.bandwidths import DensityFit
from penalize_cli.methods.bandwidths import select_lepski, select_pco
from penalize_cli.methods.prepare import usable
from penalize_cli.methods.slope import calibrated, select_model
from penalize_cli.models.model import Model
from penalize_cli.models.path import ModelPath
from penalize_cli.oracle.population import Population
from penalize_cli.regression.cross_validation import cross_validated
from penalize_cli.selection.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.family import Family
from penalize_cli.selection.frontier import frontier_of
from penalize_cli.selection.regression import Regression
from penalize_cli.selection.result import Averaged, Selection
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.terms.binning import linear_bins

KERNEL = "kernel"  # the family of kernel densities
ADAPTIVE = "pco-adaptive"
FORMULAS = ("silverman", "sheather-jones")
KERNEL_RULES = ("pco", "pco-stabilized", "lepski", *FORMULAS, ADAPTIVE)
COARSE = 50  # bandwidths across the grid's whole range, at most 19% apart
FINE = np.geomspace(0.85, 1.18, 13)  # times the best of those: 3% apart, which leaves the least error within 0.1%
ALONE = "slope-no-average"
MULTIPLES = np.array([0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4])
PILOT_DRAWS = 15  # the median of their λ̂ varies a third as much as one λ̂
LINEAR_SHAPES = ("D", "2 Tr A − Tr AᵀA")


class Sweep(NamedTuple):
    """The explosion is seen by setting λ, in `MULTIPLES` of the minimal one, instead of estimating it."""

    minimal: float | None  # λ*, where theory gives it
    median: float  # of λ̂

    @classmethod
    def of(cls, pilots: Sequence[Selection], dispersion: float | None) -> "Sweep":
        """λ* is the dispersion over n, for lists that were not searched for in y. `additive` tunes each term on it."""
        is_linear = pilots[0].path.shapes.name in LINEAR_SHAPES and pilots[0].family != "additive"
        median = float(np.median([pilot.calibration.constant for pilot in pilots]))
        return cls(dispersion / pilots[0].data.n if dispersion and is_linear else None, median)

    @property
    def unit(self) -> float:
        return self.minimal or self.median


def applicable_rules(selection: Selection | Averaged) -> list[str]:
    if isinstance(selection, Averaged):
        return ["slope", ALONE]
    rules = ["slope", *selection.path.criteria]
    return [*rules, "cv"] if selection.regression else rules


def textbook(sample: Data, options: SlopeOptions) -> Selection | Averaged:
    """On the rows as they come."""
    noise = "constant" if sample.x and sample.y else options.noise  # only a regression takes the option
    return select_model(replace(sample, group=None), replace(options, noise=noise))


def select_by(rule: str, sample: Data, options: SlopeOptions) -> Selection | Averaged:
    if rule in ("slope", ALONE):
        return select_model(sample, replace(options, average=rule == "slope"))
    selection = textbook(sample, replace(options, cv=FOLDS if rule == "cv" else None))
    assert isinstance(selection, Selection)
    path = selection.path
    index = selection.baselines[rule]
    calibration = replace(selection.calibration, index=index, penalty=path.criteria[rule] - path.contrast)

    def model() -> Model:
        assert path.model
        return Model.of(selection.family, path.labels[index], selection.data, path.model(index))

    notes = [doubt for doubt in (*selection.data.doubts, *path.doubts) if not doubt.is_warning]
    return replace(selection, calibration=calibration, model=model, doubts=notes, regression=None)


def list_risks(
    population: Population, draw: Data, options: SlopeOptions, rules: Sequence[str], sweep: Sweep | None
) -> dict[str, Array]:
    """Each rule's excess risk, and as "oracle" the least in the textbook's list, or in all the lists of an average."""
    slope = select_model(draw, options) if {"slope", ALONE} & set(rules) else None
    regression = slope.regression if slope else None
    names = {column.name for column in (regression.data if regression else population.nodes).x}  # but for a group
    nodes = population.nodes.matrix[:, [column.name in names for column in population.nodes.x]]
    risks = {"slope": population.excess(regression.fit.function(nodes))} if regression else {}
    if isinstance(slope, Averaged):
        parts = slope.ensemble.parts
        lists = [part.path.values(nodes) if part.path else part.function(nodes)[None] for part in parts]
        oracle = population.excess(np.concatenate(lists)).min()
        return risks | {ALONE: population.excess(parts[0].function(nodes)), "oracle": oracle}
    family = FAMILIES[str(options.family)]
    rows = replace(slope.data if slope else usable(draw, family, options), group=None)
    rows = rows.sorted() if rows.is_curve and rows.y else rows
    is_textbook = not (regression and _allows_for_noise(regression))
    path = slope.path if slope and is_textbook else _textbook_list(family, rows, options)
    if "cv" in rules:
        path = cross_validated(path, family, rows, Folds.of(rows, seed=options.seed), options)
    excess = population.excess(path.values(nodes))
    risks["oracle"] = excess.min()
    if slope and not regression:
        risks["slope"] = excess[slope.index]
    if sweep or set(rules) & set(path.criteria):
        listed = frontier_of(path).eligible
        risks |= {rule: excess[listed[criterion[listed].argmin()]] for rule, criterion in path.criteria.items()}
    if sweep:  # at each λ, the complexity and the risk that the minimal shape selects; the risk for any other final one
        minimal = path.shapes.minimal
        shapes = np.array([minimal] if np.array_equal(minimal, path.shapes.final) else [minimal, path.shapes.final])
        criteria = path.contrast[listed] + sweep.unit * MULTIPLES[:, None, None] * shapes[:, listed]
        selected = listed[criteria.argmin(axis=2).T]
        risks["sweep"] = np.vstack([path.complexity[selected[0]], excess[selected]])
    return risks


def _textbook_list(family: Family, rows: Data, options: SlopeOptions) -> ModelPath:
    """One that is at its longest from the start needs no calibration to tell whether it should grow."""
    size = options.max_dim or rows.size // family.rows_each
    if size <= family.start and not family.takes_folds:
        return family.build(rows, max(2, min(size, rows.size, options.max_dim or family.cap)), options)
    return calibrated(family, rows, options)[0]


def _allows_for_noise(regression: Regression[Any]) -> bool:
    rows = regression.fit.rows
    return bool(rows.n < regression.data.n or rows.weights or rows.group or regression.noise.rho)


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
