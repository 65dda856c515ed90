"""Ears that are given no transcripts: `train --no-transcripts` and the naive model."""

import csv
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import streamunits as su
from streamunits.decoder import frame_posteriors
from streamunits.evaluation.word_errors import HeardSample
from streamunits.formats.lexicon import DATA
from streamunits.training import Recipe, train
from tests.test_recognizer import fingerprint
from tests.training.test_training import Log

QUICK = Recipe(transcripts=False, augmented_copies=0, phones=12)


def word_errors(recognizer, corpus):
    learner, heard = su.Learner(), HeardSample()
    for said in corpus:
        pieces = list(recognizer.stream(said.audio(), speaker=said.speaker))
        for piece in pieces:
            learner.learn_one(piece)
        heard.add(learner, pieces, said.words)
    return heard.error_percent(learner)


def test_discovered_phones_are_enough_to_learn_words_from(synthetic, tmp_path):
    train(synthetic, tmp_path / "model", Recipe(transcripts=False, augmented_copies=1))
    recognizer = su.Recognizer(tmp_path / "model")
    assert recognizer.model.topology.phones[1:-1] == tuple(f"u{number}" for number in range(1, 25))
    assert word_errors(recognizer, synthetic) < 35 and list(tmp_path.iterdir()) == [tmp_path / "model"]


def test_neither_transcripts_nor_interruptions_nor_workers_change_the_model(synthetic, tmp_path):
    whole = train(synthetic[:24], tmp_path / "whole", QUICK)
    bare = [replace(said, words=None) for said in synthetic[:24]]
    for stop_at in ("Labelling, round 2", "Adapting to each session", "Labelling, round 7"):
        with pytest.raises(KeyboardInterrupt):
            train(bare, tmp_path / "parts", QUICK, progress=Log(stop_at))
    parts = train(bare, tmp_path / "parts", QUICK, jobs=2, progress=(log := Log()))
    assert "Labelling, round 6 (done earlier)" in log.lines
    np.testing.assert_array_equal(whole.mixtures.scorer.linear_form, parts.mixtures.scorer.linear_form)


def test_one_long_recording_will_do_with_any_structure(run, clips):
    soundfile.write("day.flac", np.concatenate([np.pad(own, (0, 8000)) for _, own in clips]), 16_000)
    options = "--no-transcripts --phones 10 --copies 0 --precision emllt --out model.npz"
    assert run("train", "day.flac", *options.split())[0] == 0
    model = su.Recognizer("model.npz").model
    assert model.mixtures.precision.name == "emllt" and len(model.topology.phones) == 12


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("short.opus", "at least 19 s of speech"),
        ("silent.wav", "none was found"),
        ("short.opus --lexicon words.txt", "no lexicon"),
        ("short.opus --from classic", "no other model"),
        ("short.opus --features neural", "mfcc"),
        ("short.opus --frame-ms 20", "10 ms"),
        ("short.opus --frame-ms 15", "10 or 20"),
        ("short.opus --phones 1", "phones"),
    ],
)
def test_what_cannot_be_trained_without_transcripts_is_refused(run, arguments, cause):
    shutil.copy(DATA / "demo" / "001.opus", "short.opus")
    soundfile.write("silent.wav", np.zeros(16_000), 16_000)
    status, message = run("train", *arguments.split(), "--no-transcripts", "--out", "model.npz")
    assert status == 1 and cause in message and not Path("model.npz").exists()


def test_naive_ears_learn_words_in_one_pass_and_segment_with_what_they_learned(run, synthetic):
    assert run("learn", DATA / "demo", "--model", "naive", "--out", "out") == (0, "")
    with Path("out/curve.csv").open() as file:
        final = {row["metric"]: float(row["value"]) for row in csv.DictReader(file)}
    assert final["word_error_rate"] < 40 and "labelling_errors" not in final
    again = synthetic[-20:]
    assert run("segment", *(said.path for said in again), "--learner", "out", "--out", "words") == (0, "")

    def units(folder):
        with Path(folder, "words.csv").open() as file:
            return {(row["utterance"], row["unit"]) for row in csv.DictReader(file) if row["unit"]}

    assert len(units("words") & units("out")) > 0.7 * len(units("words")) > 30


def test_naive_units_keep_their_identities_in_bounded_memory(synthetic):
    recognizer, sizes, paths = su.Recognizer("naive"), [], []
    for part in (synthetic[:110], synthetic[110:]):
        for said in part:
            list(recognizer.stream(said.audio(), speaker=said.speaker))
        sizes.append(len(pickle.dumps(recognizer.state())) - len(pickle.dumps(recognizer.state()["cutter"])))
        probe = pickle.loads(pickle.dumps(recognizer))
        lattices = [one for said in synthetic[:10] for one in probe.stream(said.audio(), speaker=said.speaker)]
        paths.append(np.concatenate([frame_posteriors(one).argmax(axis=1) for one in lattices]))
    assert (paths[0] == paths[1]).mean() > 0.7 and len(set(paths[1])) > 15 and sizes[1] < 1.05 * sizes[0]


def test_naive_ears_are_causal_whatever_the_chunks(talk):
    lattices = list(su.Recognizer("naive").stream(talk))
    assert fingerprint(su.Recognizer("naive").stream(np.array_split(talk, 77))) == fingerprint(lattices)
    early = su.Recognizer("naive").push(talk[: round(lattices[1].node_seconds[-1] * 16_000)])
    assert len(lattices) == 4 and fingerprint(early) == fingerprint(lattices[:2])


@pytest.mark.parametrize("length", [160, 640, 800, 1000, 1400, 2000, 4000])
def test_naive_ears_can_start_on_a_scrap_or_on_noise(talk, length):
    recognizer, start = su.Recognizer("naive"), int(np.argmax(np.abs(talk) > 0.05))
    list(recognizer.stream(np.random.default_rng(0).normal(0, 0.1, 8000) * (np.arange(8000) > 4000)))
    list(recognizer.stream(talk[start : start + length]))
    assert len(list(recognizer.stream(talk))) == 4


def test_naive_ears_cannot_do_without_adapting():
    with pytest.raises(su.InputError, match="cannot be turned off"):
        su.Recognizer("naive", adapt=False)
