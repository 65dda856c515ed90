"""What `--units auto` promises."""

import random

import numpy as np
import pytest

import streamunits as su
from streamunits.lattice.graph import cut_transcript
from tests.oracles import noisy_strings

DIGITS = [
    "Z IH R OW",
    "W AH N",
    "T UW",
    "TH R IY",
    "F AO R",
    "F AY V",
    "S IH K S",
    "S EH V AH N",
    "EY T",
    "N AY N",
    "OW",
]


def made_up(n_words, seed):
    rng, words = random.Random(seed), set()
    while len(words) < n_words:
        syllables = [[rng.choice("ptkbdgmnsflr"), rng.choice("aeiou")] for _ in range(rng.choice([2, 2, 3]))]
        words.add(" ".join(phone for syllable in syllables for phone in syllable))
    return sorted(words)


def hear(learner, strings):
    for lattice, _ in strings:
        learner.learn_one(lattice)
    return {" ".join(unit.phones) for unit in learner.units()}


@pytest.mark.parametrize("seed", range(3))
def test_a_word_inside_another_has_its_own_unit(seed):
    assert hear(su.Learner(seed=seed), noisy_strings(DIGITS, 200, 0.1, seed)) == set(DIGITS)


@pytest.mark.parametrize("n_words", [2, 5, 20, 50])
def test_the_size_of_the_vocabulary_is_found(n_words):
    words = made_up(n_words, n_words)
    found = hear(su.Learner(), noisy_strings(words, round(100 * n_words / 4.2), 0.1))
    assert len(found & {*words}) >= 0.9 * n_words and len(found - {*words}) <= max(2, n_words / 10)


@pytest.mark.parametrize("late", ["OW", "Z IH R OW", "N AY N"])
def test_a_late_word_is_learned_within_40_tokens(late):
    learner = su.Learner()
    assert late not in hear(learner, noisy_strings([word for word in DIGITS if word != late], 1000, 0.1))
    strings = list(noisy_strings(DIGITS, 200, 0.1, seed=1))
    tokens = np.cumsum([said.count(late) for _, said in strings])
    found = hear(learner, strings[: np.searchsorted(tokens, 40)])
    assert found >= set(DIGITS) and len(found) <= 13


def test_rare_words_and_words_no_longer_heard_are_kept():
    learner, rare = su.Learner(), "B AH N AE N AH"
    assert rare in hear(learner, noisy_strings([*DIGITS, rare], 600, 0.1, odds=[15] * 11 + [1]))
    found = hear(learner, noisy_strings(DIGITS[:6], 600, 0.1, seed=1))
    # "oh" is still being said, inside "zero", but no longer as a word.
    assert found >= {*DIGITS, rare} - {"OW"} and len(found) <= 14


def test_a_half_life_forgets_them():
    learner = su.Learner(half_life=60)
    hear(learner, noisy_strings(DIGITS[:5], 200, 0))
    assert hear(learner, noisy_strings(DIGITS[5:], 600, 0)) == set(DIGITS[5:])


def test_variants_that_the_lattices_confuse_share_a_unit_and_distinct_words_do_not():
    learner, rng, phones = (
        su.Learner(),
        random.Random(0),
        ("IH", "IY", *sorted({*" ".join(DIGITS).split()} - {"IH", "IY"})),
    )
    words = [*DIGITS, "F AY N"]
    for _, said in noisy_strings(words, 300, 0):
        arcs, string = [], " ".join(said).split()
        for node, phone in enumerate(string):
            lean = rng.choice([0.2, 0.8]) if string[node - 1] == "Z" else 0.9
            competitors = (
                {phone: lean, "IY" if phone == "IH" else "IH": 1 - lean} if phone in ("IH", "IY") else {phone: 1}
            )
            arcs += [
                (node, node + 1, phones.index(competitor), np.log(odds)) for competitor, odds in competitors.items()
            ]
        learner.learn_one(su.Lattice(phones, np.arange(len(string) + 1) / 10, *map(np.array, zip(*arcs, strict=True))))
    [zero] = [unit for unit in learner.units() if unit.phones[0] == "Z"]
    assert {"Z IH", "Z IY"} <= zero.features.keys() and len(learner.units()) == len(words)


def test_a_common_phrase_is_not_a_word():
    assert hear(su.Learner(), noisy_strings([*DIGITS, "W AH N F AY V"], 400, 0.05)) == set(DIGITS)


def test_random_phones_make_next_to_no_longer_words():
    found = hear(su.Learner(), noisy_strings(list("abcdefghijklmnopqrst"), 1000, 0))
    assert sum(" " in phones for phones in found) <= 2


def test_words_are_found_in_an_unbroken_stream():
    words, rng, learner = ["babupu", "bupada", "dutaba", "patubi", "pidabu", "tutibu"], random.Random(0), su.Learner()
    for piece in cut_transcript("".join(rng.choices(words, k=500))):
        learner.learn_one(piece)
    assert sorted("".join(unit.phones) for unit in learner.units()) == words


@pytest.mark.parametrize(
    ("language", "tokens"),
    [("babupu bupada dutaba patubi pidabu tutibu", 600), ("pabiku tibudo golatu daropi", 180)],
)
def test_the_words_of_an_unbroken_stream_are_found_and_the_cuts_leave_no_others(language, tokens):
    words, spurious = language.split(), 0
    for seed in range(8):
        rng, learner, stream = random.Random(seed), su.Learner(), words[:1]
        while len(stream) < tokens:
            stream.append(rng.choice([word for word in words if word != stream[-1]]))
        for piece in cut_transcript("".join(stream)):
            learner.learn_one(piece)
        found = {"".join(unit.phones) for unit in learner.units()}
        assert found >= {*words}
        spurious += len(found) - len(words)
    assert spurious == 0


def tokens_of(learner):
    tokens = learner._units.model.dictionary.units["tokens"]
    return {"".join(unit.phones): tokens[unit.number] for unit in learner.units()}


@pytest.mark.parametrize("start", [0, 6.9])
def test_a_long_lattices_last_word_is_learned_whole_and_once(start):
    learner, words = su.Learner(), ["pabiku", "tibudo", "golatu", "daropi"]
    hear(learner, noisy_strings(list(map(" ".join, words)), 60, 0))
    before, stream = tokens_of(learner), "".join(words) * 6
    cut = 69 if start else 66  # inside a word if the clock runs on, and else between two utterances
    learner.learn_one(su.Lattice.from_phones(stream[:cut]))
    learner.learn_one(su.Lattice.from_phones(stream[cut:], start=start))
    assert tokens_of(learner) == pytest.approx({word: before[word] + 6 for word in words}, abs=0.05)


def test_the_cap_drops_the_least_useful_and_the_buffer_keeps_its_bounds():
    learner, rng = su.Learner(max_units=32, buffer_size=20, buffer_seconds=15), random.Random(0)
    for lattice, _ in noisy_strings(DIGITS, 400, 0):
        learner.learn_one(lattice)
        learner.learn_one(su.Lattice.from_phones(rng.choices("abcdefghijklmnop", k=6)))
        episodes = learner._units.buffer.episodes
        assert len(learner._units.model.dictionary.living()) <= 32
        assert len(episodes) <= 20 and sum(episode.seconds for episode in episodes) <= 15
    assert hear(learner, []) >= set(DIGITS)


@pytest.mark.parametrize("buffer_size", [0, 1, 64])
@pytest.mark.parametrize("half_life", [None, 0.01, 5])
def test_w_stays_in_step_with_the_tokens_whatever_the_memory(buffer_size, half_life):
    learner = su.Learner(buffer_size=buffer_size, half_life=half_life)
    hear(learner, noisy_strings(DIGITS, 150, 0.2))
    dictionary = learner._units.model.dictionary
    living, columns = dictionary.living(), dictionary.columns_of(dictionary.living())
    assert len(set(columns)) == len(columns) and dictionary.totals["n_units"] == len(living)
    assert dictionary.totals["usage"] == pytest.approx(dictionary.units["usage"].sum())
    masses = np.repeat(dictionary.units["mass"][living], dictionary.units["length"][living])
    assert (dictionary.counts.values >= 0).all() and (
        dictionary.columns["visits"][columns] <= 1.01 * masses + 0.01
    ).all()
    np.testing.assert_allclose(
        dictionary.counts.dense(columns).sum(axis=1), dictionary.columns["total"][columns], 1e-4, 1e-20
    )


def test_a_first_utterance_too_long_to_be_a_unit_does_no_harm():
    learner = su.Learner()
    learner.learn_one(su.Lattice.from_phones(list(map(str, range(40)))))
    assert learner.units() == []


def test_a_last_phone_that_words_share_does_not_stay_a_word():
    words, learner = ["pabiku", "tibudo", "golatu", "daropi"], su.Learner()
    hear(learner, noisy_strings(["p a b i k", "g o l a t", "u", "u", "t i b u d o", "d a r o p i"], 12, 0))
    assert hear(learner, noisy_strings([" ".join(word) for word in words], 120, 0)) >= {" ".join(w) for w in words}


def test_minimal_pairs_in_a_clean_transcript_stay_apart():
    words = ["b a t i", "p a t i", "b a d i", "b a t u", "m o l e k", "m o l e", "s u r a"]
    assert hear(su.Learner(), noisy_strings(words, 400, 0, odds=[8, 2, 8, 2, 4, 4, 4])) == set(words)


def test_a_large_language_of_shared_syllables_is_not_cut_into_them():
    words, learner, right = made_up(200, 0), su.Learner(), []
    for lattice, said in noisy_strings(words, 1430, 0):
        right.append([" ".join(word.phones) for word in learner.segment(lattice)] == said)
        learner.learn_one(lattice)
    assert np.mean(right[-400:]) > 0.8


@pytest.mark.parametrize(("rate", "low", "high"), [(0, 0, 0.002), (0.1, 0.05, 0.1), (0.2, 0.1, 0.2)])
def test_the_rate_of_errors_is_estimated_without_a_lexicon(rate, low, high):
    learner = su.Learner()
    hear(learner, noisy_strings(made_up(20, 0), 500, rate))
    assert low <= learner._units.model.junctions.error_rate <= high


def test_the_most_phones_and_the_longest_words_do_not_overflow():
    phones, rng = [f"p{number}" for number in range(1023)], random.Random(0)
    words, learner = [" ".join(phones[start : start + 32]) for start in (0, 32)], su.Learner()
    learner.learn_one(su.Lattice.from_phones(phones))
    for _ in range(12):
        learner.learn_one(su.Lattice.from_phones(rng.choice(words).split()))
    heard = learner.segment(lattice := su.Lattice.from_phones(phones[:64]))
    assert [phone for word in heard for phone in word.phones] == phones[:64] and len(heard) < 8
    assert sum(learner.transform_one(lattice).values()) == pytest.approx(64, abs=0.5)


def test_words_that_are_only_ever_said_alone_are_reported():
    learner = su.Learner()
    for word in 20 * ["ʃɔ", "kat"]:
        learner.learn_one(su.Lattice.from_phones(word))
    assert hear(learner, []) == {"ʃ ɔ", "k a t"}


def test_two_digits_that_often_come_together_stay_two_words():
    assert hear(su.Learner(), noisy_strings([*DIGITS, "F AY V T UW"], 200, 0, odds=[2] * 11 + [3])) == set(DIGITS)
