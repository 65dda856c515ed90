"""The base of the incremental models of word segmentation, which take the best path one stretch at a time.

A stretch is the speech between two pauses. Its parts are its phones, or its syllables.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from streamunits.baselines.word_list import Entry, Phones, WordList, as_units
from streamunits.errors import require_number
from streamunits.lattice import Lattice
from streamunits.learner import Word
from streamunits.lexicon import Unit
from streamunits.symbols import SILENCE

Parts = tuple[Phones, ...]  # a stretch of speech, or a word, as its phones or its syllables


def require_positive(**settings: float) -> None:
    """Refuse any of these settings that is not a number above 0."""
    for name, value in settings.items():
        require_number(name, value, lambda number: number > 0, "more than 0")


def joined(parts: Parts) -> Phones:
    """Return the phones of these parts."""
    return tuple(phone for part in parts for phone in part)


class Segmenter(ABC):
    """A model that divides speech into words, and keeps a lexicon.

    If `vowels` are given, the smallest parts are syllables, each ending at a vowel. Otherwise they are phones. A word
    is reported as a unit once its count reaches `least_count`. `temperature` is that of the softmax choice between test
    items.
    """

    def __init__(self, vowels: Sequence[str] | None, least_count: float, temperature: float) -> None:
        require_positive(least_count=least_count, temperature=temperature)
        self.vowels, self.temperature = frozenset(vowels or ()), temperature
        self._lexicon = WordList(least_count)
        self._latest: tuple[Parts, list[Phones]] = ((), [])

    def learn_one(self, lattice: Lattice) -> None:
        """Learn from the best path."""
        for stretch in self._stretches(lattice):
            self._learn(stretch)
            self._latest = ((), [])

    def familiarity(self, lattice: Lattice) -> float:
        """Return the log of the model's score for a test item."""
        return self._score(tuple(part for stretch in self._stretches(lattice) for part in stretch))

    def segment(self, lattice: Lattice) -> list[Word]:
        """Divide the best path into words, without learning from it."""
        spans, words, first = lattice.best_spans(), [], 0
        for phones in (word for stretch in self._stretches(lattice) for word in self._words(stretch)):
            words.append(Word(phones, self._number(phones), spans[first][0], spans[first + len(phones) - 1][1]))
            first += len(phones)
        return words

    def units(self) -> list[Unit]:
        """Return the lexicon, strongest first."""
        return as_units(self._reported())

    def spellings(self) -> dict[int, Phones]:
        """Return only the units' `phones`, by number, which is quicker."""
        return {entry.number: entry.phones for entry in self._reported()}

    def _reported(self) -> Iterable[Entry]:
        return self._lexicon.reported

    def _number(self, word: Phones) -> int | None:
        return self._lexicon.number(word)

    def _words(self, parts: Parts) -> list[Phones]:
        """Divide a stretch. One that is segmented and then learned from is searched only once."""
        if parts != self._latest[0]:
            self._latest = parts, [joined(parts[start:end]) for start, end in pairwise(self._boundaries(parts))]
        return self._latest[1]

    def _stretches(self, lattice: Lattice) -> list[Parts]:
        runs = groupby(lattice.best_path(silence=True), SILENCE.__eq__)
        return [self._parts(tuple(run)) for silent, run in runs if not silent]

    def _parts(self, phones: Phones) -> Parts:
        if not self.vowels:
            return tuple(zip(phones))
        ends = [end for end, phone in enumerate(phones[:-1], 1) if phone in self.vowels]
        return tuple(phones[start:end] for start, end in pairwise([0, *ends, len(phones)]))

    @abstractmethod
    def _learn(self, parts: Parts) -> None:
        """Learn from one stretch."""

    @abstractmethod
    def _score(self, parts: Parts) -> float:
        """Return the log of a test item's score."""

    @abstractmethod
    def _boundaries(self, parts: Parts) -> list[int]:
        """Return where each word of a stretch starts, and then where the last ends."""
