"""Things in view, as further rows of W."""

import json
import math
import random
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest

import streamunits as su
from streamunits.evaluation import CheckedLearner
from streamunits.evaluation.comprehension import Comprehension
from streamunits.evaluation.word_errors import HeardSample
from streamunits.formats.referents import read_referents
from streamunits.lexicon.dictionary import UNIT
from streamunits.lexicon.meanings import Meanings
from streamunits.lexicon.updates import TOKEN
from streamunits.studies import read_notes, run_study
from tests.studies.test_experiments import table

NOUNS = {"dɔgi": "dog", "kæti": "cat", "bɔlo": "ball", "ʃumi": "shoe", "kʌpa": "cup", "hævu": "hat"}
FRAMES = ["lʊkət", "wɛrz", "ðætsə", "sin"]
lattice = su.Lattice.from_phones


def talk(n, seed=0):
    """Each utterance names one of three things in view, and a lamp is always there."""
    rng = random.Random(seed)
    for _ in range(n):
        nouns = rng.sample(sorted(NOUNS), 3)
        yield [rng.choice(FRAMES), nouns[0]][:: rng.choice([1, -1])], [*map(NOUNS.get, nouns), "lamp"]


def taught(learner, n=300):
    for words, things in talk(n):
        learner.learn_one(lattice("".join(words)), referents=things)
    return learner


def test_nouns_come_to_name_their_things_and_other_words_nothing():
    learner = taught(su.Learner())
    meanings = {"".join(unit.phones): list(unit.referents) for unit in learner.units()}
    assert meanings == {word: [] for word in FRAMES} | {word: [thing] for word, thing in NOUNS.items()}
    for word, thing in NOUNS.items():
        assert next(iter(learner.meaning(lattice("wɛrz" + word)))) == thing
        assert ["".join(unit.phones) for unit in learner.names(thing)] == [word]
    assert learner.names("lamp") == learner.names("unicorn") == [] and su.Learner().meaning(lattice("a")) == {}


def test_the_rows_match_a_dense_oracle_and_a_scene_can_be_taken_back():
    rng, meanings, units = np.random.default_rng(0), Meanings(0.5), np.zeros(8, UNIT)
    units["serial"], units["length"] = np.arange(1, 9), 4
    shares, tokens, seen = np.zeros((5, 8)), np.zeros(8), np.zeros(5)
    meanings.see(dict.fromkeys("01234", 1.0))
    seen += 1
    for n_scenes in range(2, 30):
        heard, view = rng.uniform(0, 2, 8) * (rng.random(8) < 0.5), rng.random(5) * (rng.random(5) < 0.7)
        said = np.zeros(8, TOKEN)
        said["unit"], said["serial"], said["amount"] = np.arange(8), units["serial"], heard
        scene = meanings.learn(meanings.see({str(n): own for n, own in enumerate(view) if own}), [said], units)
        before, seen = shares / (tokens + 4), seen + (view > 0)
        fit = ((shares + 0.5) / (tokens + 4)) ** 2
        competition = (
            (fit @ heard + (0.1 * seen / (n_scenes - seen + 10)) ** 2)[:, None]
            + view @ fit
            - np.outer(view, heard.clip(0, 1)) * fit
        )
        added = np.outer(view, heard) * fit / competition
        assert (added.sum(axis=1) <= view + 1e-9).all() and (added.sum(axis=0) <= heard + 1e-9).all()
        shares, tokens = shares + added, tokens + heard

    def dense():
        columns = (meanings.evoked(one_token, units) for one_token in np.eye(8))
        return np.array([[column.get(thing, 0) for thing in "01234"] for column in columns]).T

    rows = shares / (tokens + 4)
    gains = view @ np.log1p(rows / (seen / 30)[:, None]) - rows.sum(axis=0)
    assert dense() == pytest.approx(rows) and meanings.relevance(scene, units) == pytest.approx(np.exp(3 * gains))
    meanings.take_back(scene, units)
    assert dense() == pytest.approx(before)
    units["serial"][3] = 99  # another unit has taken the number
    assert not dense()[:, 3].any() and meanings.relevance(scene, units)[3] == 1


def test_what_is_in_view_decides_between_two_divisions():
    learner = su.Learner()
    for word in 30 * ["ais", "krim", "ai", "skrim"]:
        learner.learn_one(lattice(word), [word])
    for things in (["ais", "krim"], ["ai", "skrim"]):
        assert ["".join(word.phones) for word in learner.segment(lattice("aiskrim"), things)] == things


def test_salience_decides_what_a_word_names():
    learner = su.Learner()
    for _ in range(20):
        learner.learn_one(lattice("dɔgi"), {"cat": 1, "dog": 5, "unseen": 0})
        learner.learn_one(lattice("ʃu"), {"cup": 0.5, "shoe": 0.9})
    assert [list(unit.referents) for unit in learner.units()] == [["dog"], ["shoe"]]


@pytest.mark.parametrize(
    "make", [su.Learner, su.Learner.human, lambda: su.Learner(buffer_size=4, buffer_policy="reservoir")]
)
def test_the_order_of_things_and_saving_change_nothing(make, tmp_path):
    whole, resumed = taught(make(), 80), make()
    for number, (words, things) in enumerate(talk(80)):
        resumed.learn_one(lattice("".join(words)), referents=reversed(things))
        if number % 9 == 0:
            resumed.meaning(lattice("dɔgi"))
            resumed.segment(lattice("dɔgi"), ["dog", "new"])
            resumed.save(tmp_path / "state.zip")
            resumed = su.Learner.load(tmp_path / "state.zip")
    assert resumed.units() == whole.units() and resumed.meaning(lattice("dɔgi")) == whole.meaning(lattice("dɔgi")) != {}


def test_only_the_buffers_scenes_are_kept():
    assert len(taught(su.Learner(buffer_size=8), 1500)._units.model.meanings.scenes) < 80


@pytest.mark.parametrize("referents", ["dog", [1], {"dog": -1}, {"dog": math.nan}, 3, list(map(str, range(1001)))])
def test_bad_referents_are_refused_before_anything_is_learned(referents):
    learner = su.Learner()
    with pytest.raises(su.InputError):
        learner.learn_one(lattice("dɔgi"), referents)
    assert not learner.phones()


@pytest.fixture
def files(run):
    lines = list(talk(200))
    Path("talk.txt").write_text("".join(f"{' '.join(words)}\n" for words, _ in lines), "utf-8")
    names = {thing: word for word, thing in NOUNS.items()} | {"lamp": "<b>lamp=0.5"}
    views = (f"talk-{n}\t{' '.join(map(names.get, things))}\r\n" for n, (_, things) in enumerate(lines, 1))
    Path("view.txt").write_text("".join(views), "utf-8-sig")
    return ["learn", "talk.txt", "--format", "chars", "--referents", "view.txt"]


def test_learn_writes_meanings_curves_and_a_table_of_names(run, files):
    assert run(*files, "--out", "out") == run(*files[:4], "--out", "blind") == (0, "")
    units, blind = (json.loads(Path(out, "units.json").read_bytes()) for out in ("out", "blind"))
    assert {"".join(unit["phones"]): list(unit["referents"]) for unit in units if unit["referents"]} == {
        word: [word] for word in NOUNS
    }
    assert all(unit["referents"] == {} for unit in blind) and "comprehension" not in Path("blind/curve.csv").read_text()
    curves = defaultdict(list)
    for row in table(Path("out/curve.csv")):
        curves[row["metric"]].append(float(row["value"]))
    assert (curves["comprehension"][0], curves["comprehension"][-1], curves["words_misunderstood"][-1]) == (0, 100, 0)
    report = Path("out/report.html").read_text("utf-8")
    assert "&lt;b&gt;lamp" in report and "<b>lamp" not in report and "What things are called" in report


def test_a_resumed_run_keeps_its_referents(run, files):
    run(*files, "--out", "whole")
    lines = Path("talk.txt").read_text("utf-8").splitlines(keepends=True)
    Path("later").mkdir()
    Path("talk.txt").write_text("".join(lines[:90]), "utf-8")
    Path("later/talk.txt").write_text("\n" * 90 + "".join(lines[90:]), "utf-8")
    assert "110 of its ids are not among the inputs" in run(*files, "--out", "parts")[1]
    assert run("learn", "later/talk.txt", "--out", "parts", "--resume") == (0, "")
    assert Path("parts/units.json").read_bytes() == Path("whole/units.json").read_bytes()


@pytest.mark.parametrize(
    ("text", "more", "cause"),
    [
        ("u1 dog", [], "none of its ids, such as u1, is an utterance's, such as talk-1"),
        ("talk-1 dog\ntalk-1 cat", [], "line 2: talk-1 is listed twice"),
        ("talk-1 dog,cat", [], "line 1: 'dog,cat' has a comma"),
        ("talk-1,dog,cat", [], "names no referents"),
        ("talk-1 dog=-1", [], "salience of dog must be 0 or more"),
        ("talk-1 dog", ["--units", 3], '"auto"'),
    ],
)
def test_an_unusable_file_of_referents_is_refused(run, files, text, more, cause):
    Path("view.txt").write_text(text)
    status, errors = run(*files, *more, "--out", "out")
    assert status == 1 and cause in errors and not Path("out").exists()


def test_a_file_gives_saliences_and_empty_scenes(tmp_path):
    (tmp_path / "view.txt").write_text("a dog=2 cup l&apos; 10:30\n\nb\n")
    assert read_referents(tmp_path / "view.txt") == {"a": {"dog": 1, "cup": 0.5, "l&apos;": 0.5, "10:30": 0.5}, "b": {}}


def test_the_measures_by_hand():
    class Fixed:
        def learn_one(self, lattice): ...

        def meaning(self, heard):
            return Counter(heard.best_path())

        def segment(self, heard):
            return [su.learner.Word((phone,), ord(phone), 0, 1) for phone in heard.best_path()]

        def units(self):
            return [su.Unit(ord(phone), (phone,), 1, {}, {thing: 1}) for phone, thing in ("aA", "bC")]

    learner, measure, heard = CheckedLearner(Fixed()), Comprehension(), HeardSample()
    for phones, things in (("aab", "aC"), ("abb", "aC"), ("c", "Bc")):
        measure.test(learner, [lattice(phones)], things)
    assert measure.values() == {"comprehension": pytest.approx(200 / 3)} and measure.values() == {}
    heard.add(learner, [lattice("axba")], ("a", "the", "b", "a", "c"))  # b is taken for c, and c is missed
    assert measure.misunderstood(learner, heard) == {"words_misunderstood": 50}


def test_a_study_shows_things_from_a_file_or_from_the_words(tmp_path, files):
    Path("study.toml").write_text("""trials = 1
    corpus = { kind = "stimuli", exposure = "talk.txt", format = "chars" }
    measure.exposures = [100, 200]
    learners = { streamunits = {}, puddle = {} }
    conditions = { none = {}, file.referents.file = "view.txt", words.referents.others = 2 }""")

    def last(metric):
        rows = (row for row in run_study("study.toml", "out") if row.metric == metric and "=200" in row.condition)
        return {row.condition.partition(",")[0]: row.mean for row in rows}

    assert last("comprehension") == {"file": 100, "words": 100} and last("words_misunderstood") == {
        "file": 0,
        "words": 0,
    }
    assert any("Puddle.learn_one has no argument referents" in note for note in read_notes("out"))
    Path("view.txt").write_text("talk-200 nothing")
    assert last("comprehension")["file"] == 0


def test_referents_lower_errors_in_mboshi(corpora):
    from simulations.referents.run import mboshi, token_f

    corpus = random.Random(0).sample(mboshi(corpora), 1500)
    assert token_f(corpus, True, 0) > token_f(corpus, False, 0) + 0.02


def test_a_crowded_scene_of_rare_things_does_not_overflow():
    learner, crowd = su.Learner(), [f"thing{number}" for number in range(200)]
    for _ in range(1500):
        learner.learn_one(lattice("sin"), ["lamp"])
    for _ in range(40):
        learner.learn_one(lattice("ba"), crowd)
    learner.learn_one(lattice("ba" * 30), crowd)
    assert {word.phones for word in learner.segment(lattice("ba" * 30), crowd)} == {("b", "a")}
    assert np.isfinite(learner._units.model.dictionary.counts.values).all()
