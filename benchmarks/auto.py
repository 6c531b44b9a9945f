"""`--family auto` and `best-subset`. Each function yields rows of (what, target, measured)."""

import numpy as np
from measure import beside, floor, named, ours, r_peer, saved

import penalize_cli

N, SD, REPS = 400, 0.4, 5
SIGNALS = {  # no constant was set on these
    "gentle": lambda x: np.log(1 + 4 * x),
    "two waves": lambda x: np.sin(9 * x) + 0.5 * np.cos(23 * x),
    "resonance": lambda x: (x - 0.6) / (1 + (30 * (x - 0.6)) ** 2),
    "quickening": lambda x: np.sin(3 * np.exp(2.8 * x)),
    "ramp": lambda x: np.clip(x, 0.3, 0.55),
    "square wave": lambda x: np.sign(np.sin(17 * x)),
    "relaxations": lambda x: np.exp(-12 * (x % 0.37)),
    "spectrum": lambda x: x + np.exp(-(((x[:, None] - [0.2, 0.5, 0.56, 0.9]) / 0.012) ** 2)) @ [2, 1, 3, 1.5],
}
MGCV = """cat(sapply(split(d, d$sample), function(s)
  mean((fitted(gam(y ~ s(x, k = 60, bs = "{}"), data = s, method = "REML")) - s$truth)^2)))"""
LEAPS = "cat(summary(regsubsets(y ~ ., d, nvmax = 30, really.big = TRUE))$rss / nrow(d))"


def accuracy():
    random, samples = np.random.default_rng(2026), []
    for signal in SIGNALS.values():
        for x in np.sort(random.random((REPS, N))):
            truth = signal(x) / signal(np.linspace(0, 1, 4001)).std()
            samples.append((x, truth, truth + SD * random.standard_normal(N)))
    losses = [
        np.mean((penalize_cli.slope(x, y, family="auto").model.predict(x) - truth) ** 2) for x, truth, y in samples
    ]
    x, truth, y = np.hstack(samples)
    path = saved("curves.csv", sample=np.repeat(np.arange(len(samples)), N), x=x, truth=truth, y=y)
    for basis, target in (("cr", "0.7"), ("ad", "")):
        what = f'`auto`, loss over that of mgcv\'s `bs="{basis}"`'
        if peer := r_peer("mgcv", MGCV.format(basis), path):
            means = np.reshape([losses, np.array(peer.output.split(), float)], (2, len(SIGNALS), REPS)).mean(axis=2)
            ratios = means[0] / means[1]
            each = ", ".join(f"{name} {ratio:.2f}" for name, ratio in zip(SIGNALS, ratios, strict=True))
            yield what, target, f"{np.exp(np.log(ratios).mean()):.2f} ({each})"
        else:
            yield what, target, "the peer is not installed"


def speed():
    random = np.random.default_rng(0)
    for n, target in ((1000, "3.5×"), (10**6, "8×, under 1 GB")):
        x = random.random(n)
        path = saved(f"curve{n}.csv", x=x, y=SIGNALS["quickening"](x) + (x > 0.3) + 0.3 * random.standard_normal(n))
        run = ours(f"slope {path} --family auto")
        yield (
            f"`auto`, {n:,} rows of one predictor, over the floor",
            target,
            f"{beside(run, floor(path))}, {run.megabytes:.0f} MB",
        )

    x = random.standard_normal((500, 30)) @ np.linalg.cholesky(0.8 ** np.abs(np.subtract.outer(range(30), range(30)))).T
    for what, step, target in (("6 matter", 5, "8×"), ("all matter equally", 1, "")):
        path = saved(f"subsets{step}.csv", **named(x), y=0.5 * x[:, ::step].sum(axis=1) + random.standard_normal(500))
        run = ours(f"slope {path} --family best-subset --noise constant --format json", 3 if target else 1)
        what = f"`best-subset`, 30 correlated predictors of which {what}"
        yield f"{what}, over the floor", target, beside(run, floor(path))
        if peer := r_peer("leaps", LEAPS, path):
            contrasts = [row["contrast"] for row in run.record["table"][1:]]
            same = np.isclose(contrasts, np.array(peer.output.split(), float), rtol=2e-6).sum()
            yield f"{what}, over leaps", "the same subsets", f"{beside(run, peer)}; the same RSS at {same} of 30 sizes"
