"""Doubts about series."""

SENTENCES = {
    # The order of the rows
    "sorted": "The rows were sorted by {column}.",
    "taken-as-x": "{column} rises evenly, so it labels the positions and is no signal; `y` makes it one.",
    "unordered.backwards": (
        "{column} counts down. If the newest rows come first, every change has the wrong sign: name a column of "
        "numbers or dates in `x`, which sorts them."
    ),
    "unordered.labels": (
        "The numbers in {column} go back {count:#time}, and text keeps the order of the rows. If that is not the "
        "order in time, sort the rows, or name a column of numbers or dates in `x`."
    ),
    "unordered.dates": (
        "In the order of {x}, {column} goes back {count:#time}. Name it in `x` to sort by it, or in `drop`."
    ),
    "unordered.unread": "{column} may hold dates in another order than the rows'; name it in `x`, or in `drop`.",
    "unordered.files": "The runs hold no dates, and their names no common counter; number the files in their order.",
    "unordered.midnight": "The times in {column} are in no order and may pass midnight; give them their dates.",
    "unordered": (
        "{column} is out of order, first in row {row}. Use penalize changes, which sorts the rows or, if the file "
        "holds several series, pass `by`."
    ),
    "newest-first": "{column} runs backwards, so each jump has the wrong sign; penalize changes sorts the rows.",
    "repeats.positions": (
        "The {rows:,} rows are repeats at {positions:,} values of {column}. A change must stand out from the "
        "variation between those."
    ),
    "damaged-run": "{file} was left out: {reason}.",
    # What a series does beside changing
    "seasonal": "{column} has a season, which was taken out: {cycles:list}.",
    "outliers.positions": "{column} has {count:#spike}, kept out of its levels, first at {x} {at:list}.",
    "outliers.spikes": "Set aside {rows:#isolated spike}, at {rows:list10}; `keep_outliers` keeps every row.",
    "bursts": (
        "{column} moves {moves:#time} and keeps coming back. That is taken for its noise, so changes are in means of "
        "{count:#position}. For every move, use slope with `family=changepoints`."
    ),
    "dependent-noise.changes": (
        "The noise of {column} is dependent, which multiplies the variance of a level by {inflation:.2g}; "
        "a change must be larger."
    ),
    "overdispersed.changes": "The counts of {column} have {ratio:.3g} times the variance of pure chance.",
    "trend.no-change": "{column} moves smoothly from {first:.4g} to {last:.4g}, with no change in its course.",
    "trend.steps": (
        "{column} has a trend, which steps can only imitate; `segment_model=linear` fits it, as does penalize changes."
    ),
    "wrong-model.segments": "{column} {fault}, which this model lacks. Use penalize changes.",
    "screened": "{column} is too long for the exact search, so its changes were sought among screened places.",
    "drifting-column": "{column} drifts or keeps switching, so only its sudden jumps count. Run it alone for more.",
    "wandering": (
        "{column} wanders as a random walk does, so no test can tell its changes from its drift. Any that are "
        "listed only outline it. Try its differences, or a longer history."
    ),
    "other-column.pool": (
        "{column} explains the level of {y}, and was allowed for. If it is a cause, such as the machine, confirm "
        "that with `adjust`; if it is a result, name it in `drop`."
    ),
    "other-column.mixed": "{column} explains the level of {y} within each position; name it in `by` or `adjust`.",
    "other-column.new": '{column} "{level}" is new in the window, so a change cannot be told from its own level.',
    # How far the answer holds
    "provisional": "Too few rows follow the last change to rule out an outlier.",
    "close-call": "{column} is told nearly as well with {count:#change}; more rows would settle it.",
    "many-changes": "{column} has {count:#change}, too many to be events. Try a coarser `x`, or its differences.",
    "short-series": "{column} has {count:#position}, too few to tell a change from noise.",
    "stopped": "{column} has no finite value at the last {x}, {due}; its latest is at {last}.",
    "stopped.never": "{column} has no finite value, so the gate did not judge it.",
    "stopped.void": "{column} has {count:#value} in the window, such as {value:g}, where it may have failed to run.",
    "too-noisy": "The noise of {column} could hide a change of up to {size}, more than `min_change`; widen `within`.",
    "unknown-unit": 'The unit "{unit}" is no rate, time or size, so a change either way fails.',
}
