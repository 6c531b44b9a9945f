"""Doubts about audits."""

SENTENCES = {
    "conditions-failed": (
        "The theorem's conditions failed on most draws, so it guarantees nothing. Raise or drop `constant`."
    ),
    "large-draws": "Draws of {n:,} from {rows:,} rows repeat many, which rewards overfitting. Lower `n`.",
    "worse-fits.nested": "{model} fits worse than a smaller model, which nested minimisers never do. Refit it.",
    "outliers.kept": "y is absurdly far out in {rows:?rows|row} {rows:list10}, which decides every risk. Blank it.",
    "list-cut": "For speed, each list stops at {size} coefficients. Raise `max_dim` for a longer one.",
    "other-likelihood.audit": (
        "This audits least squares on the two classes of {column}, which slope fits by their likelihood. "
        "To audit that, pass `likelihood=binomial`."
    ),
    "outside-theorem": "Theorem 3, which gives ε its shape, needs {needs}. Theorem 4 holds regardless.",
    "smoothed-bootstrap": (
        "The true density is unknown, so draws come from the file's own kernel estimate (h = {bandwidth:.4g}). "
        "That is smoother than the truth, which flatters rules that oversmooth."
    ),
    "subsampled.population": "The population is {rows:,} rows drawn by `seed`; the selection uses all.",
    "suprema-bounded": (
        "On these classes the suprema of Theorem 4 are bounded from above, not computed. The conditions held wherever "
        "they are counted, but c is larger than it need be."
    ),
    "weaker-bound": (
        "Theorem {theorem}'s bound starts from the least risk in each class. The fitted models' risks in {column} "
        "stand in for it, so the bound that was checked is weaker. Give `best_risk_column` for the theorem's own."
    ),
    "wild-risks": (
        "A few draws with huge errors decide the ratios of {rules:list}: their fits swing where a draw has no rows. "
        "Lower `max_dim`, or try a steadier `family` such as smoothing-spline."
    ),
}
