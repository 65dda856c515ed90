"""The exceptions raised for unusable input, and the checks of settings that raise them."""

from collections.abc import Callable
from numbers import Integral, Real


class InputError(ValueError):
    """A file or a setting cannot be used. The message is one line that names it and says why."""


class Interrupted(InputError):
    """A run was stopped, and its unfinished results were not put in the place of earlier ones."""


def require_count(name: str, value: object, low: int, high: int) -> None:
    """Refuse a setting that is not a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def require_number(name: str, value: object, holds: Callable[[float], bool], rule: str) -> None:
    """Refuse a setting that is not a number, or breaks a rule such as "more than 0"."""
    if isinstance(value, bool) or not isinstance(value, Real) or not holds(float(value)):
        raise InputError(f"{name} must be {rule}, not {value!r}")


def require_kind(what: str, value: object, *kinds: type) -> None:
    """Refuse an argument that is an instance of none of the `kinds`. `what` describes the expected value."""
    if not isinstance(value, kinds):
        raise InputError(f"expected {what}, not {type(value).__name__}")
