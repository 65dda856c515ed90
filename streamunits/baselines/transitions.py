"""Transitional probabilities (Saffran, Newport & Aslin 1996)."""

import math
from collections import Counter
from itertools import pairwise

from streamunits.baselines.segmenter import Parts, Segmenter, require_positive
from streamunits.baselines.word_list import Phones


class TransitionalProbability(Segmenter):
    """Places a word boundary at each local minimum of the transitional probability.

    `smoothing` is added to the count of every pair. A test item's score is the product of its transitional
    probabilities. The lexicon only counts the segmented words, and does not affect segmentation.
    """

    def __init__(
        self,
        backward: bool = False,
        smoothing: float = 1.0,
        vowels: list[str] | None = None,
        temperature: float = 1.0,
        least_count: int = 2,
    ) -> None:
        super().__init__(vowels, least_count, temperature)
        require_positive(smoothing=smoothing)
        self.backward, self.smoothing = backward, smoothing
        self._singles: Counter[Phones] = Counter()
        self._pairs: Counter[tuple[Phones, Phones]] = Counter()

    def _learn(self, parts: Parts) -> None:
        for word in self._words(parts):
            self._lexicon.add(word)
        self._singles.update(parts)
        self._pairs.update(pairwise(parts))

    def _transitions(self, parts: Parts) -> list[float]:
        spread = self.smoothing * (len(self._singles) + 1)
        return [
            (self._pairs[pair] + self.smoothing) / (self._singles[pair[self.backward]] + spread)
            for pair in pairwise(parts)
        ]

    def _score(self, parts: Parts) -> float:
        return sum(map(math.log, self._transitions(parts)))

    def _boundaries(self, parts: Parts) -> list[int]:
        chances = [0.0, *self._transitions(parts), 0.0]  # of the transition into each part
        dips = (at for at in range(1, len(parts)) if chances[at - 1] > chances[at] < chances[at + 1])
        return [0, *dips, len(parts)]
