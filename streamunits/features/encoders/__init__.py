"""Load the lower layers of a pretrained speech encoder. Importing this needs the `neural` extra.

For speed, the encoder's matrix products are replaced by ours. That depends on how transformers builds its models, so
pyproject.toml bounds its version. `simulations/benchmarks/libraries.py` measures what the replacement gains.
"""

import hashlib
from functools import cache
from typing import Any, NamedTuple

import torch
import transformers

from streamunits.errors import InputError, require_count
from streamunits.features.encoders.integer_layers import inference
from streamunits.features.encoders.wav2vec import Wav2Vec
from streamunits.features.encoders.whisper import Whisper
from streamunits.kernels import Array


class Encoder(NamedTuple):
    """An encoder's lower layers, and a hash of its weights that tells it from other encoders."""

    layers: Wav2Vec | Whisper
    fingerprint: str

    def encode(self, samples: Array) -> Array:
        """Return the last layer's frames. Frame t is centred on sample t · `layers.stride`."""
        with inference():
            return self.layers(samples).numpy()


@cache
def load_encoder(encoder: str, layer: int) -> Encoder:
    """Load a Hugging Face model, by name or from a folder, and prepare it to run up to this layer."""
    network, fingerprint = load_network(encoder, layer)
    return Encoder(Whisper(network) if is_whisper(network) else Wav2Vec(network), fingerprint)


def load_network(encoder: str, layer: int) -> tuple[Any, str]:
    """Return transformers' own model without the layers above `layer`, and the fingerprint of the whole model."""
    # Loading an encoder without its head is what we want, and transformers would warn of it at length.
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        network = transformers.AutoModel.from_pretrained(encoder, trust_remote_code=False, dtype=torch.float32)
    except (OSError, ValueError) as error:
        raise InputError(f"{encoder}: the encoder cannot be loaded ({str(error).splitlines()[0]})") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    if not (is_whisper(network) or hasattr(getattr(network, "feature_extractor", None), "conv_layers")):
        raise InputError(f"{encoder}: not a speech encoder of the wav2vec 2.0 or Whisper family")
    require_count(f"the layer of {encoder}", layer, 1, len(network.encoder.layers))
    fingerprint, network.encoder.layers = _fingerprint(network), network.encoder.layers[:layer]
    return network.eval(), fingerprint


def is_whisper(network: Any) -> bool:
    """Return whether a transformers model is of the Whisper family."""
    return network.config.model_type == "whisper"


def _fingerprint(network: Any) -> str:
    """Hash the first rows of each linear layer, at half precision, so that a copy in any format has the same hash."""
    layers = (module for module in network.modules() if isinstance(module, torch.nn.Linear))
    rows = sorted(layer.weight[:8].detach().half().numpy().tobytes() for layer in layers)
    return hashlib.sha256(b"".join(rows)).hexdigest()[:16]
