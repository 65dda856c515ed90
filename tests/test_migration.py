"""What earlier releases saved opens whole, and carries on."""

import json
import shutil
from pathlib import Path

import pytest

import streamunits as su
from streamunits import runs, state
from tests import SAVED
from tests.oracles import noisy_strings

WORDS = ["k a t", "d ɔ ɡ i", "b ɛ r", "m a m i", "ʃ u", "p l e n"]


@pytest.mark.parametrize("name", ["auto.zip", "fixed.zip", "human.zip", "text", "audio"])
def test_every_unit_keeps_its_number_phones_and_weight(name, tmp_path):
    su.Learner.load(SAVED / name).save(tmp_path / "again.zip")
    units = {unit.number: unit for unit in su.Learner.load(tmp_path / "again.zip").units()}
    expected = json.loads((SAVED / name).with_suffix(".json").read_bytes())
    assert len(units) == len(expected) > 4
    for old in expected:
        unit = units[old["number"]]
        assert list(unit.phones) == old["phones"] and unit.weight == pytest.approx(old["weight"], abs=0.05)


@pytest.mark.parametrize(("name", "settings"), [("auto", {"half_life": 900, "seed": 3}), ("fixed", {"n_units": 6})])
def test_a_learner_segments_at_once_and_carries_on(name, settings):
    learner = su.Learner.load(SAVED / f"{name}.zip")
    assert learner.settings().items() >= settings.items()
    for lattice, said in noisy_strings(WORDS, 60, 0):
        assert [" ".join(word.phones) for word in learner.segment(lattice) if word.unit is not None] == said
        learner.learn_one(lattice)
    assert {" ".join(unit.phones) for unit in learner.units()} == set(WORDS)


def test_a_run_on_text_resumes_and_learns_a_new_word(tmp_path):
    shutil.copytree(SAVED / "text", tmp_path / "run")
    lines = (SAVED / "a.txt").read_text("utf-8").splitlines()
    (tmp_path / "b.txt").write_text("".join(f"{line} zov {line}\n" for line in lines), "utf-8")
    run = runs.resume([tmp_path / "b.txt"], tmp_path / "run", format="chars")
    assert run.account.utterances == len((tmp_path / "run" / "segmented.txt").read_bytes().splitlines()) == 120
    assert {" ".join(unit.phones) for unit in run.learner.units()} == {*WORDS, "z o v"}
    assert run.curve.points[0].utterances == 1 and run.curve.score.errors == 0


def test_a_run_on_audio_keeps_its_voices_and_clips_and_resumes(tmp_path, monkeypatch, synthetic):
    shutil.copytree(SAVED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    old = runs.Run.load(Path("audio"))
    assert (
        old.account.stream == "long" and old.adaptation["speaking"] and old.adaptation["voices"].pooled.own_frames > 0
    )
    assert any(old.clips.addresses(unit) for unit in old.learner.units())
    run = runs.resume([utterance.path for utterance in synthetic[60:70]], Path("audio"))
    assert (
        run.account.utterances == old.account.utterances + 10 and run.curve.score.errors <= old.curve.score.errors + 1
    )


def test_a_run_goes_on_with_the_classic_model_of_its_own_release(run, synthetic):
    paths = [utterance.path for utterance in synthetic[:9]]
    run("learn", *paths, "--model", "classic-0.1", "--out", "whole")
    run("learn", *paths[:3], "--model", "classic-0.1", "--out", "parts")
    saved = runs.Run.load(Path("parts"))
    saved.settings["model"] = "classic"  # as that release called it
    state.save(saved, "parts/state.zip")
    Path("parts/run.json").unlink()
    for heard, option in ((paths[:6], []), (paths, ["--model", "classic"])):
        assert run("learn", *heard, *option, "--out", "parts", "--resume") == (0, "")
    assert Path("parts/words.csv").read_bytes() == Path("whole/words.csv").read_bytes()
