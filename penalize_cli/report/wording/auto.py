"""Doubts about searched curves and averages of families."""

SENTENCES = {
    "read-as-text": "A predictor was read as text, and may tell less than it could. {reason}.",
    "no-gain": "On held-out rows the fit does no better than a constant, within chance.",
    "no-gain.worse": (
        "On held-out rows the fit has {ratio:.3g} times the loss of a constant. Try another `family`, or fewer in `x`."
    ),
    "heavy-tails": "Lone rows were pulled in for the search, with {rows:#row} far from all neighbours.",
    "heavy-tails.fitted": (
        "y is constant but for lone rows, and the curve passes through them. If they are noise, use `family=auto`."
    ),
    "unexplained-noise.wavelet": (
        "Neighbouring rows differ widely in weight. Wavelets cannot favour the precise ones, so they face {waste:.0f} "
        "times the variance and may miss the signal. Try `family=free-knot`."
    ),
    "streamed.sampled": (
        "The file was read in blocks. Of its {rows:,} rows, {each}. The noise model and any figure are from an even "
        "sample of {sample:,}."
    ),
    "family-failed": "Left out {family}, which could not be fitted: {reason}.",
    "at-edge.features": "The search ended at {most:#feature}, still gaining. Raise `max_dim`, or try `family=wavelet`.",
    "at-edge.family": "The best model is the largest of {family}. Run `family={family}` with a larger `max_dim`.",
}
