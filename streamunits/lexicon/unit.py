"""A column of W as users see it, and the numbering of phones behind it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from streamunits.drawing.notebook import unit_svg
from streamunits.kernels import Array
from streamunits.lexicon.readout import read_out_unscaled
from streamunits.state import saved
from streamunits.symbols import GAP, MOST_PHONES, feature_code, feature_key, require_inventory, string_keys

LEAST_FEATURE = 0.001


@dataclass(frozen=True)
class Unit:
    """A word-like unit of the lexicon."""

    number: int  # its key in `transform_one`
    phones: tuple[str, ...]  # read out with no lexicon
    weight: float  # the part of all the counts that it has explained
    features: dict[str, float]  # the column, largest first, without the entries under 0.001
    referents: dict[str, float] = field(default_factory=dict)  # the things that it names, strongest first

    def _repr_svg_(self) -> str:
        return unit_svg(self)


def string_features(phones: Sequence[str]) -> dict[str, float]:
    """Return a string's counts of phones and adjacent pairs, scaled to sum to 1, largest first."""
    keys = string_keys(phones)
    return {key: count / len(keys) for key, count in Counter(keys).most_common()}


@saved("phone_table", "numbers")
class PhoneTable:
    """Numbers for phones, in order of first appearance. Number 0 stands for no phone, or an unknown one."""

    def __init__(self) -> None:
        self.numbers = {GAP: 0}

    def admit(self, phones: Sequence[str]) -> None:
        """Give a number to each of these phones that has none yet."""
        if fresh := [phone for phone in dict.fromkeys(phones) if phone not in self.numbers]:
            require_inventory(len(self.numbers) - 1 + len(fresh))
            self.numbers.update(zip(fresh, range(len(self.numbers), MOST_PHONES), strict=False))

    def encode(self, phones: Sequence[str]) -> Array:
        """Return the numbers of these phones, with 0 for any that is unknown."""
        return np.array([self.numbers.get(phone, 0) for phone in phones], np.int64)

    def codes(self, keys: Sequence[str]) -> Array:
        """Return the `feature_code` of each key of a count vector."""
        numbers, parts = self.numbers, [key.split(" ") for key in keys]
        return np.array(
            [feature_code(numbers.get(p[0], 0), numbers.get(p[-1], 0), len(p) - 1) for p in parts], np.int64
        )

    def describe(self, number: int, letters: Array, weight: float, codes: Array, column: Array) -> Unit:
        """Make a `Unit` from its phones' numbers, `letters`, and its `column` of W over the features `codes`."""
        phones = list(self.numbers)
        largest = np.argsort(-column, kind="stable")[: np.count_nonzero(column >= LEAST_FEATURE)]
        keys = (feature_key(code, phones) for code in codes[largest].tolist())
        features = dict(zip(keys, column[largest].tolist(), strict=True))
        return Unit(number, tuple(phones[letter] for letter in letters), weight, features)


def describe_dictionary(keys: Sequence[str], dictionary: Array, weights: Array) -> list[Unit]:
    """Return the units of any (units, features) dictionary over a count vector's keys, strongest first."""
    table = PhoneTable()
    table.admit([phone for key in keys for phone in key.split(" ")])
    codes, units = table.codes(keys), []
    for number in np.argsort(-weights, kind="stable").tolist():
        column = dictionary[number] / (dictionary[number].sum() or 1)
        own = np.flatnonzero(column >= LEAST_FEATURE)
        if len(letters := read_out_unscaled(codes[own], column[own])):
            units.append(table.describe(number, letters, float(weights[number] / weights.sum()), codes, column))
    return units
