"""Check what the methods of a user's model return, and convert it to `Word`s and `Unit`s."""

import math
import reprlib
from collections.abc import Iterable, Mapping
from itertools import accumulate, chain, pairwise
from numbers import Integral, Real
from typing import Any

from streamunits.errors import InputError
from streamunits.evaluation.string_units import string_number
from streamunits.lattice import Lattice
from streamunits.learner import Unit, Word
from streamunits.symbols import SILENCE

# In this module, `method` is the name to show in a message, such as "Counter.segment".


def checked_meaning(method: str, returned: Any) -> Mapping[str, float]:
    """Check the result of `meaning`, which must give each referent a strength of 0 or more."""
    if not (isinstance(returned, Mapping) and _are_weights(returned.values())):
        raise _refusal(method, returned, "a dict of things, with strengths that are 0 or more")
    return returned


def checked_familiarity(method: str, returned: Any) -> float:
    """Check the result of `familiarity`, which must be a finite number."""
    if not is_finite(returned):
        raise _refusal(method, returned, "a finite number")
    return float(returned)


def checked_segmentation(method: str, returned: Any, lattice: Lattice, has_units: bool) -> list[Word]:
    """Check the result of `segment`, and return it as `Word`s.

    A word that is given as phones takes their times from the lattice, and is numbered by `string_number`. So is a
    `Word` with no unit, unless the model `has_units`.
    """
    items = _items(method, returned)
    if items and all(isinstance(item, Word) for item in items):
        return [_checked_word(method, word, has_units) for word in items]
    path, inventory = lattice.best_path(), frozenset(lattice.phones)
    strings = [phones for item in items if (phones := _phones(method, item, inventory))]
    if [phone for phones in strings for phone in phones] != path:
        raise _refusal(method, items, f"words that together make up the best path, {reprlib.repr(path)}")
    spans, cuts = lattice.best_spans(), pairwise([0, *accumulate(map(len, strings))])
    return [
        Word(phones, string_number(phones), spans[start][0], spans[end - 1][1])
        for phones, (start, end) in zip(strings, cuts, strict=True)
    ]


def checked_lexicon(method: str, returned: Any) -> list[Unit | tuple[str, ...]]:
    """Check the result of `units`, and return either its `Unit`s or its distinct strings of phones."""
    items = _items(method, returned)
    # This is the usual case, and it is checked in bulk because `units` is called after every piece of speech.
    if set(map(type, items)) <= {tuple, list} and _are_spoken_phones(chain.from_iterable(items)):
        return list(dict.fromkeys(filter(None, map(tuple, items))))
    if not all(isinstance(item, Unit) for item in items):
        return list(dict.fromkeys(phones for item in items if (phones := _phones(method, item))))
    for unit in items:
        weights = unit.features.values() if isinstance(unit.features, Mapping) else [math.nan]
        has_weight = is_finite(unit.weight) and unit.weight >= 0
        if not (isinstance(unit.number, Integral) and has_weight and _are_weights(weights)):
            raise _refusal(method, unit, "a Unit with a whole number, and weights that are 0 or more")
    if len({unit.number for unit in items}) < len(items):
        raise _refusal(method, [unit.number for unit in items], "units with different numbers")
    return items


def is_finite(value: Any) -> bool:
    """Return whether a value of any type is a finite real number."""
    return isinstance(value, float | Real) and math.isfinite(value)


def _items(method: str, returned: Any) -> list[Any]:
    if isinstance(returned, str | bytes) or not isinstance(returned, Iterable):
        raise _refusal(method, returned, "a list of words")
    return list(returned)


def _phones(method: str, item: Any, inventory: frozenset[str] = frozenset()) -> tuple[str, ...]:
    """Return a word's phones without silences. Text has spaces between its phones, or else one character for each."""
    if isinstance(item, str):
        phones: tuple[Any, ...] = tuple(item.split() if " " in item or item in inventory or item == SILENCE else item)
    else:
        phones = tuple(item) if isinstance(item, Iterable) and not isinstance(item, Mapping | set) else (None,)
    if not all(isinstance(phone, str) for phone in phones):
        raise _refusal(method, item, "a sequence of phones for each word")
    return tuple(phone for phone in phones if phone != SILENCE) if SILENCE in phones else phones


def _checked_word(method: str, word: Word, has_units: bool) -> Word:
    phones, unit = _phones(method, word.phones), word.unit
    if not (phones and isinstance(unit, Integral | None) and is_finite(word.start) and is_finite(word.end)):
        raise _refusal(method, word, "a Word with phones, a unit's number or None, and finite times")
    if unit is None and not has_units:
        unit = string_number(phones)
    return Word(phones, unit, word.start, word.end)


def _refusal(method: str, returned: object, expected: str) -> InputError:
    shown = " ".join(reprlib.repr(returned).split())
    return InputError(f"{method} gave {shown}, where it must give {expected}")


def _are_spoken_phones(phones: Iterable[Any]) -> bool:
    """Return whether these are all names of phones, and none of them is silence."""
    try:
        names = set(phones)
    except TypeError:
        return False
    return SILENCE not in names and all(isinstance(name, str) for name in names)


def _are_weights(values: Any) -> bool:
    try:
        return math.isfinite(sum(values)) and min(values, default=0) >= 0
    except TypeError:
        return False
