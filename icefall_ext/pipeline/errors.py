"""The one exception that users are meant to read."""

from collections.abc import Sequence


class UserError(Exception):
    """The input or the options have a fault. It is printed without a traceback."""


class StaleError(UserError):
    """A product of a stage before a recipe's --stage is missing or out of date."""


def listing(items: Sequence[str], most: int = 20) -> str:
    """Return the items as indented lines for a message, cut off after ``most``."""
    rest = [f"... and {len(items) - most} more"] if len(items) > most else []
    return "".join(f"\n  {item}" for item in [*items[:most], *rest])


def refuse(problems: Sequence[str], headline: str) -> None:
    """Raise one error that lists the problems, if there are any."""
    if problems:
        raise UserError(headline + listing(problems, most=200))
