"""Names that every stage agrees on: silence, and the keys of a count vector."""

from collections.abc import Sequence

SILENCE = "SIL"
GAP = "_"


def pair_key(first: str, second: str, gap: int = 0) -> str:
    """Name the count of two phones that have `gap` others between them.

    >>> pair_key("W", "AH"), pair_key("W", "N", gap=1)
    ('W AH', 'W _ N')
    """
    return " ".join([first, *[GAP] * gap, second])


def string_keys(phones: Sequence[str]) -> list[str]:
    """List every phone and adjacent pair of a string, once for each time that it occurs."""
    return [*phones, *map(pair_key, phones, phones[1:])]
