"""Mel-band energies: one frame of 25 ms for every 10 ms of a piece."""

from functools import cache, lru_cache

import numpy as np
from scipy.fft import rfft

from streamunits.audio import HOP, RATE, Piece
from streamunits.kernels import Array, kernel

N_BANDS = 30
# An energy floor, 50 dB under the level of the speech, that is added to each band. Digital silence, an empty upper band
# and a very quiet room then all give the same features.
MASK = np.float32(1e-5)

_WINDOW, _FFT = 400, 512
_LOWEST_HZ, _HIGHEST_HZ = 80.0, 7400.0
_WARP_KNEE_HZ = 6000.0
_PREEMPHASIS = 0.97
_TAPER = np.hamming(_WINDOW).astype(np.float32)
_EDGES = np.linspace(np.log1p(_LOWEST_HZ / 700), np.log1p(_HIGHEST_HZ / 700), N_BANDS + 2)
CENTRES_HZ = 700 * np.expm1(_EDGES[1:-1])


def mel_energies(samples: Array, warp: float = 1.0) -> Array:
    """Return (frames, N_BANDS) energies. Frame t is centred on the t-th `HOP` of the samples.

    `warp` multiplies every frequency up to a knee, beyond which the scale bends to meet the top of the band.
    """
    return np.square(rfft(_windows(samples, _TAPER)).view(np.float32)) @ _filterbank(warp)


@lru_cache(maxsize=1)
def piece_energies(piece: Piece) -> Array:
    """Return a piece's mel-band energies with no warp. The result for the latest piece is cached."""
    return mel_energies(piece.samples)


@cache
def _filterbank(warp: float) -> Array:
    hertz = np.interp(
        np.fft.rfftfreq(_FFT, 1 / RATE), [0, _WARP_KNEE_HZ, RATE / 2], [0, warp * _WARP_KNEE_HZ, RATE / 2]
    )
    triangles = np.maximum(0, 1 - np.abs(np.log1p(hertz / 700)[:, None] - _EDGES[1:-1]) / (_EDGES[1] - _EDGES[0]))
    # Each row twice: once for the square of a bin's real part and once for its imaginary part.
    return np.repeat(triangles, 2, axis=0).astype(np.float32)


@kernel
def _windows(samples: Array, taper: Array) -> Array:
    n_samples, overhang = len(samples), (_WINDOW - HOP) // 2
    mean = 0.0
    for i in range(n_samples):
        mean += samples[i] / n_samples
    emphasised = np.zeros(n_samples + _WINDOW, np.float32)
    for i in range(1, n_samples):
        emphasised[overhang + i] = samples[i] - mean - _PREEMPHASIS * (samples[i - 1] - mean)
    windows = np.zeros((n_samples // HOP, _FFT), np.float32)
    for frame in range(len(windows)):
        source, window = emphasised[frame * HOP :], windows[frame]
        for i in range(_WINDOW):
            window[i] = source[i] * taper[i]
    return windows
