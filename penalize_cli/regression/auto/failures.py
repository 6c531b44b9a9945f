"""One family may fail on rows that the others can fit."""

from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError

FAILURES = (InputError, ValueError, ArithmeticError, MemoryError)


def failure(family: str, error: Exception) -> Doubt:
    """Without the advice, which is for those who named the family."""
    return note("family-failed", family=family, reason=str(error).partition("; ")[0] or "it ran out of memory")


def none_fitted(failures: list[Doubt]) -> InputError:
    return InputError(f"no family could be fitted: {failures[0].values['reason']}")
