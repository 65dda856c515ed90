import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from streamunits import InputError
from streamunits.audio import RATE, Cutter, Resampler, read


def resample(chunks, rate):
    resampler = Resampler(rate)
    return np.concatenate([*map(resampler.push, chunks), resampler.flush()])


def cut(chunks):
    cutter = Cutter()
    return [piece for chunk in chunks for piece in cutter.push(chunk)] + cutter.flush()


def noise(seconds, level=1e-3, seed=0):
    return np.random.default_rng(seed).normal(0, level, int(seconds * RATE)).astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100, 44101, 48000, 96000])
def test_resampling_in_blocks_matches_one_call_whatever_the_chunks(rate):
    samples = np.random.default_rng(0).normal(0, 0.1, 2 * rate + 37).astype(np.float32)
    whole = resample([samples], rate)
    assert len(whole) == len(samples) * RATE // rate
    np.testing.assert_allclose(whole[9:], soxr.resample(samples, rate, RATE)[9 : len(whole)], atol=1e-4)
    np.testing.assert_array_equal(resample(np.split(samples, [0, 1, 500, 501, 9000]), rate), whole)


@given(st.lists(st.integers(0, 300_000), max_size=30))
def test_cuts_do_not_depend_on_the_chunks(talk, places):
    stream = np.concatenate([np.zeros(3 * RATE, np.float32), talk])
    whole, chunked = cut([stream]), cut(np.split(stream, sorted(places)))
    assert [piece.first_sample for piece in chunked] == [piece.first_sample for piece in whole]
    for piece in chunked:
        np.testing.assert_array_equal(piece.samples, stream[piece.first_sample :][: len(piece.samples)])


@pytest.mark.parametrize("gain", [1, 1e-4, 30_000])
@pytest.mark.parametrize("background", [0, 0.003])
def test_each_utterance_is_one_piece_at_any_level(talk, gain, background):
    pieces = cut([gain * (talk + noise(30, background)[: len(talk)])])
    assert len(pieces) == 4
    assert sum(np.square(piece.samples / gain).sum() for piece in pieces) > 0.999 * np.square(talk).sum()


def test_speech_with_no_pause_is_cut_at_a_bounded_length():
    babble = noise(70, 0.1) * np.repeat(np.random.default_rng(1).uniform(0.2, 1, 1400), 800).astype(np.float32)
    pieces = cut([babble])
    assert max(len(piece.samples) for piece in pieces) <= 15 * RATE
    assert sum(len(piece.samples) for piece in pieces) > 69 * RATE


@pytest.mark.parametrize("level", [0, 1e-3, 0.5])
def test_steady_background_makes_no_piece_and_is_not_kept(level):
    cutter = Cutter()
    assert not any(cutter.push(noise(1, level, seed) + np.float32(0.1)) for seed in range(120))
    assert len(cutter._pending) <= RATE and not cutter.flush()


@pytest.mark.parametrize(
    ("name", "subtype"),
    [("a.wav", "PCM_24"), ("é b.FLAC", "PCM_16"), ("a.aiff", "FLOAT"), ("a.nist", "PCM_16")],
)
def test_formats_read_alike_and_channels_are_averaged(tmp_path, talk, name, subtype):
    soundfile.write(tmp_path / name, np.column_stack([0.75 * talk, 0.25 * talk]), 22050, subtype)
    recording = read(tmp_path / name)
    assert recording.seconds == len(talk) / 22050
    np.testing.assert_allclose(recording.samples(), resample([talk / 2], 22050), atol=1e-4)
    np.testing.assert_allclose(
        read(tmp_path / name, 1, 2).samples(), resample([talk[22050:44100] / 2], 22050), atol=1e-4
    )


def test_samples_that_are_not_numbers_are_refused(tmp_path):
    soundfile.write(tmp_path / "nan.wav", [0, np.nan, 0], RATE, "FLOAT")
    with pytest.raises(InputError, match=r"nan\.wav.*not finite"):
        list(read(tmp_path / "nan.wav"))
