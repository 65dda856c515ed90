"""Diphone-based segmentation, in its phrasal form (Daland & Pierrehumbert 2011).

p(# | xy) = p(x | →#) p(#) p(y | #→) / p(xy)

p(#)        boundary_rate
p(x | →#)   how often a word ends in x, estimated by how often a phrase does: _finals
p(y | #→)   how often a word begins with y, estimated likewise: _initials
p(xy)       the diphone's share of those within phrases: _diphones
"""

import math
from collections import Counter
from itertools import pairwise

from streamunits.baselines.segmenter import Parts, Segmenter, require_positive
from streamunits.baselines.word_list import Phones
from streamunits.errors import require_number


class DiBS(Segmenter):
    """Places a word boundary within each diphone that is more likely than not to span one.

    It learns only from the edges of phrases. `boundary_rate` is the assumed probability of a boundary between two
    phones. A test item's score is the product, over its diphones, of `smoothing` plus the probability of no boundary.
    The lexicon only counts the segmented words, and does not affect segmentation.
    """

    def __init__(
        self,
        boundary_rate: float = 0.5,
        smoothing: float = 0.01,
        vowels: list[str] | None = None,
        temperature: float = 1.0,
        least_count: int = 2,
    ) -> None:
        super().__init__(vowels, least_count, temperature)
        require_number("boundary_rate", boundary_rate, lambda rate: 0 < rate < 1, "between 0 and 1")
        require_positive(smoothing=smoothing)
        self.boundary_rate, self.smoothing = boundary_rate, smoothing
        self._initials: Counter[Phones] = Counter()
        self._finals: Counter[Phones] = Counter()
        self._diphones: Counter[tuple[Phones, Phones]] = Counter()
        self._n_phrases = self._n_diphones = 0

    def _learn(self, parts: Parts) -> None:
        for word in self._words(parts):
            self._lexicon.add(word)
        self._initials[parts[0]] += 1
        self._finals[parts[-1]] += 1
        self._diphones.update(pairwise(parts))
        self._n_phrases += 1
        self._n_diphones += len(parts) - 1

    def _boundary_chance(self, diphone: tuple[Phones, Phones]) -> float:
        """Return p(# | xy). A diphone that was never heard is taken to span a boundary, once any has been heard."""
        if not (count := self._diphones[diphone]):
            return 1.0 if self._n_diphones else 0.0
        spanning = self._finals[diphone[0]] * self._initials[diphone[1]] / self._n_phrases**2
        return min(1.0, spanning * self.boundary_rate * self._n_diphones / count)

    def _score(self, parts: Parts) -> float:
        return sum(math.log(1 - self._boundary_chance(diphone) + self.smoothing) for diphone in pairwise(parts))

    def _boundaries(self, parts: Parts) -> list[int]:
        inner = (at for at, diphone in enumerate(pairwise(parts), 1) if self._boundary_chance(diphone) > 0.5)
        return [0, *inner, len(parts)]
