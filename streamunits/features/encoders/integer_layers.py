"""An encoder's linear layers and convolutions, with their matrix products done in 16-bit integers."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
import torch

from streamunits.kernels.integer_products import as_panels, as_rows, multiply

_own = threading.local()


@contextmanager
def inference() -> Iterator[None]:
    """The products take as many threads as torch was given. Its own would only spin in their way."""
    _own.n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(_own.n_threads)


def round_linear_layers(network: torch.nn.Module) -> None:
    """Make every linear layer a `Product`."""
    for module in network.modules():
        if isinstance(module, torch.nn.Linear):
            vars(module)["forward"] = Product(module.weight, module.bias).linear


class Product:
    """A layer's weights, rounded. It can be called only under `inference`."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None = None) -> None:
        """A convolution's weights are put in order of time, so that its window is one stretch of rows."""
        weight = weight.transpose(1, -1).flatten(1)
        (self.n_out, self.size), self.bias = weight.shape, bias
        self.panels = as_panels(as_rows(weight.detach().numpy().ravel(), self.size, self.size))

    def __call__(self, values: torch.Tensor, step: int) -> torch.Tensor:
        """Multiply the windows that start at every `step` of the values."""
        rows, n_threads = as_rows(values.numpy().ravel(), step, self.size), _own.n_threads
        out = np.empty((len(rows.pairs), len(self.panels.scales)), np.float32)
        cuts = [len(self.panels.pairs) * thread // n_threads for thread in range(n_threads + 1)]
        work = partial(multiply, rows, self.panels, out)
        others = _threads(os.getpid()).map(work, cuts[1:-1], cuts[2:])
        work(*cuts[:2])
        list(others)
        result = torch.from_numpy(out)[: (values.numel() - self.size) // step + 1, : self.n_out]
        return result if self.bias is None else result.add_(self.bias)

    def linear(self, values: torch.Tensor) -> torch.Tensor:
        """Multiply each row."""
        return self(values, self.size).reshape(*values.shape[:-1], -1).contiguous()


@cache
def _threads(_process: int) -> ThreadPoolExecutor:
    """A forked process inherits no threads, so it needs its own."""
    return ThreadPoolExecutor()
