"""The age of acquisition of each true word: the exposure from which the learner has known it without a break.

A word with a pronunciation is known while it is the label of some unit, as for the labelling errors. Any other word is
paired with one of the final units, as for the word error rate, and is known from when that unit was first reported.

    follower = Follower(learner, curve, acquisition=True)
    ...
    rows = curve.acquisitions(learner)
"""

from bisect import bisect_right
from collections.abc import Container, Iterable, Sequence, Set
from operator import itemgetter
from typing import NamedTuple

from streamunits.evaluation.labelling import Label, Labeller
from streamunits.evaluation.pairing import Transcripts, Units, pair_units
from streamunits.evaluation.protocol import CheckedLearner
from streamunits.evaluation.string_units import string_number
from streamunits.evaluation.unit_changes import UnitMirror
from streamunits.evaluation.unit_labels import UnitLabels
from streamunits.learner import Unit, Word
from streamunits.state import saved

# Pairing gives nearly every unit some word, so a word counts as acquired only if the match is at least this good.
_LEAST_DICE, _LEAST_SHARED_TOKENS = 0.5, 2
# If a learner only segments, a string counts as a unit once it has been segmented out this often, as in the baselines.
_LEAST_CUTS = 2


class Acquisition(NamedTuple):
    """A row of `acquisition.csv`. The last two fields are None for a word that is not known at the end."""

    word: str
    phones: str | None  # separated by spaces; None if no pronunciation is known
    length: int | None  # in phones
    tokens: int
    acquired_seconds: float | None
    acquired_tokens: int | None  # counted up to the end of the piece after which the word was known


@saved("unit_history", "since counts_at_births recent_counts cuts strings")
class UnitHistory:
    """Inspects a learner after every piece of speech, and records what is needed to date each word's acquisition."""

    # These are derived from the learner, so they are not saved.
    _mirror: UnitMirror | None = None
    _labels: UnitLabels | None = None

    def __init__(self) -> None:
        self.since: dict[int, float] = {}  # the exposure from which each unit has been reported without a break
        # Which word a unit stands for is known only at the end. So whenever a unit appears, the exposure and the token
        # count are recorded for each word that has been said since the previous unit appeared.
        self.counts_at_births: dict[str, list[tuple[float, int]]] = {}
        self.recent_counts: dict[str, int] = {}  # the token counts of the words said since a unit last appeared
        # These two are used only for a learner that has `segment` but no `units`.
        self.cuts: dict[int, int] = {}  # how often each string has been segmented out
        self.strings: dict[int, tuple[str, ...]] = {}  # the phones of the strings that count as units

    def look(
        self,
        learner: CheckedLearner,
        words: Sequence[Word],
        seconds: float,
        labeller: Labeller | None,
        pronounced: Container[str],
    ) -> Set[str] | None:
        """Record the learner's units after it has learned from a piece that it segmented as `words`.

        If a label has changed, return the true words that are now the label of some unit. The `pronounced` words will
        be dated by those labels and not by `paired`, so their token counts are not recorded.
        """
        mirror = self._mirror = self._mirror or UnitMirror()
        changed = mirror.update(learner) if learner.has("units") else mirror.update_from_strings(self._tally(words))
        if changed and mirror.units.keys() != self.since.keys():
            for number in self.since.keys() - mirror.units.keys():
                del self.since[number]
            if born := sorted(number for number in changed if number in mirror.units and number not in self.since):
                self.since.update(dict.fromkeys(born, seconds))
                for word, count in self.recent_counts.items():
                    if word not in pronounced:
                        self.counts_at_births.setdefault(word, []).append((seconds, count))
                self.recent_counts = {}
        if not labeller:
            self._labels = None
            return None
        if not self._labels or self._labels.labeller is not labeller:
            self._labels = UnitLabels(labeller, mirror.units)
        elif not (changed and self._labels.update(mirror.units, changed)):
            return None
        return self._labels.found.keys()

    def labels(self, units: Sequence[Unit], labeller: Labeller) -> list[Label]:
        """Return the label of each unit, reusing those that `look` has already computed."""
        if self._labels and self._labels.labeller is labeller:
            return self._labels.of(units)
        return labeller.label_all([unit.features for unit in units])

    def paired(
        self, learner: CheckedLearner, heard: Sequence[Units], said: Transcripts
    ) -> dict[str, tuple[float, int]]:
        """Pair units with words, and return the exposure and the word's token count when each word's unit appeared.

        `heard` has the units that the learner now recognises in each of the utterances whose words are in `said`.
        """
        since, dates = self.since, {}
        if learner.has("units"):  # Its `segment` may give plain strings, which are numbered by their phones.
            known = (unit for unit in learner.units() if unit.number in self.since)
            since = {string_number(tuple(unit.phones)): since[unit.number] for unit in known} | since
        for unit, pair in pair_units(heard, said).items():
            if unit in since and pair.dice >= _LEAST_DICE and pair.shared >= _LEAST_SHARED_TOKENS:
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
