"""A middle layer of a pretrained speech encoder, as features. Every frame sees the whole of its piece."""

import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from streamunits.audio import HOP
from streamunits.errors import InputError, require_count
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
        with _LOADING:
            return _truncated_encoder(self.encoder, self.layer)

    def analyse(self, samples: Array, warp: float = 1.0) -> Array:
        network = self.load()
        import torch

        strides, kernels = np.array(network.config.conv_stride), np.array(network.config.conv_kernel)
        stride, span = strides.prod(), 1 + (kernels - 1) @ np.cumprod([1, *strides[:-1]])
        standard = (samples - samples.mean()) / (samples.std() + np.float32(1e-12))
        # Padded so that the encoder's frame t is centred on sample t · stride.
        padded = np.pad(standard, (span // 2, span // 2 + stride))
        with torch.inference_mode():
            hidden = network(torch.from_numpy(padded)[None].to(network.dtype)).last_hidden_state[0].float().numpy()
        return interpolate(hidden, (np.arange(len(samples) // HOP) + 0.5) * HOP / stride)

    def normalise(self, analysis: Array, normaliser: Normaliser) -> Array:
        return analysis


def interpolate(rows: Array, places: Array) -> Array:
    """Return the rows at fractional places."""
    below, part = places.astype(int), (places % 1).astype(np.float32)[:, None]
    return (1 - part) * rows[below] + part * rows[np.minimum(below + 1, len(rows) - 1)]


@cache
def _truncated_encoder(encoder: str, layer: int) -> Any:
    try:
        import torch
        import transformers
    except ImportError as error:
        raise InputError("neural features need the extra: install streamunits[neural]") from error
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
    if not hasattr(network.config, "conv_stride"):
        raise InputError(f"{encoder}: not a speech encoder of the wav2vec 2.0 family")
    require_count(f"the layer of {encoder}", layer, 1, len(network.encoder.layers))
    network.encoder.layers = network.encoder.layers[:layer]
    if getattr(network.config, "do_stable_layer_norm", False):
        network.encoder.layer_norm = torch.nn.Identity()  # it belongs after the last layer only
    # Half precision more than doubles the speed, but only where the processor does it natively.
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return network.to(torch.bfloat16 if native else torch.float32).eval()
