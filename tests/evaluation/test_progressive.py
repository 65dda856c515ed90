"""The loop that follows a learner, and what `learn` and studies measure with it in any language."""

import csv
import json
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import streamunits as su
from streamunits import runs
from streamunits.evaluation import Follower, LearningCurve, Reference, SegmentationScores, map_units, word_error_rate
from streamunits.evaluation.english import EnglishEvidence, english_spellings, is_arpabet
from streamunits.evaluation.word_errors import HeardSample
from streamunits.formats.alignments import Alignment, Interval
from streamunits.learner import Word
from streamunits.studies import run_study
from tests.corpora.test_word_times import write_textgrid
from tests.evaluation.test_evaluation import edit_distance
from tests.pages import Page

LABELLING = {"labelling_errors", "spurious_units", "readout_errors"}
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "oh"]
# Glosses that are English words, but not the ones that were said.
GLOSSES = dict(zip(DIGITS, DIGITS[4:] + DIGITS[:4], strict=True))


def curve_of(folder):
    curve = {}
    with (folder / "curve.csv").open() as file:
        for row in csv.DictReader(file):
            curve.setdefault(row["metric"], []).append((float(row["seconds"]), float(row["value"])))
    return curve


def study(folder, text):
    (folder / "study.toml").write_text("trials = 1\n" + text, "utf-8")
    summary = run_study(folder / "study.toml", folder / "study", folder, report=False)
    return {row.metric: row.mean for row in summary}


def plain_word_errors(heard, said):
    """The definition, step by step."""
    units = list(dict.fromkeys(unit for own in heard for unit in own if unit is not None))
    words = list(dict.fromkeys(word for own in said for word in own))

    def dice(pair):
        counts = [(a.count(pair[0]), b.count(pair[1])) for a, b in zip(heard, said, strict=True)]
        return sum(map(min, counts)) / sum(map(sum, counts))

    names = {}
    for unit, word in sorted(((unit, word) for unit in units for word in words), key=dice, reverse=True):
        if dice((unit, word)) and unit not in names and word not in names.values():
            names[unit] = word
    edits = sum(edit_distance([names.get(unit) for unit in a], b) for a, b in zip(heard, said, strict=True))
    return names, edits / sum(map(len, said))


@given(st.lists(st.tuples(st.lists(st.sampled_from([0, 3, 7, 9, None])), st.lists(st.sampled_from("abc")))))
def test_word_errors_are_the_definitions(utterances):
    heard, said = zip(*utterances, ([], ["a"]), strict=True)
    names = map_units(heard, said)
    assert (names, word_error_rate(heard, said, names)) == plain_word_errors(heard, said)


def test_a_spare_unit_is_a_wrong_word():
    heard, said = [[5, 7], [5], [7, 9], [5, 5, 7, None]], [["a", "b"], ["a"], ["b", "b"], ["a", "a", "b"]]
    assert map_units(heard, said) == {5: "a", 7: "b"}
    assert word_error_rate(heard, said, {5: "a", 7: "b"}) == 2 / 8


def test_beyond_its_limit_the_sample_is_even():
    sample, lattice, learner = HeardSample(400), su.Lattice.from_phones("a"), su.Learner()
    for number in range(4000):
        sample.add(learner, [lattice], (number,))
    quarters = Counter(number // 1000 for (number,) in sample.words)
    assert len(sample.pieces) == len(set(sample.words)) == 400 and all(75 < quarters[n] < 125 for n in range(4))


def found(*spans):
    return [Word(("?",), None, start, end) for start, end in spans]


def tier(*spans):
    return tuple(Interval(*span) for span in spans)


def test_with_phone_times_boundaries_move_to_the_nearest_between_phones():
    phones = tier((1, 2, "a"), (2, 3, "b"), (3, 4, "c"), (9, 10, "d"), (10, 11, "e"))
    timed, exact = SegmentationScores(), SegmentationScores()
    times = Alignment(tier((1, 3, "ab"), (3, 4, "c"), (9, 11, "de")), phones)
    timed.add_aligned(found((0, 3.4), (3.4, 8.9), (8.9, 9.6), (9.6, 12)), times)
    exact.add(["ab", "c", "d", "e"], ["ab", "c", "de"])
    assert timed.values() == exact.values() and timed.values()["token_fscore"] == 4 / 7


@pytest.mark.parametrize(
    ("end", "start", "right"),
    [(2.04, 2.04, 1), (1.96, 1.96, 1), (2.06, 2.06, 0), (1.94, 1.94, 0), (1.5, 1.97, 1), (1.5, 1.9, 0)],
)
def test_with_word_times_alone_a_boundary_or_its_pause_must_come_within_50_ms(end, start, right):
    scores = SegmentationScores()
    times = Alignment(tier((1, 2, "a"), (2, 3, "b"), (5, 6, "c")))
    scores.add_aligned(found((0.7, end), (start, 4.9), (4.9, 6.5)), times)
    values = scores.values()
    assert values["boundary_noedge_fscore"] == (1 + right) / 2 and values["token_fscore"] == (1 + 2 * right) / 3
    assert "type_fscore" not in values


class Logged(su.Learner):
    """A real learner that notes what it is asked to do."""

    def __init__(self):
        super().__init__()
        self.calls = ""

    def learn_one(self, lattice):
        self.calls += "l"
        super().learn_one(lattice)

    def segment(self, lattice):
        self.calls += "s"
        return super().segment(lattice)


def test_each_piece_is_segmented_before_it_is_learned():
    learner, curve = Logged(), LearningCurve()
    pieces = [su.Lattice.from_phones("ab"), su.Lattice.from_phones("cd", start=0.2)]
    steps = list(Follower(learner, curve).hear(pieces, Reference(("ab", "cd"), ["ab", "cd"], exact=True), 10, 10.5))
    assert [step[1:] for step in steps] == [(10.2, False), (10.5, True)] and learner.calls == "slsl"
    assert curve.tokens == {"ab": 1, "cd": 1} and curve.heard.words == [("ab", "cd")]


@pytest.fixture(scope="module")
def language():
    rng = random.Random(0)
    return [" ".join(rng.choices(["badi", "kulo", "tepgu", "mosa", "nirve"], k=rng.randint(1, 4))) for _ in range(200)]


def test_learn_and_a_study_agree_and_word_errors_come_as_exposure_doubles(tmp_path, language):
    (tmp_path / "t.txt").write_text("\n".join([*language, "badi zyx"]))
    run = runs.learn(runs.Listener([tmp_path / "t.txt"], format="chars"), su.Learner(), tmp_path / "out")
    curve, said = curve_of(tmp_path / "out"), [line.split() for line in [*language, "badi zyx"]]
    heard = [[word.unit for word in run.learner.segment(su.Lattice.from_phones("".join(own)))] for own in said]
    (*seconds, end), errors = zip(*curve["word_error_rate"], strict=True)
    assert errors[-1] == pytest.approx(100 * plain_word_errors(heard, said)[1], abs=1e-4) and errors[-1] < 5 < errors[0]
    assert end == curve["units"][-1][0] and len(seconds) > 5 and all(b >= 2 * a for a, b in pairwise(seconds))
    text = 'corpus = { kind = "transcript", file = "t.txt", shuffle = false }\nhearing.form = "phones"\n'
    means = study(tmp_path, text + "measure.segmentation = true")
    for metric in ("word_error_rate", "token_fscore", "type_fscore", "units", *LABELLING):
        assert means[metric] == pytest.approx(curve[metric][-1][1], abs=1e-4)


def test_a_study_may_score_only_its_last_utterances(tmp_path, language):
    # The last line is new to the learner, so the scores cannot be perfect whichever lines count.
    lines, learner, scores = [*language[:11], "zy xw"], su.Learner(), SegmentationScores()
    (tmp_path / "t.txt").write_text("\n".join(lines))
    for number, line in enumerate(lines):
        lattice = su.Lattice.from_phones(line.replace(" ", ""))
        if number >= 7:
            scores.add([word.phones for word in learner.segment(lattice)], line.split())
        list(Follower(learner, LearningCurve()).hear([lattice], None, 0, 0))
    text = 'corpus = { kind = "transcript", file = "t.txt", shuffle = false }\nhearing.form = "phones"\n'
    means = study(tmp_path, text + "measure = { segmentation = true, score_last = 5 }")
    assert {name: means[name] for name in scores.values()} == pytest.approx(scores.values(), abs=1e-4)


def test_an_unbroken_line_is_paired_piece_by_piece(tmp_path, language):
    (tmp_path / "t.txt").write_text(" ".join(language))
    run = runs.learn(runs.Listener([tmp_path / "t.txt"], format="chars"), su.Learner(), tmp_path / "out")
    sample = run.curve.heard
    assert sum(sample.words, ()) == tuple(" ".join(language).split()) and len(sample.words) > 10
    assert all(abs(len("".join(words)) - 149) <= 5 for words in sample.words[:-1])
    assert curve_of(tmp_path / "out")["word_error_rate"][-1][1] < 15


@pytest.fixture(scope="module")
def long_recording(tmp_path_factory, clips):
    """A stream whose TextGrid takes each string for a word, and has a last word that was never said."""
    folder = tmp_path_factory.mktemp("stream")
    parts = [np.pad(samples, (0, 12_000)) for _, samples in clips[:14]]
    soundfile.write(folder / "day.flac", np.concatenate([*parts, np.zeros(48_000)]), 16_000)
    starts = (np.cumsum([0, *map(len, parts)]) / 16_000).tolist()
    words = [(start, end - 0.75, f"w{n}") for n, (start, end) in enumerate(pairwise(starts))]
    write_textgrid(folder / "day.TextGrid", {"words": [*words, (starts[-1] + 2, starts[-1] + 2.5, "w14")]})
    return folder / "day.flac"


def test_a_stream_is_scored_by_time_however_it_is_interrupted(long_recording, tmp_path):
    class Stopper(runs.Watcher):
        def heard(self, listener):
            self.stop = listener.account.utterances >= 7

    runs.learn(runs.Listener([long_recording], watcher=Stopper()), su.Learner(), tmp_path / "broken")
    resumed = runs.resume([long_recording], tmp_path / "broken")
    assert resumed.curve.heard.words == [(f"w{n}",) for n in range(15)]
    runs.learn(runs.Listener([long_recording]), su.Learner(), tmp_path / "unbroken")
    curve = curve_of(tmp_path / "unbroken")
    assert curve == curve_of(tmp_path / "broken") and "word_error_rate" in curve
    assert curve["boundary_all_recall"][-1][1] == pytest.approx(28 / 30, abs=1e-4)


def test_english_glosses_of_other_sounds_get_word_errors_and_no_labels(tmp_path, glossed, glossed_results):
    curve, page = curve_of(glossed_results), Page(glossed_results / "report.html")
    assert LABELLING.isdisjoint(curve) and (errors := curve["word_error_rate"][-1][1]) < 30
    assert f"{errors:.1f}% word errors" in page.text and "Percent of the words said" in page.text
    assert json.loads((glossed_results / "run.json").read_bytes())["words_not_evaluated"] == []
    means = study(tmp_path, f"corpus = {{ kind = 'recorded', folder = '{glossed}' }}\nmeasure.words = true")
    assert means.keys() == {"units", "word_error_rate", "seconds"} and means["word_error_rate"] < 30


@pytest.mark.parametrize("english", [True, False])
def test_a_stream_with_no_times_is_judged_by_its_opening(tmp_path, clips, english, monkeypatch):
    monkeypatch.setattr("streamunits.runs.recognizing._LONGEST_CORPUS_ENTRY_SECONDS", 10)
    soundfile.write(tmp_path / "a.flac", np.concatenate([np.pad(own, (0, 8000)) for _, own in clips[:12]]), 16_000)
    words = [word if english else GLOSSES[word] for said, _ in clips[:12] for word in said.words]
    (tmp_path / "wav.scp").write_text("a a.flac\n"), (tmp_path / "text").write_text(f"a {' '.join(words)}\n")
    runs.learn(runs.Listener([tmp_path]), su.Learner(), tmp_path / "out")
    assert ("labelling_errors" in curve_of(tmp_path / "out")) == english


def test_english_needs_its_spellings_its_phones_and_enough_evidence():
    assert english_spellings(["one", "one", "blicket"]).keys() == {"one"}
    assert not english_spellings(["one", "blicket", "blicket"])
    assert is_arpabet(su.Recognizer().model.topology.phones) and not is_arpabet(["SIL", "a", "B"])
    evidence, cmudict = EnglishEvidence(), {"one": [("W", "AH", "N")]}
    for _ in range(99):
        evidence.add(["W"], ["one"], cmudict)
    assert evidence.verdict is None and not evidence.final_verdict()
    evidence.add(["W"], ["one"], cmudict)
    assert evidence.verdict is True


def test_a_study_of_clips_in_another_language_needs_no_pronunciations(tmp_path, clips):
    for word, (_, samples) in zip(["kyéma", "sωndω", "ngá"], clips, strict=False):
        (tmp_path / "words" / word).mkdir(parents=True)
        for take in range(4):
            soundfile.write(tmp_path / "words" / word / f"ann_NO_{take}.wav", samples, 16_000)
    corpus = 'corpus = { kind = "clips", folder = "words", utterances = 6, lengths = [2] }\n'
    means = study(tmp_path, corpus + "measure.segmentation = true")
    assert {"word_error_rate", "units", "token_fscore"} <= means.keys() and LABELLING.isdisjoint(means)
    assert means["boundary_all_recall"] >= 2 / 3


@pytest.mark.parametrize(
    ("corpus", "english"),
    [
        ({"kind": "recorded", "folder": "an4"}, True),
        ({"kind": "recorded", "folder": "grid"}, True),
        ({"kind": "fsdd", "utterances": 5}, True),
        ({"kind": "recorded", "folder": "arabic-digits"}, False),
        ({"kind": "recorded", "folder": "mboshi"}, False),
    ],
)
def test_real_corpora_are_told_apart(corpora, tmp_path, corpus, english):
    from streamunits.studies.conditions import Condition
    from streamunits.studies.paths import Places

    material = Condition(corpus=corpus).corpus.material(Places(tmp_path, corpora, None, ""), random.Random(0))
    assert bool(material.vocabulary) == english
