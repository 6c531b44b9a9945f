"""The changes that should stop a build."""

from dataclasses import dataclass

from penalize_cli.changes.joint import Change
from penalize_cli.changes.options import ChangesOptions
from penalize_cli.changes.shifts import Shift, percent_of


@dataclass(frozen=True)
class Failure:
    change: Change
    column: str


def failures_of(changes: list[Change], positions: int, options: ChangesOptions) -> list[Failure]:
    if options.fail_on is None:
        return []
    recent = [change for change in changes if positions - change.position <= (options.within or positions)]
    return [
        Failure(change, name) for change in recent for name, shift in change.shifts.items() if _fails(shift, options)
    ]


def _fails(shift: Shift, options: ChangesOptions) -> bool:
    """A level may rise or fall at once, or along a new slope. A spread does neither, and fails only `any`."""
    moves = [(shift.after - shift.before, shift.before)] if shift.aspect == "level" else []
    if shift.others:
        old, new = shift.others
        if shift.drift * (new - old) > 0:
            moves.append((shift.after + shift.drift - shift.before, shift.before))
        if shift.aspect == "spread" and options.fail_on == "any":
            moves.append((new - old, old))
    for move, base in moves:
        size = abs(percent_of(move, base) if options.is_relative else move)
        # A change of exactly the limit fails, whatever the rounding.
        if options.fail_on in ("any", "rise" if move > 0 else "fall") and size >= options.least_change * (1 - 1e-6):
            return True
    return False
