"""Find the units' strings in a string of heard phones, allowing for mishearing."""

import numpy as np

from streamunits.numerics import IMPOSSIBLE, Array, kernel

# Scores, relative to leaving a phone unexplained.
_MATCH, _SUBSTITUTION, _INSERTION, _DELETION, _WORD = 1.0, -0.2, -0.6, -0.55, -0.4


@kernel
def parse(heard: Array, spellings: Array, offsets: Array) -> tuple[Array, Array]:
    """Return where each word ends and which unit it is, with −1 for a run of phones that no unit explains.

    Unit k is spelled `spellings[offsets[k]:offsets[k + 1]]`. Of two equally good units the earlier is taken.
    """
    n_heard = len(heard)
    best, starts, units = np.zeros(n_heard + 1), np.zeros(n_heard + 1, np.int64), np.full(n_heard + 1, -1)
    # For each letter of each spelling: the best parse that has just passed it, and where that word began.
    scores, began = np.full(len(spellings), IMPOSSIBLE), np.zeros(len(spellings), np.int64)
    for end in range(1, n_heard + 1):
        best[end], starts[end] = best[end - 1], end - 1
        for unit in range(len(offsets) - 1):
            opening = best[end - 1] + _WORD
            before, before_began = opening, end - 1  # the previous letter, one phone ago
            above, above_began = IMPOSSIBLE, end - 1  # the previous letter, now
            for letter in range(offsets[unit], offsets[unit + 1]):
                score, start = (
                    before + (_MATCH if spellings[letter] == heard[end - 1] else _SUBSTITUTION),
                    before_began,
                )
                if scores[letter] + _INSERTION > score:
                    score, start = scores[letter] + _INSERTION, began[letter]
                if above + _DELETION > score:
                    score, start = above + _DELETION, above_began
                opening += _DELETION
                before, before_began = (
                    (scores[letter], began[letter]) if scores[letter] > opening else (opening, end - 1)
                )
                scores[letter], began[letter] = above, above_began = score, start
            if above > best[end] + 1e-9:
                best[end], starts[end], units[end] = above, above_began, unit
    ends, found, place, end = np.empty(n_heard, np.int64), np.empty(n_heard, np.int64), n_heard, n_heard
    while end:
        if units[end] >= 0 or place == n_heard or found[place] >= 0:
            place -= 1
            ends[place], found[place] = end, units[end]
        end = starts[end]
    return ends[place:], found[place:]
