"""Artificial languages keep to their designs."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.studies.test_experiments import INFANTS, SAFFRAN, SYLLABLES, material


@given(st.integers(0, 10**6), st.integers(3, 36), st.sampled_from(["equal", "zipfian"]))
def test_a_fresh_language_keeps_to_its_design(seed, n_words, frequencies):
    made = material(
        seed,
        syllables=SYLLABLES,
        word_lengths=[2, 3, 4],
        n_words=n_words,
        tokens=600,
        sentence=4,
        frequencies=frequencies,
    )
    words = [word for said in made.said for word in said.words]
    assert [len(word) for word in made.vocabulary] == [4 + 2 * (number % 3) for number in range(n_words)]
    assert {(len(said.words), said.pause) for said in made.said} == {(4, 0.5)} and len(words) == 600
    odds = np.array([1 / rank if frequencies == "zipfian" else 1 for rank in range(1, n_words + 1)])
    assert sorted(Counter(words).values(), reverse=True) == pytest.approx(600 * odds / odds.sum(), abs=1)
    assert odds[0] > odds.sum() / 2 or all(a != b for a, b in pairwise(words))
    for target, foil in made.choices:
        junctions = [a + b for a in made.vocabulary for b in made.vocabulary if a != b]
        assert len(target.phones) == len(foil.phones) and target.words[0] in made.vocabulary
        assert any(foil.words[0] in both for both in junctions) and foil.words[0] not in made.vocabulary


def test_non_words_never_occur_and_matched_foils_occur_as_often_as_their_targets():
    made = material(words=SAFFRAN, tokens=900, test={"foils": "non_words"})
    [stream] = ("".join(said.words) for said in made.said)
    assert not any(foil.words[0][at : at + 4] in stream for _, foil in made.choices for at in (0, 2))
    made = material(words=INFANTS, tokens=270, frequencies=[1, 1, 2, 2], test={"foils": "matched", "targets": "rare"})
    [stream] = ("".join(said.words) for said in made.said)
    assert all(
        stream.count(t.words[0]) == 45 == pytest.approx(stream.count(f.words[0]), abs=10) for t, f in made.choices
    )


def test_a_switch_is_unmarked_unless_it_is_cued():
    design = {
        "syllables": SYLLABLES,
        "words": ["A B", "C D"],
        "tokens": 20,
        "then": {"words": ["B E", "F A"], "tokens": 10},
    }
    assert [len(said.words) for said in material(**design).said] == [30]
    cued = material(**design, switch_pause=30, test={"language": 2})
    assert [(len(said.words), said.pause) for said in cued.said] == [(20, 30), (10, 0)]
    first, _, third, _ = cued.vocabulary
    assert first[2:] == third[:2] and {target.words[0] for target, _ in cued.choices} == set(cued.said[1].words)
