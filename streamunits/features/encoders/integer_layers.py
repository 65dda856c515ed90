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

_caller = threading.local()  # `n_threads` is how many threads the products may use


@contextmanager
def inference() -> Iterator[None]:
    """Run without gradients, and give torch's number of threads to the integer products.

    torch itself gets one thread meanwhile, because its idle threads would busy-wait on the cores that the products use.
    """
    _caller.n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(_caller.n_threads)


def round_linear_layers(network: torch.nn.Module) -> None:
    """Replace the `forward` of every linear layer with a `Product` of its weights."""
    for module in network.modules():
        if isinstance(module, torch.nn.Linear):
            vars(module)["forward"] = Product(module.weight, module.bias).linear


class Product:
    """A linear layer or a 1-D convolution, with its weights rounded to 16-bit integers. Call it under `inference`."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None = None) -> None:
        # A convolution's weights become (out, time × in). Each window of a (time, in) input is then one contiguous
        # slice, so the convolution is a matrix product.
        weight = weight.transpose(1, -1).flatten(1)
        (self.n_out, self.size), self.bias = weight.shape, bias
        self.panels = as_panels(as_rows(weight.detach().numpy().ravel(), self.size, self.size))

    def __call__(self, values: torch.Tensor, step: int) -> torch.Tensor:
        """Apply the weights to the windows that start at every `step` of the flattened values: (windows, out)."""
        rows, n_threads = as_rows(values.numpy().ravel(), step, self.size), _caller.n_threads
        out = np.empty((len(rows.pairs), len(self.panels.scales)), np.float32)
        cuts = [len(self.panels.pairs) * thread // n_threads for thread in range(n_threads + 1)]
        work = partial(multiply, rows, self.panels, out)
        others = _threads(os.getpid()).map(work, cuts[1:-1], cuts[2:])
        work(*cuts[:2])
        list(others)
        result = torch.from_numpy(out)[: (values.numel() - self.size) // step + 1, : self.n_out]
        return result if self.bias is None else result.add_(self.bias)

    def linear(self, values: torch.Tensor) -> torch.Tensor:
        """Apply the weights along the last axis, as `torch.nn.Linear` does."""
        return self(values, self.size).reshape(*values.shape[:-1], -1).contiguous()


@cache
def _threads(_process: int) -> ThreadPoolExecutor:
    """Return one pool for each process id, because a forked process does not inherit its parent's threads."""
    return ThreadPoolExecutor()
