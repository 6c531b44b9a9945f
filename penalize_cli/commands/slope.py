"""`penalize slope`."""

from typing import Annotated

from penalize_cli.commands.shared import Count, Names, Shared, Text, option
from penalize_cli.errors import InputError

EXAMPLE = 'penalize slope sample_data/mcycle.csv --shape "D"'
FAMILY_HELP = (
    "table; polynomial, cosine, fourier, regressogram, piecewise-polynomial, spline, haar; histogram, "
    "cosine-density; nested, stepwise, lasso, tree; ridge, knn, kernel-ridge, nadaraya-watson, local-linear, "
    "smoothing-spline; changepoints; mixture. By default it is guessed from the columns."
)
METHOD_HELP = "consensus, jump, threshold, window, regression, ddse or residual."
TABLES, FAMILIES = "Tables of fitted models", "Options of one family"


def command(
    shared: Shared,
    family: Annotated[Text, option("--family", "F", FAMILY_HELP)] = None,
    shape: Annotated[Names, option("--shape", "EXPR", "The penalty's shape, in D and n; twice for two.")] = None,
    calibration: Annotated[str, option("--calibration", "M", METHOD_HELP)] = "consensus",
    max_dim: Annotated[Count, option("--max-dim", "N", "The largest candidate.")] = None,
    factor: Annotated[float, option("--factor", "F", "The final penalty over the minimal one.")] = 2.0,
    validate: Annotated[Text, option("--validate", "FILE", "Larger models to test the line on.", TABLES)] = None,
    n: Annotated[Count, option("--n", "N", "The sample size behind the table.", TABLES)] = None,
    contrast_column: Annotated[Text, option("--contrast-column", "COL", "The training loss.", TABLES)] = None,
    complexity_column: Annotated[Text, option("--complexity-column", "COL", "The dimension.", TABLES)] = None,
    model_column: Annotated[Text, option("--model-column", "COL", "The names.", TABLES)] = None,
    fit: Annotated[str, option("--fit", "F", "histogram: likelihood or least-squares.", FAMILIES)] = "likelihood",
    degree: Annotated[int, option("--degree", "N", "piecewise-polynomial: of each piece.", FAMILIES)] = 1,
    dyadic: Annotated[bool, option("--dyadic", None, "regressogram: 1, 2, 4, ... bins.", FAMILIES)] = False,
    kernel: Annotated[str, option("--kernel", "K", "kernel-ridge: laplacian or rbf.", FAMILIES)] = "laplacian",
    segment_model: Annotated[
        str, option("--segment-model", "M", "changepoints: mean, linear or meanvar.", FAMILIES)
    ] = "mean",
    min_size: Annotated[Count, option("--min-size", "N", "changepoints: rows in a segment.", FAMILIES)] = None,
    keep_outliers: Annotated[bool, option("--keep-outliers", None, "changepoints: keep spikes.", FAMILIES)] = False,
    covariance: Annotated[
        str, option("--covariance", "C", "mixture: full, tied, diag or spherical.", FAMILIES)
    ] = "full",
    restarts: Annotated[int, option("--restarts", "N", "mixture: fresh starts for each size.", FAMILIES)] = 1,
) -> None:
    """Select a model by the slope heuristics, from data or from a table of fitted models."""
    from dataclasses import replace
    from functools import partial

    from penalize_cli.calibration.shapes import Shape
    from penalize_cli.commands.runner import Loaded, Runner
    from penalize_cli.families.options import SlopeOptions
    from penalize_cli.families.select import select_model
    from penalize_cli.tables import choose
    from penalize_cli.tables.table import Table

    runner = Runner("slope", shared, [validate] if validate else [])
    options = SlopeOptions(
        family,
        tuple(shape or ()),
        calibration,
        factor,
        max_dim,
        shared.seed,
        n,
        fit=fit,
        degree=degree,
        dyadic=dyadic,
        segment_model=segment_model,
        min_size=min_size,
        keep_outliers=keep_outliers,
        covariance=covariance,
        restarts=restarts,
        kernel=kernel,
        track=runner.track,
    )
    named = choose.ModelColumns(contrast_column, complexity_column, model_column)
    in_shapes = [name for text in options.shape for name in Shape.parse(text).names]

    def load(table: Table) -> Loaded:
        if choose.means_models(table, family, runner.roles, named):
            sample, by = choose.choose_shaped_models(table, named, in_shapes, runner.roles)
            larger = None
            if validate is not None:
                roles = replace(runner.roles, by=None)
                larger = choose.choose_shaped_models(runner.open(validate), named, in_shapes, roles)[0]
            return (partial(select_model, options=replace(options, family="table", validation=larger)), sample, by)
        if validate is not None:
            raise InputError("--validate tests a table of fitted models; a family's own list grows by itself")
        read = choose.choose_series if family == "changepoints" else choose.choose_variables
        return partial(select_model, options=options), *read(table, runner.roles)

    runner.run(load)
