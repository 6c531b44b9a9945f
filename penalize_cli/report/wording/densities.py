"""Doubts about densities, mixtures and bandwidths."""

SENTENCES = {
    "at-edge.estimators": "The {end} estimator was selected; add some beyond it.",
    "at-edge.grid": "The {end} bandwidth tried was selected. Widen `grid`, or leave it out.",
    "at-edge.heaped": (
        "The bandwidth fell to the rounding step, far below Sheather and Jones's. Favoured values or a sharp edge "
        "do that, and the estimate is then a comb. Look at it, and try `stabilize`, or `lower` and `upper`."
    ),
    "at-edge.largest-bandwidth": (
        "The largest bandwidth tried was selected. The data show no feature that a smaller one would capture."
    ),
    "at-edge.smallest-bandwidth": (
        "The smallest bandwidth tried was selected. The data have ties or detail finer than any candidate; "
        "look at the estimate, and check `constant`."
    ),
    "collinear": "{names:list} are collinear, so they have no joint density. Leave one of them out of `x`.",
    "density-at-rows": "A grid would have over {cells:,} cells, so the density is given at {rows:,} of the rows.",
    "grid-trimmed": "Left out the {count} smallest of `grid`, which lie below the bandwidths that gave λ̂.",
    "no-explosion": (
        "The complexity falls gradually as λ grows, so even the roughest estimators hold signal and λ̂ is "
        "uncertain. More rows or rougher estimators would settle it; compare with pco, or set `constant`."
    ),
    "not-adapted": (
        "The data span too many bandwidths for `adaptive`, so this estimate has a single one. "
        "If they are very skewed, give their bound with `lower`, or take their logarithm."
    ),
    "outliers.gap": (
        "{name} has outliers or distant clusters (nothing from {low:.6g} to {high:.6g}). "
        "They count, but do not set the scale."
    ),
    "periodic": (
        "{name} runs from {low:.4g} to {high:.4g}, like an angle or a time of day. "
        "If its ends meet, set `period` to {period:.8g}."
    ),
    "point-mass.chased": (
        "{count:,.0f} rows have {name} = {value:g}, a mass that no density describes and ever finer models chase. "
        "Remove those rows, or use pco."
    ),
    "point-mass.cut": (
        "{name} is heaped ({heaps:list3}). The bandwidth is chosen with each heap cut to its neighbours' level."
    ),
    "repeats.density": "More rows are equal than rounding explains, so they count for {n:,.0f} independent ones.",
    "rounded": "Values are rounded ({steps:list4}); no finer detail is read.",
    "rounded.floor": "The rounding is coarse for so many rows, so the bandwidth is the smallest that hides its steps.",
    "short-list.covariance": "Full covariances leave room for only {count} components; try `covariance=tied` or diag.",
    "short-list.estimators": (
        "The explosion needs six estimators or more, the roughest at least eight times as complex as the smoothest."
    ),
    "subsampled.pairs": (
        "The bias is estimated from {rows:,} rows drawn by `seed`, and the variance from all. "
        "A saved model merges the rows into at most {centres:,} centres, so it is somewhat smoother."
    ),
    "uneven-density": (
        "The rows are dense in places and sparse in others, so one bandwidth blurs the peaks or leaves the tails "
        "ragged. pco with `adaptive` lets it vary."
    ),
}
