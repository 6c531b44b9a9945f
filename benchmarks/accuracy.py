"""Accuracy on simulations. Each function yields rows of (what, target, measured).

A ratio is a rule's mean loss over the mean loss of the best candidate on each sample.
"""

import numpy as np
from scipy.signal import lfilter

import penalize_cli
from penalize_cli.data.dataset import Data
from penalize_cli.methods.slope import select_model
from penalize_cli.oracle.scenarios import MARRON_WAND, scenario
from penalize_cli.regression.solvers.local import LocalSmoother
from penalize_cli.regression.solvers.nodes import pooled_nodes
from penalize_cli.selection.slope_options import SlopeOptions

WIDTHS = np.geomspace(0.005, 1, 70)
LOSSES = {
    "l2": lambda f, g: np.sum((f - g) ** 2, axis=-1),
    "l1": lambda f, g: np.sum(np.abs(f - g), axis=-1),
    "sup": lambda f, g: np.max(np.abs(f - g), axis=-1),
    "hellinger": lambda f, g: np.linalg.norm(np.sqrt(f.clip(0)) - np.sqrt(g), axis=-1),
}


def _ratio(pairs):
    return np.divide(*np.mean(pairs, axis=0))


def slope():
    random, n, x = np.random.default_rng(0), 1000, np.linspace(-1, 1, 1000)
    basis, pairs, doubts = np.linalg.qr(np.polynomial.legendre.legvander(x, 160))[0], [], []
    for f in [np.sin(6 * x), np.abs(x) ** 0.5, 1 / (1 + 50 * x**2), np.sin(25 * x) * np.exp(-x * x)] * 100:
        y = f + 0.5 * random.standard_normal(n)
        record, fit, truth = penalize_cli.slope(x, y, shape="D"), basis.T @ y, basis.T @ f
        loss = f @ f + np.cumsum((fit - truth) ** 2 - truth**2)
        pairs.append((loss[record["selected"]["degree"]], loss[np.argmin(np.cumsum(0.5 - fit**2))]))
        doubts.append(record["verdict"] != "ok")
    yield "Polynomials, n = 1,000: risk over that of Cp told σ²", "1.08", f"{_ratio(pairs):.3f}"
    yield "False alarms on those 400 samples", "10%", f"{np.mean(doubts):.1%}"


def _draws(name, reps):
    """Samples of 1,000, with their estimates at every bandwidth on the population's grid."""
    population, random = scenario(name, 1000, np.empty(0)), np.random.default_rng(0)
    grid = population.nodes.x[0].values
    t = 2 * np.pi * np.fft.rfftfreq(len(grid), grid[1] - grid[0])
    for _ in range(reps):
        x = population.draw(random, 1000).x[0].values
        counts = np.bincount(np.rint((x - grid[0]) / (grid[1] - grid[0])).astype(int), minlength=len(grid))
        smooth = np.fft.rfft(counts / (1000 * (grid[1] - grid[0]))) * np.exp(-0.5 * (WIDTHS[:, None] * t) ** 2)
        yield x, grid, np.fft.irfft(smooth), population.truth


def _marron_wand(choose, loss):
    ratios = []
    for name in MARRON_WAND:
        pairs = []
        for x, _, estimates, truth in _draws(name, 30):
            losses = LOSSES[loss](estimates, truth)
            pairs.append((np.interp(np.log(choose(x)["bandwidth"][0]), np.log(WIDTHS), losses), losses.min()))
        ratios.append(_ratio(pairs))
    return f"{np.exp(np.mean(np.log(ratios))):.2f} (worst {max(ratios):.2f})"


def pco():
    for what, target, choose in (
        ("`pco`", "1.25", lambda x: penalize_cli.pco(x)["selected"]),
        ("`pco --stabilize`", "1.15", lambda x: penalize_cli.pco(x, stabilize=True)["selected"]),
        ("Sheather-Jones", "", lambda x: penalize_cli.pco(x)["baselines"]["sheather-jones"]),
        ("Silverman", "", lambda x: penalize_cli.pco(x)["baselines"]["silverman"]),
    ):
        yield f"{what} on Marron-Wand: ratio", target, _marron_wand(choose, "l2")


def lepski():
    for loss, target in (("l2", "1.45"), ("l1", "1.22"), ("sup", "1.5"), ("hellinger", "")):
        measured = _marron_wand(lambda x, loss=loss: penalize_cli.lepski(x, loss=loss)["selected"], loss)
        yield f"`lepski --loss {loss}` on Marron-Wand: ratio", target, measured
    for name in ("claw", "smooth-comb", "discrete-comb"):
        pairs = []
        for x, grid, estimates, truth in _draws(name, 30):
            at = np.flatnonzero(np.abs(grid) < 3)[::10]
            local = [row["density"] for row in penalize_cli.lepski(x, at=grid[at])["selected"]["pointwise"]]
            pairs.append((LOSSES["l2"](local, truth[at]), LOSSES["l2"](estimates[:, at], truth[at]).min()))
        yield f"Pointwise on {name}: squared error over the best single bandwidth's", "", f"{_ratio(pairs):.2f}"

    signals = [
        lambda x: np.sin(2 * np.pi * x),
        lambda x: x + 2 * np.exp(-50 * (x - 0.5) ** 2),
        lambda x: np.sin(12 * x),
    ]
    for method in (penalize_cli.pco, penalize_cli.lepski):
        ratios = [_ratio([_regression_losses(method, signal, seed) for seed in range(50)]) for signal in signals]
        measured = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        yield f"`{method.__name__} --y`, n = 200, on three smooth signals: ratio", "1.4", measured


def _regression_losses(method, signal, seed):
    random = np.random.default_rng(seed)
    x = random.random(200)
    y = signal(x) + 0.3 * random.standard_normal(200)
    nodes = pooled_nodes(Data.of_arrays(x[:, None], y), 200)
    widths = np.r_[method(x, y)["selected"]["bandwidth"], np.geomspace(0.005, 0.3, 40)] / nodes.scales
    fits = [LocalSmoother(nodes, 1).at(h, nodes.place(x)) + nodes.centre for h in widths]
    losses = LOSSES["l2"](np.array(fits), signal(x))
    return losses[0], losses.min()


def oracle():
    names = ("sine", "rough", "heteroscedastic", "heavy-tailed", "classification")
    for rule, number in (("bartlett", 4), ("uniform", 1)):
        # Five is the default count of classes at this n. Naming it spares the oracle's longer list, which is not used.
        options = {"n": 200, "reps": 2000, "max_dim": 5, "rules": rule, "jobs": -1}
        records = [penalize_cli.oracle_check(scenario=name, **options) for name in names]
        held, violations = (sum(r["theorem"][key] for r in records) for key in ("conditions_held", "violations"))
        yield (
            f"Theorem {number}: violations in 10,000 draws, five scenarios",
            "0",
            f"{violations} (conditions held in {held:,})",
        )
    rules = penalize_cli.oracle_check(scenario="sine", n=2000, reps=200, rules=["bartlett", "slope"], jobs=-1)["rules"]
    yield (
        "`sine`, n = 2,000: ratios of `bartlett` and `slope`",
        "",
        ", ".join(f"{r['ratio']:.1f}" for r in rules.values()),
    )


def changepoints():
    random = np.random.default_rng(0)

    def right(signal, noise):
        count = 1 + np.count_nonzero(np.diff(signal))
        records = (penalize_cli.slope(signal + noise(), family="changepoints") for _ in range(200))
        return np.mean([record["selected"]["segments"] == count for record in records])

    def gaussian():
        return random.standard_normal(600)

    signals = [np.repeat(np.arange(k) % 2 * 2.5, 600 // k) for k in (1, 5, 12)]
    for name, target, noise in (
        ("Gaussian noise", "85%", gaussian),
        ("t(3) noise", "70%", lambda: random.standard_t(3, 600) / np.sqrt(3)),
        ("AR(1) noise, ρ = 0.4", "", lambda: lfilter([0.6], [1, -0.4], gaussian())),
    ):
        shares = [right(signal, noise) for signal in signals]
        measured = f"{np.mean(shares):.0%} ({', '.join(f'{share:.0%}' for share in shares)})"
        yield f"Right count of 1, 5 and 12 segments, {name}", target, measured
    measured = f"{right(np.repeat([0, 2.5, 0, 20, 22.5, 20], 100), gaussian):.0%}"
    yield "Right count, small changes beside a large one", "75%", measured


def families():
    for family in ("kernel-ridge", "knn"):
        losses, scales = [], []
        for seed in range(40):
            random = np.random.default_rng(seed)
            x = random.random((500, 2))
            f = np.sin(2 * np.pi * x[:, 0]) * np.cos(np.pi * x[:, 1])
            data = Data.of_arrays(x, f + 0.3 * random.standard_normal(500))
            selection = select_model(data, SlopeOptions(family=family, cv=10))
            loss, rules = LOSSES["l2"](selection.path.values(x), f), selection.baselines
            losses.append(loss[[selection.index, rules["gcv"], rules["cv"], loss.argmin()]])
            scales.append(500 * selection.calibration.constant / 0.09)
        ours, gcv, cv = np.mean(losses, axis=0)[:3] / np.mean(losses, axis=0)[3]
        measured = f"{np.mean(scales):.2f}; {ours:.2f} (GCV {gcv:.2f}, 10-fold CV {cv:.2f})"
        yield f"`{family}`, n = 500: n·λ̂/σ²; ratio", "1 ± 0.1; 1.15", measured
