"""The model file's format: each object that it may hold, and its fields. docs/model-file.md says what they mean.

The file follows these lists, whatever else a class keeps. A field that is added needs a default; any other change
needs a new version, and a step from the old one.
"""

from typing import Any

from penalize_cli.data.columns import Notation
from penalize_cli.data.support import Support
from penalize_cli.models import additive, curves, densities, kernel_density, mixture, predictors, process, sums, trees
from penalize_cli.models.group_effects import GroupEffects
from penalize_cli.models.intervals import Uncertainty
from penalize_cli.models.model import Model
from penalize_cli.models.schema import Variable
from penalize_cli.terms import calendar, coding, factor, line, periodic, ranks, splines, surface, term

VERSION = 2

# Functions and terms say their `kind`.
KINDS: dict[str, tuple[type, str]] = {
    "additive-variance": (additive.CodedVariance, "basis used root"),
    "boosted-trees": (trees.BoostedTrees, "coding start sizes values features thresholds spans"),
    "capped": (predictors.Capped, "function ceiling"),
    "clipped": (sums.Clipped, "inner low high"),
    "composed": (sums.Composed, "inner outer"),
    "effects": (additive.Effects, "effects"),
    "exponential": (sums.Exponential, "inner"),
    "grid-density": (densities.GridDensity, "axes values support"),
    "histogram": (densities.Histogram, "edges heights"),
    "kernel-density": (kernel_density.KernelDensity, "centres weights covariance kernel support"),
    "kernel-sum": (predictors.KernelSum, "coding points values kernel gamma intercept"),
    "linear": (predictors.Linear, "coding coefficients intercept"),
    "local": (predictors.Local, "coding points values weights bandwidth degree"),
    "matern-sum": (process.MaternSum, "warps coding points values intercept"),
    "mixture": (mixture.Mixture, "weights means covariances"),
    "neighbours": (predictors.Neighbours, "coding points values weights counts k"),
    "periodic": (curves.Periodic, "start period cycle"),
    "pieces": (curves.Pieces, "origin span breaks coefficients variable"),
    "quadratic": (predictors.Quadratic, "coding root constant"),
    "series": (curves.Series, "origin span basis period steps coefficients intercept"),
    "stack": (sums.Stack, "parts"),
    "sum": (sums.Sum, "parts weights intercept"),
    "terms-variance": (additive.TermsVariance, "terms root"),
    "tree": (predictors.Tree, "coding feature threshold left right values"),
    "factor": (factor.Factor, "variable count cycle"),
    "harmonics": (periodic.Harmonics, "variable cycle count"),
    "line": (line.Line, "variable mean scale low high"),
    "ranks": (ranks.Ranks, "variable values ranks means"),
    "spline": (splines.Spline, "line curvature"),
    "surface": (surface.Surface, "first second left right"),
}
# Other objects are known by the field that holds them.
FIELDS: dict[type, str] = {
    Model: "family label variables function response loss uncertainty floor margin negligible optional groups "
    "weights counts units",
    Variable: "name kind low high levels shares fill marked notation",
    Notation: "unit decimal date_format zone missing",
    Uncertainty: "error log_sd freedom levels quantiles log_sd_by_fit is_held_out usual_size event span strata",
    GroupEffects: "variable effects variances error",
    Support: "lower upper periodic",
    additive.CodedCurves: "coding curved curves",
    calendar.Cycle: "name unit ahead",
    coding.Coding: "owners levels means scales effects",
    splines.Curvature: "knots table",
    term.Effect: "term coefficients",
} | dict(KINDS.values())


def from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """It grouped by one column or none, and named its loss."""
    entries = [dict(entry) for entry in content["models"]]
    for entry in entries:
        entry["group"] = [] if entry["group"] is None else [entry["group"]]
        entry["loss"] = {"kind": entry.pop("likelihood", "gaussian")}
    return content | {"by": [] if content["by"] is None else [content["by"]], "models": entries}
