"""From the options and the data to experiments: the population, the family, its classes and the rules."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing
from penalize_cli.losses import BINOMIAL
from penalize_cli.methods.prepare import ResponseOptions, arranged, usable
from penalize_cli.oracle.balls import Balls
from penalize_cli.oracle.cells import Cells
from penalize_cli.oracle.experiment import CALIBRATING, Experiment
from penalize_cli.oracle.losses import COUNTS, EXPONENTIAL, SQUARED, MarginLoss, Scoring
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.oracle.polytopes import Polytopes
from penalize_cli.oracle.population import Population, of_rows, smoothed_bootstrap
from penalize_cli.oracle.rules import KERNEL, KERNEL_RULES, PILOT_DRAWS, Sweep, applicable_rules, textbook
from penalize_cli.oracle.scenarios import FAMILY_OF, scenario
from penalize_cli.oracle.spaces import predictor_spaces, series_spaces
from penalize_cli.oracle.theorems import THEOREMS, Classes
from penalize_cli.regression.families.partitions import EDGE, bin_counts, haar_edges, regular_edges
from penalize_cli.selection.catalogue import METHODS
from penalize_cli.selection.family import Averaging
from penalize_cli.selection.result import Selection
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.terms.bases import RECURRENCES

DEFAULT_N = 1000
LEAST_ROWS = 40  # half of them make the smallest draw
POPULATION_ROWS = 5000  # or five times a draw, which then repeats under a tenth of its rows
MOST_CLASSES = 100  # a draw costs the fourth power of their number
MOST_POLYTOPES = 30  # or its cube, in Newton steps
MOST_REFITTED = 30  # curves that each need their own iterations: the 150 of `slope` take 20 times as long
STEPS = {"haar": "Haar function", "regressogram": "bin"}  # the families of step functions, and what they count
NOT_NESTED = (
    "regular regressograms are not nested (3 bins cannot draw what 2 can), and Theorem 4 compares each class's "
    "best function with those inside it; pass `dyadic` or `family=haar`, or `rules=uniform` for Theorem 1"
)


def prepared(sample: Data, options: OracleOptions) -> tuple[Data, OracleOptions]:
    """A file's rows in their roles, with the family, the loss and the size of a draw settled."""
    columns = (*sample.x, *sample.y)
    family = options.family
    loss = options.asked_loss
    if family == "changepoints":
        raise InputError("a series' rows cannot be drawn one by one; audit changepoints with `scenario=steps`")
    if family == KERNEL or (family is None and (len(columns) == 1 or set(options.rules) & set(KERNEL_RULES))):
        family = KERNEL
        sample = arranged(sample, "histogram")[1]
    else:
        levels = np.unique(columns[-1].values[np.isfinite(columns[-1].values)])
        steps = len(columns) == 2 and len(levels) == 2 and loss in (None, EXPONENTIAL)
        family, sample = arranged(sample, family or ("haar" if steps else None))
        if sample.y and len(levels) == 2:
            loss = loss or (EXPONENTIAL if family in STEPS else None)
            sample = _two_classes(sample, levels, loss, family)
        elif sample.y and isinstance(loss, MarginLoss):
            has = f'"{columns[-1].name}" has {len(levels):,} values'
            raise InputError(f"the {loss.name} loss needs two classes, but {has}; name the response with `y`")
    if not sample.y and loss not in (None, SQUARED):
        raise InputError("a density is scored by its squared error; leave out `loss` and `likelihood`, or name `y`")
    response = ResponseOptions(likelihood=(loss or SQUARED).law.name)
    sample = usable(sample, METHODS.get(family, METHODS["histogram"]), response)
    if sample.n < LEAST_ROWS and not options.n:
        raise InputError(f"too few rows: {sample.n}, and drawing samples from them needs at least {LEAST_ROWS}")
    sizes = options.n or [min(sample.n // 2 if sample.y else sample.n, DEFAULT_N)]
    return sample, replace(options, family=family, loss=(loss or SQUARED).name, n=sizes)


def _two_classes(sample: Data, levels: Array, loss: Scoring | None, family: str) -> Data:
    """With y written as the loss has its labels. The squared loss takes numbers as they are."""
    (y,) = sample.y
    if loss is None and METHODS[family].takes(BINOMIAL) and (y.kind == "text" or levels.tolist() == [0, 1]):
        sample = sample.noting(note("other-likelihood.audit", column=y.name))
    if y.kind != "text" and not isinstance(loss, MarginLoss):
        return sample
    if y.kind == "text":
        levels = np.array(sorted(levels, key=lambda code: y.levels[int(code)]))
    values = np.select([y.values == level for level in levels], (loss or SQUARED).labels, np.nan)
    return replace(sample, y=(Column(y.name, values),))


def experiments(sample: Data | None, options: OracleOptions) -> list[Experiment]:
    """One for each `n`, the smallest first."""
    sizes = sorted(set(options.n)) or [DEFAULT_N]
    population = None
    if sample is not None:
        loss = options.asked_loss or SQUARED
        most = max(POPULATION_ROWS, 5 * sizes[-1])
        population = of_rows(sample, loss, most, options.seed) if sample.y else smoothed_bootstrap(sample)
    return [_with_rules(_experiment(population, n, options), options) for n in sizes]


def _experiment(population: Population | None, n: int, options: OracleOptions) -> Experiment:
    name = options.scenario or ""
    family = options.family or FAMILY_OF.get(name, KERNEL)
    # Past about √n / 3 functions, a sample's Gram matrix strays so far that the constant must be huge.
    size = min(options.max_dim or max(4, min(round(np.sqrt(n) / 3), 60)), MOST_CLASSES, n // 3)
    partitions = _partitions(family, size, options.dyadic)
    population = population or scenario(name, n, np.concatenate([np.empty(0), *partitions]) + EDGE, options.asked_loss)
    _require_fitting(population, family)
    classes = _classes(population, family, size, partitions)
    max_dim = options.max_dim
    if not max_dim and population.loss.law != SQUARED.law and family in (*RECURRENCES, "spline"):
        max_dim = min(MOST_REFITTED, n // 2)
        population = replace(population, doubts=[*population.doubts, note("list-cut", size=max_dim)])
    slope = SlopeOptions(
        family=None if family == KERNEL else family,
        likelihood=population.loss.law.name,
        max_dim=max_dim,
        seed=options.seed,
        dyadic=options.dyadic,
        noise=options.noise,
    )
    population = population.on_nodes() if isinstance(classes, Polytopes) else population
    return Experiment(population, n, slope, classes, options.tail)


def _require_fitting(population: Population, family: str) -> None:
    kind = METHODS[family].kind if family != KERNEL else "density"
    likelihood = population.loss.law.name
    suits = {"predictors": "regression", "curve": "regression", "clusters": "density"}.get(kind, kind)
    if suits != population.kind or (kind == "curve" and len(population.nodes.x) > 1):
        raise InputError(f"`family={family}` does not fit the {population.kind} of {population.name}; leave it out")
    if family != KERNEL and not METHODS[family].takes(population.loss.law):
        raise InputError(f"{family} cannot take the {likelihood} likelihood; pass `loss=squared` or another `family`")


def _partitions(family: str, size: int, dyadic: bool) -> list[Array]:
    if family == "regressogram":
        return [regular_edges(count) for count in bin_counts(size, dyadic).tolist()]
    return [haar_edges(count) for count in range(1, size + 1)] if family == "haar" else []


def _classes(population: Population, family: str, size: int, partitions: list[Array]) -> Classes | None:
    """The classes on which the theorems can be checked, if the family and the loss have such."""
    loss = population.loss
    if loss is COUNTS or family not in (*STEPS, *RECURRENCES, "nested"):
        return None
    if partitions:
        return Cells(population, partitions, STEPS[family])
    size = min(size, MOST_POLYTOPES) if isinstance(loss, MarginLoss) else size
    spaces = predictor_spaces(population, size) if family == "nested" else series_spaces(family, population, size)
    return Polytopes(population, loss, spaces) if isinstance(loss, MarginLoss) else Balls(population, spaces)


def _with_rules(experiment: Experiment, options: OracleOptions) -> Experiment:
    """With the rules under audit, the constants of the theorems and the range of a sweep."""
    family = experiment.family
    classes = experiment.classes
    theorems = [] if classes is None else ["bartlett", "uniform"] if classes.exact else ["bartlett"]
    if theorems and family == "regressogram" and not options.dyadic:
        if "bartlett" in (options.rules or theorems):
            raise InputError(NOT_NESTED)
        theorems = ["uniform"]
    if options.constant is not None and not theorems:
        raise InputError(f"`constant` sets the constant of Bartlett's penalty, which {family} does not have here")
    if options.sweep and (family == KERNEL or isinstance(METHODS[family], Averaging)):
        raise InputError(f"`sweep` runs λ along one list of slope, and {family} is none; name another `family`")
    with experiment.fitting():
        count = 0 if family == KERNEL else PILOT_DRAWS if options.sweep else 1
        pilots = [textbook(experiment.draw(rep, CALIBRATING), experiment.slope) for rep in range(count)]
    applicable = [*theorems, *(applicable_rules(pilots[0]) if pilots else KERNEL_RULES)]
    for rule in options.rules:
        if rule not in applicable:
            why = " (its suprema cannot be computed on these classes)" if rule in THEOREMS else ""
            raise InputError(f"`rules={rule}` does not apply to {family} here{why}; choose from {listing(applicable)}")
    rules = list(dict.fromkeys(options.rules)) or applicable
    lists = [pilot for pilot in pilots if isinstance(pilot, Selection)]
    sweep = Sweep.of(lists, experiment.population.dispersion) if options.sweep else None
    constants = {}
    if classes:
        theorems = [rule for rule in rules if rule in theorems] or theorems[:1]
        constants = experiment.calibrate(classes, theorems, options.map)
        if options.constant is not None:
            constants[theorems[0]] = options.constant
    return replace(experiment, rules=rules, sweep=sweep, constants=constants)
