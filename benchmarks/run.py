"""Print the tables of docs/benchmarks.md. Arguments choose parts, as in `run.py speed pco lepski`."""

import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import accuracy
import speed

KINDS = {"accuracy": accuracy, "speed": speed}
TOPICS = ("slope", "pco", "lepski", "oracle", "changepoints", "families", "batches")

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= {*KINDS, *TOPICS}:
        sys.exit(f"choose from {', '.join([*KINDS, *TOPICS])}")
    kinds, topics = ([name for name in names if name in sys.argv] or names for names in (KINDS, TOPICS))
    for kind in kinds:
        print(f"\n## {kind.title()}\n\n| What | Target | Measured |\n|---|---|---|")
        for topic in topics:
            for row in getattr(KINDS[kind], topic, list)():
                print("|", " | ".join(row), "|", flush=True)
