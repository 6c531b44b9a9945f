"""The rules under audit. Each runs the code that users run, and is scored on the population."""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.families.catalogue import FAMILIES
from penalize_cli.methods.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.methods.lepski import select_lepski
from penalize_cli.methods.pco import select_pco
from penalize_cli.methods.slope import calibrated
from penalize_cli.methods.slope_options import SlopeOptions
from penalize_cli.models.path import ModelPath
from penalize_cli.oracle.population import Population
from penalize_cli.report.bandwidths import bandwidth_report
from penalize_cli.report.content import Report
from penalize_cli.selection.calibrate import Calibration
from penalize_cli.terms.binning import linear_bins

FOLDS = 5


@dataclass(frozen=True)
class Listed:
    """A family's list on one sample."""

    sample: Data
    options: SlopeOptions
    candidates: ModelPath
    found: Calibration

    @classmethod
    def of(cls, sample: Data, options: SlopeOptions) -> "Listed":
        return cls(sample, options, *calibrated(FAMILIES[options.family or ""], _varying(sample), options))

    @property
    def rules(self) -> list[str]:
        return ["slope", *self.candidates.criteria, *["cv"] * bool(self.sample.x and self.sample.y)]

    def criterion(self, rule: str) -> Array:
        if rule == "cv":
            return self.cross_validated(FOLDS)
        return self.candidates.contrast + self.found.penalty if rule == "slope" else self.candidates.criteria[rule]

    def select(self, rule: str) -> int:
        rows = self.found.frontier.eligible
        return self.found.index if rule == "slope" else int(rows[np.argmin(self.criterion(rule)[rows])])

    def risks(self, population: Population) -> Array:
        return population.excess(_predictions(self.candidates, population.nodes))

    def cross_validated(self, folds: int) -> Array:
        """Each fold builds its own list, whose member of the nearest complexity stands in for ours."""
        family, complexity = FAMILIES[self.options.family or ""], self.candidates.complexity
        part, errors = (np.random.default_rng(self.options.seed).permutation(self.sample.n) % folds, 0 * complexity)
        for k in range(folds):
            train, test = (self.sample.take(np.flatnonzero((part == k) == held)) for held in (False, True))
            others = family.build(
                _varying(train), int(np.clip(complexity.max(), 2, train.n)), replace(self.options, max_dim=None)
            )
            with np.errstate(over="ignore", invalid="ignore"):
                squares = np.sum((_predictions(others, test) - test.y[0].values) ** 2, axis=1)
            errors = errors + squares[np.abs(others.complexity - complexity[:, None]).argmin(axis=1)]
        return np.where(np.isnan(errors), np.inf, errors) / self.sample.n


def _varying(sample: Data) -> Data:
    if any(np.ptp(column.values) == 0 for column in (*sample.y, *sample.x[: len(sample.x) == 1])):
        raise InputError("a column is constant in it, or in a fold of it, since nearly all its values are the same")
    return sample


def _predictions(candidates: ModelPath, points: Data) -> Array:
    return candidates.values(points.matrix)


def kernel_selection(rule: str, sample: Data) -> Report:
    """The run whose answer, or one of whose baselines, is the rule's."""
    if rule == "lepski":
        return bandwidth_report(select_lepski(sample, LepskiOptions()))
    return bandwidth_report(select_pco(sample, PcoOptions(stabilize=rule == "pco-stabilized")))


def kernel_bandwidths(rules: list[str], sample: Data) -> list[float]:
    runs = {rule: kernel_selection(rule, sample) for rule in rules if rule.startswith(("pco", "lepski"))}
    baselines = (next(iter(runs.values()), None) or kernel_selection("pco", sample)).baselines
    return [(runs[rule].selected if rule in runs else baselines[rule])["bandwidth"][0] for rule in rules]


def kernel_risks(population: Population, sample: Data, widths: list[float]) -> tuple[Array, float]:
    """The integrated squared error of each Gaussian kernel estimate, and the least of any bandwidth."""
    grid, spacing = population.nodes.x[0].values, population.weights[0]
    t, cells = 2 * np.pi * np.fft.rfftfreq(len(grid), spacing), len(grid)
    counts = linear_bins((sample.matrix.T - grid[0]) / spacing, np.full(sample.n, 1 / sample.n), [cells])
    empirical = np.fft.rfft(counts) / np.sinc(t * spacing / (2 * np.pi)) ** 2
    true, power = np.fft.rfft(population.truth) * spacing, np.abs(empirical) ** 2
    cross, whole = (empirical * true.conj()).real, spacing * population.truth @ population.truth

    def errors(widths: Array) -> Array:
        smooth = np.exp(np.maximum(-0.5 * (widths[:, None] * t[1:]) ** 2, -300))
        return whole + (2 * (smooth**2 @ power[1:] - 2 * smooth @ cross[1:]) - 1) / (cells * spacing)

    tried = np.geomspace(1.5 * spacing, cells * spacing / 8, 50)
    best = tried[errors(tried).argmin()]
    risks = errors(np.array(widths))
    return risks, min(errors(best * np.geomspace(0.85, 1.18, 13)).min(), risks.min())
