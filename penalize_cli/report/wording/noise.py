"""Doubts about the noise of a regression."""

TEXTBOOK = "`noise=constant` keeps every row."

SENTENCES = {
    "repeats.regression": (
        "{copies:,} rows are copies of others. They all count in the fit, but the evidence is that of {rows:,} rows."
    ),
    "tail": "The rows far from the fit are on one side. They are the tail of y and part of its mean, so they stay.",
    "tail.code": "Many rows far from the fit have y = {value:g}, and stay. If that means missing, pass it to `na`.",
    "varying-noise.mean": "The weights had moved the mean of the fit, so it is moved back by {by}.",
    "outliers.response": "Set aside {rows:#outlier} in y, in {rows:?rows|row} {rows:list10}. " + TEXTBOOK,
    "leverage.far": (
        "Set aside {rows:#row} far out in x, which would have decided the model alone: {rows:list10}. " + TEXTBOOK
    ),
    "leverage.priced": "Passed over {model}, which owes its fit to a few sparse rows that it runs through.",
    "varying-noise": (
        "The noise's sd varies {ratio:.2g}-fold with {along}{weighted:?, so each row is weighted by its precision"
        "|. The intervals allow for it; the fit does not, since weighting the rows would have biased it}."
    ),
    "dependent-noise.allowed": (
        "The noise is dependent (lag-one correlation {rho:.2f} along {along_x:?x|the rows}), "
        "so the penalty is {times:.2g} times that of independent noise."
    ),
    "unexplained-noise.outliers": (
        "{share:.0%} of the rows are outliers, too many to be accidents. The rows may mix two populations: "
        "look at the plot, and part them with `by`."
    ),
    "unexplained-noise.one-sided": (
        "The mean of y turns on {rows:?rows|row} {rows:list}, far out on one side. {stay:?They stay, as its tail; if "
        "they are slips, mend them|The fit is to the rest; if such values are real, pass `noise=constant`}."
    ),
    "unexplained-noise.wanders": (
        "The noise is so persistent that the rows are worth only about {worth:.0f} independent ones, so the curve "
        "cannot be told from it. Model the differences or, if it is the signal that turns so fast, pass "
        "`noise=constant`."
    ),
    "unexplained-noise.misfit": (
        "The residuals are far larger than neighbouring rows show the noise to be: the fit misses part of the signal, "
        "or the noise is larger in places. Look at the plot, and try another `family`."
    ),
    "unexplained-noise.pattern": (
        "The residuals still follow their neighbours (correlation {rho:.2f}): the fit misses part of the signal, or "
        "the noise has a season or a long memory. Look at the plot, and try `family=auto`."
    ),
    "groups.found": (
        "Rows with the same {column} are taken as related, as by `group`: each group has an effect of its own, and the "
        "rest is chosen for new groups."
    ),
    "groups.hidden": (
        "Rows with the same {columns:list5} err alike (correlation {correlation:.2f}), as one subject's do. The fit "
        "may have learnt them by heart, and be far worse on new ones. Name the column of their groups with `group`."
    ),
    "groups.near-copies": (
        "Rows with the same {column} are nearly copies of each other, as in augmented data. The fit may have learnt "
        "them by heart, and be far worse on new ones. Keep one of each, or name the column of their sources with "
        "`group`."
    ),
    "leak": (
        "{columns:list} alone {columns:?each reproduce|reproduces} {response}, and may have been computed from it. "
        "Unless that is known when you predict, leave it out with `drop`."
    ),
    "interpolates": (
        "The fit spends {freedom:.3g} degrees of freedom on {rows:,} rows, so it nearly passes through them. Unless "
        "they have next to no noise, it repeats that noise; more rows would settle it."
    ),
    "leverage.few": "The fit rests on {rows:?rows|row} {rows:list}. Check for a slip.",
    "leverage.gap": (
        "No row has {name} between {low} and {high}, and there the curve swings to {value:.4g}. Trust it only "
        "near the rows, or try `family=smoothing-spline`, or the logarithm of a skewed x."
    ),
}
