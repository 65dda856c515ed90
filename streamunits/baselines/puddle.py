"""PUDDLE: phonotactics from utterances determine distributional lexical elements (Monaghan & Christiansen 2010)."""

import math
from itertools import accumulate
from operator import attrgetter

from streamunits.baselines.segmenter import Parts, Segmenter, joined, require_positive
from streamunits.baselines.word_list import Phones
from streamunits.errors import require_count


class Puddle(Segmenter):
    """Treats an utterance as one word until known words are found in it, and then counts those and the remainders.

    The search runs from left to right. Of the words that fit at a position it takes the most frequent, or the
    `longest`. A word fits if the `window` phones before it have ended some word and those after it have begun one. No
    check is needed at an edge of the utterance, or next to a word that was just found. If `nuclei` are given, the
    remainder on each side must contain one of them. A test item's score is its count plus `smoothing`.
    """

    def __init__(
        self,
        window: int = 2,
        longest: bool = False,
        nuclei: list[str] | None = None,
        smoothing: float = 0.1,
        temperature: float = 1.0,
        least_count: int = 2,
    ) -> None:
        super().__init__(None, least_count, temperature)
        require_count("window", window, 1, 100)
        require_positive(smoothing=smoothing)
        self.window, self.longest, self.nuclei, self.smoothing = window, longest, frozenset(nuclei or ()), smoothing
        self._beginnings: set[Phones] = set()
        self._endings: set[Phones] = set()

    def _learn(self, parts: Parts) -> None:
        for word in self._words(parts):
            self._lexicon.add(word)
            if len(word) >= self.window:
                self._beginnings.add(word[: self.window])
                self._endings.add(word[-self.window :])

    def _score(self, parts: Parts) -> float:
        return math.log(self._lexicon.count(joined(parts)) + self.smoothing)

    def _boundaries(self, parts: Parts) -> list[int]:
        phones, window = joined(parts), self.window
        n_nuclei = [0, *accumulate(not self.nuclei or phone in self.nuclei for phone in phones)]  # before each place

        def may_start(at: int) -> bool:
            ending = phones[max(0, at - window) : at]
            return at == boundaries[-1] or (ending in self._endings and n_nuclei[at] > n_nuclei[boundaries[-1]])

        def may_end(at: int) -> bool:
            return at == len(phones) or (phones[at : at + window] in self._beginnings and n_nuclei[-1] > n_nuclei[at])

        boundaries, start = [0], 0
        while start < len(phones):
            matches = self._lexicon.matches(phones, start) if may_start(start) else []
            if fitting := [entry for entry in matches if may_end(start + len(entry.phones))]:
                chosen = fitting[-1] if self.longest else max(fitting, key=attrgetter("count"))
                end = start + len(chosen.phones)
                boundaries += [start, end] if start > boundaries[-1] else [end]
                start = end
            else:
                start += 1
        return boundaries if boundaries[-1] == len(phones) else [*boundaries, len(phones)]
