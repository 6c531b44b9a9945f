"""Doubts about a list of models and its calibration."""

SENTENCES = {
    "rows-dropped": "Dropped {rows:#row} with a missing or infinite value in {columns:list}: {rows:list5}.",
}
