"""The front end of Sim & Gales: PLP and log energy with three derivatives, mean and variance normalisation, VTLN."""

import numpy as np

from streamunits.features.front_end import FrontEnd
from streamunits.features.mel import CENTRES_HZ, MASK, mel_energies
from streamunits.features.normaliser import Normaliser
from streamunits.kernels import Array

_ORDER = 12
_SQUARES = np.square(CENTRES_HZ)
_EQUAL_LOUDNESS = np.square(_SQUARES / (_SQUARES + 1.6e5)) * (_SQUARES + 1.44e6) / (_SQUARES + 9.61e6)


class PLP(FrontEnd):
    """Twelve perceptual linear prediction cepstra and log energy. With three derivatives they make 52 features."""

    name = "plp"
    reach = 6
    warps = (1.0, 0.96, 1.04, 0.92, 1.08, 0.88, 1.12, 0.84, 1.16)
    n_features = 4 * (_ORDER + 1)

    def analyse(self, samples: Array, warp: float = 1.0) -> Array:
        """Return (frames, N_BANDS) mel-band energies."""
        return mel_energies(samples, warp)

    def normalise(self, analysis: Array, normaliser: Normaliser) -> Array:
        """Turn mel-band energies into (frames, 13) features, normalised in level, mean and variance."""
        relative, weights = normaliser.level_out(analysis)
        loudness = np.cbrt((relative + MASK) * _EQUAL_LOUDNESS)
        autocorrelation = np.fft.irfft(np.pad(loudness, ((0, 0), (1, 1)), "edge"))[:, : _ORDER + 1]
        frames = np.column_stack([all_pole_cepstra(autocorrelation), np.log(relative.mean(axis=1) + MASK)])
        return normaliser.centre(frames, weights) / np.sqrt(normaliser.variance).astype(np.float32)


def all_pole_cepstra(autocorrelation: Array) -> Array:
    """Return cepstra 1 to p of each row's order-p linear predictor, by the Levinson–Durbin recursion."""
    lags, order = autocorrelation.T, autocorrelation.shape[1] - 1
    predictor, cepstra = np.zeros((2, order, len(autocorrelation)))
    error = lags[0].copy()
    for i in range(order):
        reflection = (lags[i + 1] - (predictor[:i] * lags[i:0:-1]).sum(axis=0)) / error
        predictor[:i] -= reflection * predictor[:i][::-1]
        predictor[i] = reflection
        error *= 1 - np.square(reflection)
    for i in range(order):
        cepstra[i] = predictor[i] + np.arange(1, i + 1) / (i + 1) @ (cepstra[:i] * predictor[:i][::-1])
    return cepstra.T
