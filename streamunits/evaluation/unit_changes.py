"""Keep an up-to-date copy of a learner's units, cheaply enough to do it after every piece of speech."""

from copy import copy
from dataclasses import replace

import numpy as np

from streamunits.evaluation.protocol import CheckedLearner
from streamunits.evaluation.string_units import string_unit
from streamunits.kernels import Array, ordered_kernel
from streamunits.learner import Unit
from streamunits.lexicon.describing import describe, reported
from streamunits.lexicon.dictionary import Dictionary, extend_key
from streamunits.lexicon.model import Model
from streamunits.lexicon.shapes import read_columns
from streamunits.nmf.sparse import entries


class UnitMirror:
    """A copy of a learner's units, in `units`, by number.

    Their `phones` and `features` are current, but their weights are not. A unit that has not changed remains the same
    object, so anything that was derived from it can be reused.
    """

    def __init__(self) -> None:
        self.units: dict[int, Unit] = {}
        self._source: object = None  # what the learner gave at the last update
        self._hashes = np.zeros((0, 2), np.int64)  # by unit number; see `_changed_units`

    def update(self, learner: CheckedLearner) -> set[int]:
        """Copy from a learner that has `units()`. Return the numbers of the units that appeared, changed or went."""
        if (model := learner.growing_model()) is not None:
            return self._update_from_columns(model, learner.model.max_gap)
        if (strings := learner.strings()) is not None:
            return self.update_from_strings(strings)
        entries = learner.lexicon()
        if entries and isinstance(entries[0], Unit):
            return self._replace({unit.number: self._copy(unit) for unit in entries if isinstance(unit, Unit)}, None)
        if entries == self._source:
            return set()
        known = {unit.phones: unit for unit in self.units.values()}
        units = (known.get(phones) or string_unit(phones) for phones in entries if isinstance(phones, tuple))
        return self._replace({unit.number: unit for unit in units}, entries)

    def update_from_strings(self, strings: dict[int, tuple[str, ...]]) -> set[int]:
        """Do the same as `update` for units that are given only as strings of phones, by number."""
        if strings == self._source:
            return set()
        known = self.units
        units = {
            number: known[number]
            if number in known and known[number].phones == phones
            else replace(string_unit(phones), number=number)
            for number, phones in strings.items()
        }
        return self._replace(units, dict(strings))

    def _replace(self, units: dict[int, Unit], source: object) -> set[int]:
        old, self.units, self._source = self.units, units, source
        return (old.keys() - units.keys()) | {number for number, unit in units.items() if old.get(number) is not unit}

    def _copy(self, unit: Unit) -> Unit:
        """Return our copy of a unit. A new copy has its own features, since the learner may change them in place."""
        old = self.units.get(unit.number)
        if old and old.phones == unit.phones and old.features == unit.features:
            return old
        return replace(unit, features=dict(unit.features))

    def _update_from_columns(self, model: Model, max_gap: int) -> set[int]:
        """Read from the dictionary only the units whose columns have changed."""
        if (n_missing := len(model.dictionary.units) - len(self._hashes)) > 0:
            self._hashes = np.pad(self._hashes, ((0, n_missing), (0, 0)))
        numbers, gone = reported(model), []
        if (source := numbers.tobytes()) != self._source:
            unreported = self._hashes[:, 0] != 0
            unreported[numbers] = False
            gone, self._source = np.flatnonzero(unreported).tolist(), source
            self._hashes[gone] = 0
        changed = _changed_units(model.dictionary, model.channel.state[0]["silence"], numbers, self._hashes).tolist()
        for number in (*changed, *gone):
            self.units.pop(number, None)
        if changed:
            part = copy(model)
            part.meanings = None
            part.dictionary = model.dictionary._replace(units=model.dictionary.units[changed])
            for unit in describe(part, max_gap):
                self.units[changed[unit.number]] = Unit(changed[unit.number], unit.phones, 0.0, unit.features)
        return {*changed, *gone}


@ordered_kernel
def _changed_units(dictionary: Dictionary, silence: int, numbers: Array, hashes: Array) -> Array:
    """Return those of the units `numbers` whose phones or features may have changed, and update their `hashes`.

    Each unit has two hashes. The first is a quick checksum of its raw counts, which rules out the many units that
    have not been touched. The second ignores changes that cannot show, such as a higher count in columns that each
    hold a single phone.
    """
    counts = dictionary.counts
    bits, touched, n_touched = counts.values.view(np.uint32), np.empty(len(numbers), np.int64), 0
    for number in numbers:
        unit = dictionary.units[number]
        checksum = extend_key(extend_key(number, silence), int(np.float64(unit.mass).view(np.int64)))
        for c in range(unit.first, unit.first + unit.length):
            column, squares = dictionary.columns[c], np.uint64(0)
            for place in entries(counts.runs, c):  # A sum can be vectorised, which a chain of hashes cannot.
                mixed_bits = np.uint64(np.uint32(bits[place] + counts.keys[place] * 0x9E3779B1))
                squares += mixed_bits * mixed_bits
            checksum = extend_key(extend_key(checksum, int(np.int64(squares))), column.head)
            checksum = extend_key(checksum, int(np.float32(column.visits).view(np.int32)))
            checksum = extend_key(checksum, int(np.float32(column.onsets).view(np.int32)))
        if hashes[number, 0] != checksum | 1:  # 0 marks a unit that is not reported
            hashes[number, 0], touched[n_touched] = checksum | 1, number
            n_touched += 1

    places, n_changed = read_columns(dictionary, silence, touched[:n_touched])[1], 0
    for i in range(n_touched):
        number = touched[i]
        first, key = dictionary.units[number].first, extend_key(number, counts.width)
        has_variants, head_counts = False, 0
        for k in range(dictionary.units[number].length):
            head, head_count, variants = dictionary.columns[first + k].head, 0, 0
            for place in entries(counts.runs, first + k):
                if counts.keys[place] == head:
                    head_count = int(np.int64(bits[place]))
                elif bits[place]:
                    variants = extend_key(extend_key(variants, counts.keys[place]), int(np.int64(bits[place])))
            key = extend_key(extend_key(extend_key(key, head), places[i, k]), variants)
            has_variants |= variants != 0 or head_count == 0
            head_counts = extend_key(head_counts, head_count)
        if has_variants:  # Columns that are read as one phone are pooled by their counts, so all counts then matter.
            key = extend_key(key, head_counts)
        if hashes[number, 1] != key:
            hashes[number, 1], touched[n_changed] = key, number
            n_changed += 1
    return touched[:n_changed]
