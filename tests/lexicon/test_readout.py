"""Reading a column of phones and pairs out as a string."""

from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamunits.lexicon.readout import read_out, read_out_unscaled
from streamunits.symbols import feature_code

seeds = st.integers(0, 10**6)


def counts_of(word):
    return Counter(feature_code(word[at], word[at + r], r) for r in range(3) for at in range(len(word) - r))


def spell(counts):
    codes = sorted(counts)
    return tuple(read_out(np.array(codes, np.int32), np.array([counts[code] for code in codes], float), 1.0))


def equation_7(word, counts):
    own = Counter(code for code in counts_of(word).elements() if code < feature_code(0, 0, 2))
    return sum(n / own.total() * np.log(n / own.total() / counts.get(code, 1e-50)) for code, n in own.items())


@given(seeds)
def test_a_noisy_column_reads_out_as_the_nearest_of_all_strings_without_returns(seed):
    rng = np.random.default_rng(seed)
    word = tuple(rng.permutation(5)[: rng.integers(1, 5)])
    counts = {code: 0.08 * rng.random() ** 2 for a, b in product(range(5), repeat=2) for code in counts_of((a, b))}
    counts |= {code: rng.uniform(0.55, 1) for code in counts_of(word)}
    strings = (string for length in range(1, 6) for string in permutations(range(5), length))
    assert spell(counts) == min(strings, key=lambda string: equation_7(string, counts)) == word


def test_variants_are_not_strung_together():
    counts = Counter()
    for first, share in ((0, 0.45), (1, 0.3), (2, 0.25)):  # "three" as TH R IY, F R IY or T R IY
        counts.update({code: share * n for code, n in counts_of((first, 3, 4)).items()})
    assert spell(counts) == (0, 3, 4)


@pytest.mark.parametrize("word", ["a", "nan", "mama", "mamama", "tutibu", "tibutu", "banana", "abcdefghijklmnopqrstu"])
def test_repeated_phones_and_long_words_are_read_out(word):
    assert bytes(spell(counts_of(word.encode()))) == word.encode()


@pytest.mark.parametrize("word", ["a", "nan", "tutibu", "sikst"])
def test_the_number_of_tokens_can_be_done_without(word):
    codes, counts = zip(*counts_of(word.encode()).items(), strict=True)
    assert read_out_unscaled(np.array(codes), np.array(counts) / 77).tolist() == list(word.encode())
