"""Keep the labels of a learner's units up to date, by labelling only the units that have changed."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from streamunits.evaluation.labelling import Label, Labeller
from streamunits.learner import Unit


class UnitLabels:
    """The label of each unit under one labeller. `found` counts the units that are labelled as each true word."""

    def __init__(self, labeller: Labeller, units: Mapping[int, Unit]) -> None:
        self.labeller, self.found = labeller, Counter[str]()
        self._labelled: dict[int, tuple[Unit, Label]] = {}
        self.update(units, units.keys())

    def update(self, units: Mapping[int, Unit], changed: Collection[int]) -> bool:
        """Relabel the units whose numbers are in `changed`, or drop them if they have gone.

        Return whether any label appeared, changed or went.
        """
        old = {number: self._labelled.pop(number)[1] for number in changed if number in self._labelled}
        present = [number for number in changed if number in units]
        new = dict(zip(present, self.labeller.label_all([units[number].features for number in present]), strict=True))
        self._labelled.update((number, (units[number], label)) for number, label in new.items())
        if new == old:
            return False
        self.found.update(word for label in new.values() for word in self.labeller.words_matching(label))
        for word in (word for label in old.values() for word in self.labeller.words_matching(label)):
            self.found[word] -= 1
            if not self.found[word]:
                del self.found[word]
        return True

    def of(self, units: Sequence[Unit]) -> list[Label]:
        """Return the label of each of any units, reusing a stored label if the unit's features are the same."""
        stored = (self._labelled.get(unit.number) for unit in units)
        labels = [
            entry[1] if entry and entry[0].features == unit.features else None
            for unit, entry in zip(units, stored, strict=True)
        ]
        missing = [unit.features for unit, label in zip(units, labels, strict=True) if label is None]
        computed = iter(self.labeller.label_all(missing))
        return [next(computed) if label is None else label for label in labels]
