"""Word error rate with no lexicon: each unit stands for at most one word, and each word has at most one unit."""

import random
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from streamunits.evaluation.protocol import CheckedLearner, OnlineLearner
from streamunits.kernels import Array, kernel
from streamunits.lattice import Lattice
from streamunits.state import saved

Units = Sequence[int | None]
Transcripts = Sequence[Sequence[str]]

MOST_UTTERANCES = 10_000


@saved("heard_sample", "most n_heard pieces words")
class HeardSample:
    """Utterances and their true words, kept to be segmented again.

    It holds all that were heard, up to `most`. From then on each has the same chance of being among those held.
    """

    def __init__(self, most: int | None = MOST_UTTERANCES) -> None:
        self.most, self.n_heard = most, 0
        self.pieces: list[list[Any]] = []
        self.words: list[tuple[str, ...]] = []

    def add(self, learner: OnlineLearner, pieces: Sequence[Lattice], words: tuple[str, ...]) -> None:
        """Offer an utterance, by reservoir sampling."""
        self.n_heard += 1
        kept_form = CheckedLearner(learner).kept_form
        if self.most is None or len(self.words) < self.most:
            self.pieces.append(list(map(kept_form, pieces)))
            self.words.append(words)
        # Seeded by the count, so that a resumed run draws as an unbroken one.
        elif (place := random.Random(self.n_heard).randrange(self.n_heard)) < self.most:
            self.pieces[place], self.words[place] = list(map(kept_form, pieces)), words

    def segmented(self, learner: OnlineLearner) -> list[Units]:
        """Return the units that the learner now hears in each utterance."""
        segment = CheckedLearner(learner).segment
        return [[word.unit for piece in pieces for word in segment(piece)] for pieces in self.pieces]

    def error_percent(self, learner: OnlineLearner, test: "HeardSample | None" = None) -> float | None:
        """Pair units with words on these utterances, and count the errors in them, or in `test`.

        There is no rate without true words.
        """
        if not any((test or self).words):
            return None
        heard = self.segmented(learner)
        names = map_units(heard, self.words)
        return 100 * word_error_rate(test.segmented(learner) if test else heard, (test or self).words, names)


class Pair(NamedTuple):
    """The word that a unit is paired with, the tokens that they share, and Dice's coefficient, from 0 to 1."""

    word: str
    shared: int
    dice: float


def map_units(heard: Sequence[Units], said: Transcripts) -> dict[int, str]:
    """Return the word that `pair_units` gives each unit.

    >>> map_units([[5, 7], [5], [7, 7, None]], [["a", "b"], ["a"], ["b", "b"]])
    {5: 'a', 7: 'b'}
    """
    return {unit: pair.word for unit, pair in pair_units(heard, said).items()}


def pair_units(heard: Sequence[Units], said: Transcripts) -> dict[int, Pair]:
    """Pair units with words one to one, the best match first. Of equal matches, what came first wins.

    The match is Dice's coefficient: the lesser of the two counts in each utterance, summed, over their mean total.
    """
    (units, unit_codes), (words, word_codes) = _numbered(heard), _numbered(said)
    shared = _shared_tokens(unit_codes, _offsets(heard), word_codes, _offsets(said), len(words))
    pairs, counts = np.unique(shared, return_counts=True)
    their_units, their_words = np.divmod(pairs, max(len(words), 1))
    dice = 2 * counts / (np.bincount(unit_codes)[their_units] + np.bincount(word_codes)[their_words])
    order = np.argsort(-dice, kind="stable")
    names: dict[int, Pair] = {}
    taken: set[int] = set()
    for at, unit, word in zip(order.tolist(), their_units[order].tolist(), their_words[order].tolist(), strict=True):
        if word not in taken and units[unit] is not None and units[unit] not in names:
            names[units[unit]] = Pair(words[word], int(counts[at]), float(dice[at]))
            taken.add(word)
    return names


def word_error_rate(heard: Sequence[Units], said: Transcripts, names: dict[int, str]) -> float:
    """Return edits over reference words. A stretch with no unit, or an unpaired one, is a wrong word.

    >>> word_error_rate([[0, None, 1]], [["one", "two"]], {0: "one", 1: "two"})
    0.5
    """
    (units, unit_codes), (words, word_codes) = _numbered(heard), _numbered(said)
    numbers: dict[str | None, int] = {word: number for number, word in enumerate(words)}
    guesses = np.array([numbers.get(names.get(unit), -1) for unit in units], np.int64)[unit_codes]
    if len(heard) != len(said):
        raise ValueError(f"{len(heard)} utterances were heard, but {len(said)} said")
    return _edits(guesses, _offsets(heard), word_codes, _offsets(said)) / len(word_codes)


def _numbered(utterances: Iterable[Sequence[Hashable]]) -> tuple[list[Any], Array]:
    """Return the types in the order that they come, and each token's place among them."""
    tokens = list(chain.from_iterable(utterances))
    numbers = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, tokens), np.int64, len(tokens))


def _offsets(utterances: Sequence[Sequence[Hashable]]) -> Array:
    return np.cumsum([0, *map(len, utterances)], dtype=np.int64)


@kernel
def _repeats(tokens: Array) -> Array:
    """Return how often each token has come before."""
    repeats = np.zeros(len(tokens), np.int64)
    for later in range(len(tokens)):
        for earlier in range(later):
            repeats[later] += tokens[earlier] == tokens[later]
    return repeats


@kernel
def _shared_tokens(units: Array, unit_offsets: Array, words: Array, word_offsets: Array, n_words: int) -> Array:
    """List `unit · n_words + word` as often as the rarer of the two occurs, for each utterance."""
    pairs = []
    for utterance in range(min(len(unit_offsets), len(word_offsets)) - 1):
        heard = units[unit_offsets[utterance] : unit_offsets[utterance + 1]]
        said = words[word_offsets[utterance] : word_offsets[utterance + 1]]
        heard_before, said_before = _repeats(heard), _repeats(said)
        for i in range(len(heard)):
            for j in range(len(said)):
                if heard_before[i] == said_before[j]:  # a unit's nth token goes with a word's nth
                    pairs.append(heard[i] * n_words + said[j])
    return np.array(pairs, np.int64)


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
