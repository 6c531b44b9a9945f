"""The fields of each object in a model file, as docs/model-file.md describes them.

The format is this list, and not whatever the classes hold. A class may keep more, if that is not compared. A field
that is added here needs a default; any other change needs a new version, and a step like `version1.py`.
"""

# Functions, terms and losses say their `kind`.
BY_KIND = {
    "additive-variance": "basis used root",
    "boosted-trees": "coding start sizes values features thresholds spans",
    "capped": "function ceiling",
    "clipped": "inner low high",
    "composed": "inner outer",
    "effects": "effects",
    "exponential": "inner",
    "grid-density": "axes values support",
    "histogram": "edges heights",
    "kernel-density": "centres weights covariance kernel support",
    "kernel-sum": "coding points values kernel gamma intercept",
    "linear": "coding coefficients intercept",
    "local": "coding points values weights bandwidth degree",
    "matern-sum": "warps coding points values intercept",
    "mixture": "weights means covariances",
    "neighbours": "coding points values weights counts k",
    "periodic": "start period cycle",
    "pieces": "origin span breaks coefficients variable",
    "quadratic": "coding root constant",
    "series": "origin span basis period steps coefficients intercept",
    "stack": "parts",
    "sum": "parts weights intercept",
    "terms-variance": "terms root",
    "tree": "coding feature threshold left right values",
    "factor": "variable count cycle",
    "harmonics": "variable cycle count",
    "line": "variable mean scale low high",
    "ranks": "variable values ranks means",
    "spline": "line curvature",
    "surface": "first second left right",
    "multinomial": "classes",
    "quantile": "quantile smoothing",
    "tweedie": "power",
}
# Other objects go by the field that holds them.
COLUMNS = ("variable", "variables", "response", "optional", "weights", "counts", "units")
BY_HOLDER = dict.fromkeys(COLUMNS, "name kind low high levels shares fill marked notation") | {
    "models": "family label variables function response loss uncertainty margin negligible optional groups "
    "weights counts units",
    "basis": "coding curved curves",
    "coding": "owners levels means scales effects",
    "curvature": "knots table",
    "curves": "knots table",
    "cycle": "name unit ahead",
    "effects": "term coefficients",
    "groups": "variable effects variances error",
    "notation": "unit decimal date_format zone missing",
    "support": "lower upper periodic",
    "uncertainty": "error log_sd freedom levels quantiles log_sd_by_fit is_held_out usual_size event span "
    "is_never_negative strata",
}


def field_names(kind: str | None, holder: str) -> list[str]:
    return (BY_HOLDER[holder] if kind is None else BY_KIND.get(kind, "")).split()
