"""Doubts about series."""

OTHER_KINDS = {
    "seasonal": "has a season",
    "curve": "follows a smooth curve",
    "mean": "is better told by steps in its mean",
    "log-mean": "has noise that grows with its level",
    "meanvar": "changes in its spread",
    "linear": "has a trend",
    "counts": "holds counts, whose noise grows with their rate",
    "binary": "holds two values",
}

SENTENCES = {
    # changes
    "sorted": "The rows were sorted by {column}.",
    "taken-as-x": "{column} rises evenly, so it labels the positions and is no signal; `y` makes it one.",
    "unordered.falling": (
        "{column} falls evenly. If the newest rows come first, every change has the wrong sign: name it in `x` to "
        "sort them. If not, `drop` leaves it out."
    ),
    "repeats.positions": (
        "The {rows:,} rows are repeats at {positions:,} values of {column}. A change must stand out from the "
        "variation between those."
    ),
    "seasonal": "{column} has a season of {period:,} positions, which was taken out.",
    "outliers.positions": "{column} has {rows:#spike}, kept out of its levels, at {rows:list}.",
    "dependent-noise.changes": (
        "The noise of {column} is dependent, which multiplies the variance of a level by {inflation:.2g}; "
        "a change must be larger."
    ),
    "overdispersed.changes": "The counts of {column} have {ratio:.3g} times the variance of pure chance.",
    "trend.no-change": "{column} moves smoothly from {first:.4g} to {last:.4g}. That is no change, and fails no gate.",
    "drifting-column": "{column} drifts or keeps switching, so only its sudden jumps count. Run it alone for more.",
    "provisional": "Too few rows follow the last change to rule out an outlier.",
    "screened": "{column} is too long for the exact search, so its changes were sought among screened places.",
    "wandering": (
        "{column} wanders as a random walk does, so no test can tell its changes from its drift. Any that are "
        "listed only outline it. Try its differences, or a longer history."
    ),
    "close-call": "{column} is told nearly as well with {count:#change}; more rows would settle it.",
    "short-series": "{column} has {count:#position}, too few to tell a change from noise.",
    # slope --family changepoints
    "outliers.spikes": "Set aside {rows:#isolated spike}, at {rows:list10}; `keep_outliers` keeps every row.",
    "no-linear-tail.segments": "The longest segmentations still gain more than noise would give. Raise `max_dim`.",
    "dependent-noise.segments": (
        "The noise of {column} is dependent (lag-one correlation {rho:.2f}), so a change must be larger."
    ),
    "dependent-noise.drift": (
        "{column} drifts or cycles rather than steps, so only its largest shifts are kept, and they describe more "
        "than they prove. Try its differences, or penalize changes, which removes a season."
    ),
    "trend.steps": (
        "{column} has a trend, which steps can only imitate; `segment_model=linear` fits it, as does penalize changes."
    ),
    "unordered": (
        "{column} is out of order, first in row {row}. Use penalize changes, which sorts the rows or, if the file "
        "holds several series, pass `by`."
    ),
    "newest-first": "{column} runs backwards, so each jump has the wrong sign; penalize changes sorts the rows.",
    "wrong-model.count": "penalize changes, which models the noise, finds {count:#change} here; prefer its answer.",
    **{
        f"wrong-model.{kind}": f"{{column}} {what}, so this model is wrong. Use penalize changes."
        for kind, what in OTHER_KINDS.items()
    },
}
