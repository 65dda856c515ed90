"""Times of acquisition, against an oracle that takes a full look at the learner after every piece."""

import csv
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

import streamunits as su
from streamunits import baselines, runs
from streamunits.evaluation import CheckedLearner, Follower, Labeller, LearningCurve, Reference
from streamunits.evaluation.unit_changes import UnitMirror
from streamunits.formats.alignments import Alignment, Interval
from streamunits.lattice.graph import cut_transcript
from tests import SAVED
from tests.evaluation.test_progressive import GLOSSES, plain_word_errors

WORDS = ["badi", "kulo", "tepgu", "mosa", "nirve", "fy", "zowx", "jaqi", "hec", "dimo", "lutep", "sabe"]
LABELLER = Labeller({word: [tuple(word)] for word in WORDS}, {})


def utterances(count, seed=0):
    """Zipfian strings, with the frequencies reversed half way so that some words can be forgotten."""
    rng, weights = random.Random(seed), [1 / rank**1.5 for rank in range(1, len(WORDS) + 1)]
    return [
        tuple(rng.choices(WORDS, weights[:: 1 if 2 * number < count else -1], k=rng.randint(1, 4)))
        for number in range(count)
    ]


class Recent:
    """A user's learner, whose words are the last few utterances."""

    def __init__(self):
        self.heard = []

    def learn_one(self, lattice):
        self.heard.append(lattice.best_path())

    def units(self):
        return self.heard[-25:]


class InPlace(Recent):
    """Another, which has one unit and changes its features in place."""

    def __init__(self):
        self.unit = su.Unit(0, ("x",), 1.0, {})

    def learn_one(self, lattice):
        self.unit.features.clear()
        self.unit.features.update(su.lattice.count_vector(lattice))

    def units(self):
        return [self.unit]


class OnlySegments:
    """Another, which gives plain strings and has no units."""

    def __init__(self):
        self.model = baselines.Unigram()
        self.learn_one = self.model.learn_one

    def segment(self, lattice):
        return [list(word.phones) for word in self.model.segment(lattice)]


class PlainWords(OnlySegments):
    """The same with numbered units, which its words do not name."""

    def units(self):
        return self.model.units()


def follow(learner, curve, said):
    """Yield each step with the tokens so far. A new follower takes each utterance, as in a study."""
    tokens, seconds = Counter(), 0.0
    for words in said:
        pieces, reference = cut_transcript("".join(words)), Reference(words, words, exact=True)
        follower = Follower(learner, curve, word_errors=False, acquisition=True)
        steps = follower.hear(pieces, reference, seconds, seconds + len("".join(words)) / 10)
        for step, own in zip(steps, reference.by_piece(pieces), strict=True):
            tokens.update(own)
            seconds = step.seconds
            yield step, tokens


def dates(rows):
    return {row.word: row[-2:] for row in rows if row.acquired_seconds is not None}


LEARNERS = [su.Learner, lambda: su.Learner(noise=0.15, half_life=20), lambda: baselines.Parser(decay=0.01)]


@pytest.mark.parametrize(
    ("make", "unbroken"),
    [
        *(
            (make, False)
            for make in (*LEARNERS, lambda: su.Learner(8), baselines.Puddle, Recent, InPlace, OnlySegments)
        ),
        *((make, True) for make in LEARNERS),
    ],
)
def test_pronounced_words_are_dated_as_by_labelling_after_every_piece(make, unbroken):
    learner, curve, expected, cuts = CheckedLearner(make()), LearningCurve(LABELLER), {}, Counter()
    said, ever = [sum(utterances(160), ())] if unbroken else utterances(160), set()
    for step, tokens in follow(learner, curve, said):
        cuts.update(word.phones for word in step.words)
        strings = (su.lattice.count_vector(su.Lattice.from_phones(own)) for own, n in cuts.items() if n > 1)
        features = [unit.features for unit in learner.units()] if learner.has("units") else strings
        missed = LABELLER.score(LABELLER.label_all(list(features))).missed
        expected = {word: expected.get(word, (step.seconds, tokens[word])) for word in WORDS if word not in missed}
        assert dates(curve.acquisitions(learner)) == expected
        ever |= expected.keys()
    assert ever and curve.acquired == {word: date[0] for word, date in expected.items()}
    assert {row.word: row.tokens for row in curve.acquisitions(learner)} == {word: tokens[word] for word in WORDS}


@pytest.mark.parametrize("make", [su.Learner, lambda: su.Learner(half_life=20), OnlySegments, PlainWords])
def test_unpronounced_words_are_dated_by_the_units_that_they_are_paired_with(make):
    learner, curve, said, cuts, since = make(), LearningCurve(), utterances(300), Counter(), {}
    plain = isinstance(learner, OnlySegments)
    for step, tokens in follow(learner, curve, said):
        cuts.update(word.phones for word in step.words)
        units = [own for own, n in cuts.items() if n > 1] if plain else [unit.number for unit in learner.units()]
        since = {unit: since.get(unit) or (step.seconds, tokens.copy()) for unit in units}
    segmented = (learner.segment(su.Lattice.from_phones("".join(words))) for words in said)
    heard, expected = [[tuple(word) if plain else word.unit for word in own] for own in segmented], {}
    for unit, word in plain_word_errors(heard, said)[0].items():
        counts = [(own.count(unit), words.count(word)) for own, words in zip(heard, said, strict=True)]
        if unit in since and (shared := sum(map(min, counts))) > 1 and 4 * shared >= sum(map(sum, counts)):
            expected[word] = since[unit][0], since[unit][1][word]
    rows = curve.acquisitions(learner)
    assert dates(rows) == expected and len(set(expected.values())) > 4
    assert all(row.phones == " ".join(row.word) and row.length == len(row.word) for row in rows)


def test_words_whose_provisional_pronunciations_are_dropped_are_dated_as_if_they_never_had_any():
    provisional, settled, never = LearningCurve(LABELLER), LearningCurve(LABELLER), LearningCurve()
    provisional.provisional, said = True, utterances(60)
    for curve in (provisional, settled, never):
        list(follow(su.Learner(), curve, said))
    assert provisional.history.counts_at_births == never.history.counts_at_births != {}
    assert settled.history.counts_at_births == {}  # Pronounced words are dated by their labels, and need no history.


def test_a_unit_that_matches_its_word_poorly_does_not_acquire_it():
    class Whole(Recent):
        def segment(self, lattice):
            return [lattice.best_path()]

        units = None

    learner, curve = Whole(), LearningCurve()
    said = 2 * [("a",)] + [("a", letter) for letter in "pqrstuvw"] + 3 * [("b",)]
    list(follow(learner, curve, said))
    assert dates(curve.acquisitions(learner)) == {"b": (pytest.approx(2.0), 2)}


def test_the_mirror_of_units_learned_from_audio_is_always_current(clips):
    learner, mirror, recognizer = su.Learner(), UnitMirror(), su.Recognizer()
    for lattice in [lattice for _, samples in clips[:24] for lattice in recognizer.stream(samples)] * 2:
        learner.learn_one(lattice)
        before, changed = dict(mirror.units), mirror.update(CheckedLearner(learner))
        assert all(mirror.units.get(number) is before.get(number) for number in {*before, *mirror.units} - changed)
        units = {unit.number: (unit.phones, unit.features) for unit in learner.units()}
        assert {number: (unit.phones, unit.features) for number, unit in mirror.units.items()} == units
    assert len(units) > 4


def test_a_words_phones_come_from_their_times_where_there_is_no_lexicon():
    words = (Interval(0, 2, "x"), Interval(3, 4, "y"))
    phones = (Interval(0, 1, "a"), Interval(1, 2, "b"), Interval(3, 4, "c"))
    reference = Reference(("x", "y"), times=Alignment(words, phones))
    assert [reference.phones_of(0), reference.phones_of(1), Reference(("x",)).phones_of(0)] == [("a", "b"), ("c",), ()]


def table(folder):
    with (folder / "acquisition.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Stopper(runs.Watcher):
    def heard(self, listener):
        self.stop = listener.account.utterances >= 40


def test_learn_writes_the_times_and_resuming_changes_none(tmp_path):
    said = [*utterances(140), ("badi", "=1")]
    (text := tmp_path / "t.txt").write_text("\n".join(map(" ".join, said)))
    run = runs.learn(runs.Listener([text], format="chars"), su.Learner(noise=0.05), tmp_path / "whole")
    runs.learn(runs.Listener([text], watcher=Stopper(), format="chars"), su.Learner(noise=0.05), tmp_path / "parts")
    runs.resume([text], tmp_path / "parts")
    rows = table(tmp_path / "whole")
    assert rows == table(tmp_path / "parts") and len(rows) == len(WORDS) + 1
    assert list(rows[0]) == ["word", "phones", "length", "tokens", "acquired_seconds", "acquired_tokens"]
    assert list(rows[-1].values()) == ["'=1", "'= 1", "2", "1", "", ""]
    times = {row["word"]: float(row["acquired_seconds"]) for row in rows if row["acquired_seconds"]}
    assert times == pytest.approx(run.curve.acquired) and len(times) == len(rows) - run.curve.score.errors > 6
    assert set(times.values()) - {round(point.seconds, 3) for point in run.curve.points}


def test_audio_with_no_lexicon_is_dated_and_resuming_changes_nothing(tmp_path, glossed, glossed_results):
    runs.learn(runs.Listener([glossed], watcher=Stopper()), su.Learner(), tmp_path / "parts")
    runs.resume([glossed], tmp_path / "parts")
    rows = table(glossed_results)
    assert rows == table(tmp_path / "parts") and {row["word"] for row in rows} == set(GLOSSES)
    found = [row for row in rows if row["acquired_seconds"]]
    assert len(found) > 8 and all(0 < int(row["acquired_tokens"]) <= int(row["tokens"]) for row in found)


def test_a_run_of_format_1_keeps_its_times_and_a_users_table(tmp_path, run):
    saved = SAVED
    shutil.copytree(saved / "text", "out")
    lines = (saved / "a.txt").read_text("utf-8").splitlines()
    Path("b.txt").write_text("".join(f"{line} zov {line}\n" for line in lines), "utf-8")
    old, resume = runs.Run.load(Path("out")).curve.acquired, ("learn", "b.txt", "--format", "chars", "--out", "out")
    Path("out/acquisition.csv").write_text("mine")
    assert "acquisition.csv" in run(*resume, "--resume")[1] and Path("out/acquisition.csv").read_text() == "mine"
    Path("out/acquisition.csv").unlink()
    assert run(*resume, "--resume") == (0, "")
    *earlier, last = table(tmp_path / "out")
    assert {row["word"]: float(row["acquired_seconds"]) for row in earlier} == pytest.approx(old)
    assert not any(row["acquired_tokens"] for row in earlier) and last["word"] == "zov" and last["acquired_tokens"]
