"""A neural front end whose features are kept in a study's cache."""

import hashlib
from dataclasses import dataclass

from streamunits.features import Neural
from streamunits.kernels import Array
from streamunits.studies.cache import Cache


@dataclass(frozen=True)
class CachedNeural(Neural):
    """Runs the encoder once for each piece, on one thread, so that all trials and workers get the same features."""

    cache: Cache | None = None

    def load(self) -> object:
        """Do nothing yet. The encoder is loaded only if some piece is not in the cache."""
        return None

    def analyse(self, samples: Array, warp: float = 1.0) -> Array:
        """Return the encoder's features for these samples, from the cache if it has them."""

        def encode() -> Array:
            encoder = Neural(self.encoder, self.layer, self.fingerprint)
            encoder.load()
            import torch

            torch.set_num_threads(1)
            return encoder.analyse(samples)

        key = (self.encoder, self.layer, hashlib.sha256(samples.tobytes()).hexdigest())
        return self.cache.get("features", key, encode) if self.cache else encode()
