"""Audio input: reading files, resampling, and cutting a stream at its pauses into pieces (speech segments)."""

from streamunits.audio.cutter import Cutter, Piece
from streamunits.audio.files import Recording, read
from streamunits.audio.resampler import HOP, RATE, Resampler
from streamunits.audio.voicing import is_voiced

__all__ = ["HOP", "RATE", "Cutter", "Piece", "Recording", "Resampler", "is_voiced", "read"]
