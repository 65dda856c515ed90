"""Whisper's encoder, run on a piece's own length in place of the 30 s to which Whisper pads everything."""

from typing import Any

import numpy as np
import torch
import transformers

from streamunits.audio import RATE
from streamunits.features.encoders.integer_layers import Product, round_linear_layers
from streamunits.kernels import Array

_LEVEL = 0.05  # the root mean square that every piece is given, so that gain does not matter
_TAIL = RATE // 2  # samples of silence to append, because Whisper was trained on audio padded with silence
_LONGEST = 20 * RATE  # longer audio is encoded in parts


class Whisper:
    """The encoder of a Whisper model, changed in place to use integer products.

    `stride` is the number of samples from one frame to the next.
    """

    stride = 320

    def __init__(self, network: Any) -> None:
        self._encoder = encoder = network.encoder
        self._spectra = transformers.WhisperFeatureExtractor(network.config.num_mel_bins)
        self._convolutions = [(Product(own.weight, own.bias), own.stride[0]) for own in (encoder.conv1, encoder.conv2)]
        round_linear_layers(encoder)

    def __call__(self, samples: Array) -> torch.Tensor:
        """Set the level of 16 kHz samples, and return their (frames, features)."""
        samples = (samples - samples.mean()) * np.float32(_LEVEL / (samples.std() + 1e-12))
        n_parts, n_frames = len(samples) // _LONGEST + 1, len(samples) // self.stride + 1
        size = -(-n_frames // n_parts)
        parts = np.split(samples, self.stride * size * np.arange(1, n_parts))
        return torch.cat([self._encode(part)[:size] for part in parts])

    def _encode(self, samples: Array) -> torch.Tensor:
        spectra = self._spectra(np.pad(samples, (0, _TAIL)), sampling_rate=RATE, padding="longest", return_tensors="pt")
        hidden = self.forward(spectra.input_features)[0]
        # The few frames that act as attention sinks have ten times the norm of the others. Whisper's next layer would
        # begin by normalising them too.
        return torch.nn.functional.layer_norm(hidden, hidden.shape[-1:])

    def forward(self, spectra: torch.Tensor) -> torch.Tensor:
        """Run the network on (1, mel bands, time), giving (1, frames, features)."""
        hidden = spectra[0].T
        for product, step in self._convolutions:
            padded = torch.nn.functional.pad(hidden, (0, 0, 1, 1))
            hidden = torch.nn.functional.gelu(product(padded, step * hidden.shape[1]))
        return run_transformer_layers(self._encoder, hidden[None])


def run_transformer_layers(encoder: Any, hidden: torch.Tensor) -> torch.Tensor:
    """Add the positional embedding to (1, frames, features), and run the layers. The encoder itself takes only 30 s."""
    hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
    for layer in encoder.layers:
        attended = hidden + layer.self_attn(layer.self_attn_layer_norm(hidden))[0]
        hidden = attended + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(attended))))
    return hidden
