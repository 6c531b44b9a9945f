"""The terms of an additive model. It starts small, and grows where its terms are full or its residuals ask for it."""

from collections.abc import Sequence
from itertools import islice, product

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.regression.solvers.additive.pairs import promising, surface
from penalize_cli.regression.solvers.additive.smooths import Smooths
from penalize_cli.terms.calendar import Cycle
from penalize_cli.terms.factor import Factor
from penalize_cli.terms.line import Line
from penalize_cli.terms.periodic import Harmonics, seasonal
from penalize_cli.terms.ranks import Ranks
from penalize_cli.terms.splines import Spline
from penalize_cli.terms.surface import Surface
from penalize_cli.terms.term import Term

MOST_COEFFICIENTS = 2000  # each of about fifty updates inverts a matrix of this size
DENSE_LEVELS = 250  # a factor with more is backfitted
KNOTS = 10  # that a curve starts with; a term's functions are tripled while they hold it back
HARMONICS = 6
COSINES = 12
MOST_KNOTS = 160
MOST_PRODUCTS = 270
KNOT_ROWS = 20  # past the first tripling, each knot needs this many rows
FULL = 0.7  # of its functions: a curve that uses more is limited by their count, and not by its shrinkage
SKEWED = 0.95  # a variable that is less correlated with its ranks also gets a term in those
BY_CHANCE = 4.5  # standard deviations of a χ² on 20 or more cells, which chance passes about once in 2,000
ROUNDS = 3  # of the search for pairs
PAIRS = 8  # that a round tries
MOST_MARGINS = 100
PILOT = 8000
ROWS = 20_000  # on which pairs are sought; one that they miss is too slight to matter


def is_idle(column: Column) -> bool:
    """Whether it is constant, or a text of its own in each row."""
    return np.ptp(column.values) == 0 or (column.kind == "text" and np.bincount(column.values.astype(int)).max() == 1)


class Search:
    """`smooths` is the fit of the `terms` and the `large` factors."""

    def __init__(
        self, data: Data, named: Sequence[tuple[int, int]] = (), finds_pairs: bool = False, room: float = np.inf
    ) -> None:
        self.data = data
        self.room = min(MOST_COEFFICIENTS / data.loss.width, 3 * data.size, room)
        self.sample = data.take(evenly(data.n, ROWS)).matrix
        self.ordered = dict[int, Array]()
        self.terms = list[Term]()
        self.large = list[Factor]()
        self.prices = dict[tuple[int, ...], float]()  # of pairs, by their variables; other terms have none
        self._add_main_effects()
        self.margins = self._margins() if named or finds_pairs else []
        self.tried = set[frozenset[int]]()  # pairs of margins, by their identities
        for pair in named:
            self._add_named(pair)
        if data.n > 5 * PILOT:  # what a sample shows to need more functions spares all the rows a fit
            self._refit(data.take(evenly(data.n, PILOT)))
            self._grow()
            self._refit(data, self.smooths)
        else:
            self._refit(data)
        self._grow()
        if finds_pairs:
            self._find_pairs()
            self._grow()

    @property
    def size(self) -> int:
        return sum(map(len, self.terms))

    def _refit(self, rows: Data, start: Smooths | None = None) -> None:
        prices = [self.prices.get(term.variables, 0) for term in self.terms]
        self.smooths = Smooths(rows, list(self.terms), self.large, prices, start)

    def _add_main_effects(self) -> None:
        data = self.data
        factors = []
        for j, column in enumerate(data.x):
            if is_idle(column):
                continue
            if column.kind == "text":
                factors.append(Factor(j, len(column.levels)))
                continue
            self.ordered[j] = np.sort(column.values)
            self.terms.append(Line.of(j, self.ordered[j], reaches=not data.is_curve))
            self.terms += [seasonal(j, cycle, HARMONICS) for cycle in Cycle.each_of(column)]
        if not self.terms and not factors:
            raise InputError("every predictor is constant, or an identifier; choose others with `x`")
        curved = [term for term in self.terms if isinstance(term, Line) and self._most_knots(term) > 2]
        if (self.size + len(curved)) * data.loss.width > MOST_COEFFICIENTS:
            raise InputError(
                f"{len(data.x):,} predictors are too many for additive, which takes {MOST_COEFFICIENTS:,} "
                "coefficients and needs two for a curve, in each class; name fewer, or try `family=lasso`"
            )
        for factor in sorted(factors, key=len):
            is_small = len(factor) <= min(DENSE_LEVELS, data.size / 2, self.room / 2 - self.size)
            (self.terms if is_small or len(factor) == 2 else self.large).append(factor)
        spare = min(self.room, MOST_COEFFICIENTS / 3) - self.size  # that the curves share; the rest is to grow into
        knots = int(np.clip(spare / max(len(curved), 1) + 2, 3, KNOTS))
        for line in curved:
            ordered = self.ordered[line.variable]
            self.terms.append(Spline.of(line, ordered, knots))
            is_skewed = np.corrcoef(line.standardised(ordered), np.arange(data.n))[0, 1] < SKEWED
            if is_skewed and knots > 3:
                self.terms.append(Ranks.of(line.variable, ordered, COSINES * knots // KNOTS))

    def _most_knots(self, line: Line) -> int:
        distinct = len(run_starts(line.standardised(self.ordered[line.variable])))
        return min(MOST_KNOTS, max(3 * KNOTS, self.data.size // KNOT_ROWS), distinct)

    def _grow(self) -> None:
        """Until no term is held back by its count of functions, or each has the most that it may."""
        gain = (self.data.n / self.smooths.data.n) ** 0.25  # in a spline's degrees of freedom, from a sample to all
        while True:
            size = self.size
            self.misfits = {term.line.variable: self._misfit(term) for term in self.terms if isinstance(term, Spline)}
            for i, term in enumerate(self.terms):
                larger = self._larger(term, gain * self.smooths.freedom[i + 1] / self.data.loss.rank / len(term))
                if 0 < len(larger) - len(term) <= self.room - self.size:
                    self.terms[i] = larger
            if self.size == size:
                return
            self._refit(self.smooths.data, self.smooths)

    def _larger(self, term: Term, used: float) -> Term:
        """A surface is full sooner than a curve: its functions fade more slowly, and it has two directions to fill."""
        if isinstance(term, Spline) and (used > FULL or self.misfits[term.line.variable]):
            knots = min(3 * len(term.curvature.knots), self._most_knots(term.line))
            return Spline.of(term.line, self.ordered[term.line.variable], knots)
        if isinstance(term, Harmonics) and used > FULL:
            return Harmonics(term.variable, term.cycle, min(3 * term.count, MOST_KNOTS // 2))
        if isinstance(term, Surface) and used > FULL**2:
            return surface(term.first, term.second, self.sample, min(3 * len(term), MOST_PRODUCTS))
        return term

    def _misfit(self, spline: Spline) -> float:
        """The share of the residuals that is a pattern in cells finer than the knots; 0 if chance explains it."""
        smooths = self.smooths
        j = spline.line.variable
        if smooths.fit.deviance <= 1e-12 * smooths.response.null_deviance:
            return 0.0
        # A cell needs the information of about 10 coin flips for its score to be near Gaussian.
        count = int(min(10 * len(spline.curvature.knots), smooths.newton.response.informative(smooths.fit.mean) / 10))
        edges = np.unique(self.ordered[j][evenly(self.data.n, count + 1)])[1:-1]
        cell = np.searchsorted(edges, smooths.data.x[j].values)
        statistic = 0.0
        for score, weight in zip(smooths.scores.T, smooths.weights.T, strict=True):
            variances = np.maximum(np.bincount(cell, score**2), np.bincount(cell, weight))  # larger where the noise is
            statistic += np.sum(np.bincount(cell, score) ** 2 / variances.clip(1e-300))
        spare = max((len(edges) + 1) * self.data.loss.width - smooths.freedom_of(j), 1)
        return (statistic - spare) / smooths.data.size if statistic - spare > BY_CHANCE * np.sqrt(2 * spare) else 0.0

    def _margins(self) -> list[Term]:
        """The terms that a surface may multiply: each number's ranks, each factor, and each cycle of a date."""
        margins: list[Term] = [Ranks.of(j, ordered, 2 * COSINES) for j, ordered in self.ordered.items()]
        for term in [*self.terms, *self.large]:
            if isinstance(term, Factor) and len(term) == 2:  # one contrast does for both levels
                margins.append(Ranks.of(term.variable, np.sort(self.data.x[term.variable].values), 1))
            elif isinstance(term, Harmonics) or (isinstance(term, Factor) and len(term) <= DENSE_LEVELS):
                margins.append(term)
        return margins

    def _add_named(self, pair: tuple[int, int]) -> None:
        sides = [[margin for margin in self.margins if margin.variables == (j,)] for j in pair]
        for j, side in zip(pair, sides, strict=True):
            if not side:
                name = self.data.x[j].name
                raise InputError(f'`pairs` cannot take "{name}": it is constant, or has over {DENSE_LEVELS} levels')
        for first, second in product(*sides):
            if first is not second and frozenset([id(first), id(second)]) not in self.tried:
                self._add_surface(surface(first, second, self.sample), 0)
        if self.size * self.data.loss.width > MOST_COEFFICIENTS:
            raise InputError(f"`pairs` needs over {MOST_COEFFICIENTS:,} coefficients, the limit; name fewer")

    def _add_surface(self, term: Surface, price: float) -> None:
        self.terms.append(term)
        self.prices[term.variables] = price
        self.tried.add(frozenset([id(term.first), id(term.second)]))

    def _find_pairs(self) -> None:
        """A pair pays twice the log of their count. A test that shows a third of that earns a trial."""
        margins = sorted(self.margins, key=lambda margin: -self.smooths.freedom_of(*margin.variables))[:MOST_MARGINS]
        if len(margins) < 2:
            return
        price = 2 + 2 * np.log(len(margins) * (len(margins) - 1) / 2)
        rows = evenly(self.data.n, ROWS)
        for _ in range(ROUNDS):
            smooths = self.smooths
            found = promising(margins, self.tried, self.sample, smooths.scores[rows], smooths.weights[rows], price / 3)
            kept = set(map(id, smooths.kept))
            self.terms = [term for term in self.terms if id(term) in kept or not isinstance(term, Surface)]
            tried = len(self.tried)
            for term in islice(found, PAIRS):
                if self.size + len(term) <= self.room:
                    self._add_surface(term, price)
            if len(self.tried) == tried:
                self.terms = list(smooths.terms)
                return
            self._refit(self.data, smooths)
