"""Validate and normalise referents: the things in view during an utterance."""

import math
from collections.abc import Iterable, Mapping

from streamunits.errors import InputError, require_kind, require_number

Referents = Iterable[str] | Mapping[str, float]  # as users give them
Saliences = dict[str, float]

MOST_IN_VIEW, MOST_REFERENTS = 1000, 50_000


def saliences(referents: Referents | None) -> Saliences:
    """Return each thing's salience, in order of name and scaled so that the greatest is 1.

    >>> saliences(["dog", "cup", "dog"]), saliences({"dog": 4, "cup": 1, "hat": 0})
    ({'cup': 1.0, 'dog': 1.0}, {'cup': 0.25, 'dog': 1.0})
    """
    if referents is None:
        return {}
    if isinstance(referents, str | bytes) or not isinstance(referents, Iterable):
        raise InputError(f"referents must be a list of names, or a dict of their saliences, not {referents!r}")
    pairs = list(referents.items()) if isinstance(referents, Mapping) else [(name, 1.0) for name in referents]
    for name, weight in pairs:
        require_kind("a referent's name as text", name, str)
        require_number(f"the salience of {name}", weight, lambda value: 0 <= value < math.inf, "0 or more")
    if len(weights := {str(name): float(weight) for name, weight in sorted(pairs) if weight}) > MOST_IN_VIEW:
        raise InputError(f"{len(weights):,} referents at once are beyond the limit of {MOST_IN_VIEW:,}")
    greatest = max(weights.values(), default=1.0)
    return {name: weight / greatest for name, weight in weights.items()}
