"""What a user can ask of `oracle-check`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from penalize_cli.arrays import MAX_SEED
from penalize_cli.errors import InputError, require_choice, require_range
from penalize_cli.families.catalogue import FAMILIES
from penalize_cli.oracle.scenarios import NAMES
from penalize_cli.progress import Tracker, untracked
from penalize_cli.workers import Workers

THEOREM_RULES = ("bartlett", "uniform")
LIST_RULES = ("slope", "cp", "aic", "bic", "gcv", "icl", "cv")
KERNEL_RULES = ("pco", "pco-stabilized", "lepski", "silverman", "sheather-jones")
KERNEL = "kernel"  # the family of kernel densities
LOSSES = ("squared", "exponential")
MOST_ROWS_DRAWN = 10**10


@dataclass(frozen=True)
class OracleOptions:
    scenario: str | None = None
    family: str | None = None
    rules: Sequence[str] = ()
    sizes: Sequence[int] = ()  # --n
    reps: int = 100
    max_ratio: float | None = None
    max_dim: int | None = None
    loss: str | None = None
    dyadic: bool = False
    constant: float | None = None  # --lambda: Bartlett's c
    tail: float = 3.0  # the x of Theorem 3
    sweep: bool = False
    seed: int = 0
    workers: Workers = field(default_factory=Workers)
    track: Tracker = untracked

    def __post_init__(self) -> None:
        named = [("--rule", rule, (*THEOREM_RULES, *LIST_RULES, *KERNEL_RULES)) for rule in self.rules]
        for option, value, choices in (
            ("--scenario", self.scenario, NAMES),
            ("--family", self.family, (*(name for name in FAMILIES if name != "table"), KERNEL)),
            ("--loss", self.loss, LOSSES),
            *named,
        ):
            if value is not None:
                require_choice(option, value, choices)
        for n in self.sizes:
            require_range("--n", n, 20, 1_000_000)
        require_range("--reps", self.reps, 2, 1_000_000)
        require_range("--max-ratio", self.max_ratio, 1, 1e12)
        require_range("--max-dim", self.max_dim, 2, 2000)
        require_range("--lambda", self.constant, 0, 1e200)
        require_range("--tail", self.tail, 0.5, 6)
        require_range("--seed", self.seed, 0, MAX_SEED)
        if self.reps * sum(self.sizes) > MOST_ROWS_DRAWN:
            raise InputError(f"--reps times --n is over the limit of {MOST_ROWS_DRAWN:,} rows; lower either")
