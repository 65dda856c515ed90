"""A unit's columns as a string of phones, and changes to how many it has."""

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lexicon.channel import Channel
from streamunits.lexicon.dictionary import Dictionary, allot_columns
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.nmf.sparse import copy_row, entries, locate

_LEAST_USAGE = 4  # of a unit that is reshaped
_USUAL = 0.4  # a column that fewer of the tokens visit is no part of the word
_MOST_VARIATION = 6.0  # times the rate of errors
_DOUBLED = 0.75  # a column that takes so many further rows for each token becomes two
_ANOTHER_PHONE = 0.9  # a column like the last is another phone if one begins in so many of its visits


@ordered_kernel
def reshape(dictionary: Dictionary, channel: Channel, numbers: Array) -> None:
    """Drop the columns that tokens mostly skip, and silence at the edges, and double those that they mostly repeat.

    A column may hold only so much of other phones as errors could explain. In clean input that is none, so no two
    words share a unit. `refresh` must follow.
    """
    columns, counts, state = dictionary.columns, dictionary.counts, channel.state[0]
    sources, shares = np.empty(2 * LONGEST_WORD, np.int64), np.empty(2 * LONGEST_WORD)
    for number in numbers:
        unit, n, changed = dictionary.units[number], 0, False
        for c in range(unit.first, unit.first + unit.length):
            column = columns[c]
            others = column.total - counts.values[locate(counts, c, column.head)]
            most = _MOST_VARIATION * state.errors * column.total
            if others > most + 1e-6 * column.total:
                for place in entries(counts.runs, c):
                    counts.values[place] *= most / others
                counts.values[locate(counts, c, column.head)] = column.total - most
            if column.visits < _USUAL * unit.mass or (column.head == state.silence and not n):
                changed = True
                continue
            copies = 1 + (column.total - column.visits > _DOUBLED * unit.mass)
            for _ in range(copies):
                sources[n], shares[n], n, changed = c, 1 / copies, n + 1, changed or copies > 1
        while n and columns[sources[n - 1]].head == state.silence:
            n, changed = n - 1, True
        if changed and unit.usage >= _LEAST_USAGE and 0 < n <= LONGEST_WORD and allot_columns(dictionary, number, n):
            for k in range(n):
                column, old = columns[unit.first + k], columns[sources[k]]
                column.head, column.total = old.head, old.total * shares[k]
                column.onsets = old.onsets * shares[k]
                column.marked, column.stress = old.marked * shares[k], old.stress * shares[k]
                column.visits = old.visits if shares[k] == 1 else min(unit.mass, old.total / 2)
                copy_row(counts, sources[k], counts, unit.first + k, shares[k])


@ordered_kernel
def read_columns(dictionary: Dictionary, silence: int, numbers: Array) -> tuple[Array, Array]:
    """Return two arrays of (units, LONGEST_WORD): the phones, ended by 0, and which of them each column is, or −1."""
    strings, places = np.zeros((len(numbers), LONGEST_WORD), np.int64), np.zeros((len(numbers), LONGEST_WORD), np.int64)
    for i, number in enumerate(numbers):
        unit, n = dictionary.units[number], 0
        for k in range(LONGEST_WORD):
            column, places[i, k] = dictionary.columns[unit.first + min(k, unit.length - 1)], -1
            if k < unit.length and column.visits >= _USUAL * unit.mass and column.head != silence:
                if not n or column.head != strings[i, n - 1] or column.onsets > _ANOTHER_PHONE * column.visits:
                    strings[i, n], n = column.head, n + 1
                places[i, k] = n - 1
    return strings, places
