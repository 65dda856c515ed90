"""Read a unit out as the phone string that is nearest to it under eq. 7, with no lexicon.

For a string with n = 2·length − 1 phones and pairs, of which c_i are feature i,

    D = (Σ c_i log c_i − Σ c_i log W_i) / n − log n

so a beam search can grow strings one phone at a time. Among all strings, the nearest would be a long tour of every
variant that the unit has heard. So a string may come back to a phone only if a typical token of the unit does.
"""

import numpy as np

from streamunits.numerics import Array, kernel

LONGEST_WORD = 32
_MOST_REPEATS = 4  # of one phone in a word
_STEP = 0.15  # the least count per token of a pair inside a word; junctions with other words are rarer
_BOND = 0.4  # the least part of its rarer phone that such a pair accounts for
_RETURN = 0.5  # the least count of one that leads back to a phone
_BEAM = 12
_PATIENCE = 3  # lengths tried beyond the best so far


def read_out(firsts: Array, seconds: Array, weights: Array) -> Array:
    """Return the string, given a unit's features and their positive weights.

    A feature is the pair (firsts[i], seconds[i]), or the single phone firsts[i] where seconds[i] is −1.
    """
    singles = np.where(seconds < 0, weights, 0)
    if not singles.any():
        return firsts[:0]
    # Counts per token depend on how often a token has its commonest phone. No pair should come much more than once.
    commonest, strongest_pair = singles.argmax(), (weights - singles).max()
    for repeats in range(_MOST_REPEATS, 1, -1):
        scale = repeats / singles[commonest]
        if _RETURN <= scale * strongest_pair < 1.4:
            string = nearest_string(firsts, seconds, scale * weights)
            if np.count_nonzero(string == firsts[commonest]) == repeats:
                return string
    return nearest_string(firsts, seconds, weights / singles[commonest])


@kernel
def _uses(path: Array, feature: int) -> int:
    uses = 0
    for earlier in path:
        uses += earlier == feature
    return uses


@kernel
def _repeat_cost(uses: int) -> float:
    """How much c log c grows when c goes from `uses` to one more."""
    return (uses + 1) * np.log(uses + 1.0) - uses * np.log(uses * 1.0) if uses else 0.0


@kernel
def nearest_string(firsts: Array, seconds: Array, counts: Array) -> Array:
    """Search for the nearest string that keeps to each feature's count per token."""
    costs, n_features = -np.log(counts), len(counts)
    landing = np.full(n_features, -1)  # for each pair, the feature of its second phone
    # A path lists a string's features in order: phone, pair, phone, …
    paths, totals, n_paths = np.zeros((n_features, 2 * LONGEST_WORD), np.int64), np.zeros(n_features), 0
    leaving = np.zeros(n_features)  # and the count of its first
    for single in range(n_features):
        if seconds[single] < 0:
            for pair in range(n_features):
                if firsts[pair] == firsts[single]:
                    leaving[pair] = counts[single]
    for single in range(n_features):
        if seconds[single] < 0:
            paths[n_paths, 0], totals[n_paths] = single, costs[single]
            n_paths += 1
            for pair in range(n_features):
                least_count = max(_STEP, _BOND * min(leaving[pair], counts[single], 1.0))
                if seconds[pair] == firsts[single] and counts[pair] >= least_count:
                    landing[pair] = single
    best = np.empty(0, np.int64)
    least = 1e30
    for size in range(1, 2 * LONGEST_WORD, 2):
        for path in range(n_paths):
            if totals[path] / size - np.log(size) < least:
                least = totals[path] / size - np.log(size)
                best = np.empty(size // 2 + 1, np.int64)
                for place in range(len(best)):
                    best[place] = firsts[paths[path, 2 * place]]
        if size // 2 + 1 == min(LONGEST_WORD, len(best) + _PATIENCE):
            break
        longer, longer_totals = np.empty((_BEAM, 2 * LONGEST_WORD), np.int64), np.full(_BEAM, 1e30)
        worst = n_longer = 0
        for path in range(n_paths):
            so_far = paths[path, :size]
            for pair in range(n_features):
                phone = landing[pair]
                if phone < 0 or firsts[pair] != firsts[so_far[-1]]:
                    continue
                pair_uses, phone_uses = _uses(so_far, pair), _uses(so_far, phone)
                if phone_uses and (counts[phone] < phone_uses + 0.5 or counts[pair] < pair_uses + _RETURN):
                    continue
                total = totals[path] + costs[pair] + costs[phone] + _repeat_cost(pair_uses) + _repeat_cost(phone_uses)
                if total < longer_totals[worst]:
                    for place in range(size):
                        longer[worst, place] = so_far[place]
                    longer[worst, size], longer[worst, size + 1], longer_totals[worst] = pair, phone, total
                    n_longer = max(n_longer, worst + 1)
                    for slot in range(_BEAM - 1, -1, -1):
                        if longer_totals[slot] >= longer_totals[worst]:
                            worst = slot
        paths, totals, n_paths = longer, longer_totals, n_longer
    return best
