from collections import Counter
from functools import cache
from itertools import pairwise, permutations

import numpy as np
import pytest

from streamunits.units import parse, parsing, read_out
from streamunits.units.readout import nearest_string


def column(rng, word, noise):
    weights = {(a, b): noise * rng.random() ** 4 + 1e-4 for a in range(4) for b in range(-1, 4)}
    for key in [*((a, -1) for a in word), *pairwise(word)]:
        weights[key] += rng.uniform(0.9, 1.0) if key[1] < 0 else rng.uniform(0.6, 0.9)
    return {key: weight / sum(weights.values()) for key, weight in weights.items()}


def equation_7(word, weights):
    counts = Counter([*((a, -1) for a in word), *pairwise(word)])
    return sum(n / counts.total() * np.log(n / counts.total() / weights[key]) for key, n in counts.items())


def spell(weights):
    return tuple(read_out(*np.array(list(weights)).T.copy(), np.array(list(weights.values()))))


@pytest.mark.parametrize("seed", range(20))
def test_the_read_out_is_the_nearest_of_all_strings_without_returns(seed):
    rng = np.random.default_rng(seed)
    weights = column(rng, tuple(rng.integers(4, size=rng.integers(1, 5))), noise=0.2)
    per_token = {key: weight / max(weights.values()) for key, weight in weights.items()}

    def inside(a, b):
        return per_token[a, b] >= max(0.15, 0.4 * min(per_token[a, -1], per_token[b, -1]))

    allowed = (word for length in range(1, 5) for word in permutations(range(4), length))
    nearest = min(equation_7(word, weights) for word in allowed if all(inside(*pair) for pair in pairwise(word)))
    found = nearest_string(*np.array(list(weights)).T.copy(), np.array(list(per_token.values())))
    assert equation_7(tuple(found), weights) == pytest.approx(nearest)


def test_variants_are_not_strung_together():
    # "three", heard as TH R IY, F R IY or T R IY, and followed by words that start with those phones
    weights = {(0, -1): 0.45, (1, -1): 0.3, (2, -1): 0.25, (3, -1): 1, (4, -1): 1, (3, 4): 0.95}
    weights |= {(0, 3): 0.45, (1, 3): 0.3, (2, 3): 0.25, (4, 0): 0.1, (4, 1): 0.11, (4, 2): 0.1}
    assert spell(weights) == (0, 3, 4)


@pytest.mark.parametrize("word", [(0,), (0, 1, 0), (0, 1, 2, 0), (3, 1, 3, 2)])
def test_repeated_phones_are_read_out(word):
    assert spell(column(np.random.default_rng(0), word, noise=0.01)) == word


def match(heard, spelling):
    @cache
    def best(i, j):
        options = [best(i - 1, j) + parsing._INSERTION] if i else []
        options += [best(i, j - 1) + parsing._DELETION] if j else []
        if i and j:
            options.append(
                best(i - 1, j - 1) + (parsing._MATCH if heard[i - 1] == spelling[j - 1] else parsing._SUBSTITUTION)
            )
        return max(options, default=parsing._WORD)

    return best(len(heard), len(spelling))


@pytest.mark.parametrize("seed", range(30))
def test_the_parse_is_the_best_of_all_segmentations(seed):
    rng = np.random.default_rng(seed)
    heard, spellings = rng.integers(4, size=9), [rng.integers(4, size=length) for length in (1, 2, 3, 5)]
    ends, units = parse(heard, np.concatenate(spellings), np.array([0, 1, 3, 6, 11]))
    score = sum(
        match(heard[a:b], spellings[unit])
        for (a, b), unit in zip(pairwise([0, *ends]), units, strict=True)
        if unit >= 0
    )

    @cache
    def best(end):
        words = (best(start) + max(0, *(match(heard[start:end], s) for s in spellings)) for start in range(end))
        return max(words, default=0)

    assert ends[-1] == 9 and score == pytest.approx(best(9))
