"""The ground truth of an utterance: its words and, where they are known, their phones and times."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from streamunits.corpora import Utterance
from streamunits.formats.alignments import Alignment, count_before
from streamunits.formats.lexicon import spelling
from streamunits.lattice import Lattice


class Reference(NamedTuple):
    """The true words of an utterance. The optional fields say where in the speech those words lie."""

    words: tuple[str, ...]
    phones: Sequence[Sequence[str]] | None = None  # the phones of each word
    exact: bool = False  # whether the best path consists of exactly those phones
    phones_per_second: float | None = None  # set if the phones were presented as symbols at a steady rate
    times: Alignment | None = None  # on the same time axis as the utterance's lattices

    @classmethod
    def of(cls, utterance: Utterance) -> "Reference | None":
        """Return the reference that came with an utterance, or None if it has no transcript."""
        if utterance.spelled:
            return cls(tuple(map("".join, utterance.spelled)), utterance.spelled, exact=True)
        if utterance.words is None:
            return None
        return cls(tuple(map(spelling, utterance.words)), times=utterance.times)

    def phones_of(self, place: int) -> tuple[str, ...]:
        """Return the true phones of the word at this index, or an empty tuple if they are not known."""
        if self.phones:
            return tuple(self.phones[place])
        if self.times and self.times.phones and len(self.times.words) == len(self.words):
            start, end, _ = self.times.words[place]
            phones = self.times.phones
            return tuple(phone.label for phone in phones[count_before(phones, start) : count_before(phones, end)])
        return ()

    def within(self, start: float, end: float) -> "Reference | None":
        """Return the part that was said between two times, or None if the words have no `times`."""
        if self.times is None:
            return None
        times = self.times.within(start, end)
        if len(self.words) == len(self.times.words):
            first = count_before(self.times.words, start)
            return Reference(self.words[first : first + len(times.words)], times=times)
        return Reference(tuple(spelling(word.label) for word in times.words), times=times)

    def by_piece(self, pieces: Sequence[Lattice]) -> list[tuple[str, ...]] | None:
        """Assign each word to the piece that holds its midpoint. Return None if the words cannot be located."""
        ends = [float(piece.node_seconds[-1]) for piece in pieces[:-1]]
        if self.times is not None:
            return [part.words for span in pairwise([-math.inf, *ends, math.inf]) if (part := self.within(*span))]
        if self.phones is None or not (self.exact or self.phones_per_second):
            return None
        if self.phones_per_second:
            cuts = [end * self.phones_per_second for end in ends]
        else:
            cuts = list(accumulate(len(piece.best_path()) for piece in pieces[:-1]))
        middles = [(start + end) / 2 for start, end in pairwise([0, *accumulate(map(len, self.phones))])]
        places = [0, *(bisect_left(middles, cut) for cut in cuts), len(middles)]
        return [self.words[first:last] for first, last in pairwise(places)]
