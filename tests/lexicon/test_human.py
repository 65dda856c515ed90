"""`Learner.human()`: chunking under limited attention."""

import math
from functools import cache

import numpy as np
import pytest
from scipy.integrate import quad

import streamunits as su
from streamunits.lattice.rows import PhoneRows
from streamunits.studies import run_study
from tests.studies.test_experiments import INFANTS, SYLLABLES, material

WORDS = {word.replace(" ", "") for word in INFANTS}


def tokens(learner, item):
    return math.exp(learner.familiarity(su.Lattice.from_phones(item))) - learner.smoothing


def accuracies(folder, text):
    (folder / "study.toml").write_text(f'trials = 3\nhearing.form = "phones"\nlearners.human = {{}}\n{text}')
    return {row.condition: row.mean for row in run_study(folder / "study.toml", folder) if row.metric == "accuracy"}


@pytest.mark.parametrize("n_heard", [1, 30, 1000])
def test_memory_holds_the_integral_of_attention(n_heard):
    learner = su.Learner(attention=5, blur=0.1)
    for _ in range(n_heard):  # each lasts 0.2 s, and is too short to be divided
        learner.learn_one(su.Lattice.from_phones("a", 5).with_pause(0.3))
    habituation, expected = 0.0, 0.0
    for _ in range(n_heard):
        expected += quad(lambda seconds: 1 / (1 + seconds / 5), habituation, habituation + 0.2)[0] / 0.2
        habituation = (habituation + 0.2) * math.exp(-((0.3 / 5) ** 2))
    assert tokens(learner, "a") == pytest.approx(expected, rel=0.03)


def test_attention_never_runs_out_and_a_break_restores_it():
    gains = []
    for pause in (0.5, 300):
        learner = su.Learner(attention=25, blur=0.1)
        learner.learn_one(su.Lattice.from_phones(material(words=INFANTS, tokens=3000).said[0].phones).with_pause(pause))
        learner.learn_one(su.Lattice.from_phones("x", 5))
        gains.append(tokens(learner, "x"))
    assert gains == pytest.approx([0.05, 1], rel=0.05)


def test_blur_weighs_memories_by_their_edit_distance():
    @cache
    def distance(one, other):
        if not (one and other):
            return 2 * len(one + other)
        gaps = 2 + min(distance(one[1:], other), distance(one, other[1:]))
        return min(gaps, distance(one[1:], other[1:]) + (one[0] != other[0]))

    sharp, blurred = su.Learner(blur=0.1), su.Learner(blur=2.5)
    for said in material(words=INFANTS, tokens=80, sentence=1).said:
        for learner in (sharp, blurred):
            learner.learn_one(su.Lattice.from_phones(said.phones))
    for item in ("tupiro", "tupira", "tupi", "pirogo", "golabuti"):
        expected = sum(tokens(sharp, word) * math.exp(-((distance(word, item) / 2.5) ** 2)) for word in WORDS)
        assert tokens(blurred, item) == pytest.approx(expected, rel=0.02, abs=0.02)


def test_it_reports_the_words_of_a_long_stream_and_a_test_changes_nothing(tmp_path):
    learner, made = su.Learner.human(), material(words=INFANTS, tokens=1500)
    learner.learn_one(su.Lattice.from_phones(made.said[0].phones, 9))
    learner.save(tmp_path / "before.zip")
    assert tokens(learner, "tupiro") > tokens(learner, "pirogo") > tokens(learner, "dagotu")
    assert {"".join(unit.phones) for unit in learner.units()} == WORDS
    learner.save(tmp_path / "after.zip")
    assert (tmp_path / "before.zip").read_bytes() == (tmp_path / "after.zip").read_bytes()


def test_it_hears_a_lattice_as_its_best_path_and_resumes_exactly(clips, tmp_path):
    recognizer = su.Recognizer()
    lattices = [lattice for _, samples in clips[:24] for lattice in recognizer.stream(samples)]
    for lattice in lattices:
        rows, oracle = PhoneRows.of(lattice).certain().table, PhoneRows.of(lattice.pruned(2.0)).table
        assert all(np.allclose(rows[name], oracle[name]) for name in ("start", "end", "posteriors", "best"))
    whole, resumed = su.Learner.human(), su.Learner.human()
    for lattice in lattices:
        for learner in (whole, resumed):
            learner.learn_one(lattice)
        resumed.save(tmp_path / "state.zip")
        resumed = su.Learner.load(tmp_path / "state.zip")
    scores = [list(map(learner.familiarity, lattices)) for learner in (whole, resumed)]
    assert scores[0] == scores[1] and len(set(scores[0])) > 10


def test_pauses_help_as_they_grow_and_not_the_pieces_of_words(tmp_path):
    found = accuracies(
        tmp_path,
        f"""corpus = {{ kind = "language", words = {INFANTS}, tokens = 60, sentence = 1 }}
        conditions.unbroken.corpus.sentence = 0
        conditions.none.corpus.pause = 0
        conditions.short.corpus.pause = 0.025
        conditions.long = {{}}
        conditions.pieces.corpus.test.targets = "pieces"
        """,
    )
    assert found["none"] == pytest.approx(found["unbroken"], abs=2)
    assert found["none"] + 3 < found["short"] < found["long"] - 10 and found["long"] > 85 and found["pieces"] < 62


def test_the_first_of_two_languages_is_known_better_unless_a_break_comes_between(tmp_path):
    found = accuracies(
        tmp_path,
        f"""conditions.first = {{}}
        conditions.second.corpus.test.language = 2
        conditions.cued.corpus = {{ test.language = 2, switch_pause = 30 }}
        [corpus]
        kind = "language"
        syllables = {SYLLABLES}
        words = ["A B C", "D E F", "G H I", "J K L"]
        tokens = 450
        then = {{ words = ["A M G", "N E O", "C P I", "Q K R"], tokens = 450 }}""",
    )
    assert found["second"] + 5 < min(found["first"], found["cued"])


def test_an_experiment_has_its_attention_after_prior_exposure(tmp_path):
    found = accuracies(
        tmp_path,
        f"""corpus = {{ kind = "language", words = {INFANTS}, tokens = 60 }}
        conditions.rested.prior = {{ kind = "language", words = ["me sa ne", "ze fe ne"], tokens = 600 }}
        conditions.tired.prior = {{ kind = "language", words = ["me sa ne", "ze fe ne"], tokens = 600, rest = 0.5 }}""",
    )
    assert found["tired"] + 5 < found["rested"]
