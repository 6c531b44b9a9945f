"""Print the tables of docs/benchmarks.md. Arguments choose parts by their names, as in `run.py speed pco`."""

import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import accuracy
import additive
import audits
import auto
import changes
import densities
import explain
import files
import groups
import noise
import speed
import streams
import tables
import whole
from joblib import Parallel, delayed

# Each part yields rows of (what, target, measured).
SIMULATED = {
    "Accuracy: curves": [accuracy.slope, accuracy.families, noise.accuracy, auto.accuracy],
    "Accuracy: tables": [tables.accuracy, tables.responses, tables.coefficients, groups.accuracy],
    "Accuracy: series": [changes.accuracy, changes.gate, accuracy.changepoints],
    "Accuracy: densities": [
        accuracy.pco,
        accuracy.lepski,
        densities.adaptive,
        densities.pointwise,
        densities.losses,
        densities.histograms,
    ],
    "Accuracy: audits": [accuracy.oracle, audits.accuracy],
}
TIMED = {
    "Speed: long files": [streams.curve, streams.table, streams.cluster],
    "Whole tables: accuracy and speed": [whole.tables, whole.flights, additive.pairs],
    "Speed: curves": [speed.slope, noise.speed, auto.speed],
    "Speed: tables": [tables.speed, tables.long_files, additive.levels, groups.speed, speed.families, explain.speed],
    "Speed: series": [changes.speed, speed.changepoints],
    "Speed: densities": [speed.pco, speed.lepski, densities.speed],
    "Speed: files, batches and audits": [
        files.predict,
        whole.predict,
        files.wide,
        speed.batches,
        speed.oracle,
    ],
}


def rows_of(part):
    """A part that fails says so in its table, and the others still run."""
    try:
        return list(part())
    except Exception as error:
        return [(f"{part.__module__}.{part.__name__}", "", f"FAILED: {error!r}")]


def main(words):
    failed = False
    for sections, jobs in ((TIMED, 1), (SIMULATED, -1)):  # what is timed runs alone
        chosen = [
            (title, part)
            for title, parts in sections.items()
            for part in parts
            if all(word in f"{title.lower()} {part.__module__}.{part.__name__}" for word in words)
        ]
        results = Parallel(jobs, return_as="generator", batch_size=1)(delayed(rows_of)(part) for _, part in chosen)
        heading = None
        for (title, _), rows in zip(chosen, results, strict=True):
            if title != heading:
                print(f"\n## {title}\n\n| What | Target | Measured |\n|---|---|---|")
                heading = title
            for row in rows:
                print("|", " | ".join(row), "|", flush=True)
                failed |= row[-1].startswith("FAILED")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
