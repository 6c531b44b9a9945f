"""Curves under real noise, beside mgcv, and what the search for it costs. No constant was set on these signals."""

import numpy as np
from measure import beside, floor, ours, r_peer, saved
from scipy.signal import lfilter

import penalize_cli

N, DRAWS, SD, RHO = 400, 10, 0.35, 0.55
SIGNALS = (
    lambda x: np.tanh(12 * (x - 0.45)),
    lambda x: 2.4 * np.exp(-3 * x) * np.cos(11 * x),
    lambda x: 13 * x * (1 - x) ** 2 + x,
    lambda x: 3 / (1 + 90 * (x - 0.6) ** 2),
)
# Each kind of noise, the note that names it, and mgcv's fit for a user who knows it.
NOISES = {
    "Gaussian": (lambda random, x: random.standard_normal(N), None, None),
    "unequal": (
        lambda random, x: random.standard_normal(N) * (0.15 + 2.1 * x**2),
        "varying-noise",
        "fitted(gam(list(y ~ s(x, k=60, bs='cr'), ~ s(x)), family=gaulss(b=0.001), data=s))[, 1]",
    ),
    "dependent": (
        lambda random, x: lfilter([np.sqrt(1 - RHO**2)], [1, -RHO], random.standard_normal(2 * N))[N:],
        "dependent-noise",
        f"fitted(bam(y ~ s(x, k=60, bs='cr'), rho={RHO}, data=s))",
    ),
    "outlying": (
        lambda random, x: random.standard_normal(N) * np.where(random.random(N) < 0.04, 10, 1),
        "outliers",
        "fitted(gam(y ~ s(x, k=60, bs='cr'), family=scat(), method='REML', data=s))",
    ),
}
UNTOLD = "fitted(gam(y ~ s(x, k=60, bs='cr'), method='REML', data=s))"


def _over_mgcv(losses, fit, path):
    """The geometric mean over the signals of our mean loss over the peer's."""
    code = f"cat(sapply(split(d, d$draw), function(s) mean(({fit} - s$truth)^2)))"
    if (peer := r_peer("mgcv", code, path)) is None:
        return "the peer is not installed"
    means = np.reshape([losses, np.array(peer.output.split(), float)], (2, len(SIGNALS), -1)).mean(axis=2)
    return f"{np.exp(np.log(means[0] / means[1]).mean()):.2f}"


def accuracy():
    random, codes = np.random.default_rng(77), {code for _, code, _ in NOISES.values()}
    for (name, (noise, code, told)), target in zip(NOISES.items(), ("1.1", "0.85", "0.45", "0.4"), strict=True):
        samples, losses, named, inside = [], [], [], []
        for signal in np.repeat(SIGNALS, DRAWS):
            x = np.sort(random.random(N))
            truth = signal(x)
            samples.append(np.c_[np.full(N, len(samples)), x, truth, y := truth + SD * noise(random, x)])
            record = penalize_cli.slope(x, y, family="smoothing-spline")
            band = record.model.predict_columns(x, 0.95)
            losses.append(np.mean((band["fitted"] - truth) ** 2))
            named.append(any(note["code"] in ({code} if code else codes) for note in record["notes"]))
            inside.append((band["lower"] <= truth) & (truth <= band["upper"]))
        path = saved("noise.csv", **dict(zip(("draw", "x", "truth", "y"), np.vstack(samples).T.copy(), strict=True)))
        measured = _over_mgcv(losses, UNTOLD, path) + (
            f"; told the noise, {_over_mgcv(losses, told, path)}" if told else ""
        )
        yield f"`smoothing-spline`, {name} noise: loss over mgcv's", target, measured
        halves = np.reshape(inside, (len(inside), 2, -1)).mean(axis=(0, 2))
        what, goal = ("it is named", "90%") if code else ("some noise is falsely named", "7%")
        yield (
            f"There, {what}; the 95% band's cover of each half",
            f"{goal}; 88%",
            "{:.0%}; {:.0%}, {:.0%}".format(np.mean(named), *halves),
        )
    yield from _target()


def _target():
    random = np.random.default_rng(78)
    for name, law in (
        ("rare large amounts", lambda n: 5 + random.random(n) + (random.random(n) < 0.03) * random.gamma(2, 90, n)),
        ("mostly zero amounts", lambda n: (random.random(n) < 0.2) * random.gamma(0.8, 40, n)),
        ("Weibull noise of shape 0.4", lambda n: random.weibull(0.4, n)),
    ):
        ratios = []
        inside = []
        for x in random.random((DRAWS, 800)):
            seen, new = (1 + 2 * x**2) * law((2, 800))
            band = penalize_cli.slope(x, seen).model.predict_columns(x, 0.9)
            ratios.append(band["fitted"].mean() / seen.mean())
            inside.append((band["new_lower"] <= new) & (new <= band["new_upper"]))
        measured = f"{min(ratios):.2f} to {max(ratios):.2f}; {np.mean(inside):.0%}"
        yield f"`auto`, {name}: the fit's mean over y's; the 90% interval's cover", "0.93 to 1.07; 85%", measured


def speed():
    random = np.random.default_rng(0)
    x = random.random(10**6)
    for name, noise, target in (
        ("Gaussian", 0.3 * random.standard_normal(10**6), "2.3×, 500 MB"),
        ("unequal, heavy-tailed", 0.1 * np.exp(2 * x) * random.standard_t(3, 10**6), "3.5×, 500 MB"),
    ):
        path = saved("noise.csv", x=x, y=np.sin(6 * x) + noise)
        run, plain = (ours(f"slope {path} --shape D --max-dim 100 --noise {kind}") for kind in ("auto", "constant"))
        measured = f"{beside(run, floor(path))}, {run.megabytes:.0f} MB; {plain.seconds:.2f} s with `--noise constant`"
        yield f"`slope --shape D --max-dim 100`, a million rows with {name} noise, over the floor", target, measured
