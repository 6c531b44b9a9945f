"""Adaptive, circular and irregular densities, and mixtures. Each function yields rows of (what, target, measured)."""

from pathlib import Path

import numpy as np
from measure import FOLDER, beside, floor, named, ours, r_peer, saved
from scipy import stats

import penalize_cli
from penalize_cli.oracle.scenarios import MARRON_WAND

N, REPS = 1000, 10
GRID = np.arange(-4096, 12288) / 512
KERNELS = np.exp(-0.5 * (np.geomspace(0.008, 0.9, 50)[:, None] * 1024 * np.pi * np.fft.rfftfreq(len(GRID))) ** 2)
LOSSES = {
    "l2": lambda f, g: np.sum((f - g) ** 2, axis=-1),
    "l1": lambda f, g: np.sum(np.abs(f - g), axis=-1),
    "hellinger": lambda f, g: np.sum((np.sqrt(f) - np.sqrt(g)) ** 2, axis=-1),
}


def _normal_mixture(parts):
    weight, mean, sd = np.array(parts).T

    def draw(random):
        part = random.choice(len(weight), N, p=weight / weight.sum())
        return random.normal(mean[part], sd[part])

    return draw, stats.norm(mean, sd).pdf(GRID[:, None]) @ weight


def _law(law):
    return lambda random: law.rvs(N, random_state=random), law.pdf(GRID)


def _ratios(laws, method, judged="l2", **options):
    """For each law, the mean loss over that of each sample's best single bandwidth."""
    random, loss, ratios = np.random.default_rng(7), LOSSES[judged], []
    for draw, truth in laws:
        losses = []
        for x in (draw(random) for _ in range(REPS)):
            counts = np.histogram(x, np.append(GRID, GRID[-1] + 1 / 512) - 1 / 1024)[0] * 512 / N
            fixed = np.fft.irfft(np.fft.rfft(counts) * KERNELS).clip(0)
            losses.append((loss(method(x, **options).model.predict(GRID), truth), loss(fixed, truth).min()))
        ratios.append(np.divide(*np.mean(losses, axis=0)))
    return np.array(ratios)


def _summary(ratios):
    return f"{np.exp(np.log(ratios).mean()):.2f} (from {ratios.min():.2f} to {ratios.max():.2f})"


def adaptive():
    laws, what = [*map(_normal_mixture, MARRON_WAND.values())], "over the best single bandwidth"
    yield f"`pco --adaptive` on Marron-Wand, {what}", "0.97", _summary(_ratios(laws, penalize_cli.pco, adaptive=True))
    skewed = [_law(stats.lognorm(sigma)) for sigma in (0.5, 1)]
    for text, target, bound in ((" --lower 0", "0.8", 0), ("", "", None)):
        ratios = _ratios(skewed, penalize_cli.pco, adaptive=True, lower=bound)
        yield f"`pco --adaptive{text}` on two log-normal laws, {what}", target, _summary(ratios)


def pointwise():
    ratios = _ratios(map(_normal_mixture, MARRON_WAND.values()), penalize_cli.lepski, loss="pointwise")
    for kind, target, numbers in (
        ("smooth", "1.2", [1, 2, 6, 7, 8, 9]),
        ("spiky", "1", [3, 4, 5, 14, 15]),
        ("claw-shaped", "", [10, 11, 12, 13]),
    ):
        what = f"Pointwise `lepski` on the {kind} Marron-Wand densities ({', '.join(map(str, numbers))}): ratio"
        yield what, target, _summary(ratios[np.array(numbers) - 1])


def losses():
    laws = [*map(_normal_mixture, list(MARRON_WAND.values())[:6]), _law(stats.t(3)), _law(stats.lognorm(1))]
    for loss in ("l1", "hellinger"):
        own, plain = (
            _summary(_ratios(laws, penalize_cli.pco, loss, stabilize=True, loss=name)) for name in (loss, "l2")
        )
        yield f"`pco --stabilize --loss {loss}` on eight laws: ratio in that loss", "", f"{own}; under `l2`, {plain}"


def histograms():
    for name, law in (("Gaussian", _law(stats.norm())), ("log-normal", _law(stats.lognorm(1)))):
        irregular, equal = (
            _ratios([law], penalize_cli.slope, "l2", family=f) for f in ("irregular-histogram", "histogram")
        )
        yield (
            f"`irregular-histogram` over `histogram`, squared error on a {name} law",
            "",
            f"{(irregular / equal)[0]:.2f}",
        )


def speed():
    random = np.random.default_rng(0)
    path = saved("angles.csv", angle=np.degrees(random.vonmises(0, 2, 3 * 10**6)) % 360)
    least = floor(path)
    for options, target in (("", "2.5×"), (" --adaptive", "4×, 500 MB"), (" --period 360", "4×, 500 MB")):
        run = ours(f"pco {path}{options}")
        yield (
            f"`pco{options}`, three million rows, over the floor",
            target,
            f"{beside(run, least)}, {run.megabytes:.0f} MB",
        )
    path = saved("skewed.csv", x=random.lognormal(size=10**6))
    run = ours(f"slope {path} --family irregular-histogram")
    yield "`irregular-histogram`, a million rows, over the floor", "6×", beside(run, floor(path))

    def clusters(name, n):
        return saved(name, **named(random.standard_normal((n, 4)) + 3 * np.eye(4)[random.integers(4, size=n)]))

    path = clusters("clusters.csv", 10**5)
    run = ours(f"slope {path} --family mixture --format json", 1)
    yield (
        "`mixture`, 100,000 × 4, over the floor",
        "80×",
        f"{beside(run, floor(path))}, {run.record['selected']['model']}",
    )
    path = clusters("few.csv", 10**4)
    peer = r_peer("mclust", 'invisible(Mclust(d, G = 1:15, modelNames = "VVV", verbose = FALSE))', path)
    yield "`mixture`, 10,000 × 4, over mclust", "", beside(ours(f"slope {path} --family mixture", 1), peer)

    model, new = Path(FOLDER.name, "density.json"), clusters("new.csv", 10**6)
    least = floor(new)
    for columns in ("x1", "x1,x2", "x1,x2,x3"):
        ours(f"pco {path} --x {columns} --save {model}", 1)
        run = ours(f"predict {model} {new} --output {Path(FOLDER.name, 'out.csv')}", 1)
        yield f"`predict`, a density of {columns} at a million rows, over the floor", "", beside(run, least)
