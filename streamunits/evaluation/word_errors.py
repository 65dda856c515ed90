"""The word error rate without a lexicon: each unit stands for at most one word, and each word has at most one unit."""

import random
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from streamunits.evaluation.numbering import numbered, offsets
from streamunits.evaluation.packing import PackedRows, PackedWords
from streamunits.evaluation.pairing import Transcripts, Units, map_units
from streamunits.evaluation.protocol import CheckedLearner, OnlineLearner
from streamunits.kernels import Array, kernel
from streamunits.lattice import Lattice
from streamunits.lattice.rows import PhoneRows
from streamunits.state import saved

MOST_UTTERANCES = 10_000


@saved("heard_sample", "most n_heard", pieces="_saved_pieces", words="_saved_words")
class HeardSample:
    """A sample of the utterances heard, with their true words, kept so that they can be segmented again.

    It holds every utterance until it has `most`. From then on, each has the same chance of being among those held.
    """

    # A sample has a working form, `pieces` and `words`, and a packed form that is saved. Each is derived from the
    # other on first use: a new sample starts with the working form, and a loaded one with the packed form.

    def __init__(self, most: int | None = MOST_UTTERANCES) -> None:
        self.most, self.n_heard = most, 0
        self.pieces, self.words = [], []

    @cached_property
    def pieces(self) -> list[list[Any]]:
        """The pieces of each utterance, in the form given by `CheckedLearner.kept_form`."""
        return self._saved_pieces.unpacked() if isinstance(self._saved_pieces, PackedRows) else self._saved_pieces

    @cached_property
    def words(self) -> list[tuple[str, ...]]:
        """The true words of each utterance."""
        return self._saved_words.unpacked() if isinstance(self._saved_words, PackedWords) else self._saved_words

    @cached_property
    def _saved_pieces(self) -> PackedRows | list[list[Any]]:
        are_rows = all(isinstance(piece, PhoneRows) for pieces in self.pieces for piece in pieces)
        return PackedRows.of(self.pieces) if are_rows else self.pieces

    @cached_property
    def _saved_words(self) -> PackedWords | list[tuple[str, ...]]:
        return PackedWords.of(self.words)

    def add(self, learner: OnlineLearner, pieces: Sequence[Lattice | PhoneRows], words: tuple[str, ...]) -> None:
        """Offer an utterance to the sample, which keeps it or not by reservoir sampling."""
        self.n_heard += 1
        if self.most is None or len(self.words) < self.most:
            place = len(self.words)
        # The generator is seeded by the count, so that a resumed run draws the same sample as an unbroken one.
        elif (place := random.Random(self.n_heard).randrange(self.n_heard)) >= self.most:
            return
        self.pieces[place : place + 1] = [list(map(CheckedLearner.of(learner).kept_form, pieces))]
        self.words[place : place + 1] = [words]
        for outdated in ("_saved_pieces", "_saved_words"):
            vars(self).pop(outdated, None)

    def segmented(self, learner: OnlineLearner) -> list[Units]:
        """Return the units that the learner now recognises in each utterance."""
        segment, known = CheckedLearner.of(learner).segment, dict[object, Units]()

        def units_of(piece: Lattice | PhoneRows) -> Units:
            if not isinstance(piece, PhoneRows):
                return [word.unit for word in segment(piece)]
            # Child-directed speech repeats many of its utterances exactly, and those need be segmented only once.
            if (units := known.get(key := (piece.phones, piece.table.tobytes()))) is None:
                units = known[key] = [word.unit for word in segment(piece)]
            return units

        return [[unit for piece in pieces for unit in units_of(piece)] for pieces in self.pieces]

    def error_percent(
        self, learner: OnlineLearner, test: "HeardSample | None" = None, segmented: Sequence[Units] | None = None
    ) -> float | None:
        """Pair units with words on this sample, and return the word error rate on it, or on `test` if that is given.

        The result is None if there are no true words. `segmented` is the result of `self.segmented(learner)`, if the
        caller already has it.
        """
        if not any((test or self).words):
            return None
        heard = self.segmented(learner) if segmented is None else segmented
        names = map_units(heard, self.words)
        return 100 * word_error_rate(test.segmented(learner) if test else heard, (test or self).words, names)


def word_error_rate(heard: Sequence[Units], said: Transcripts, names: dict[int, str]) -> float:
    """Return the substitutions, deletions and insertions divided by the number of true words.

    `names` gives the word that each unit stands for. A stretch with no unit, or with an unpaired one, is a wrong word.

    >>> word_error_rate([[0, None, 1]], [["one", "two"]], {0: "one", 1: "two"})
    0.5
    """
    (units, unit_codes), (words, word_codes) = numbered(heard), numbered(said)
    numbers: dict[str | None, int] = {word: number for number, word in enumerate(words)}
    guesses = np.array([numbers.get(names.get(unit), -1) for unit in units], np.int64)[unit_codes]
    if len(heard) != len(said):
        raise ValueError(f"{len(heard)} utterances were heard, but {len(said)} said")
    return _edits(guesses, offsets(heard), word_codes, offsets(said)) / len(word_codes)


@kernel
def _edits(guesses: Array, guess_offsets: Array, words: Array, word_offsets: Array) -> int:
    """Sum the utterances' Levenshtein distances."""
    total = 0
    for utterance in range(len(word_offsets) - 1):
        said = words[word_offsets[utterance] : word_offsets[utterance + 1]]
        costs = np.arange(len(said) + 1)
        for guess in guesses[guess_offsets[utterance] : guess_offsets[utterance + 1]]:
            diagonal = costs[0]
            costs[0] += 1
            for j in range(len(said)):
                best = min(diagonal + (guess != said[j]), costs[j] + 1, costs[j + 1] + 1)
                diagonal, costs[j + 1] = costs[j + 1], best
        total += costs[-1]
    return total
