"""Read a unit's columns as a string of phones, and adjust the number of its columns."""

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lexicon.channel import Channel
from streamunits.lexicon.dictionary import Dictionary, allot_columns
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.nmf.sparse import copy_row, entries, locate

_LEAST_USAGE = 4  # a unit with less usage keeps its number of columns
_USUAL = 0.4  # a column that is visited by a smaller fraction of the tokens is not part of the word
_MOST_VARIATION = 6.0  # other phones than its likeliest may make up this times the error rate of a column
_DOUBLED = 0.75  # a column with this many repeats for each token is split in two
# A column with the same phone as the previous one is a second phone if this fraction of its visits are onsets.
_ANOTHER_PHONE = 0.9


@ordered_kernel
def reshape(dictionary: Dictionary, channel: Channel, numbers: Array) -> None:
    """Drop columns that are mostly skipped and silence at the edges, and split columns that are mostly repeated.

    The counts of other phones than a column's likeliest are also limited to what errors could explain. In clean input
    that is almost nothing, so no two words share a unit. Call `refresh` afterwards.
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
    """Return the phones of these units, and the position in the string that each column stands for.

    Both arrays are (units, LONGEST_WORD). The strings are padded with 0. A column that gives no phone has position −1.
    """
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
