"""Encoders of the wav2vec 2.0 family, which take the waveform."""

from functools import partial
from typing import Any

import numpy as np
import torch

from streamunits.features.encoders.integer_layers import Product, round_linear_layers
from streamunits.kernels import Array

_CHUNK = 48  # frames that go through all the convolutions together, few enough to stay in the processor's cache


class Wav2Vec:
    """A wav2vec 2.0, HuBERT or WavLM model, changed in place to use integer products.

    `stride` is the number of samples from one frame to the next, and `span` is the convolutions' receptive field.
    """

    def __init__(self, network: Any) -> None:
        strides, kernels = np.array(network.config.conv_stride), np.array(network.config.conv_kernel)
        self.stride, self.span = int(strides.prod()), int(1 + (kernels - 1) @ np.cumprod([1, *strides[:-1]]))
        if getattr(network.config, "do_stable_layer_norm", False):
            network.encoder.layer_norm = torch.nn.Identity()  # it follows the top layer, and we stop below that
        for module in network.encoder.modules():
            if isinstance(module, torch.nn.Conv1d) and module.bias is not None:
                groups = [Product(weight) for weight in module.weight.chunk(module.groups)]
                vars(module)["forward"] = partial(_convolve_groups, module, groups)
        round_linear_layers(network)
        convolutions = network.feature_extractor.conv_layers
        products = [Product(own.conv.weight, own.conv.bias) for own in convolutions[1:]]
        network.feature_extractor.forward = partial(_convolve, convolutions, products, self.stride, self.span)
        self._network = network

    def __call__(self, samples: Array) -> torch.Tensor:
        """Standardise and pad 16 kHz samples, and return their (frames, features)."""
        standard = (samples - samples.mean()) / (samples.std() + np.float32(1e-12))
        padded = np.pad(standard, (self.span // 2, self.span // 2 + self.stride))
        return self.forward(torch.from_numpy(padded)[None])[0]

    def forward(self, waveform: torch.Tensor) -> torch.Tensor:
        """Run the network on (1, samples), giving (1, frames, features)."""
        return self._network(waveform).last_hidden_state


def _convolve_groups(conv: Any, groups: list[Product], values: torch.Tensor) -> torch.Tensor:
    """Stand in for the `forward` of the grouped convolution that gives the positional embedding."""
    parts = torch.nn.functional.pad(values[0], 2 * conv.padding).chunk(len(groups))
    outputs = [product(part.T, conv.stride[0] * len(part)) for product, part in zip(groups, parts, strict=True)]
    return (torch.cat(outputs, dim=1) + conv.bias).T[None]


def _convolve(layers: Any, products: list[Product], stride: int, span: int, samples: torch.Tensor) -> torch.Tensor:
    """Stand in for the `forward` of the convolutional feature extractor, working on a chunk of frames at a time."""
    first, wave = layers[0].conv, samples[0]
    window = partial(torch.Tensor.unfold, dimension=0, size=first.kernel_size[0], step=first.stride[0])
    weight, bias = first.weight[:, 0], first.bias
    if isinstance(norm := getattr(layers[0], "layer_norm", None), torch.nn.GroupNorm):
        # Group normalisation needs each channel's mean and variance over the whole piece, which no chunk has. They
        # follow from the mean and covariance of the input windows, so it is folded into the first layer's weights.
        windows, exact = window(wave.double()), weight.double()
        variances = (exact @ windows.T.cov(correction=0) * exact).sum(dim=1)
        weight = weight * (norm.weight / (variances + norm.eps).sqrt()).float()[:, None]
        bias = norm.bias - weight @ windows.mean(dim=0).float()
    chunks = []
    for start in range(0, len(wave) - span + 1, _CHUNK * stride):
        hidden = torch.nn.functional.linear(window(wave[start : start + (_CHUNK - 1) * stride + span]), weight, bias)
        for layer, product in zip(layers, [None, *products], strict=True):
            hidden = product(hidden, layer.conv.stride[0] * hidden.shape[1]) if product else hidden
            if isinstance(norm := getattr(layer, "layer_norm", None), torch.nn.LayerNorm):
                hidden = norm(hidden)
            hidden = layer.activation(hidden)
        chunks.append(hidden)
    return torch.cat(chunks).T[None]
