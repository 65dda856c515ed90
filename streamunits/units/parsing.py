"""Explain a row of slots as known words, new words and noise."""

from typing import NamedTuple

import numpy as np

from streamunits.numerics import IMPOSSIBLE, Array, kernel
from streamunits.units.matching import Matches
from streamunits.units.phonotactics import NO_VOWEL, Novelty

NEW, NOISE = -1, -2  # in place of a unit's number


class Chart(NamedTuple):
    """Every way to explain each stretch, as log likelihoods. Only the words' own chances are still to be added."""

    matches: Matches
    skips: Array  # that a slot is noise
    novelty: Novelty


class Tokens(NamedTuple):
    starts: Array
    ends: Array
    units: Array  # or NEW

    def totals(self, weights: Array, n_units: int) -> Array:
        return np.bincount(self.units + 1, weights, n_units + 1)[1:].astype(float, copy=False)

    def owners(self, pauses: Array) -> Array:
        """Return each slot's token. Noise joins the word before it, or after a pause the next.

        Noise between two pauses gets a negative number of its own.
        """
        owners, stretches = np.full(len(pauses), -1), np.cumsum(pauses > 0).tolist()
        for token, (start, end) in enumerate(zip(self.starts.tolist(), self.ends.tolist(), strict=True)):
            owners[start:end] = token
        noise = np.flatnonzero(owners < 0).tolist()
        for step in (-1, 1):
            for slot in noise[::-step]:
                if owners[slot] < 0 and 0 <= slot + step < len(owners) and stretches[slot + step] == stretches[slot]:
                    owners[slot] = owners[slot + step]
        return np.where(owners < 0, np.negative(stretches), owners)


@kernel
def forward(chart: Chart, chances: Array, first: int, last: int) -> tuple[Array, Array, Array]:
    """For each boundary from `first` to `last`: the best score up to it, and the start and unit of the last step.

    `chances` has the log probability of each unit, and last that of a new word.
    """
    (offsets, ends, strings, scores), (opens, extends, closes, vowels) = chart.matches, chart.novelty
    best, starts = np.full(last - first + 1, IMPOSSIBLE), np.zeros(last - first + 1, np.int64)
    units, best[0] = np.zeros(last - first + 1, np.int64), 0.0
    # The best new word under way and where it began; and the same, charged for a vowel if it has none yet.
    any_word, any_start, word, start = IMPOSSIBLE, first, IMPOSSIBLE, first
    for slot in range(first, last):
        here, any_word, word = slot - first, any_word + extends[slot], word + extends[slot]
        for edge in range(offsets[slot], offsets[slot + 1]):
            score, end = best[here] + scores[edge] + chances[strings[edge]], ends[edge] - first
            if end < len(best) and score > best[end]:
                best[end], starts[end], units[end] = score, slot, strings[edge]
        if best[here] + chances[NEW] + opens[slot] > any_word:
            any_word, any_start = best[here] + chances[NEW] + opens[slot], slot
        if any_word + NO_VOWEL * (not vowels[slot]) > word:
            word, start = any_word + NO_VOWEL * (not vowels[slot]), any_start
        if word + closes[slot] > best[here + 1]:
            best[here + 1], starts[here + 1], units[here + 1] = word + closes[slot], start, NEW
        if best[here] + chart.skips[slot] > best[here + 1]:
            best[here + 1], starts[here + 1], units[here + 1] = best[here] + chart.skips[slot], slot, NOISE
    return best, starts, units


@kernel
def backward(chart: Chart, chances: Array) -> Array:
    """Return the best score from each boundary to the end."""
    (offsets, ends, strings, scores), (opens, extends, closes, vowels) = chart.matches, chart.novelty
    best, any_word, word = np.zeros(len(offsets)), IMPOSSIBLE, IMPOSSIBLE
    for slot in range(len(offsets) - 2, -1, -1):
        any_word = max(any_word, closes[slot] + best[slot + 1])
        word = max(word, any_word + NO_VOWEL * (not vowels[slot]))
        best[slot] = max(chart.skips[slot] + best[slot + 1], chances[NEW] + opens[slot] + word)
        any_word, word = any_word + extends[slot], word + extends[slot]
        for edge in range(offsets[slot], offsets[slot + 1]):
            best[slot] = max(best[slot], scores[edge] + chances[strings[edge]] + best[ends[edge]])
    return best


@kernel
def parse(chart: Chart, chances: Array) -> tuple[Tokens, Array]:
    """Return the best parse's words, and the best score up to each boundary."""
    end = n_slots = len(chart.skips)
    best, starts, units = forward(chart, chances, n_slots - n_slots, n_slots)
    found, place = np.empty((3, n_slots), np.int64), n_slots
    while end:
        if units[end] != NOISE:
            place -= 1
            found[0, place], found[1, place], found[2, place] = starts[end], end, units[end]
        end = starts[end]
    return Tokens(found[0, place:], found[1, place:], found[2, place:]), best


@kernel
def losses(
    chart: Chart, chances: Array, tokens: Tokens, best: Array, bounds: Array, weights: Array
) -> tuple[Array, Array]:
    """Return how much worse the rows would be explained without each unit, and by how many more known words.

    Rows lie between `bounds`, and each has its weight.
    """
    lost, tried, row = np.zeros(len(chances) - 1), np.full(len(chances), -1), 0
    more_words, n_words = np.zeros(len(lost)), np.zeros(len(weights))
    for token, unit in enumerate(tokens.units):
        while tokens.starts[token] >= bounds[row + 1]:
            row += 1
        n_words[row] += unit >= 0
    row = 0
    for token, unit in enumerate(tokens.units):
        while tokens.starts[token] >= bounds[row + 1]:
            row += 1
        if unit >= 0 and tried[unit] != row:
            chance, chances[unit], tried[unit] = chances[unit], IMPOSSIBLE, row
            without, starts, units = forward(chart, chances, bounds[row], bounds[row + 1])
            end = len(without) - 1
            more_words[unit] -= weights[row] * n_words[row]
            while end:
                more_words[unit] += weights[row] * (units[end] >= 0)
                end = starts[end] - bounds[row]
            lost[unit] += weights[row] * (best[bounds[row + 1]] - best[bounds[row]] - without[-1])
            chances[unit] = chance
    return lost, more_words
