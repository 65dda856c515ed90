"""The figures of docs/results.md, on the corpora that STREAMUNITS_DATA points to.

Phone error rates hardly vary between processors, so they may be only half a point above the documented figure. A mean
word error rate over 5 orders varies as a new sample would, so it may be about three standard errors higher.
"""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

import streamunits as su
from simulations import speech
from streamunits.studies import run_study

OTHERS = "neural|multilingual|naive|not taught"  # the conditions that are not classic's defaults


@pytest.fixture(scope="module")
def an4(corpora):
    return speech.an4(corpora)


def error_percent(model, clips, adapt=True):
    return speech.error_percent(speech.errors_by_clip(su.Recognizer(model, adapt), clips))


def test_phone_errors_on_an4(classic, an4):
    clips = speech.load(an4)
    adapted, plain = error_percent(classic, clips), error_percent(classic, clips, adapt=False)
    assert len(clips) == 948 and adapted < 23.6 and plain < 34.7


def test_the_digits_of_an4_are_learned_in_one_pass(corpora, tmp_path):
    study = Path(speech.__file__).with_name("real_speech") / "an4.toml"
    classic_only = [line for line in study.read_text("utf-8").splitlines() if not re.search(OTHERS, line)]
    (tmp_path / "an4.toml").write_text("\n".join(classic_only), "utf-8")
    means = {row[:3]: row.mean for row in run_study(tmp_path / "an4.toml", tmp_path / "out", corpora, jobs=2)}
    errors, spurious = (means["streamunits", "classic", metric] for metric in ("labelling_errors", "spurious_units"))
    assert errors <= 1.5 and spurious <= 2 and means["streamunits", "classic", "word_error_rate"] < 6.5
    assert means["streamunits", "classic, held-out speakers", "word_error_rate"] < 5


def test_phone_errors_on_fsdd(classic, corpora):
    clips = speech.fsdd_strings(corpora)
    assert error_percent(classic, clips) < 47.1 and error_percent(classic, clips, adapt=False) < 62.8


def test_the_accented_digits_of_fsdd_are_learned(corpora, tmp_path):
    (tmp_path / "fsdd.toml").write_text('trials = 5\ncorpus = { kind = "fsdd", utterances = 400 }')
    means = {row.metric: row.mean for row in run_study(tmp_path / "fsdd.toml", tmp_path / "out", corpora, jobs=2)}
    assert means["word_error_rate"] < 29 and 10 <= means["units"] < 16


def test_adaptation_does_no_harm_on_open_vocabulary_speech(classic, corpora):
    held_out = [said for said in su.corpora.read_whole(corpora / "librispeech") if said.speaker == "4680"]
    clips = speech.load(held_out[:25])
    assert error_percent(classic, clips) < error_percent(classic, clips, adapt=False)


def test_arabic_digits_are_learned_through_english_ears(corpora, tmp_path):
    lines = (Path(speech.__file__).with_name("real_speech") / "arabic.toml").read_text("utf-8").splitlines()
    (tmp_path / "arabic.toml").write_text("\n".join(line for line in lines if "multilingual" not in line), "utf-8")
    means = {row[1:3]: row.mean for row in run_study(tmp_path / "arabic.toml", tmp_path / "out", corpora, jobs=2)}
    taught, untaught, naive = (means[name, "word_error_rate"] for name in ("classic", "classic, not taught", "naive"))
    assert taught < min(untaught, 15) and untaught < 24 and naive < 22
    assert 9 <= means["classic", "units"] <= 13 and ("classic", "labelling_errors") not in means


def test_an_agglutinative_language_is_segmented_and_its_common_words_are_reported(corpora):
    lines = su.corpora.read_whole(corpora / "childes" / "Turkish.txt")
    random.Random(0).shuffle(lines)
    learner, scores = su.Learner(), su.evaluation.SegmentationScores()
    for number, line in enumerate(lines):
        lattice = su.Lattice.from_phones(line.phones)
        if number >= len(lines) - 5000:
            scores.add([word.phones for word in learner.segment(lattice)], line.spelled)
        learner.learn_one(lattice)
    common = [word for word, n in Counter(word for line in lines for word in line.spelled).items() if n >= 30]
    assert scores.values()["token_fscore"] > 0.74  # 0.751 in this order
    assert len({*learner.spellings().values()} & {*common}) > 0.85 * len(common)
