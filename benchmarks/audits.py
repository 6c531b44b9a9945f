"""Rows for `oracle-check`: what each kind of noise costs each rule, and Theorem 4 on bounded polynomials."""

import penalize_cli

NOISES = ("sine", "heteroscedastic", "heavy-tailed", "outliers", "dependent", "repeats", "grouped")
SEED = 1


def accuracy():
    for name in NOISES:
        options = {"scenario": name, "family": "cosine", "n": 500, "reps": 40, "seed": SEED}
        ours = penalize_cli.oracle_check(**options, rules=["slope", "aic", "bic", "cv"])["rules"]
        plain = penalize_cli.oracle_check(**options, rules="slope", noise="constant")["rules"]["slope"]
        others = ", ".join(f"{rule} {ours[rule]['ratio']:.3g}" for rule in ("aic", "bic", "cv"))
        measured = f"{ours['slope']['ratio']:.2f} (`--noise constant` {plain['ratio']:.2f}, {others})"
        yield f"`{name}`, cosines, n = 500: ratio of `slope`", "", measured
    for loss in ("logistic", "exponential"):
        options = {"scenario": "logistic", "loss": loss, "n": 4000, "max_dim": 8, "reps": 100, "seed": SEED}
        record = penalize_cli.oracle_check(**options, rules="bartlett")
        measured = "{violations} (conditions held in {conditions_held}; c = {c:.2f})".format(**record["theorem"])
        ratio = f"; ratio {record['rules']['bartlett']['ratio']:.1f}"
        yield f"Theorem 4 on polynomials, {loss} loss, n = 4,000: violations in 100 draws", "0", measured + ratio
