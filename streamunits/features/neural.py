"""A middle layer of a pretrained speech encoder, as features. Every frame sees the whole of its piece."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamunits.audio import HOP
from streamunits.errors import InputError
from streamunits.features.front_end import FrontEnd
from streamunits.features.normaliser import Normaliser
from streamunits.numerics import Array

_LOADING = threading.Lock()


@dataclass(frozen=True)
class Neural(FrontEnd):
    """`encoder` is a Hugging Face name or a folder, holding a model of the wav2vec 2.0 family."""

    name = "neural"
    reach = 0
    acoustic = False

    encoder: str = "facebook/wav2vec2-base-960h"
    layer: int = 8

    def load(self) -> Any:
        try:
            from streamunits.features.encoder import load_encoder
        except ImportError as error:
            raise InputError("neural features need the extra: install streamunits[neural]") from error
        with _LOADING:
            return load_encoder(self.encoder, self.layer)

    def analyse(self, samples: Array, warp: float = 1.0) -> Array:
        network = self.load()
        from streamunits.features.encoder import encode, reach

        stride, span = reach(network.config)
        standard = (samples - samples.mean()) / (samples.std() + np.float32(1e-12))
        # Padded so that the encoder's frame t is centred on sample t · stride.
        padded = np.pad(standard, (span // 2, span // 2 + stride))
        return interpolate(encode(network, padded), (np.arange(len(samples) // HOP) + 0.5) * HOP / stride)

    def normalise(self, analysis: Array, normaliser: Normaliser) -> Array:
        return analysis


def interpolate(rows: Array, places: Array) -> Array:
    """Return the rows at fractional places."""
    below, part = places.astype(int), (places % 1).astype(np.float32)[:, None]
    return (1 - part) * rows[below] + part * rows[np.minimum(below + 1, len(rows) - 1)]
