"""Synthetic speech from flite and piper."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from streamunits.audio import RATE
from streamunits.errors import InputError
from streamunits.formats.lexicon import ARPABET
from streamunits.kernels import Array

VOICES = (
    "flite:awb",
    "flite:kal16",
    "flite:rms",
    "flite:slt",
    "piper:en_US-john-medium",
    "piper:en_US-ljspeech-medium",
)

_MOST_PHONES = 40_000  # they go on flite's command line
_STRESSED_LENGTH, _STRESSED_GAIN, _STRESSED_PITCH = 1.5, 1.6, 1.2  # factors
_FADE = 80  # samples


@dataclass(frozen=True)
class Speech:
    """Text to be spoken whole. `speed` and `pitch` are factors; the formants move with the pitch."""

    text: str
    voice: str
    speed: float = 1.0
    pitch: float = 1.0
    noise: float = field(default=0.0, repr=False)  # piper's noise cannot be seeded, so studies leave it at 0

    def samples(self) -> Array:
        """Synthesise the speech, and return its samples at the package's sampling rate."""
        engine, _, name = self.voice.partition(":")
        if engine not in ("flite", "piper"):
            raise InputError(f"a voice is flite:NAME or piper:NAME, not {self.voice!r}")
        stretch = self.pitch / self.speed  # resampling raises the pitch and the speed together, so compensate
        samples, rate = (
            _piper(self.text, name, stretch, self.noise) if engine == "piper" else _flite(self.text, name, stretch)[:2]
        )
        return soxr.resample(samples, rate * self.pitch, RATE).astype(np.float32)


@dataclass(frozen=True)
class FlatSpeech(Speech):
    """ARPAbet phones spoken by flite in a monotone, with no pauses. `speed` is in phones a second.

    A phone with a 1 after it is stressed: it is longer, louder and higher than the others.
    """

    def samples(self) -> Array:
        """Synthesise the phones, after a short trial run that finds how much to stretch them."""
        engine, _, name = self.voice.partition(":")
        if engine != "flite":
            raise InputError(f"phones can be spoken only by flite's voices, not by {self.voice!r}")
        labels, flat = ["pau", *self.text.lower().split(), "pau"], ["--setf", "int_f0_target_stddev=0", "-p"]
        phones = [label.removesuffix("1") for label in labels]
        if unknown := set(map(str.upper, phones[1:-1])) - ARPABET:
            raise InputError(f"{min(unknown)} is no ARPAbet phone; say under [corpus.sounds] how the letter is spoken")
        if (n_phones := len(phones) - 2) > _MOST_PHONES:
            raise InputError(f"at most {_MOST_PHONES:,} phones can be spoken in one breath, not {n_phones:,}")
        natural, rate, _ = _flite(" ".join(phones[1:-1][:200]), name, 1.0, flat)
        stretch = min(n_phones, 200) / self.speed / (len(natural) / rate)
        samples, rate, ends = _flite(" ".join(phones), name, stretch, flat)
        if labels != phones:
            higher = ["--setf", f"f0_shift={_STRESSED_PITCH}", *flat]
            strong, _, strong_ends = _flite(" ".join(phones), name, stretch * _STRESSED_LENGTH, higher)
            versions = [(samples, [0, *ends]), (_STRESSED_GAIN * strong, [0, *strong_ends])]
            samples = (
                _spliced(versions, [label != phone for label, phone in zip(labels, phones, strict=True)])
                / _STRESSED_GAIN
            )
        return soxr.resample(samples, rate, RATE).astype(np.float32)


def _spliced(versions: Sequence[tuple[Array, Sequence[int]]], choices: Sequence[bool]) -> Array:
    """Take each phone from one of two versions, each of samples and the edges of its phones, and cross-fade them."""
    parts, first, fade = [np.zeros(_FADE, np.float32)], 0, np.linspace(0, 1, _FADE, dtype=np.float32)
    for choice, run in groupby(choices):
        (samples, edges), last = versions[choice], first + len(list(run))
        part, first = (
            np.pad(samples[edges[first] : edges[last] + _FADE], (0, _FADE))[: edges[last] - edges[first] + _FADE],
            last,
        )
        part[:_FADE] = fade * part[:_FADE] + (1 - fade) * parts[-1][-_FADE:]
        parts[-1:] = parts[-1][:-_FADE], part
    return np.concatenate(parts)


def _flite(text: str, name: str, stretch: float, options: Sequence[str] = ("-t",)) -> tuple[Array, int, list[int]]:
    """Return the samples, their rate, and the sample at which each phone ends."""
    # Given a name that it lacks, flite would speak in its default voice, or fetch the name as a URL.
    if name not in _flite_voices():
        raise InputError(f"flite has no voice {name!r}; it has {', '.join(_flite_voices())}")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "spoken.wav"
        command = [
            "flite",
            "-psdur",
            "-voice",
            name,
            "--setf",
            f"duration_stretch={stretch:.4f}",
            *options,
            text,
            "-o",
            str(path),
        ]
        timings = subprocess.run(command, check=True, capture_output=True).stdout.split()
        samples, rate = soundfile.read(path, dtype="float32")
        return samples, rate, [round(float(own.rpartition(b":")[2]) * rate) for own in timings]


@cache
def _flite_voices() -> list[str]:
    if not shutil.which("flite"):
        raise InputError("flite's voices need the program flite: install it with your system's package manager")
    listing = subprocess.run(["flite", "-lv"], check=False, capture_output=True, text=True).stdout
    return listing.partition(":")[2].split()


def _piper(text: str, name: str, stretch: float, noise: float) -> tuple[Array, int]:
    voice = _piper_voice(name)
    from piper import SynthesisConfig

    settings = SynthesisConfig(length_scale=stretch, noise_scale=noise, noise_w_scale=noise, volume=0.8)
    return np.concatenate(
        [part.audio_float_array for part in voice.synthesize(text, settings)]
    ), voice.config.sample_rate


@cache
def _piper_voice(name: str) -> Any:
    try:
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from piper import PiperConfig, PiperVoice
    except ImportError as error:
        raise InputError("piper's voices need the extra: install streamunits[synthesis]") from error
    stem = f"{name.partition('_')[0]}/{name.replace('-', '/')}/{name}.onnx"
    try:
        network, settings = (
            name + suffix if name.endswith(".onnx") else hf_hub_download("rhasspy/piper-voices", stem + suffix)
            for suffix in ("", ".json")
        )
        config = PiperConfig.from_dict(json.loads(Path(settings).read_bytes()))
    except (OSError, ValueError) as error:
        raise InputError(f"piper's voice {name} cannot be loaded ({str(error).splitlines()[0]})") from error
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # so that rounding does not depend on the number of cores
    return PiperVoice(session=onnxruntime.InferenceSession(network, options), config=config)
