"""Doubts about predictors and responses."""

SENTENCES = {
    "binary-response": '{column} has two levels, so the fit is the chance of "{level}".',
    "other-likelihood.poisson": "{column} looks like counts. This is least squares; try `likelihood=poisson`.",
    "rare-events": "The rarer outcome occurs {events:#time} in {rows:,} rows, which supports only a small model.",
    "separation.constant": "{column} is {value} in every row. The fit is half an event away from that.",
    "separation.levels": "{column} never varies where {levels:list}. The fit there is kept finite.",
    "separation.softened": (
        "The predictors decide some rows' outcome without fail, so the likelihood has no finite maximum. Half an "
        "event for each coefficient was added to keep the fit finite; the largest coefficients are a lower bound."
    ),
    "separation.shrunken": (
        "The predictors decide some rows' outcome without fail, so only the penalty keeps the coefficients finite."
    ),
    "filled": "Filled {cells:#missing value} in {columns:list} with a typical value, and marked them.",
    "rows-dropped.empty": "Dropped {rows:#row} with 0 in {column}, where nothing could be counted: {rows:list5}.",
    "rows-lost": (
        "Missing values cost {share:.0%} of the rows, mostly in {columns:list}. The rest may be untypical"
        "{in_x:?: leave those columns out with `drop`, or keep the rows with `missing=fill`|}."
    ),
    "interpolates.tuned": (
        "{rows:,} rows are few for fitting {tuned:,} shrinkages, so the noise's sd and the intervals are too small. "
        "Name fewer in `x`, or try `family=auto`."
    ),
    "leverage.isolated": (
        "The curve passes through isolated rows and swings between them, so the model joins its fitted values by "
        "straight lines. Try `family=smoothing-spline`, or the logarithm of a skewed x."
    ),
    "subsampled.centres": "The kernel was centred on {centres:,} of the {rows:,} rows (Nyström's method).",
    "no-linear-tail.knots": (
        "The residuals still follow {columns:list}, though its curve has all the knots that it may have. Look at the "
        "plot; a jump or an interaction needs another `family`."
    ),
}
