"""Names that every stage agrees on: silence, and the keys of a count vector."""

from collections.abc import Collection, Sequence
from typing import Any

from streamunits.errors import InputError

SILENCE = "SIL"
FILLER = "<filler>"  # a model's last phone, which absorbs words that a lexicon lacks, and is never decoded
GAP = "_"  # in the key of a pair of phones, stands for each phone between them
MOST_PHONES = 1024


def require_inventory(n_phones: int) -> None:
    """Refuse more different phones than `feature_code` can number."""
    if n_phones >= MOST_PHONES:
        raise InputError(f"{n_phones:,} different phones are beyond the limit of {MOST_PHONES - 1:,}; are they words?")


def require_phones(phones: Collection[str]) -> None:
    """Refuse too many phones, or any whose name would make the keys of a count vector ambiguous."""
    require_inventory(len(phones))
    for phone in phones:
        if phone == GAP or phone.split() != [phone]:
            raise InputError(f"{phone!r} cannot be a phone: spaces and a lone {GAP} are reserved")


def pair_key(first: str, second: str, gap: int = 0) -> str:
    """Name the count of two phones that have `gap` others between them.

    >>> pair_key("W", "AH"), pair_key("W", "N", gap=1)
    ('W AH', 'W _ N')
    """
    return " ".join([first, *[GAP] * gap, second])


def string_keys(phones: Sequence[str]) -> list[str]:
    """List every phone and adjacent pair of a string, once for each time that it occurs."""
    return [*phones, *map(pair_key, phones, phones[1:])]


def feature_code(first: Any, last: Any, reach: Any) -> Any:
    """Pack two phones' numbers and their distance, the `reach`, into one integer. A single phone has a reach of 0."""
    return (reach * MOST_PHONES + first) * MOST_PHONES + last


def feature_key(code: int, phones: Sequence[str]) -> str:
    """Return the key in a count vector that a `feature_code` stands for."""
    reach, first, last = code // MOST_PHONES**2, code // MOST_PHONES % MOST_PHONES, code % MOST_PHONES
    return pair_key(phones[first], phones[last], reach - 1) if reach else phones[first]
