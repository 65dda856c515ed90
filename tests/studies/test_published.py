"""Published stimuli, results for each item, and verdicts."""

import json
import random

import numpy as np
import pytest
from scipy.special import expit

from streamunits import InputError
from streamunits.studies import run_study
from streamunits.studies.comparisons import verdict
from streamunits.studies.conditions import Effect
from streamunits.studies.corpus.language import Language
from streamunits.studies.corpus.published import Published
from streamunits.studies.paths import Places
from streamunits.studies.scheduling import TrialRunner
from streamunits.studies.study_file import Study
from streamunits.studies.workers import Workers
from tests.studies.test_experiments import INFANTS, table

SPELLING = {"a": "ba", "b": "di", "c": "ku", "d": "to", "e": "pe", "f": "mo"}
HEADED = "Lexicon: ab\tcd\tef\t\n\nTraining Sentences:\nabcd\nefabcd\n\nTest Items:\nab\tbc\ncd\tde\n"
SETS = [
    {"condition": "x", "lexicon": ["ab", "cd"], "sentences": ["abcdab"] * 9, "test": [["ab", "bc"], ["cd", "da"]]},
    {"condition": "y", "lexicon": ["ef"], "sentences": ["ef"], "test": [["ef", "fe"]]},
    {"condition": "x", "lexicon": ["ab", "dc"], "sentences": ["abdcab"] * 5, "test": [["ab", "bd"]]},
]
LISTED = """
trials = 3
corpus = { kind = "published", file = "sets.jsonl", condition = "x" }
hearing.form = "phones"
learners.forward = { kind = "transitional_probability", temperature = 2 }
learners.shuffled = {}
conditions.one = { experiment = "first" }
conditions.two = { measure.exposures = [1, 4], corpus.pause = 0.1 }
"""


def material(folder, edition=0, **settings):
    places = Places(folder, folder, None, str(random.random()))
    return Published(kind="published", **settings).material(places, random.Random(0), edition)


def take_tests(study, conditions, learners, folder):
    return TrialRunner(study, folder / "out", Workers(), folder).take_tests(conditions, learners)


def pairs(made):
    return [(target.words[0], foil.words[0]) for target, foil in made.choices]


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "sets.jsonl").write_text("\n".join(map(json.dumps, SETS)))
    (tmp_path / "study.toml").write_text(LISTED)
    return Study(tmp_path / "study.toml")


def test_a_published_language_is_heard_exactly_as_one_made_by_rule(tmp_path):
    timing = {"pause": 0.025, "syllable_seconds": 0.3, "voice": "flite:rms"}
    test = {"foils": ["pi ro go"], "response": "listening"}
    ruled = Language(kind="language", words=INFANTS, tokens=12, sentence=3, test=test, **timing)
    ruled = ruled.material(None, random.Random(0))
    spelling = dict(zip("ABCDEFGHIJKL", " ".join(INFANTS).split(), strict=True))
    written = dict(zip(ruled.vocabulary, ["ABC", "DEF", "GHI", "JKL"], strict=True))
    lines = ["".join(map(written.get, said.words)) for said in ruled.said]
    items = [f"{word}\tBCD" for word in written.values()]
    text = ["Lexicon: ABC DEF GHI JKL", "Training Sentences:", *lines, "Test Items:", *items]
    (tmp_path / "set.txt").write_text("\n".join(text))
    read = material(tmp_path, file="set.txt", syllables=spelling, test={"response": "listening"}, **timing)
    assert vars(read) == vars(ruled)


def test_a_pattern_takes_files_in_numeric_order_and_a_syllable_may_have_several_characters(tmp_path):
    (tmp_path / "set10.txt").write_text(HEADED)
    (tmp_path / "set2.txt").write_text("Lexicon: bAdi\tku\nTraining Sentences:\nkubAdi\nTest Items:\nbAdi\tkubA")
    first, second = (
        material(tmp_path, n, file="set*.txt", syllables=own)
        for n, own in enumerate([{"bA": "ba", "di": "di", "ku": "ku"}, SPELLING])
    )
    assert [(said.words, said.phones_per_second) for said in first.said] == [(("ku", "badi"), 8)]
    assert pairs(second) == [("badi", "diku"), ("kuto", "tope")] and not second.named


def test_a_bare_stream_has_no_pause_at_its_line_breaks(tmp_path):
    (tmp_path / "stream.txt").write_text("abcda\nbef\n")
    made = material(tmp_path, file="stream.txt", words=["a b", "cd", "ef"], test={"foils": ["bc", "da"]})
    assert [(said.words, said.pause) for said in made.said] == [(("ab", "cd", "ab", "ef"), 0)]
    assert pairs(made) == [(word, foil) for word in ("ab", "cd", "ef") for foil in ("bc", "da")]


def test_targets_alone_select_among_the_files_pairs(tmp_path):
    (tmp_path / "set.txt").write_text(HEADED)
    assert pairs(material(tmp_path, file="set.txt", test={"targets": ["cd"]})) == [("cd", "de")]


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (HEADED.replace("efabcd", "efacd"), {}, "set.txt: nothing among the words matches the start of 'acd'"),
        (HEADED.replace("ab\tbc", "ab"), {}, "line 8: expected a target and a foil"),
        (HEADED + HEADED, {}, "line 10: a second 'Lexicon'"),
        (HEADED, {"syllables": {"a": "ba"}}, "nothing under corpus.syllables matches the start of 'b'"),
        (HEADED, {"syllables": SPELLING | {"b": "ba"}}, "spells both 'a' and 'b'"),
        (HEADED, {"test": {"targets": ["ef"]}}, "none of its test items has 'ef'"),
        (HEADED, {"condition": "x"}, "must be left out"),
        ("abcd", {}, "list its words"),
        ("\n".join(map(json.dumps, SETS)), {}, "must be one of x, y"),
        ('{"lexicon": ["a"], "test": []}', {}, "line 1: sentences"),
    ],
)
def test_faulty_stimuli_are_refused(tmp_path, text, settings, cause):
    (tmp_path / "set.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        material(tmp_path, file="set.txt", **settings)


def test_the_authors_files_have_the_published_designs(corpora):
    folder = corpora / "people" / "segmentation"
    frank = material(folder, 11, file="frank2010-stimuli.jsonl", condition="len04")
    assert [len(said.words) for said in frank.said] == [4] * 150 and len(frank.choices) == 30
    saffran = material(folder, file="saffran1996-adults-partwords.txt")
    assert [len(said.phones) for said in saffran.said] == [4536] and len(saffran.choices) == 36
    words = ["ab", "ac", "de", "df", "gh", "gi"]
    assert len(material(folder, file="french2011-equal-tp-stream.txt", words=words).said) == 1


def test_advantages_are_those_of_each_trials_set_and_items_csv_is_their_mean(listed, tmp_path):
    learners = {"as is": ("forward", {}), "smooth": ("forward", {"smoothing": 50}), "deaf": ("shuffled", {})}
    found = take_tests(listed, {"one", "two, utterances=1"}, learners, tmp_path)
    own = np.where(found["as is"]["one"].taken, found["as is"]["one"].advantages[..., 0], np.nan)
    assert found["deaf"] == {} and found["smooth"].keys() == {"one", "two, utterances=1"}
    assert np.isnan(own).tolist() == [[False, False], [False, True], [False, False]]
    assert own[0, 0] == own[2, 0] != own[1, 0] and 0 < found["smooth"]["one"].advantages[0, 0, 0] < own[0, 0]

    run_study(listed, tmp_path / "out", tmp_path, report=False)
    first, second = (row for row in table(tmp_path / "out" / "items.csv") if row["condition"] == "one")
    assert list(first) == ["learner", "condition", "item", "mean", "low", "high", "target", "foil"]
    assert [(row["item"], row["target"], row["foil"]) for row in (first, second)] == [
        ("1", "ab", ""),
        ("2", "cd", "da"),
    ]
    means = 100 * np.nanmean(expit(own / 2), axis=0)
    assert [float(first["mean"]), float(second["mean"])] == pytest.approx(means, abs=1e-3)
    assert listed.experiments() == {"one": "first", "two, utterances=1": None, "two, utterances=4": None}


def test_advantages_are_kept_until_the_stimuli_change(listed, tmp_path):
    def run():
        found = take_tests(listed, {"one"}, {"a": ("forward", {})}, tmp_path)
        return found["a"]["one"].advantages[0, 0, 0], {
            path: path.stat().st_mtime_ns for path in (tmp_path / "out/trials").iterdir()
        }

    first = run()
    assert run() == first and len(first[1]) == 3
    (tmp_path / "sets.jsonl").write_text(json.dumps(SETS[0] | {"sentences": ["abcd"]}))
    assert run()[0] != first[0]


@pytest.mark.parametrize(
    ("expect", "margin", "intervals"),
    [
        ("higher", 1, [(1.1, 9), (-3, 1), (0.5, 9)]),
        ("not lower", 2, [(-1.9, 30), (-9, -2.1), (-2.1, 30)]),
        ("not lower", 0, [(0.1, 30), (-9, -0.1), (-30, 30)]),
        ("equal", 2, [(0.5, 1.9), (2.1, 9), (-1, 2.1)]),
        ("equal", 2, [(-1.9, 0), (-9, -2.1), (-2.1, 1)]),
    ],
)
def test_a_verdict_needs_the_whole_interval_on_one_side(expect, margin, intervals):
    effect = Effect(condition="a", against="b", expect=expect, margin=margin)
    verdicts = [verdict(effect, *interval) for interval in [*intervals, (None, None)]]
    assert verdicts == ["reproduced", "not reproduced", "undecided", "undecided"]


def test_equality_with_no_margin_is_never_reproduced():
    effect = Effect(condition="a", against="b", expect="equal")
    assert [verdict(effect, *ends) for ends in [(-30, 30), (0, 0), (1, 2)]] == [
        "undecided",
        "undecided",
        "not reproduced",
    ]
