"""ModelPath ▶ the constant, the selected candidate and the doubts about it."""

from dataclasses import field, replace
from statistics import median

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.models.path import EXACT, FEWEST_MODELS, Mallows, ModelPath, Slope, VFold
from penalize_cli.selection import estimates, verdict
from penalize_cli.selection.frontier import Frontier, frontier_of
from penalize_cli.selection.path import Path, exact_path, largest_jumps

PLAIN_GAIN = 2  # times log n, in deviance: about what the best of n tries gains from noise
SIGNAL_JUMP = 3  # a fall this many times above the tail's slope is made by the signal, not the noise
SHORTEST_TAIL = 20  # with fewer models than this, the residuals tell λ better than any slope
WRONG_SIGN = (
    'if the column is a log-likelihood or a score, negate it or name it "loglik"; '
    "it must be the loss on the training data"
)


@datatype
class Reading:
    """One estimate of λ, the candidate that it selects, and whether it counted."""

    constant: float
    index: int
    used: bool


@datatype
class Calibrated:
    """A list with its penalty, and the candidate that is then selected."""

    method: str
    factor: float
    frontier: Frontier
    index: int
    constant: float  # λ̂
    penalty: Array  # of every candidate
    readings: dict[str, Reading] = field(default_factory=dict)
    inflation: float = 1.0
    constants: tuple[float, ...] = ()  # with two shapes
    doubts: list[Doubt] = field(default_factory=list)
    is_short: bool = False  # larger candidates might change the answer


def calibrate(candidates: ModelPath, method: str = "consensus", factor: float = 2.0) -> Calibrated:
    """Select `argmin contrast + penalty`, by the calibration that suits the list unless `method` names an estimate."""
    if candidates.shapes.second is not None:
        return _by_two_constants(candidates, candidates.shapes.second, method, factor)
    frontier = frontier_of(candidates)
    if isinstance(candidates.calibration, VFold) and method == "consensus":
        return _by_folds(candidates, candidates.calibration, frontier, factor)
    exact = _exact_fit(candidates, frontier)
    if exact is None:
        return _by_constant(candidates, frontier, method, factor)
    doubts = [*frontier.doubts, note("exact-fit", model=candidates.labels[exact])]
    return Calibrated(method, factor, frontier, exact, 0.0, np.zeros(len(candidates.labels)), doubts=doubts)


def _by_folds(candidates: ModelPath, folds: VFold, frontier: Frontier, factor: float) -> Calibrated:
    """The usual factor 2 gives the gap between the losses: V/(V − 1) times the unbiased penalty, as Arlot advises.

    λ̂ is the constant at which the list's own shape would ask the same of the selected candidate.
    """
    minimal = (folds.held_out - folds.fitted) / 2
    penalty = factor * minimal
    index = int(frontier.eligible[np.nanargmin((candidates.contrast + penalty)[frontier.eligible])])
    constant = float(max(minimal[index], 0) / max(candidates.shapes.final[index], 1))
    doubts = verdict.at_edge(candidates, frontier, index)
    readings = {"v-fold": Reading(constant, index, True)}
    return Calibrated(
        "v-fold", factor, frontier, index, constant, penalty, readings, doubts=doubts, is_short=bool(doubts)
    )


def _by_constant(candidates: ModelPath, frontier: Frontier, method: str, factor: float) -> Calibrated:
    """The penalty is `factor × λ̂ × shape`, with λ̂ read from the slope or from the residuals."""
    shapes = candidates.shapes
    eligible = frontier.eligible
    multiple = factor * shapes.inflation
    least = candidates.calibration.least if isinstance(candidates.calibration, Slope) else 0.0
    final = exact_path(shapes.final[eligible], candidates.contrast[eligible])
    alike = np.array_equal(frontier.models, eligible) and np.array_equal(frontier.shape, shapes.final[eligible])
    path = (final if alike else exact_path(frontier.shape, frontier.contrast)).positive()

    estimated = estimates.slope_estimates(frontier, path, final, multiple) | {"residual": candidates.residual or 0}
    estimated = {name: value for name, value in estimated.items() if value > 0}
    if method != "consensus" and method not in estimated:
        raise InputError(_why_not(method, estimated))
    used = _trusted(estimated, candidates, frontier, least) if method == "consensus" else [method]
    constant = float(median(estimated[name] for name in used)) if used else least
    if not constant:
        cause = "there are too few rows or distinct values" if candidates.model else WRONG_SIGN
        raise InputError(f"the contrast does not fall as the models grow, so no penalty can be calibrated; {cause}")

    def select(constant: float) -> int:
        return int(eligible[final.at(multiple * constant)])

    index = select(constant)
    readings = {name: Reading(value, select(value), name in used) for name, value in estimated.items()}
    has_slope = used != ["residual"]
    too_short = verdict.too_short(candidates, frontier, index, has_slope)
    doubts = too_short + frontier.doubts + _notes(method, used, frontier, path)
    if has_slope and len(frontier) < FEWEST_MODELS:
        doubts.append(warning("short-list.models", count=len(frontier)))
    if has_slope:  # one chosen method is held against all the others; the consensus, against those that it used
        rivals = {name: r.index for name, r in readings.items() if r.used or method != "consensus"}
        doubts += verdict.disagreement(candidates, index, rivals)
    penalty = multiple * constant * shapes.final
    return Calibrated(
        method, factor, frontier, index, constant, penalty, readings, shapes.inflation, (), doubts, bool(too_short)
    )


def _trusted(estimated: dict[str, float], candidates: ModelPath, frontier: Frontier, least: float) -> list[str]:
    """The estimates that no diagnostic rejects."""
    if "residual" in estimated and (isinstance(candidates.calibration, Mallows) or len(frontier) < SHORTEST_TAIL):
        return ["residual"]
    slope = max(estimated.get("regression", 0), estimated.get("residual", 0), least) or np.inf
    return [name for name, value in estimated.items() if least <= value <= SIGNAL_JUMP * slope]


def _why_not(method: str, estimated: dict[str, float]) -> str:
    reason = {
        "residual": "it needs least squares with more rows than coefficients, and the family's own shape",
        "ddse": "no model is selected by 15% of the slopes in a row",
    }.get(method, "the contrast does not fall among the larger models")
    others = f"try {', '.join(estimated)} or consensus" if estimated else "check the contrast's sign"
    return f"`calibration={method}` does not apply here: {reason}; {others}"


def _exact_fit(candidates: ModelPath, frontier: Frontier) -> int | None:
    """With no noise, the smallest model that leaves no residual is the answer.

    But one huge effect makes all others look like rounding error. They are real if a larger model plainly gains.
    """
    if candidates.resolution is None or candidates.n is None:
        return None
    exact = (frontier.contrast <= EXACT * frontier.contrast.max()) & (2 * frontier.complexity <= candidates.n)
    if not exact.any():
        return None
    least = max(candidates.resolution * frontier.contrast.max(), np.finfo(float).tiny)
    contrast = np.maximum(frontier.contrast[exact], least)
    n = candidates.n
    best = np.argmin(n * np.log(contrast) + PLAIN_GAIN * np.log(n) * frontier.complexity[exact])
    return int(frontier.models[exact][best]) if best == 0 or contrast[best] == least else None


def _notes(method: str, used: list[str], frontier: Frontier, path: Path) -> list[Doubt]:
    notes = [] if used else [note("least-constant")]
    if method == "jump" and len(jumps := largest_jumps(path, frontier.complexity)) > 1:
        notes.append(note("tied-jumps", count=len(jumps), last=jumps[-1]))
    if "ddse" in used and len(frontier) > estimates.DDSE_MODELS:
        notes.append(note("subsampled.ddse", read=estimates.DDSE_THINNED, count=len(frontier)))
    return notes


def _by_two_constants(candidates: ModelPath, second: Array, method: str, factor: float) -> Calibrated:
    """Fit two constants by one regression, and judge the list along their combined shape."""
    if method not in ("consensus", "regression"):
        raise InputError(f"`calibration={method}` fits one constant; with two shapes use regression")
    first = candidates.shapes.minimal

    def along(shape: Array) -> ModelPath:
        shapes = replace(candidates.shapes, minimal=shape, final=shape, second=None)
        slope = candidates.calibration if isinstance(candidates.calibration, Slope) else Slope()
        return replace(candidates, shapes=shapes, calibration=replace(slope, residual=None, least=0.0))

    rising = [frontier_of(along(shape)) for shape in (first, second)]
    frontier = min(rising, key=lambda frontier: len(frontier.eligible))
    tail = frontier.models[frontier.tail]
    if len(tail) < 4 or not (np.ptp(first[tail]) and np.ptp(second[tail])):
        raise InputError("two constants need at least 8 models over which both shapes rise; give one `shape`")
    if abs(np.corrcoef(first[tail] / np.ptp(first[tail]), second[tail] / np.ptp(second[tail]))[0, 1]) > 1 - 1e-12:
        raise InputError("the two shapes are proportional, so their constants cannot be told apart; give one")
    constants = estimates.two_constants(first[tail], second[tail], candidates.contrast[tail])
    combined = constants[0] * first + constants[1] * second
    combined[frontier.eligible[-1] + 1 :] = np.nan
    if not any(constants):
        raise InputError(_why_not("regression", {}))
    joint = calibrate(along(combined), "regression", factor)
    if not joint.constant:
        return replace(joint, constants=(0.0, 0.0))
    c1, c2 = joint.constant * np.array(constants)
    doubts = [*frontier.doubts, *joint.doubts]
    if not (c1 and c2):
        doubts.append(note("constant-dropped"))
    readings = {"regression": Reading(c1, joint.index, True)}
    return replace(joint, constant=c1, constants=(c1, c2), readings=readings, doubts=doubts)
