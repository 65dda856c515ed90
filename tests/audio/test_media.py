"""Compressed recordings, videos and the microphone are heard whole, and at their true times."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
import soxr

import streamunits as su
from streamunits.audio import RATE, feeds, read


def encode(path, samples, codec, rate=RATE, options=None, gap_seconds=0, **settings):
    """Any gap in the time stamps comes after the first second."""
    samples = soxr.resample(samples, RATE, rate)
    with av.open(str(path), "w", options=options) as container:
        track = container.add_stream(codec, rate, layout="mono", **settings)
        for start in range(0, len(samples), rate):
            frame = av.AudioFrame.from_ndarray(samples[None, start : start + rate], "flt", "mono")
            frame.sample_rate, frame.pts = rate, start + gap_seconds * rate * bool(start)
            container.mux(track.encode(frame))
        container.mux(track.encode(None))


def energy(samples):
    return np.square(samples).sum()


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.m4a", "aac", 44_100),
        ("a.m4b", "alac", 16_000),
        ("a.mp4", "aac", 48_000),
        ("a.mov", "pcm_s16le", 48_000),
        ("a.webm", "libopus", 48_000),
        ("a.mkv", "flac", 22_050),
        ("a.3gp", "aac", 16_000),
        ("a.mp3", "mp3", 44_100),
    ],
)
def test_recordings_of_phones_and_cameras_are_read_whole_and_in_segments(tmp_path, talk, name, codec, rate):
    encode(tmp_path / name, talk, codec, rate)
    whole = read(tmp_path / name).samples()
    assert 0 <= len(whole) - len(talk) + 2 < 0.07 * RATE and energy(whole[: len(talk) - 2] - talk[:-2]) < 0.1 * energy(
        talk
    )
    np.testing.assert_allclose(read(tmp_path / name, 1, 3).samples()[200:-200], whole[16_200:47_800], atol=1e-3)


def test_an_mp3_of_varying_bit_rate_is_whole_without_its_header_and_the_same_in_blocks(tmp_path, talk):
    loud_first = np.concatenate([np.random.default_rng(0).normal(0, 0.2, RATE), np.tile(talk, 2)])
    soundfile.write(path := tmp_path / "a.mp3", soxr.resample(loud_first, RATE, 44_100), 44_100)
    at_once = soxr.resample(soundfile.read(path, dtype="float32")[0], 44_100, RATE)
    np.testing.assert_allclose(read(path).samples()[99:-99], at_once[99 : len(read(path).samples()) - 99], atol=1e-3)
    path.write_bytes(path.read_bytes().replace(b"Xing", bytes(4), 1))
    assert read(path).seconds == pytest.approx(len(loud_first) / RATE, abs=0.1)


@pytest.mark.parametrize(("suffix", "rates"), [("mp3", (RATE, RATE)), ("mp3", (44_100, 32_000)), ("ogg", (RATE, RATE))])
def test_files_that_were_joined_are_read_to_the_end(tmp_path, talk, suffix, rates):
    for number, rate in enumerate(rates):
        soundfile.write(tmp_path / f"{number}.{suffix}", soxr.resample(talk, RATE, rate), rate)
    (path := tmp_path / f"joined.{suffix}").write_bytes(
        b"".join(own.read_bytes() for own in sorted(tmp_path.iterdir()))
    )
    assert read(path).seconds == pytest.approx(2 * len(talk) / RATE, abs=0.25)
    assert energy(read(path).samples()) == pytest.approx(2 * energy(talk), rel=0.1)


def test_a_flac_of_unknown_length_has_the_same_samples(tmp_path, talk):
    soundfile.write(path := tmp_path / "a.flac", talk, RATE)
    expected, data = read(path).samples(), bytearray(path.read_bytes())
    data[22:26] = bytes(4)  # STREAMINFO's count of samples
    path.write_bytes(data)
    np.testing.assert_array_equal(read(path).samples(), expected)
    np.testing.assert_array_equal(read(path, 1, 2).samples(), expected[RATE : 2 * RATE])


def test_a_gap_in_a_track_keeps_later_times(tmp_path, talk):
    encode(tmp_path / "a.mkv", talk, "pcm_f32le", gap_seconds=2)
    np.testing.assert_array_equal(read(tmp_path / "a.mkv").samples()[3 * RATE :], talk[RATE:])


def test_damage_keeps_later_times_and_is_listed(run, talk):
    encode("a.m4a", talk, "aac")
    seconds, data = read("a.m4a").seconds, bytearray(Path("a.m4a").read_bytes())
    data[9000:19_000] = b"\xff" * 10_000
    Path("a.m4a").write_bytes(data)
    assert read("a.m4a").seconds == pytest.approx(seconds, abs=0.07)
    assert "damaged" in run("decode", "a.m4a", "--out", "out")[1]


def test_a_tag_that_is_not_utf_8_is_no_obstacle(tmp_path, talk):
    encode(path := tmp_path / "a.m4a", talk, "aac")
    path.write_bytes(path.read_bytes().replace(b"SoundHandler", b"Sound\xe9andler"))
    assert b"\xe9andler" in path.read_bytes() and read(path).seconds >= len(talk) / RATE


def test_a_playlist_does_not_lead_to_other_files(tmp_path, talk, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", talk, RATE)
    Path("list.mp4").write_text("ffconcat version 1.0\nfile a.wav\n")
    with pytest.raises(su.InputError, match="not readable"):
        read("list.mp4")


@pytest.mark.parametrize("name", ["a.wav", "a.mp3"])
def test_an_inverted_channel_does_not_cancel_the_speech(tmp_path, talk, name):
    soundfile.write(tmp_path / name, np.column_stack([talk, -talk]), RATE)
    assert energy(read(tmp_path / name).samples() - talk) < 0.05 * energy(talk)


def test_nor_does_it_in_a_feed_or_an_array(tmp_path, talk):
    soundfile.write(tmp_path / "a.wav", both := np.column_stack([talk, -talk]), RATE, "FLOAT")
    piped = feeds.decode(iter([(tmp_path / "a.wav").read_bytes()]), "feed", None)
    np.testing.assert_array_equal(np.concatenate(list(piped)), talk)
    assert len(list(su.Recognizer().stream(both))) == 4


def test_audio_that_the_microphone_drops_is_listed_and_shifts_no_later_time(run, talk, monkeypatch):
    pcm = (32_767 * talk).astype("<i2")

    class Device:
        def __init__(self, rate, block, callback, finished_callback, **_):
            for start in range(0, len(pcm), block):
                if not RATE <= start < 2 * RATE:
                    times = SimpleNamespace(inputBufferAdcTime=50 + start / rate)
                    data = pcm[start : start + block]
                    callback(data.tobytes(), len(data), times, SimpleNamespace(input_overflow=start == 2 * RATE))
            finished_callback()

        def __enter__(self): ...
        def __exit__(self, *_): ...

    monkeypatch.setitem(sys.modules, "sounddevice", SimpleNamespace(RawInputStream=Device, PortAudioError=OSError))
    assert "1.00 s at 1.00 s" in run("decode", "mic:", "--rate", RATE, "--out", "out")[1]
    assert json.loads(Path("out/run.json").read_bytes())["seconds_heard"] == pytest.approx(len(talk) / RATE, abs=0.001)
