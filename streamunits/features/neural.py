"""A middle layer of a pretrained speech encoder, as features. Every frame sees the whole of its piece."""

import logging
import threading
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from streamunits.audio import HOP
from streamunits.errors import InputError
from streamunits.features.front_end import FrontEnd
from streamunits.features.normaliser import Normaliser
from streamunits.kernels import Array

_LOADING = threading.Lock()
_DEFAULT_ENCODER, _DEFAULT_FINGERPRINT = "facebook/wav2vec2-base-960h", "5c61aadc63a79be3"


@dataclass(frozen=True)
class Neural(FrontEnd):
    """The front end whose features are the output of one `layer` of a pretrained speech encoder.

    `encoder` is a Hugging Face name or a folder, holding a model of the wav2vec 2.0 or Whisper family. With a
    `fingerprint`, an encoder that has other weights is refused.
    """

    name = "neural"
    reach = 0
    acoustic = False

    encoder: str = _DEFAULT_ENCODER
    layer: int = 8
    fingerprint: str | None = field(default=None, compare=False)

    def load(self) -> Any:
        """Return the `Encoder`, which is downloaded if need be and loaded once in each process."""
        try:
            from streamunits.features.encoders import load_encoder
        except ImportError as error:
            raise InputError("neural features need the extra: install streamunits[neural]") from error
        with _LOADING:
            network = load_encoder(self.encoder, self.layer)
        if self.fingerprint not in (None, network.fingerprint):
            raise InputError(f"{self.encoder}: is not the encoder that the model was trained on; its weights differ")
        return network

    def pinned(self) -> Self:
        """Return the front end with its encoder's fingerprint, so that a model trained on it can refuse any other."""
        return replace(self, fingerprint=self.load().fingerprint)

    def moved_to(self, encoder: str) -> Self:
        """Return the front end that loads the same encoder from elsewhere, and refuses any other."""
        fingerprint = self.fingerprint or (_DEFAULT_FINGERPRINT if self.encoder == _DEFAULT_ENCODER else None)
        if not fingerprint and encoder != self.encoder:  # an older model file names its encoder, with no fingerprint
            try:
                fingerprint = self.load().fingerprint
            except InputError:
                logging.getLogger(__name__).warning(
                    "%s: cannot be checked against the model's own encoder, %s, which is gone", encoder, self.encoder
                )
        return replace(self, encoder=encoder, fingerprint=fingerprint)

    def analyse(self, samples: Array, warp: float = 1.0) -> Array:
        """Return the encoder's frames, interpolated to one for each whole 10 ms. `warp` is ignored."""
        encoder = self.load()
        return interpolate(
            encoder.encode(samples), (np.arange(len(samples) // HOP) + 0.5) * HOP / encoder.layers.stride
        )

    def normalise(self, analysis: Array, normaliser: Normaliser) -> Array:
        """Return the frames unchanged, since the encoder has normalised its own input."""
        return analysis


def interpolate(rows: Array, places: Array) -> Array:
    """Interpolate linearly between rows, at the fractional row numbers in `places`."""
    below, part = places.astype(int), (places % 1).astype(np.float32)[:, None]
    return (1 - part) * rows[below] + part * rows[np.minimum(below + 1, len(rows) - 1)]
