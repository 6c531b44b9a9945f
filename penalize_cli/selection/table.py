"""`table`: models that the user has already fitted."""

import re

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import require_numeric
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.losses import GAUSSIAN
from penalize_cli.losses.base import likelihood_rules
from penalize_cli.models.path import ModelPath, Shapes, Slope
from penalize_cli.noise.variance import residual_variance
from penalize_cli.selection.calibrate import Calibrated
from penalize_cli.selection.family import Family, FamilyOptions
from penalize_cli.selection.reshape import reshaped
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.selection.verdict import APART, STANDARD_ERRORS, scatter

FEWEST = 3
SEVERALFOLD = 3  # the final penalty allows for a λ̂ that is up to twice too small, and no more


def is_log_likelihood(name: str) -> bool:
    return re.sub(r"[\W_]", "", name.casefold()) in ("loglik", "loglikelihood", "logl", "ll", "llf")


def usable_rows(data: Data) -> tuple[Array, list[str], list[Doubt]]:
    """The rows with finite entries in order of complexity, their labels, and a note on the failed fits.

    The contrast is y. The first x is the complexity, and the rest are further columns in use.
    """
    require_numeric(*data.x, *data.y)
    complexity = data.x[0]
    given = data.labels.as_text() if data.labels else [""] * data.n
    labels = [label or f"{complexity.name}={size:g}" for label, size in zip(given, complexity.values, strict=True)]
    finite = np.logical_and.reduce([np.isfinite(column.values) for column in data.columns])
    rows = np.flatnonzero(finite)
    rows = rows[np.argsort(complexity.values[rows], kind="stable")]
    failed = [labels[i] for i in np.flatnonzero(~finite)]
    return rows, [labels[i] for i in rows.tolist()], [note("rows-dropped.models", models=failed)] if failed else []


def signed_contrast(data: Data) -> Array:
    return data.response.values * (-1 if is_log_likelihood(data.response.name) else 1)


def table(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    path = _fitted_models(data, options)
    count = len(np.unique(path.complexity))
    if count < FEWEST:
        raise InputError(
            f"too few models: {count} of distinct complexity have a finite contrast, "
            f"and at least {FEWEST} are needed (10 for a slope that can be trusted)"
        )
    return path


def _fitted_models(data: Data, options: FamilyOptions) -> ModelPath:
    rows, labels, doubts = usable_rows(data)
    rows = rows[data.x[0].values[rows] <= (options.max_dim or np.inf)]
    complexity = data.x[0].values[rows]
    contrast = signed_contrast(data)[rows]
    pen = next((column for column in data.x[1:] if column.name.casefold() == "pen"), None)
    shape = pen.values[rows] if pen else complexity
    variables = {column.name: column.values[rows] for column in (*data.y, *data.x)}
    name = data.response.name.casefold()
    residual = None
    if name in ("rss", "mse") and options.n and not pen and len(rows) and contrast.min() >= 0:
        residual = residual_variance(contrast[complexity == complexity[-1]].min(), options.n, complexity[-1])
    return ModelPath(
        labels[: len(rows)],
        complexity,
        contrast,
        Shapes(pen.name if pen else "D", shape, shape, variables=variables),
        options.n,
        lambda _: {},
        criteria=_classical_rules(name, contrast, complexity, options.n) if len(rows) else {},
        calibration=Slope(residual, local_optima=True),
        doubts=doubts,
    )


def table_doubts(calibration: Calibrated, options: SlopeOptions) -> list[Doubt]:
    """Nothing is known of how its models were fitted, so the estimates of λ must also agree with each other."""
    doubts = []
    used = sorted((reading.constant, reading.index) for reading in calibration.readings.values() if reading.used)
    if used and used[-1][0] > SEVERALFOLD * used[0][0] and used[0][1] != used[-1][1]:
        doubts.append(warning("estimates-disagree.constants", ratio=used[-1][0] / used[0][0]))
    if options.validation:
        larger = reshaped(_fitted_models(options.validation, FamilyOptions(n=options.n)), options.shape)
        doubts += [*options.validation.doubts, *_validation(calibration, larger)]
    return doubts


def _validation(calibration: Calibrated, larger: ModelPath) -> list[Doubt]:
    """A warning if half of the larger models leave the fitted line."""
    frontier = calibration.frontier
    shape = larger.shapes.minimal
    fitted = calibration.constant
    if larger.shapes.second is not None:
        shape = calibration.constants[0] * shape + calibration.constants[1] * larger.shapes.second
        fitted = 1.0
    beyond = np.flatnonzero(shape > frontier.shape[-1])
    if not len(beyond):
        raise InputError("`validate` needs models larger than the list's largest, and its file has none")
    reach = shape[beyond] - frontier.shape[-1]
    slopes = (frontier.contrast[-1] - larger.contrast[beyond]) / reach
    tail = frontier.shape[frontier.tail]
    errors = scatter(tail, frontier.contrast[frontier.tail]) / np.sqrt(reach) if len(tail) > 2 else 0
    off = ((slopes * APART < fitted) | (slopes > APART * fitted)) & (np.abs(slopes - fitted) > STANDARD_ERRORS * errors)
    if off.mean() < 0.5:
        return []
    labels = np.array(larger.labels)[beyond[off]]
    return [warning("validation-failed", models=labels, slope=np.median(slopes[off]), fitted=fitted)]


def _classical_rules(name: str, contrast: Array, complexity: Array, n: int | None) -> dict[str, Array]:
    """AIC and BIC need the contrast's scale, which its name tells: `contrast` is a mean, as in capushe."""
    if name in ("rss", "mse"):
        if n is None or n <= complexity.max():
            return {}
        rss = contrast * (1 if name == "rss" else n)
        return GAUSSIAN.criteria(rss, complexity, n, residual_variance(rss[-1], n, complexity[-1]))
    if name in ("nll", "deviance") or is_log_likelihood(name):
        total = contrast / (2 if name == "deviance" else 1)
        return likelihood_rules(total / n, complexity, n) if n else {"aic": total + complexity}
    return likelihood_rules(contrast, complexity, n) if n and name == "contrast" else {}


FAMILIES = {"table": Family(table, "table", limit=1_000_000)}
