"""Synthetic speech, and strings that are joined from clips."""

import random
import shutil

import numpy as np
import pytest

from streamunits import InputError
from streamunits.stimuli.strings import fsdd_strings
from streamunits.stimuli.synthesis import Speech


def test_fsdd_strings_use_each_clip_once_and_one_speaker_at_a_time(tmp_path):
    for name in (f"{digit}_{speaker}_{take}.wav" for digit in range(10) for speaker in "ab" for take in range(3)):
        (tmp_path / name).touch()
    strings = fsdd_strings(tmp_path, [2, 3], random.Random(0))
    clips = [
        (said.speaker, word, clip.id) for said in strings for word, clip in zip(said.words, said.sounds, strict=True)
    ]
    assert 56 <= len(clips) == len(set(clips)) and all(f"_{speaker}_" in name for speaker, _, name in clips)
    assert {word for _, word, name in clips if name[0] == "0"} == {"zero"}


@pytest.mark.parametrize("voice", ["flite:rms", pytest.param("piper:en_US-john-medium", marks=pytest.mark.extras)])
def test_synthetic_speech_is_repeatable_and_follows_its_speed(voice):
    if voice.startswith("piper"):
        pytest.importorskip("piper", reason="needs the synthesis extra")
    elif not shutil.which("flite"):
        pytest.skip("needs the program flite")
    plain, again, slow, high = (Speech("seven three nine", voice, *way).samples() for way in ((), (), (0.7,), (1, 1.1)))
    np.testing.assert_array_equal(plain, again)
    assert len(slow) > 1.15 * len(plain) and len(high) == pytest.approx(len(plain), rel=0.1)


@pytest.mark.parametrize("voice", ["rms", "flite:http://localhost/voice"])
def test_an_unknown_voice_is_refused(voice):
    with pytest.raises(InputError, match="voice"):
        Speech("one", voice).samples()
