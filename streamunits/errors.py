"""The error that users can put right."""

from numbers import Integral


class InputError(ValueError):
    """A file or a setting cannot be used. The message is one line that names it and says why."""


def require_count(name: str, value: object, low: int, high: int) -> None:
    """Refuse a setting that is not a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
