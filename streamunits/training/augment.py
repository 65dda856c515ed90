"""Data augmentation: perturb the speed and tempo of clean speech, and add a channel, reverberation and noise.

A model trained on audiobooks alone recognises room noise as consonants and a radio as words, deletes fricatives in
telephone-band speech, and splits slow vowels in two.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from scipy import fft

from streamunits.audio import HOP, RATE
from streamunits.features import FrontEnd
from streamunits.features.neural import interpolate
from streamunits.kernels import Array
from streamunits.training.music import synthetic_music

_KNOTS_HZ = np.array([0, 100, 250, 500, 1000, 2000, 3500, 5500, 8000])
_BUSY_ROOM_PROBABILITY = 0.4  # the share of rooms that may have music or other talkers
_BACKGROUND_SAMPLES = 20 * RATE


@dataclass(frozen=True)
class Condition:
    """One simulated speaker and room, applied to a whole session."""

    speed: float  # scales pitch and formants, and time with them
    slowness: float  # the overall length, relative to the original
    channel_db: Array  # at _KNOTS_HZ
    reverberation_seconds: float
    echo_db: float  # the energy of the reverberation, relative to the direct sound
    noise_db: Array  # the noise's colour, at _KNOTS_HZ
    noise_level_db: float  # relative to the speech
    narrowband: bool
    background: Array  # music and other talkers, relative to speech of unit power

    @classmethod
    def draw(cls, rng: np.random.Generator, others: Sequence[Array] = ()) -> "Condition":
        """Draw a room at random. `others` are recordings of people who may be talking in it."""
        knots, busy = len(_KNOTS_HZ), rng.random() < _BUSY_ROOM_PROBABILITY
        sources = []
        if busy and rng.random() < 0.7:
            sources.append(synthetic_music(_BACKGROUND_SAMPLES, rng))
        if busy and rng.random() < 0.7 and len(others):
            sources.append(_babble(others, rng))
        return cls(
            speed=rng.uniform(0.87, 1.13),
            slowness=rng.uniform(1.0, 1.5),
            channel_db=rng.normal(0, 3, knots) + rng.normal(0, 1) * np.arange(knots),
            reverberation_seconds=rng.uniform(0.1, 0.9 if busy else 0.6) * (rng.random() < (0.8 if busy else 0.3)),
            echo_db=rng.uniform(-10, 4) if busy else rng.uniform(-18, -3),
            noise_db=rng.normal(0, 4, knots) - rng.uniform(0, 6) * np.arange(knots),
            noise_level_db=-rng.uniform(10, 40) if rng.random() < 0.8 else -200.0,
            narrowband=rng.random() < 0.3,
            background=sum((_at_level(source, -rng.uniform(8, 22)) for source in sources), np.zeros(1, np.float32)),
        )

    def apply(self, samples: Array, front_end: FrontEnd, warp: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return the front end's analysis of the augmented samples, and each frame's index in the original.

        The index is -1 for a frame in an added pause.
        """
        speech = soxr.resample(samples, RATE * self.speed, RATE, quality="LQ")
        lead, tail = rng.integers(0, 40, 2)
        padded = np.pad(speech, (lead * HOP, tail * HOP))
        first = rng.integers(len(self.background))
        padded += speech.std() * self.background[np.arange(first, first + len(padded)) % len(self.background)]
        size = fft.next_fast_len(len(padded) + RATE, real=True)
        hertz = fft.rfftfreq(size, 1 / RATE)
        spectrum = fft.rfft(padded, size) * _gains(hertz, self.channel_db)
        if self.reverberation_seconds:
            spectrum *= fft.rfft(self._impulse_response(rng), size)
        noise = rng.standard_normal(2 * len(hertz), np.float32).view(np.complex64) * _gains(hertz, self.noise_db)
        loudness = np.linalg.norm(spectrum) * np.sqrt(size / len(speech))
        spectrum += noise * np.float32(10 ** (self.noise_level_db / 20) * loudness / np.linalg.norm(noise))
        if self.narrowband:
            spectrum *= np.interp(hertz, [3500, 4000], [1, 0]).astype(np.float32)
        analysis = front_end.analyse(fft.irfft(spectrum, size)[: len(padded)], warp)

        places = np.arange(0, len(analysis) - 1, 1 / (self.slowness * self.speed))
        originals = np.floor((places - lead + 0.5) * self.speed).astype(np.int32)
        originals[(originals < 0) | (originals >= len(samples) // HOP)] = -1
        return interpolate(analysis, places), originals

    def _impulse_response(self, rng: np.random.Generator) -> Array:
        length = int(self.reverberation_seconds * RATE)
        response = rng.standard_normal(length) * np.logspace(0, -3, length)
        response *= 10 ** (self.echo_db / 20) / np.linalg.norm(response)
        response[0] = 1
        return response.astype(np.float32)


def _gains(hertz: Array, decibels: Array) -> Array:
    return np.interp(hertz, _KNOTS_HZ, 10 ** (decibels / 20)).astype(np.float32)


def _babble(recordings: Sequence[Array], rng: np.random.Generator) -> Array:
    """Return one talker, or a few at once."""
    talkers = []
    for _ in range(rng.choice([1, 1, 2, 4])):
        talk = np.concatenate([recordings[number] for number in rng.integers(len(recordings), size=4)])
        talkers.append(_at_level(np.resize(talk, _BACKGROUND_SAMPLES), 0))
    return np.sum(talkers, axis=0)


def _at_level(samples: Array, decibels: float) -> Array:
    return samples * np.float32(10 ** (decibels / 20) / (samples.std() + 1e-9))
