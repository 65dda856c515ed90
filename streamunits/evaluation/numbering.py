"""Turn sequences of words or units into arrays of integers, for compiled loops and for saving."""

from collections.abc import Hashable, Iterable, Sequence, Sized
from itertools import chain, pairwise
from typing import Any

import numpy as np

from streamunits.kernels import Array


def numbered(sequences: Iterable[Iterable[Hashable]]) -> tuple[list[Any], Array]:
    """Return the distinct items in order of first appearance, and the index of every token in that list.

    >>> numbered([["b", "a"], ["b"]])
    (['b', 'a'], array([0, 1, 0]))
    """
    tokens = list(chain.from_iterable(sequences))
    indices = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
    return list(indices), np.fromiter(map(indices.__getitem__, tokens), np.int64, len(tokens))


def offsets(sequences: Iterable[Sized]) -> Array:
    """Return where each sequence starts when they are concatenated, followed by their total length."""
    return np.cumsum([0, *map(len, sequences)], dtype=np.int64)


def split(items: Sequence[Any] | Array, lengths: Array) -> list[Any]:
    """Cut a concatenation back into consecutive slices of the given lengths."""
    return [items[start:end] for start, end in pairwise([0, *np.cumsum(lengths).tolist()])]
