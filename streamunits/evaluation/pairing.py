"""Pair a learner's units with the true words one to one, by the utterances in which they occur together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamunits.evaluation.numbering import numbered, offsets
from streamunits.kernels import Array, kernel

Units = Sequence[int | None]  # the units recognised in one utterance, with None for a stretch that has no unit
Transcripts = Sequence[Sequence[str]]  # the true words of each utterance


class Pair(NamedTuple):
    """The word that a unit is paired with, the number of tokens that they share, and their Dice coefficient."""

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
    """Pair units with words greedily, the best match first. A tie goes to the unit and word that occurred first.

    The match is the Dice coefficient, from 0 to 1. In each utterance, a unit and a word share as many tokens as the
    rarer of them has there. The sum of those is divided by the mean of their total counts.
    """
    (units, unit_codes), (words, word_codes) = numbered(heard), numbered(said)
    shared = _shared_tokens(unit_codes, offsets(heard), word_codes, offsets(said), len(words))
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


@kernel
def _repeats(tokens: Array) -> Array:
    """Return, for each token, how many times it has already occurred."""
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
                if heard_before[i] == said_before[j]:  # A unit's nth token is matched with a word's nth token.
                    pairs.append(heard[i] * n_words + said[j])
    return np.array(pairs, np.int64)
