"""Detect which syllables are stressed, from their duration, loudness and pitch.

A syllable's nucleus is a voiced phone of the best path that is louder than its neighbours. It is stressed if it stands
out from the nuclei on either side.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from streamunits.audio import RATE
from streamunits.audio.voicing import quarter_rate
from streamunits.kernels import Array
from streamunits.lattice import Lattice
from streamunits.symbols import SILENCE

# Lengths in samples at a quarter of the sample rate.
_WINDOW, _STEP, _PITCH_LAGS = 160, 40, slice(8, 67)  # 40 ms every 10; 500 down to 60 Hz
_VOICED = 0.4  # the autocorrelation at the pitch's lag
# One unit of each cue, as a natural log: a duration ratio of 1.5, 4 dB, and 3 semitones.
_SCALES = np.array([np.log(1.5), 0.4 * np.log(10), np.log(2) / 4])
_MAX_CUE_DIFFERENCE = 2.0  # in those units, so that an octave error in the pitch cannot dominate
_STRESSED = 0.75  # the sum, in those units, by which a nucleus must exceed its neighbours


def with_heard_stress(lattice: Lattice, samples: Array, start_seconds: float) -> Lattice:
    """Mark the stressed phones of a lattice, given its samples and their start on the lattice's clock."""
    arcs, stress = lattice.best_arcs, np.zeros(len(lattice.best_arcs), int)
    starts, ends = (lattice.node_seconds[nodes[arcs]] - start_seconds for nodes in (lattice.sources, lattice.targets))
    power, pitch, periodicity = _contours(samples)
    firsts = np.minimum(np.rint(starts * RATE / 4 / _STEP).astype(int), len(power) - 1)
    frames = [slice(first, max(last, first + 1)) for first, last in zip(firsts, [*firsts[1:], len(power)], strict=True)]
    loudness = np.log([power[own].mean() + 1e-20 for own in frames])
    peaks = (np.diff(loudness, prepend=-np.inf) > 0) & (np.diff(loudness, append=-np.inf) <= 0)
    nuclei = [
        place
        for place, phone in enumerate(lattice.best_path(silence=True))
        if peaks[place] and phone != SILENCE and periodicity[frames[place]].max() > _VOICED
    ]
    if len(nuclei) > 1:
        pitches = [np.median(pitch[frames[place]][periodicity[frames[place]] > _VOICED]) for place in nuclei]
        cues = np.column_stack([np.log(ends - starts)[nuclei], loudness[nuclei], np.log(pitches)]) / _SCALES
        around = np.pad(cues, ((1, 1), (0, 0)), "reflect")
        excess = (cues - (around[:-2] + around[2:]) / 2).clip(-_MAX_CUE_DIFFERENCE, _MAX_CUE_DIFFERENCE)
        stress[nuclei] = excess.sum(axis=1) > _STRESSED
    else:
        stress[nuclei] = 1
    return lattice.with_stress(stress.tolist())


def _contours(samples: Array) -> tuple[Array, Array, Array]:
    """Return each frame's power, its pitch in hertz, and how periodic it is."""
    windows = sliding_window_view(np.pad(quarter_rate(samples), _WINDOW // 2), _WINDOW)[::_STEP]
    windows = windows - windows.mean(axis=1, keepdims=True)
    lags = fft.irfft(np.square(np.abs(fft.rfft(windows, 2 * _WINDOW))))
    best = lags[:, _PITCH_LAGS].argmax(axis=1) + _PITCH_LAGS.start
    return lags[:, 0], RATE / 4 / best, lags[np.arange(len(lags)), best] / (lags[:, 0] + 1e-30)
