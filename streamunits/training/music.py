"""Synthetic background music for data augmentation, with sustained partials, note onsets and a beat."""

import numpy as np

from streamunits.audio import RATE
from streamunits.kernels import Array

_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])  # semitones
_TABLE = 2048  # samples in one period of an instrument's wave


def synthetic_music(n_samples: int, rng: np.random.Generator) -> Array:
    """Return a few instruments, and perhaps drums, that play at random in one key and tempo."""
    beat, key = int(RATE * rng.uniform(0.1, 0.3)), rng.uniform(0, 12)
    parts = [_melody(n_samples, beat, key, rng) for _ in range(rng.integers(2, 6))]
    parts += [_drum(n_samples, beat, rng) for _ in range(rng.integers(0, 3))]
    return np.array([part / (part.std() + 1e-9) * rng.uniform(0.3, 1) for part in parts], np.float32).sum(axis=0)


def _melody(n_samples: int, beat: int, key: float, rng: np.random.Generator) -> Array:
    lengths = beat * rng.choice([1, 2, 4]) * rng.integers(1, 4, n_samples // beat + 1)
    starts = np.cumsum(lengths) - lengths
    note = np.searchsorted(starts, np.arange(n_samples), "right") - 1
    since = (np.arange(n_samples) - starts[note]) / RATE
    octave, degree = np.divmod(rng.integers(0, 28) + rng.integers(0, 10, len(lengths)), len(_SCALE))
    pitches = 41 * 2 ** (octave + (key + _SCALE[degree]) / 12)
    vibrato = 1 + rng.uniform(0, 0.1) ** 2 * np.sin(2 * np.pi * rng.uniform(4, 7) * since)
    harmonics = np.arange(1, max(2, int(RATE / 2 / pitches.max())))
    timbre = rng.lognormal(0, 0.7, len(harmonics)) * harmonics ** -rng.uniform(0.3, 2)
    wave = np.fft.irfft(np.append(0, timbre * np.exp(2j * np.pi * rng.random(len(timbre)))), _TABLE)
    phase = (np.cumsum(pitches[note] * vibrato) * _TABLE / RATE).astype(np.int64) % _TABLE
    envelope = np.minimum(since / rng.uniform(0.003, 0.08), 1) * np.exp(-since * rng.uniform(0, 2.5) ** 2)
    return wave[phase] * envelope * (rng.random(len(lengths)) < 0.85)[note]


def _drum(n_samples: int, beat: int, rng: np.random.Generator) -> Array:
    hertz, since = np.fft.rfftfreq(beat, 1 / RATE) + 1, np.arange(beat) / RATE
    colour = np.exp(-np.square(np.log(hertz) - rng.uniform(4, 9)))
    hit = np.fft.irfft(np.fft.rfft(rng.standard_normal(beat)) * colour, beat) * np.exp(-since * rng.uniform(15, 60))
    bar = rng.uniform(0.3, 1, 8) * (rng.random(8) < 0.5)
    return np.resize(np.outer(bar, hit), n_samples)
