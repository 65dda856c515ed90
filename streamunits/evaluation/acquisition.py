"""When each true word was acquired: the exposure from which the learner has known it after every piece of speech.

A word with a pronunciation is known while it is some unit's label, as for the labelling errors. Any other word is
paired with one of the final units, as for the word error rate, and is known from when that unit has been reported.

    follower = Follower(learner, curve, acquisition=True)
    ...
    rows = curve.acquisitions(learner)
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from streamunits.evaluation.labelling import Label, Labeller, Score
from streamunits.evaluation.protocol import CheckedLearner, string_number
from streamunits.evaluation.unit_changes import UnitMirror
from streamunits.evaluation.word_errors import HeardSample, pair_units
from streamunits.learner import Unit, Word
from streamunits.state import saved

# Pairing gives nearly every unit some word. It stands for that word only if they match at least this well.
_LEAST_DICE, _LEAST_SHARED = 0.5, 2
_LEAST_CUTS = 2  # for a string to be a unit of a learner that only segments, as it is of the baselines


class Acquisition(NamedTuple):
    """A row of `acquisition.csv`. The last two fields are None for a word that is not known at the end."""

    word: str
    phones: str | None  # with spaces between; None if no pronunciation is known
    length: int | None  # in phones
    tokens: int
    acquired_seconds: float | None
    acquired_tokens: int | None  # up to the end of the piece after which it was known


@saved("unit_history", "since counts_at_births recent_counts cuts strings")
class UnitHistory:
    """Looks at a learner after every piece, and keeps what is needed to date its words."""

    # These follow from the learner, and are not saved.
    _mirror: UnitMirror | None = None
    _labeller: Labeller | None = None
    _labelled: Mapping[int, tuple[Unit, Label]] = {}

    def __init__(self) -> None:
        self.since: dict[int, float] = {}  # the seconds from which each unit has been reported without a break
        # A unit's word is known only at the end, so each word's tokens are noted whenever any unit appears.
        self.counts_at_births: dict[str, list[tuple[float, int]]] = {}
        self.recent_counts: dict[str, int] = {}  # of the words said since the last birth
        # For a learner that only segments: how often each unit has been cut out, and the phones of those that count.
        self.cuts: dict[int, int] = {}
        self.strings: dict[int, tuple[str, ...]] = {}

    def look(
        self, learner: CheckedLearner, words: Sequence[Word], seconds: float, labeller: Labeller | None
    ) -> Score | None:
        """Note the units after a piece that was segmented as `words`. Return their score if a label has changed."""
        mirror = self._mirror = self._mirror or UnitMirror()
        changed = mirror.update(learner) if learner.has("units") else mirror.update_from_strings(self._tally(words))
        if changed and mirror.units.keys() != self.since.keys():
            if not mirror.units.keys() <= self.since.keys():
                for word, count in self.recent_counts.items():
                    self.counts_at_births.setdefault(word, []).append((seconds, count))
                self.recent_counts = {}
            self.since = {number: self.since.get(number, seconds) for number in sorted(mirror.units)}
        return self._score(mirror.units, labeller) if labeller and (changed or labeller is not self._labeller) else None

    def paired(self, learner: CheckedLearner, heard: HeardSample) -> dict[str, tuple[float, int]]:
        """Return the seconds and tokens at which each word's unit appeared, for the words that have one."""
        since, dates = self.since, {}
        if learner.has("units"):  # its `segment` may give plain strings, which are numbered by their phones
            known = (unit for unit in learner.units() if unit.number in self.since)
            since = {string_number(tuple(unit.phones)): since[unit.number] for unit in known} | since
        for unit, pair in pair_units(heard.segmented(learner), heard.words).items():
            if unit in since and pair.dice >= _LEAST_DICE and pair.shared >= _LEAST_SHARED:
                counts = self.counts_at_births.get(pair.word, [])
                place = bisect_right(counts, since[unit], key=itemgetter(0))
                dates[pair.word] = since[unit], counts[place - 1][1] if place else 0
        return dates

    def _tally(self, words: Iterable[Word]) -> dict[int, tuple[str, ...]]:
        for word in words:
            if word.unit is not None:
                self.cuts[word.unit] = self.cuts.get(word.unit, 0) + 1
                if self.cuts[word.unit] >= _LEAST_CUTS:
                    self.strings[word.unit] = word.phones
        return self.strings

    def _score(self, units: Mapping[int, Unit], labeller: Labeller) -> Score | None:
        same = labeller is self._labeller
        old, self._labeller = self._labelled if same else {}, labeller
        labelled = {number: own for number, own in old.items() if units.get(number) is own[0]}
        fresh = [unit for number, unit in units.items() if number not in labelled]
        labels = labeller.label_all([unit.features for unit in fresh]) if fresh else []
        self._labelled = labelled | {unit.number: (unit, label) for unit, label in zip(fresh, labels, strict=True)}
        relabelled = (unit.number not in old or old[unit.number][1] != self._labelled[unit.number][1] for unit in fresh)
        if same and len(old) == len(units) and not any(relabelled):
            return None
        return labeller.score(label for _, label in self._labelled.values())
