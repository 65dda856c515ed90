"""Units for learners that give their words only as strings of phones."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

from streamunits.lexicon.unit import Unit, string_features


@lru_cache(maxsize=65_536)
def string_number(phones: tuple[str, ...]) -> int:
    """Number a string of phones by its hash, so that it has the same unit number in every run and process."""
    return int.from_bytes(hashlib.blake2b(" ".join(phones).encode("utf-8", "replace"), digest_size=7).digest())


def string_unit(phones: Sequence[str], weight: float = 0.0) -> Unit:
    """Return the unit for a string of phones. Its features are the string's counts of phones and adjacent pairs."""
    return Unit(string_number(tuple(phones)), tuple(phones), weight, string_features(phones))
