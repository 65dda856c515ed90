"""Voicing detection, which tells speech from clatter and hiss by whether it has a pitch."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from streamunits.kernels import Array

# Lengths in samples at a quarter of the sample rate, which keeps the harmonics that matter.
_WINDOW, _STEP, _FFT = 200, 80, 320
_PITCH_LAGS = slice(8, 67)  # 500 down to 60 Hz
_LOUD = 0.03  # of the loudest window's energy
_PERIODIC = 0.18  # noise of any colour scores about 0.1, and speech 0.25 or more even at 8 dB above noise
_TAPER = np.hanning(_WINDOW).astype(np.float32)


def quarter_rate(samples: Array) -> Array:
    """Downsample by four, by summing each group of four samples."""
    return samples[: len(samples) // 4 * 4].reshape(-1, 4) @ np.ones(4, samples.dtype)


def is_voiced(samples: Array) -> bool:
    """Return whether the louder parts of a piece are periodic, on average."""
    if len(samples) < 4 * _WINDOW:
        return False
    windows = sliding_window_view(quarter_rate(samples), _WINDOW)[::_STEP]
    windows = windows - windows.mean(axis=1, keepdims=True)
    energies = np.square(windows).sum(axis=1)
    # Magnitudes in place of powers flatten resonances, which would otherwise ring like a pitch.
    lags = fft.irfft(np.abs(fft.rfft(windows[energies >= _LOUD * energies.max()] * _TAPER, _FFT)))
    return bool(np.mean(lags[:, _PITCH_LAGS].max(axis=1) / (lags[:, 0] + 1e-30)) > _PERIODIC)
