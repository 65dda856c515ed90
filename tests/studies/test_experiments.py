import csv
import math
import random
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import streamunits as su
from streamunits.evaluation import Agreement, SegmentationScores
from streamunits.evaluation.segmentation import phone_times
from streamunits.learner import Word
from streamunits.studies import run_study
from streamunits.studies.corpus.language import Language

SYLLABLES = [consonant + vowel for consonant in "bdgkpt" for vowel in "aiu"]
SAFFRAN = ["ba bu pu", "bu pa da", "du ta ba", "pa tu bi", "pi da bu", "tu ti bu"]
INFANTS = ["tu pi ro", "go la bu", "bi da ku", "pa do ti"]
STUDY = f"""
trials = 3
corpus = {{ kind = "language", words = {INFANTS}, tokens = 180 }}
hearing.form = "phones"
learners.forward = {{ kind = "transitional_probability", vowels = ["a", "i", "o", "u"] }}
conditions = {{ "tokens=8" = {{ corpus.tokens = 8 }}, "tokens=30" = {{ corpus.tokens = 30 }}, "tokens=180" = {{}} }}
"""


def material(seed=0, **settings):
    return Language(kind="language", **settings).material(None, random.Random(seed))


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("words", "tokens", "least"), [(SAFFRAN, 1512, 5), (INFANTS, 180, 4)])
def test_learn_reads_out_the_words_of_one_long_line(run, tmp_path, words, tokens, least):
    (tmp_path / "line.txt").write_text(" ".join(material(words=words, tokens=tokens).said[0].phones))
    run("learn", "line.txt", "--out", "out")
    spellings = {"".join(phones) for phones in su.Learner.load(tmp_path / "out").spellings().values()}
    assert len(spellings & {word.replace(" ", "") for word in words}) >= least
    assert len({row["seconds"] for row in table(tmp_path / "out" / "curve.csv")}) > 5


def test_a_long_line_of_characters_with_no_spaces_is_learned_too(run, tmp_path):
    (tmp_path / "line.txt").write_text("".join(material(words=INFANTS, tokens=900).said[0].phones))
    assert run("learn", "line.txt", "--format", "chars", "--out", "out") == (0, "")
    assert len(su.Learner.load(tmp_path / "out").units()) == 4


def test_a_study_reports_agreement_effects_and_ages_of_acquisition(tmp_path):
    more = """learners.streamunits = {}
    measure.acquisition = true
    fitted = ["tokens=8"]
    published.People.accuracy = { "tokens=8" = 55, "tokens=30" = 60, "tokens=180" = 80 }
    effects.up = { condition = "tokens=180", against = "tokens=8" }
    effects.chance = { condition = "tokens=180", against = 50, expect = "equal", margin = 5 }"""
    (tmp_path / "study.toml").write_text(STUDY + more)
    means = {row[:3]: row.mean for row in run_study(tmp_path / "study.toml", tmp_path, report=False)}
    model = [means["forward", f"tokens={n}", "accuracy"] for n in (8, 30, 180)]
    whole, held_out = (row for row in table(tmp_path / "agreement.csv") if row["learner"] == "forward")
    assert float(whole["r"]) == pytest.approx(np.corrcoef(model, [55, 60, 80])[0, 1], abs=1e-3)
    assert float(held_out["absolute_error"]) == pytest.approx(np.abs(np.subtract(model[1:], [60, 80])).mean(), abs=1e-3)
    verdicts = {row["effect"]: row["verdict"] for row in table(tmp_path / "effects.csv") if row["learner"] == "forward"}
    assert verdicts == {"up": "reproduced", "chance": "not reproduced"}
    assert (
        means["streamunits", "tokens=180", "accuracy"] > 95
        and 0 < means["streamunits", "tokens=180", "acquired:golabu"] < 135
    )
    assert Agreement.of([2, 4, 6], [1, 2, 3]) == (3, 2, 1, 2)


def test_segmentation_scores_by_hand_and_by_time():
    exact, timed, reference = SegmentationScores(), SegmentationScores(), ["the", "dog", "is", "on", "the", "boat"]
    exact.add(["the", "dog", "is", "onthe", "bo", "at"], reference)
    expected = {
        "token_precision": 3 / 6,
        "type_recall": 3 / 5,
        "boundary_all_recall": 6 / 7,
        "boundary_noedge_fscore": 4 / 5,
    }
    assert {name: exact.values()[name] for name in expected} == pytest.approx(expected)
    words = [Word(("?",), None, start, end) for start, end in pairwise([0, 3.2, 5.9, 8, 12.6, 15, 17])]
    timed.add_timed(words, reference, range(18))
    assert timed.values() == exact.values()


def test_reference_phones_take_the_times_of_those_that_were_heard():
    heard = su.Lattice.from_phones(["SIL", "k", "x", "t", "SIL", "d"], 1)
    assert phone_times([heard], ["k", "a", "e", "t", "d"]) == [1, 2, 2.5, 3, 4.5, 6]


def test_brent_is_segmented_in_one_causal_pass(corpora, run, tmp_path):
    assert run("learn", corpora / "brent" / "br-phono.txt", "--format", "chars", "--out", "out") == (0, "")
    reference = Path(corpora / "brent" / "br-phono.txt").read_text().splitlines()
    lines = (tmp_path / "out" / "segmented.txt").read_text().splitlines()
    assert [line.replace(" ", "") for line in lines] == [line.replace(" ", "") for line in reference]

    def spans(text):
        return {(n, *span) for n, line in enumerate(text) for span in pairwise(np.cumsum([0, *map(len, line.split())]))}

    found, true = spans(lines), spans(reference)
    scores = {row["metric"]: float(row["value"]) for row in table(tmp_path / "out" / "curve.csv")}
    assert scores["token_fscore"] == pytest.approx(2 * len(found & true) / (len(found) + len(true)), abs=1e-5)
    assert scores["token_fscore"] >= 0.83 and scores["type_fscore"] >= 0.6


def test_a_word_is_more_familiar_than_a_part_word_and_that_than_a_non_word():
    learner = su.Learner(smoothing=1)
    for said in material(words=INFANTS, tokens=180, sentence=4).said:
        learner.learn_one(su.Lattice.from_phones(said.phones))
    word, part, none, unheard = (
        math.exp(learner.familiarity(su.Lattice.from_phones(item))) for item in ("tupiro", "pirogo", "dagotu", "xyz")
    )
    assert word > 45 > 2 > part > none > unheard == pytest.approx(1, abs=0.01)
