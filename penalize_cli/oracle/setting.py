"""From the options and the data to experiments: the population, the family, its classes and the rules."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing, plural
from penalize_cli.families.catalogue import FAMILIES
from penalize_cli.families.partitions import EDGE, bin_counts, haar_edges, regular_edges
from penalize_cli.methods.prepare import arranged, usable
from penalize_cli.methods.slope_options import SlopeOptions
from penalize_cli.oracle import scenarios
from penalize_cli.oracle.balls import predictor_balls, series_balls
from penalize_cli.oracle.cells import Cells
from penalize_cli.oracle.classes import Classes
from penalize_cli.oracle.experiment import Experiment
from penalize_cli.oracle.options import KERNEL, KERNEL_RULES, THEOREM_RULES, OracleOptions
from penalize_cli.oracle.population import Population, of_rows, smoothed_bootstrap

DEFAULT_N = 1000
LEAST_ROWS = 40
POPULATION_ROWS = 5000
MOST_CLASSES = 100
NOT_NESTED = (
    "regular regressograms are not nested (3 bins cannot draw what 2 can), and Theorem 4 compares each class's "
    "best function with those inside it; pass `dyadic` or `family=haar`, or `rules=uniform` for Theorem 1"
)


def prepared(sample: Data, options: OracleOptions) -> tuple[Data, OracleOptions]:
    """A file's rows in their roles, with the family, the loss and the size of a draw settled."""
    columns, family, loss = (*sample.x, *sample.y), options.family, options.loss
    if family == "changepoints":
        raise InputError("a series' rows cannot be drawn one by one; audit changepoints with `scenario=steps`")
    if family == KERNEL or (family is None and (len(columns) == 1 or set(options.rules) & set(KERNEL_RULES))):
        family, sample = KERNEL, arranged(sample, "histogram")[1]
    else:
        levels = np.unique(columns[-1].values[np.isfinite(columns[-1].values)])
        if family is None and len(columns) == 2 and len(levels) == 2 and loss != "squared":
            family = "haar"
        family, sample = arranged(sample, family)
        if sample.y and len(levels) == 2 and (loss or ("exponential" if family in ("haar", "regressogram") else "")):
            loss = loss or "exponential"
        if sample.y and len(levels) == 2 and (loss == "exponential" or sample.y[0].kind == "text"):
            signs = np.where(np.isin(sample.y[0].values, levels), np.sign(sample.y[0].values - levels.mean()), np.nan)
            sample = replace(sample, y=(Column(sample.y[0].name, signs),))
        elif loss == "exponential":
            raise InputError(f'`loss=exponential` needs two classes in "{columns[-1].name}", not {len(levels):,}')
    sample = usable(sample, FAMILIES.get(family, FAMILIES["histogram"]))
    if sample.n < LEAST_ROWS and not options.n:
        raise InputError(f"too few rows: {sample.n}, and drawing samples from them needs at least {LEAST_ROWS}")
    sizes = options.n or [min(sample.n // 2 if sample.y else sample.n, DEFAULT_N)]
    return sample, replace(options, family=family, loss=loss, n=sizes)


def experiments(sample: Data | None, options: OracleOptions) -> list[Experiment]:
    """One for each `n`, the smallest first."""
    sizes, population = sorted(set(options.n)) or [DEFAULT_N], None
    if sample is not None:
        most = max(POPULATION_ROWS, 5 * sizes[-1])
        population = of_rows(sample, most, options.seed) if sample.y else smoothed_bootstrap(sample)
    return [_experiment(population, n, options) for n in sizes]


def _experiment(population: Population | None, n: int, options: OracleOptions) -> Experiment:
    name = options.scenario or ""
    family = options.family or scenarios.FAMILY_OF.get(name, KERNEL)
    # Past about √n / 3 functions, a sample's Gram matrix strays so far that the constant must be huge.
    size = min(options.max_dim or max(4, min(round(np.sqrt(n) / 3), 60)), MOST_CLASSES, n // 3)
    partitions = _partitions(family, size, options)
    population = population or scenarios.scenario(name, n, np.concatenate([np.empty(0), *partitions]) + EDGE)
    population = _under_loss(population, family, options)
    classes = _classes(population, family, size, partitions)
    slope = SlopeOptions(
        family=None if family == KERNEL else family, max_dim=options.max_dim, seed=options.seed, dyadic=options.dyadic
    )
    experiment = Experiment(population, n, slope, [], classes, options.tail)
    nested = family != "regressogram" or options.dyadic
    theorems = [] if classes is None else ["bartlett"] * nested + ["uniform"]
    others = list(KERNEL_RULES) if family == KERNEL else experiment.listed(0).rules
    return replace(experiment, rules=_rules(theorems + others, family, options)).calibrated(theorems, options)


def _under_loss(population: Population, family: str, options: OracleOptions) -> Population:
    kind = FAMILIES[family].kind if family != KERNEL else "density"
    fitting = {"regression": ["predictors", "curve"][: 1 + (len(population.nodes.x) == 1)], "series": ["series"]}
    if kind not in fitting.get(population.kind, ["density", "clusters"]):
        raise InputError(f"`family={family}` does not fit the {population.kind} of {population.name}; leave it out")
    if options.loss == "exponential" and options.scenario not in (None, "classification"):
        raise InputError("`loss=exponential` needs labels of two classes, as in `scenario=classification`")
    if options.sweep and family == KERNEL:
        raise InputError("`sweep` is for the families of slope; for a kernel, see pco `plot`")
    return replace(population, loss=options.loss or population.loss)


def _partitions(family: str, size: int, options: OracleOptions) -> list[Array]:
    if family == "regressogram":
        return [regular_edges(count) for count in bin_counts(size, options.dyadic).tolist()]
    return [haar_edges(count) for count in range(1, size + 1)] if family == "haar" else []


def _classes(population: Population, family: str, size: int, partitions: list[Array]) -> Classes | None:
    """The classes whose suprema are known exactly, if the family has such."""
    if partitions:
        noun = "Haar function" if family == "haar" else "bin"
        return Cells(population, partitions, [plural(len(edges), noun) for edges in partitions])
    if population.loss == "squared" and family in ("polynomial", "cosine", "fourier"):
        return series_balls(family, population, size)
    return predictor_balls(population, size) if population.loss == "squared" and family == "nested" else None


def _rules(applicable: list[str], family: str, options: OracleOptions) -> list[str]:
    if family == "regressogram" and not options.dyadic and (not options.rules or "bartlett" in options.rules):
        raise InputError(NOT_NESTED)
    if options.constant is not None and not set(applicable) & set(THEOREM_RULES):
        raise InputError(f"`constant` sets the constant of Bartlett's penalty, which {family} does not have")
    for rule in options.rules:
        if rule not in applicable:
            why = " (the theorems need nested classes whose suprema are known exactly)" * (rule in THEOREM_RULES)
            raise InputError(f"`rules={rule}` does not apply to {family} here{why}; choose from {listing(applicable)}")
    return list(dict.fromkeys(options.rules)) or applicable
