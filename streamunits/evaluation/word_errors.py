"""The acoustic test: word error rate, once each unit stands for at most one word and each word has one unit."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamunits.evaluation.phone_errors import edit_distance
from streamunits.numerics import Array

Units = Sequence[int | None]


def map_units(heard: Sequence[Units], said: Sequence[Sequence[str]]) -> dict[int, str]:
    """Pair units with words so that their counts per utterance correlate best. Give it no test utterance."""
    units = sorted({unit for own in heard for unit in own if unit is not None})
    words = sorted({word for own in said for word in own})
    pairs = linear_sum_assignment(_standard_counts(heard, units) @ _standard_counts(said, words).T, maximize=True)
    return {units[unit]: words[word] for unit, word in zip(*pairs, strict=True)}


def word_error_rate(heard: Sequence[Units], said: Sequence[Sequence[str]], names: dict[int, str]) -> float:
    """Return edits over reference words. A stretch with no unit, or an unpaired one, is a wrong word.

    >>> word_error_rate([[0, None, 1]], [["one", "two"]], {0: "one", 1: "two"})
    0.5
    """
    guesses = ([names.get(unit, "") if unit is not None else "" for unit in own] for own in heard)
    edits = sum(edit_distance(guess, [[tuple(words)]]).edits for guess, words in zip(guesses, said, strict=True))
    return edits / sum(map(len, said))


def _standard_counts(utterances: Sequence[Sequence[Hashable]], items: Sequence[Hashable]) -> Array:
    tallies = list(map(Counter, utterances))
    counts = np.array([[tally[item] for tally in tallies] for item in items], float).reshape(len(items), len(tallies))
    counts -= counts.mean(axis=1, keepdims=True)
    return counts / (np.linalg.norm(counts, axis=1, keepdims=True) + 1e-12)
