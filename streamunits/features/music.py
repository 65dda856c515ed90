"""Music detection. In music the partials and the beat recur, while the spectral envelope changes little.

Three measures decide. Movement is the root mean square change of the cepstra at the rate of syllables. Recurrence is
the peak autocorrelation of the partials, plus that of the beat. Monotony is high for a single held pitch: it excludes
monotonous synthetic speech, which also recurs, but keeps to one note while its formants move.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter1d

from streamunits.audio import RATE, Piece
from streamunits.audio.voicing import quarter_rate
from streamunits.features.mel import piece_energies
from streamunits.features.mfcc import COSINES
from streamunits.kernels import Array

# Music tends to continue, so each limit has a second, more lenient value for a piece that follows music.
_MOST_MOVEMENT = (5.2, 6.7)  # clear speech has 5 to 12, and speech in a noisy room 3 to 6
_MOVEMENT_PER_RECURRENCE = (11.0, 17.6)
_MONOTONE = (1.15, 2.1)  # movement times monotony; speech on one note has about 3.5, or 1.3 in a noisy room
_LEAST_SECONDS = (1.5, 0.25)  # a shorter sound that seems like music may be a single word
_PITCH_BINS, _LONG_LAGS = slice(7, 36), slice(8, 21)  # pitches of about 70 to 350 Hz; lags of 0.4 to 1 s
_SPEECH_BEAT = 0.2  # syllables have a beat too
_WINDOW, _STEP, _BINS = 400, 200, slice(10, 190)  # at a quarter of the rate: 100 ms every 50, and 100 to 1,900 Hz


def is_music(piece: Piece, after_music: bool) -> bool:
    """Return whether a piece is music with no louder speech. A piece under 1.5 s can be music only `after_music`."""
    if len(piece.samples) < _LEAST_SECONDS[after_music] * RATE:
        return False
    energies = piece_energies(piece)
    spectra = np.log(uniform_filter1d(energies / (energies.mean() + np.float32(1e-30)), 3, axis=0).clip(0) + 1e-4)
    shapes, loudness = spectra @ COSINES[:, 1:], np.sqrt(energies).mean(axis=1) + 1e-20
    changes = uniform_filter1d(shapes - uniform_filter1d(shapes, 41, axis=0), 5, axis=0)
    movement = np.sqrt(np.average(np.square(changes).sum(axis=1), weights=loudness))
    if movement > _MOST_MOVEMENT[after_music]:
        return False
    partials_correlation = _autocorrelation(partials := _partials(piece.samples))
    if movement * _monotony(partials, partials_correlation) > _MONOTONE[after_music]:
        return False
    beat = _autocorrelation(spectra - uniform_filter1d(spectra, 21, axis=0))[20:300].max()
    recurrence = partials_correlation[3:60].max() + max(beat - _SPEECH_BEAT, 0)
    return bool(movement < _MOVEMENT_PER_RECURRENCE[after_music] * recurrence)


def _partials(samples: Array) -> Array:
    """Return the fine structure of each window's spectrum, weighted by its loudness."""
    windows = sliding_window_view(quarter_rate(samples), _WINDOW)[::_STEP] * np.hanning(_WINDOW)
    magnitudes = np.abs(fft.rfft(windows))[:, _BINS] + 1e-20
    logs = np.log(magnitudes + 0.01 * magnitudes.mean())
    fine = logs - uniform_filter1d(logs, 9, axis=1)
    return fine * np.sqrt(magnitudes.sum(axis=1) / (np.square(fine).sum(axis=1) + 1e-18))[:, None]


def _monotony(partials: Array, partials_correlation: Array) -> float:
    """Return how far the partials are those of one voice's pitch, times how much of them lasts for 0.4 to 1 s."""
    if len(partials) <= _LONG_LAGS.stop:
        return 0.0
    spacings = fft.irfft(np.square(np.abs(fft.rfft(partials, 512))))
    even = spacings[:, _PITCH_BINS].max(axis=1).sum() / (spacings[:, 0].sum() + 1e-30)
    unbiased = partials_correlation / (len(partials_correlation) - np.arange(len(partials_correlation)))
    return float(even * np.median(unbiased[_LONG_LAGS]) / max(unbiased[3:7].mean(), 1e-9))


def _autocorrelation(rows: Array) -> Array:
    size = fft.next_fast_len(2 * len(rows), real=True)
    sums = fft.irfft(np.square(np.abs(fft.rfft(rows, size, axis=0))).sum(axis=1), size)[: len(rows)]
    return sums / (sums[0] + 1e-30)
