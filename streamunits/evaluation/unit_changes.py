"""Keep an up-to-date copy of a learner's units, cheaply enough to do it after every piece of speech."""

from copy import copy
from dataclasses import replace

import numpy as np

from streamunits.evaluation.protocol import CheckedLearner, string_unit
from streamunits.kernels import Array, ordered_kernel
from streamunits.learner import Unit
from streamunits.lexicon.describing import describe, reported
from streamunits.lexicon.dictionary import Dictionary, extend_key
from streamunits.lexicon.model import Model
from streamunits.lexicon.shapes import read_columns


class UnitMirror:
    """`units` holds the learner's units by number. Their `phones` and `features` are current, and their weights not.

    A unit that has not changed stays the same object, so whatever was derived from it can be kept.
    """

    def __init__(self) -> None:
        self.units: dict[int, Unit] = {}
        self._seen: object = None  # what the units were last derived from
        self._fingerprints: dict[int, int] = {}

    def update(self, learner: CheckedLearner) -> bool:
        """Look at a learner that has `units()`. Return False only if nothing has changed since the last look."""
        if (model := learner.growing_model()) is not None:
            return self._update_from_columns(model, learner.model.max_gap)
        if (strings := learner.strings()) is not None:
            return self.update_from_strings(strings)
        entries = learner.lexicon()
        if entries and isinstance(entries[0], Unit):
            self._seen = None
            self.units = {unit.number: self._kept(unit) for unit in entries if isinstance(unit, Unit)}
        elif entries == self._seen:
            return False
        else:
            known = {unit.phones: unit for unit in self.units.values()}
            units = (known.get(phones) or string_unit(phones) for phones in entries if isinstance(phones, tuple))
            self._seen, self.units = entries, {unit.number: unit for unit in units}
        return True

    def update_from_strings(self, strings: dict[int, tuple[str, ...]]) -> bool:
        """The same for units that are just strings of phones, by number."""
        if strings == self._seen:
            return False
        known, self._seen = self.units, dict(strings)
        self.units = {
            number: known[number]
            if number in known and known[number].phones == phones
            else replace(string_unit(phones), number=number)
            for number, phones in strings.items()
        }
        return True

    def _kept(self, unit: Unit) -> Unit:
        """Return the copy of this unit. A new one has its own features, since the learner may change them in place."""
        old = self.units.get(unit.number)
        if old and old.phones == unit.phones and old.features == unit.features:
            return old
        return replace(unit, features=dict(unit.features))

    def _update_from_columns(self, model: Model, max_gap: int) -> bool:
        """Read off W only the units whose columns have changed."""
        numbers = reported(model)
        fingerprints = _fingerprints(model.dictionary, model.channel.state[0]["silence"], numbers)
        if (seen := fingerprints.tobytes()) == self._seen:
            return False
        before, now = self._fingerprints, dict(zip(numbers.tolist(), fingerprints.tolist(), strict=True))
        self._seen, self._fingerprints = seen, now
        changed = [number for number, fingerprint in now.items() if before.get(number) != fingerprint]
        for number in (*changed, *before.keys() - now.keys()):
            self.units.pop(number, None)
        if changed:
            part = copy(model)
            part.meanings = None
            part.dictionary = model.dictionary._replace(units=model.dictionary.units[changed])
            for unit in describe(part, max_gap):
                self.units[changed[unit.number]] = Unit(changed[unit.number], unit.phones, 0.0, unit.features)
        return True


@ordered_kernel
def _fingerprints(dictionary: Dictionary, silence: int, numbers: Array) -> Array:
    """Hash what each unit is read from. Columns of one phone each read the same at any count."""
    bits, places = dictionary.counts.view(np.int32), read_columns(dictionary, silence, numbers)[1]
    keys = np.empty(len(numbers), np.int64)
    for i, number in enumerate(numbers):
        first, key = dictionary.units[number].first, extend_key(number, bits.shape[1])
        mixed, sizes = False, 0
        for k in range(dictionary.units[number].length):
            column, head, n_phones = bits[first + k], dictionary.columns[first + k].head, 0
            key = extend_key(extend_key(key, head), places[i, k])
            for phone in range(len(column)):
                n_phones += column[phone] != 0
            if n_phones > 1 or column[head] <= 0:
                for phone in range(len(column)):
                    key = extend_key(key, column[phone])
                mixed = True
            sizes = extend_key(sizes, column[head])
        keys[i] = extend_key(key, sizes) if mixed else key  # columns that are read as one phone are pooled by count
    return keys
