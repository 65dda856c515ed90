"""Stress, from marks and from audio."""

import json
import random
import shutil
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

import streamunits as su
from simulations.stress.run import tagged
from streamunits.behaviour.mishearing import mishear
from streamunits.features.prominence import with_heard_stress
from streamunits.lattice.rows import PRIMARY, SECONDARY, UNSTRESSED, PhoneRows
from streamunits.runs import Listener
from streamunits.stimuli.synthesis import FlatSpeech
from streamunits.studies import run_study

SYLLABLES = [consonant + vowel for consonant in "bdgkptmnsl" for vowel in "aiueo"]
needs_flite = pytest.mark.skipif(not shutil.which("flite"), reason="needs the program flite")


def degrees(lattice):
    """Spell out each phone's stress: ? for unknown, and else ARPAbet's digit."""
    signs = {0: "?", UNSTRESSED: "0", PRIMARY: "1", SECONDARY: "2"}
    return "".join(signs[own] for own in PhoneRows.of(lattice).certain().table["stress"])


def speech(pattern, n, seed=0):
    """Yield utterances of one to three words of two syllables, which all have this pattern of stress."""
    rng = random.Random(seed)
    words = ["".join(rng.sample(SYLLABLES, 2)) for _ in range(30)]
    for _ in range(n):
        said = rng.choices(words, k=rng.randint(1, 3))
        yield su.Lattice.from_phones("".join(said), stress=pattern * len(said))


@pytest.mark.parametrize(
    ("name", "text", "format", "expected"),
    [
        ("a.txt", "B AH0 N AE1 N AH2\nDH AH0\n", "phones", ["000102", "00"]),
        ("a.txt", "B AH N AE N AH\n", "phones", ["??????"]),
        ("a.txt", "u1 sil B_B AE1_I T_E\n", "keyed", ["010"]),
        ("a.txt", "ˈ p l a ˌt o ;eword n ˈe ;eword\n", "tagged", ["0010201"]),
        ("a.txt", "bəˈnæːnə ˌt͡ʃiz\nðə\n", "chars", ["000100020", "00"]),
        ("a.txt", "yu 1 2 want\n", "chars", ["????????"]),
        ("a.ctm", "u 1 0.1 0.1 K\nu 1 0.5 0.1 AE1\nu 1 0.6 0.1 T\n", "ctm", ["010"]),
        ("a.cha", "@Begin\n*MOT:\tthe big doggy .\n%pho:\tðə * ˈdɔgi\n@End\n", "chat", ["000100"]),
    ],
)
def test_marks_are_read_as_stress_and_not_as_phones(tmp_path, name, text, format, expected):
    (tmp_path / name).write_text(text, "utf-8")
    marked, plain = (
        [one.pieces for one in Listener([tmp_path / name], format=format, stress=own)] for own in (None, False)
    )
    assert ["".join(map(degrees, pieces)) for pieces in marked] == expected
    assert set("".join(map(degrees, chain(*plain)))) == {"?"}
    assert [own.best_path() for own in chain(*marked)] == [own.best_path() for own in chain(*plain)]


def test_stress_stays_with_its_time():
    lattice = su.Lattice.from_phones("badiku", stress=[0, 1, 0, 0, 0, 2])
    joined = su.Lattice.concatenate([lattice, lattice.shifted(0.6)]).with_pause(1).pruned(0.5)
    assert degrees(joined) == "010002" * 2 and degrees(mishear(lattice, 1e-9, ["x"], random.Random(0))) == "010002"
    with pytest.raises(su.InputError, match="0, 1 or 2 for each phone"):
        su.Lattice.from_phones("ba", stress=[1])


@pytest.mark.parametrize(("pattern", "first"), [([0, 1, 0, 0], "fe"), ([0, 0, 0, 1], "fevu")])
def test_new_speech_is_cut_as_the_learners_own_words_were_stressed(pattern, first, tmp_path):
    learner = su.Learner()
    for lattice in speech(pattern, 200):
        learner.learn_one(lattice)
    learner.save(tmp_path / "state.zip")
    # The same phones and stresses, weak-strong-weak-strong-weak, for learners of opposite languages.
    unheard = su.Lattice.from_phones("fevuzorihe", stress=[0, 0, 0, 1, 0, 0, 0, 1, 0, 0])
    words = su.Learner.load(tmp_path / "state.zip").segment(unheard)
    cuts = set(np.cumsum([len(word.phones) for word in words]).tolist())
    assert words == learner.segment(unheard) and cuts & {4, 6} == ({6} if first == "fe" else {4})


def test_a_units_own_stress_is_a_row_of_w():
    learner, rng = su.Learner(), random.Random(0)
    stresses = {"badi": [0, 1, 0, 0], "kudi": [0, 0, 0, 1], "kuba": [0, 1, 0, 0], "diba": [0, 0, 0, 1]}
    for word in rng.choices(sorted(stresses), k=200):
        learner.learn_one(su.Lattice.from_phones(word, stress=stresses[word]))
    dictionary = learner._units.model.dictionary
    for unit in learner.units():
        columns = dictionary.columns[dictionary.columns_of(np.array([unit.number]))]
        assert columns["stress"] / columns["marked"] == pytest.approx(stresses["".join(unit.phones)], abs=0.01)
    assert len(learner.units()) == 4


@pytest.mark.parametrize(
    "cue", [(2.0, 1, 1), (1, 2.0, 1), (1, 1, 1.3), (1, 1, 1)], ids=["long", "loud", "high", "none"]
)
def test_each_of_duration_loudness_and_pitch_is_heard(cue):
    parts, edges = [], [0.0]
    for length, gain, pitch in [(1, 1, 1), cue, (1, 1, 1), (1, 1, 1), cue, (1, 1, 1)]:
        time = np.arange(int(2400 * length)) / 16_000
        parts += [np.zeros(1200), 0.1 * gain * sum(np.sin(2 * np.pi * 140 * pitch * n * time) / n for n in (1, 2, 3))]
        edges += [edges[-1] + 0.075, edges[-1] + 0.075 + 0.15 * length]
    lattice = su.Lattice.from_slots([{phone: 1.0} for phone in "ta" * 6], edges).shifted(7)
    heard = with_heard_stress(lattice, np.concatenate(parts).astype(np.float32), 7)
    assert degrees(heard) == ("000100" * 2 if max(cue) > 1 else "0" * 12)


@needs_flite
def test_synthetic_stress_is_heard_where_it_was_put():
    for text, place in (("D AA1 P UW D OW1 B IY B UW1 G OW ", 0), ("D AA P UW1 D OW B IY1 B UW G OW1 ", 1)):
        samples = FlatSpeech(2 * text, "flite:rms", 8).samples()
        [plain], [lattice] = (su.Recognizer(stress=own).stream(samples) for own in (False, True))
        vowels = [own for own, phone in zip(degrees(lattice), lattice.best_path(), strict=True) if phone[0] in "AEIOU"]
        assert plain.stresses is None and "".join(vowels) == ("10", "01")[place] * 6


def test_learn_hears_stress_in_audio_only_if_asked(run, synthetic):
    for option, heard in (([], False), (["--stress"], True)):
        assert run("learn", synthetic[0].path, "--out", "out", "--overwrite", *option) == (0, "")
        assert (su.Learner.load("out")._units.model.stress is not None) == heard
    assert json.loads(Path("out/run.json").read_bytes())["settings"]["stress"] is True
    assert "cannot change" in run("learn", synthetic[1].path, "--out", "out", "--resume", "--no-stress")[1]


def test_stress_from_a_native_language_outweighs_statistics(tmp_path):
    (tmp_path / "study.toml").write_text(f"""trials = 2
    hearing.form = "phones"
    learners.human = {{}}
    measure = {{ word_errors = false, acquisition = false }}
    conditions = {{ naive.prior.utterances = 0, native = {{}}, deaf.hearing.stress = false }}
    [prior]
    kind = "language"
    syllables = {SYLLABLES[20:]}
    word_lengths = [2]
    n_words = 12
    tokens = 4000
    sentence = [1, 2, 3]
    stress = "first"
    [corpus]
    kind = "language"
    words = ["da gu", "do bi", "bu go", "di ki"]
    tokens = 200
    stress = "second"
    test = {{ targets = ["da gu", "do bi"], foils = ["go di", "ki bu"] }}""")
    found = {
        row.condition: row.mean for row in run_study(tmp_path / "study.toml", tmp_path) if row.metric == "accuracy"
    }
    assert found["native"] < 50 < min(found["naive"], found["deaf"])


def test_stress_lowers_errors_in_providence(corpora, run):
    lines = random.Random(0).sample((corpora / "stress" / "providence-alex.txt").read_text().splitlines(), 1000)
    Path("talk.txt").write_text("\n".join(map(tagged, lines)))
    errors = []
    for option in ("--stress", "--no-stress"):
        run("learn", "talk.txt", "--out", "out", "--overwrite", option)
        errors.append(1 - float(Path("out/curve.csv").read_text().rpartition("token_fscore,")[2].split()[0]))
    assert errors[0] < 0.95 * errors[1]
