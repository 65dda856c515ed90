"""Recover a string of phones from a unit's counts of phones and pairs, with no lexicon.

Under eq. 7 a longer string is nearer to a unit when the phones and pairs that it adds each occur in more than about a
quarter of the unit's tokens. So a string scores log(count per token / ¼) for each of its phones and pairs, and a beam
search finds the best. Each use of a feature subtracts 1 from its count, which stops the search from stringing all of a
unit's variants together. Distant pairs break ties, such as "tutibu" against "tibutu".
"""

import numpy as np

from streamunits.kernels import IMPOSSIBLE, Array, kernel
from streamunits.symbols import MOST_PHONES

LONGEST_WORD = 32

_BREAK_EVEN_COUNT = 0.25  # the count per token at which a feature neither raises nor lowers the score
_LEAST_COUNT = 0.04  # a lower count per token is no evidence
_DISTANT = 0.1  # the weight of a pair with a phone between
_MOST_REPEATS = 4  # the most times that one phone is assumed to occur in a word
_CROSS_WORD_FACTOR = (
    1.6  # raises the threshold, since a column learned from whole utterances also holds pairs that cross words
)
_BEAM = 8
_PATIENCE = 2  # lengths tried beyond the best so far


def read_out_unscaled(features: Array, weights: Array) -> Array:
    """Return the string of a column whose number of tokens is unknown.

    The number is inferred by trying each count, from 4 down to 1, of the commonest phone in one token.
    """
    order = np.argsort(features)
    features, weights = features[order], weights[order]
    singles, pairs = (np.where(features // MOST_PHONES**2 == reach, weights, 0) for reach in (0, 1))
    if not singles.any():
        return features[:0]
    for repeats in range(_MOST_REPEATS, 1, -1):
        scale = repeats / singles.max()
        if 0.5 <= scale * pairs.max() < 1.4:  # no pair should come much more than once
            string = read_out(features.astype(np.int32), weights, _CROSS_WORD_FACTOR / scale)
            if np.count_nonzero(string == features[singles.argmax()] % MOST_PHONES) == repeats:
                return string
    return read_out(features.astype(np.int32), weights, _CROSS_WORD_FACTOR * singles.max())


@kernel
def read_out(features: Array, masses: Array, n_tokens: float) -> Array:
    """Return the string, given a unit's `feature_code`s in ascending order and their masses over so many tokens."""
    counts = masses / n_tokens
    phones, n_phones, most = np.empty(len(features), np.int64), 0, 0.0
    for i in range(len(features)):
        if features[i] < MOST_PHONES**2:
            most = max(most, counts[i])
    for i in range(len(features)):
        if features[i] < MOST_PHONES**2 and counts[i] > 0 and counts[i] >= min(3 * _LEAST_COUNT, most):
            phones[n_phones], n_phones = features[i] % MOST_PHONES, n_phones + 1
    # table[reach, a, b] is the count of phone b at `reach` places after phone a. `openings` is the part of each phone's
    # count that follows no other phone, and so begins the word.
    table, openings = np.zeros((3, n_phones, n_phones)), np.zeros(n_phones)
    for i in range(len(features)):
        reach, first, last = features[i] // MOST_PHONES**2, -1, -1
        if reach < 3 and counts[i] > 0 and (counts[i] > _LEAST_COUNT or not reach):
            for place in range(n_phones):
                first = place if phones[place] == features[i] // MOST_PHONES % MOST_PHONES else first
                last = place if phones[place] == features[i] % MOST_PHONES else last
            if first >= 0 and last >= 0:
                table[reach, first, last] = counts[i]
                openings[last] += counts[i] if reach == 0 else -counts[i] * (reach == 1)

    paths, scores = np.zeros((2, _BEAM, LONGEST_WORD), np.int64), np.full((2, _BEAM), IMPOSSIBLE)
    ranks, scores[0, 0] = np.empty(_BEAM), 0.0
    best, highest, length = np.empty(0, np.int64), IMPOSSIBLE, 0
    while length < min(LONGEST_WORD, len(best) + _PATIENCE):
        old, new, worst = length % 2, 1 - length % 2, 0
        for rank_in_beam in range(_BEAM):
            scores[new, rank_in_beam] = ranks[rank_in_beam] = IMPOSSIBLE
        for rank_in_beam in range(_BEAM):
            path = paths[old, rank_in_beam]
            for phone in range(n_phones if scores[old, rank_in_beam] > IMPOSSIBLE else 0):
                if length and not table[1, path[length - 1], phone]:
                    continue
                path[length] = phone
                score = scores[old, rank_in_beam] + _gain(table, path, length)
                rank = score + openings[path[0]]  # keeps the true beginning in the beam
                if rank > ranks[worst]:
                    for place in range(length + 1):
                        paths[new, worst, place] = path[place]
                    scores[new, worst], ranks[worst] = score, rank
                    for other in range(_BEAM):
                        worst = other if ranks[other] < ranks[worst] else worst
        length += 1
        for rank_in_beam in range(_BEAM):
            if scores[new, rank_in_beam] > highest:
                best, highest = np.empty(length, np.int64), scores[new, rank_in_beam]
                for place in range(length):
                    best[place] = phones[paths[new, rank_in_beam, place]]
    return best


@kernel
def _gain(table: Array, path: Array, last: int) -> float:
    gain = 0.0
    for reach in range(min(last, 2) + 1):
        left = table[reach, path[last - reach], path[last]]
        for earlier in range(reach, last):
            left -= path[earlier] == path[last] and path[earlier - reach] == path[last - reach]
        if reach < 2:
            gain += np.log(min(max(left, _LEAST_COUNT), 1.0) / _BREAK_EVEN_COUNT)
        else:
            gain += _DISTANT * min(max(left, 0.0), 1.0)
    return gain
