"""The prior over tilings: how likely each unit, each new word and each junction is, before any column is matched."""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, Item, inlined, ordered_kernel
from streamunits.lattice.rows import PRIMARY
from streamunits.lexicon.channel import Channel
from streamunits.lexicon.dictionary import Dictionary
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.lexicon.settings import Settings
from streamunits.lexicon.spelling import LAST, LATER, ONLY, Spelling, spelling_scores


class Prior(NamedTuple):
    """The prior for one window. A unit's prior is its weight over `divisor`, times `by_length` for its length."""

    ends: Array  # the weight of a word's ending before each row
    background: Array  # (rows, lengths): the weight of a new word from each row; length 0 is the row as noise
    by_length: Array
    divisor: float


@ordered_kernel
def tiling_prior(
    dictionary: Dictionary, channel: Channel, spelling: Spelling, rows: Array, junctions: Array, settings: Settings
) -> Prior:
    """Return the prior for some rows, given the odds of a junction before each."""
    state, ends, background = channel.state[0], np.ones(len(rows) + 1), np.zeros((len(rows), LONGEST_WORD + 1))
    for t, row in enumerate(rows):
        ends[t], background[t, 0] = junctions[t], state.insertion / 20
        for i in range(row.size):
            if row.phones[i] == state.silence:
                background[t, 0] += row.posteriors[i] / channel.chances[state.silence] / 2
    if settings.familiar_tokens:
        prior = _chunk_prior(dictionary, channel, spelling, rows, ends, background, settings)
    else:
        prior = _word_prior(dictionary.totals[0], channel, spelling, rows, ends, background, settings)
    for start in range(len(rows)):
        stresses = 0
        for t in range(start, min(start + LONGEST_WORD, len(rows)) if rows[start].stress else 0):
            stresses += rows[t].onset and rows[t].stress == PRIMARY
            background[start, t + 1 - start] *= spelling.stress_odds[min(stresses, 2)]
    return prior


@ordered_kernel
def _word_prior(
    totals: Item, channel: Channel, spelling: Spelling, rows: Array, ends: Array, background: Array, settings: Settings
) -> Prior:
    """Return the prior of a Pitman-Yor process whose base distribution is the spelling model."""
    state, scores, by_length = channel.state[0], spelling_scores(spelling, channel, rows, settings), _by_length(1.0)
    by_length[1] = settings.one_column**state.noise
    for t in range(len(rows)):  # each junction includes the probability that the utterance continues
        ends[t] *= max(1 - (totals.utterances + 1) / (totals.usage + 2), 0.1)
    new = (settings.concentration + settings.discount * totals.types) / (totals.usage + settings.concentration)
    for start in range(len(rows)):
        weight, classes = new + settings.new_word_noisy * state.noise, 0
        for t in range(start, min(start + LONGEST_WORD, len(rows)) if rows[start].best != state.silence else 0):
            weight *= scores[t, min(t - start, LATER)]
            classes |= spelling.classes[rows[t].best]
            if rows[t].best != state.silence:
                ending = scores[t, ONLY if t == start else LAST] * spelling.class_odds[classes] * ends[t + 1]
                background[start, t + 1 - start] = weight * ending
    return Prior(ends, background, by_length, totals.usage + settings.concentration)


@ordered_kernel
def _chunk_prior(
    dictionary: Dictionary,
    channel: Channel,
    spelling: Spelling,
    rows: Array,
    ends: Array,
    background: Array,
    settings: Settings,
) -> Prior:
    """Return the prior over chunks, in which a new chunk's weight depends on its length.

    Each `familiar_tokens` remembered tokens of a chunk add that weight again.
    """
    state, by_length = channel.state[0], _chunk_lengths(dictionary, rows, settings)
    crowding = 1 + dictionary.totals[0].usage / settings.chunk_capacity
    for start in range(len(rows)):
        weight, classes = 1 / crowding, 0
        for t in range(start, min(start + LONGEST_WORD, len(rows)) if rows[start].best != state.silence else 0):
            weight *= perfect_match(channel, rows[t])
            classes |= spelling.classes[rows[t].best]
            if rows[t].best != state.silence:
                length = t + 1 - start
                background[start, length] = weight * by_length[length] * spelling.class_odds[classes] * ends[t + 1]
    return Prior(ends, background, by_length, settings.familiar_tokens * crowding)


@ordered_kernel
def _chunk_lengths(dictionary: Dictionary, rows: Array, settings: Settings) -> Array:
    """Return the probability of each length in rows: a gamma density, mixed with the familiar chunks' lengths."""
    seconds, expected, heard = 1e-9, _by_length(0.0), _by_length(0.0)
    for row in rows:
        seconds += row.end - row.start
    mean = min(max(settings.chunk_seconds * len(rows) / seconds, 1.0), LONGEST_WORD / 2)
    for length in range(1, int(2 * mean + 0.5) + 1):
        expected[length] = length ** (settings.chunk_shape - 1) * np.exp(-settings.chunk_shape * length / mean)
    for unit in dictionary.units[: dictionary.totals[0].n_numbers]:
        heard[unit.length] += unit.usage**2 / (unit.usage + settings.familiar_tokens)
    return (settings.chunk_length_prior * expected / expected.sum() + heard) / (
        settings.chunk_length_prior + heard.sum()
    )


@inlined
def _by_length(value: float) -> Array:
    return np.full(LONGEST_WORD + 1, value)


@inlined
def perfect_match(channel: Channel, row: Item) -> float:
    """Return the likelihood for a row of a column that has just the row's likeliest phone."""
    return (row.evidence[0] / np.sqrt(channel.chances[row.phones[0]])) ** channel.state[0].exponent
