"""Doubts about a list of models and its calibration."""

ADD_MODELS = (
    "{grow:?Add larger models (a larger `max_dim`, or more rows in a table)"
    "|These rows allow no larger model: try another `family`, or gather more rows}."
)

SENTENCES = {
    "rows-dropped": "Dropped {rows:#row} with a missing or infinite value in {columns:list}: {rows:list5}.",
    "rows-dropped.models": "Dropped {models:#model} with a missing or infinite entry: {models:list12}.",
    "columns-ignored.levels": "Left out {columns:list}: rows that share a text there are too few, or no more alike "
    "than others.",
    "columns-ignored.constant": "Left out constant columns: {columns:list}.",
    "collinear.predictors": "Left out columns that the earlier ones determine: {columns:list}.",
    "binned": "Neighbouring rows were pooled into {nodes:,} nodes, which changes a smooth fit very little.",
    "exact-fit": "There is no noise to calibrate: {model} fits exactly.",
    "least-constant": "Every estimate fell below the least λ that theory allows, so that was used.",
    "constant-dropped": "One of the two constants came out negative, and is set to 0.",
    "tied-jumps": "{count} jumps are equally large. The smallest λ is used; capushe would take {last:.4g}.",
    "subsampled.ddse": "ddse read {read} evenly spaced models of the {count:,}.",
    "shape-stops-rising": 'Dropped {first} and the {more:,} larger models: there the shape "{shape}" stops rising.',
    "worse-fits": (
        "Some models fit worse than smaller ones, and were not used to find the slope: {models:list}. "
        "Their optimisation probably failed; refit them with more starts."
    ),
    "at-edge": "The selected model is at or near the end of the list. " + ADD_MODELS,
    "short-list.models": "With {count} models no slope can be trusted. " + ADD_MODELS,
    "no-linear-tail": "The largest models still gain more than noise would, so the slope is uncertain. " + ADD_MODELS,
    "no-linear-tail.range": (
        "Even the largest model is too coarse: a long tail, a far value or a spike leaves most rows in a small part of "
        "the range. Try `family=irregular-histogram`, or pco with `adaptive`."
    ),
    "no-linear-tail.neighbours": (
        "The models leave a variance of {left:.3g}, but neighbouring rows differ by only {local:.3g}: "
        "the list misses part of the signal, or the noise is dependent. "
        "{grow:?Raise `max_dim` or try|Try} another `family`."
    ),
    "estimates-disagree.models": (
        "Half of the estimates or more select a very different model: {choices:list}. "
        "Look at the plot, and try a longer list or another `shape`."
    ),
    "estimates-disagree.constants": (
        "The estimates of λ differ {ratio:.2g}-fold, and select different models. The contrast does not fall along "
        "one line: look at the plot, and check that all the models were fitted to the same rows."
    ),
    "validation-failed": (
        "The validation models {models:list} leave the fitted line: the slope to them is {slope:.3g}, "
        "not {fitted:.3g}. Fit the models in between and add them to the list."
    ),
}
