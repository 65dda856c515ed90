"""Mel-frequency cepstra with the voice's mean removed."""

import numpy as np

from streamunits.audio import Piece
from streamunits.features.front_end import FrontEnd
from streamunits.features.mel import MASK, N_BANDS, mel_energies, piece_energies
from streamunits.features.normaliser import Normaliser
from streamunits.kernels import Array

N_CEPSTRA = 13
COSINES = (
    np.cos(np.pi / N_BANDS * np.outer(np.arange(N_BANDS) + 0.5, np.arange(N_CEPSTRA))) * np.sqrt(2 / N_BANDS)
).astype(np.float32)


class MFCC(FrontEnd):
    """Thirteen mel-frequency cepstral coefficients, including c0, with running cepstral mean normalisation."""

    name = "mfcc"
    reach = 4

    def analyse(self, samples: Array, warp: float = 1.0) -> Array:
        """Return (frames, N_BANDS) mel-band energies."""
        return mel_energies(samples, warp)

    def analyse_piece(self, piece: Piece, warp: float = 1.0) -> Array:
        """Return the mel-band energies, which the music detector has usually cached. `warp` is ignored."""
        return piece_energies(piece)

    def normalise(self, analysis: Array, normaliser: Normaliser) -> Array:
        """Turn mel-band energies into (frames, N_CEPSTRA) cepstra, normalised in level and in mean."""
        relative, weights = normaliser.level_out(analysis)
        return normaliser.centre(np.log(relative + MASK) @ COSINES, weights)
