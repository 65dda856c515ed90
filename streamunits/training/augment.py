"""Make clean read speech sound like other people in other rooms.

A model of audiobooks alone hears room noise as consonants, loses fricatives on the telephone band and cuts slow
vowels in two.
"""

from dataclasses import dataclass

import numpy as np
import soxr
from scipy import fft

from streamunits.audio import HOP, RATE
from streamunits.features import FrontEnd
from streamunits.features.neural import interpolate
from streamunits.numerics import Array

_KNOTS_HZ = np.array([0, 100, 250, 500, 1000, 2000, 3500, 5500, 8000])


@dataclass(frozen=True)
class Condition:
    """One imagined speaker and room, applied to a whole session."""

    speed: float  # scales pitch and formants, and time with them
    slowness: float  # the overall length, relative to the original
    channel_db: Array  # at _KNOTS_HZ
    reverberation_seconds: float
    echo_db: float
    noise_db: Array  # the noise's colour, at _KNOTS_HZ
    noise_level_db: float  # relative to the speech
    narrowband: bool

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Condition":
        knots = len(_KNOTS_HZ)
        return cls(
            speed=rng.uniform(0.87, 1.13),
            slowness=rng.uniform(1.0, 1.5),
            channel_db=rng.normal(0, 3, knots) + rng.normal(0, 1) * np.arange(knots),
            reverberation_seconds=rng.uniform(0.1, 0.6) if rng.random() < 0.3 else 0.0,
            echo_db=rng.uniform(-18, -3),
            noise_db=rng.normal(0, 4, knots) - rng.uniform(0, 6) * np.arange(knots),
            noise_level_db=-rng.uniform(10, 40) if rng.random() < 0.8 else -200.0,
            narrowband=rng.random() < 0.3,
        )

    def apply(self, samples: Array, front_end: FrontEnd, warp: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return the analysis, and for each frame the original frame that it shows, or -1 in an added pause."""
        speech = soxr.resample(samples, RATE * self.speed, RATE, quality="LQ")
        lead, tail = rng.integers(0, 40, 2)
        padded = np.pad(speech, (lead * HOP, tail * HOP))
        size = fft.next_fast_len(len(padded) + RATE, real=True)
        hertz = fft.rfftfreq(size, 1 / RATE)
        spectrum = fft.rfft(padded, size) * _gains(hertz, self.channel_db)
        if self.reverberation_seconds:
            spectrum *= fft.rfft(self._room(rng), size)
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

    def _room(self, rng: np.random.Generator) -> Array:
        length = int(self.reverberation_seconds * RATE)
        response = rng.standard_normal(length) * np.logspace(0, -3, length)
        response *= 10 ** (self.echo_db / 20) / np.linalg.norm(response)
        response[0] = 1
        return response.astype(np.float32)


def _gains(hertz: Array, decibels: Array) -> Array:
    return np.interp(hertz, _KNOTS_HZ, 10 ** (decibels / 20)).astype(np.float32)
