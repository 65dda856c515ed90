"""Noise, music and other talkers."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import streamunits as su
from simulations import speech
from simulations.rooms.room import Room, reader
from streamunits.adaptation.balance import Balance, phone_counts
from streamunits.audio import Piece
from streamunits.features.music import is_music
from streamunits.stimuli.synthesis import FlatSpeech
from streamunits.training.augment import Condition
from streamunits.training.music import synthetic_music
from tests.test_recognizer import fingerprint


@pytest.fixture(scope="module")
def music():
    """Ten bands. Sparse music with rests can pass for singing, and is not here."""
    tunes = np.array([synthetic_music(240_000, np.random.default_rng(seed)) for seed in range(11)])
    return (bands := (tunes[1:] + tunes[:-1]).ravel()) / bands.std()


@pytest.mark.parametrize("model", ["classic", "classic-0.1"])
def test_adaptation_does_not_collapse_in_a_noisy_room(corpora, music, model):
    room = Room(music, np.concatenate([clip.samples for clip in reader(corpora, "19", 2)]))
    clips = room.play(reader(corpora, "163", 4) + reader(corpora, "1088", 4))
    plain, *adapted = (
        speech.error_percent(speech.errors_by_clip(su.Recognizer(model, **how), clips)[-12:])
        for how in ({"adapt": False}, {}, {"teacher": su.Learner()})
    )
    assert max(adapted) < plain + 2


def test_a_noisy_room_keeps_most_of_its_phones(classic, clips, music):
    clean = [speech.Clip(samples, said.speaker, said.words) for said, samples in clips[:24]]
    noisy = Room(music, np.concatenate([samples for _, samples in clips[24:]]), talker_db=None).play(clean)
    counts = [
        sum(len(one.best_path()) for clip in own for one in su.Recognizer(classic, adapt=False).stream(clip.samples))
        for own in (clean, noisy)
    ]
    assert counts[1] > 0.72 * counts[0]


@pytest.mark.parametrize("model", ["classic", "naive"])
def test_music_alone_gives_no_lattices_and_leaves_the_recognizer_as_it_was(model, music, talk):
    recognizer = su.Recognizer(model)
    assert not list(recognizer.stream(0.05 * music))
    assert fingerprint(recognizer.stream(talk)) == fingerprint(su.Recognizer(model).stream(talk))


def test_learn_says_where_it_passed_over_music(run, talk):
    tune = synthetic_music(240_000, np.random.default_rng(3))
    soundfile.write(
        "day.wav", np.concatenate([talk, np.zeros(16_000), 0.05 * tune / tune.std(), np.zeros(16_000), talk]), 16_000
    )
    status, errors = run("learn", "day.wav", "--out", "out")
    [seconds] = re.findall(r"music, from ([\d.]+) s", Path("out/run.json").read_text())
    assert status == 0 and "music" in errors and 0 < float(seconds) - len(talk) / 16_000 <= 1


def test_speech_over_music_or_just_after_it_is_not_music(clips, music):
    for number, (_, samples) in enumerate(clips):
        behind = music[number * 50_000 :][: len(samples)] * samples.std() * 10 ** (-12 / 20)
        assert not is_music(Piece(samples, 0), True) and not is_music(Piece(samples + behind, 0), False)


@pytest.mark.skipif(not shutil.which("flite"), reason="needs the program flite")
@pytest.mark.parametrize("voice", ["slt", "rms", "kal16"])
@pytest.mark.parametrize(
    "words", [8 * "B IY D AA K UW P AA D OW T IY ", 8 * "M AA N AA L AA N OW M OW L OW "], ids=["stops", "sonorants"]
)
def test_the_monotone_of_an_artificial_language_is_not_music_even_in_a_room(voice, words, music):
    clean = speech.Clip(FlatSpeech(words, f"flite:{voice}", speed=9).samples(), None, ())
    [noisy] = Room(music, music, music_db=None, talker_db=None).play([clean])
    assert clean.seconds > 9 and not is_music(Piece(clean.samples, 0), True)
    assert not is_music(Piece(noisy.samples, 0), False)


def test_a_rooms_background_has_other_talkers_under_the_speech(clips):
    tone = [np.sin(np.arange(32_000) * 2 * np.pi * 3210 / 16_000, dtype=np.float32)]
    rooms = [Condition.draw(np.random.default_rng(seed), tone).background for seed in range(40)]
    busy = [np.abs(np.fft.rfft(room)) ** 2 for room in rooms if room.any()]
    assert 8 < len(busy) < 24 and all(0.05 < room.std() < 0.6 for room in rooms if room.any())
    assert 4 < sum(power[64_200] > 0.02 * power.sum() for power in busy) < len(busy)


def test_the_biases_bring_a_voice_to_everyones_use_of_the_phones(classic):
    topology, rng = classic.topology.without_filler(), np.random.default_rng(0)
    leaning = rng.normal(0, 3, len(topology.phones))[topology.phone_of_state]
    balance, shares = Balance.even(topology), rng.dirichlet(np.full(len(topology.phones) - 1, 20))
    gaps = []
    for _ in range(60):
        scores = (rng.normal(0, 5, (400, len(leaning))) + leaning).astype(np.float32)
        balance.correct(counts := phone_counts(balance.applied(scores, topology), topology), shares)
        gaps.append(np.abs(counts / counts.sum() - shares).sum())
    assert np.mean(gaps[-10:]) < 0.4 * gaps[0]
