"""Print the tables of docs/benchmarks.md. Arguments choose parts, as in `run.py speed pco lepski`."""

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
import limits
import noise
import speed
import tables
import whole

CORE = ("slope", "pco", "lepski", "oracle", "changepoints", "families", "batches")
MODULES = {"groups": groups, "noise": noise, "tables": tables, "auto": auto, "changes": changes}
PARTS = {
    "accuracy": {topic: [getattr(accuracy, topic)] for topic in CORE if hasattr(accuracy, topic)}
    | {topic: [module.accuracy] for topic, module in MODULES.items()}
    | {"tables": [tables.accuracy, tables.responses, tables.coefficients]}
    | {"changes": [changes.accuracy, changes.gate]}
    | {"oracle": [accuracy.oracle, audits.accuracy]}
    | {"densities": [densities.adaptive, densities.pointwise, densities.losses, densities.histograms]},
    "speed": {topic: [getattr(speed, topic)] for topic in CORE}
    | {topic: [module.speed] for topic, module in MODULES.items()}
    | {"additive": [additive.pairs, additive.levels]}
    | {"whole": [whole.tables, whole.flights, whole.predict]}
    | {"tables": [tables.speed, tables.long_files, explain.speed]}
    | {"densities": [densities.speed], "files": [files.predict, files.wide, files.streaming], "limits": [limits.speed]},
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= {*PARTS, *PARTS["speed"]}:
        sys.exit(f"choose from {', '.join([*PARTS, *PARTS['speed']])}")
    kinds, topics = ([name for name in names if name in sys.argv] or names for names in (PARTS, PARTS["speed"]))
    for kind in kinds:
        print(f"\n## {kind.title()}\n\n| What | Target | Measured |\n|---|---|---|")
        for topic in topics:
            for part in PARTS[kind].get(topic, ()):
                for row in part():
                    print("|", " | ".join(row), "|", flush=True)
