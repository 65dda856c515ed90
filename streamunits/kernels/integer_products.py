"""Matrix products in 16-bit integers, which processors multiply twice as fast as float32.

Each vector is scaled to a Euclidean norm just under 2¹⁵, so by the Cauchy–Schwarz inequality no sum overflows 32 bits.
The quantisation error of a dot product is about 10⁻⁵ times the product of the two norms, and is the same on any number
of threads.
"""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, inlined, kernel
from streamunits.kernels.simd import LANES, add_pair_products, as_floats, load, spread, store

BLOCK = 6  # the rows whose sums stay in registers
_QUANTISED_NORM = 32_600.0


class Vectors(NamedTuple):
    """Quantised vectors. Vector i is `scales[i]` times its integers. Zero vectors pad the last block or panel."""

    pairs: Array  # int32, each holding two of the integers
    scales: Array


@kernel
def as_rows(values: Array, step: int, size: int) -> Vectors:
    """Quantise the vectors of length `size` that start at every `step` values of a flat float32 array."""
    n_rows = (len(values) - size) // step + 1
    pairs = np.empty((-(-n_rows // BLOCK) * BLOCK, (size + 1) // 2), np.int32)
    scales, integers = np.zeros(len(pairs), np.float32), pairs.view(np.int16)
    for row in range(len(pairs)):
        source, target, squares = values[row * step : row * step + size * (row < n_rows)], integers[row], np.float32(0)
        for i in range(len(source)):
            squares += source[i] * source[i]
        scales[row] = np.sqrt(squares) / _QUANTISED_NORM + 1e-20
        factor = np.float32(1) / scales[row]
        for i in range(len(source)):
            target[i] = np.int32(np.rint(source[i] * factor))
        for i in range(len(source), len(target)):
            target[i] = 0
    return Vectors(pairs, scales)


@kernel
def as_panels(rows: Vectors) -> Vectors:
    """Interleave the vectors in panels of `LANES`, so that one SIMD load reads the same position of all of them."""
    n_rows, width = rows.pairs.shape
    pairs = np.zeros((-(-n_rows // LANES), width, LANES), np.int32)
    scales = np.zeros(len(pairs) * LANES, np.float32)
    for row in range(n_rows):
        scales[row] = rows.scales[row]
        for i in range(width):
            pairs[row // LANES, i, row % LANES] = rows.pairs[row, i]
    return Vectors(pairs, scales)


@inlined
def multiply_block(rows: Vectors, row: int, panels: Vectors, panel: int, out: Array, start: int, step: int) -> None:
    """Put the products of `BLOCK` rows with one panel into `out`, at every `step` from the flat index `start`."""
    pairs, width, first = rows.pairs, np.uint64(rows.pairs.shape[1]), np.uint64(row)
    a = b = c = d = e = f = spread(np.int32(0))
    for i in range(width):
        column = load(panels.pairs, (np.uint64(panel) * width + i) * np.uint64(LANES))
        a = add_pair_products(a, spread(pairs[first, i]), column)
        b = add_pair_products(b, spread(pairs[first + np.uint64(1), i]), column)
        c = add_pair_products(c, spread(pairs[first + np.uint64(2), i]), column)
        d = add_pair_products(d, spread(pairs[first + np.uint64(3), i]), column)
        e = add_pair_products(e, spread(pairs[first + np.uint64(4), i]), column)
        f = add_pair_products(f, spread(pairs[first + np.uint64(5), i]), column)
    for place, sums in enumerate((a, b, c, d, e, f)):
        store(
            out, start + place * step, as_floats(sums) * load(panels.scales, panel * LANES) * rows.scales[row + place]
        )


@kernel
def multiply(rows: Vectors, panels: Vectors, out: Array, first: int, last: int) -> None:
    """Fill the columns of `out` that belong to the panels from `first` to `last`."""
    n_rows, step = len(rows.pairs), out.shape[1]
    size = BLOCK * max(1, 16_000 // rows.pairs.shape[1])  # this many rows fit in the cache
    for top in range(0, n_rows, size):
        for panel in range(first, last):
            for row in range(top, min(top + size, n_rows), BLOCK):
                multiply_block(rows, row, panels, panel, out, row * step + panel * LANES, step)
