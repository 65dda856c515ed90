"""Support for the compiled inner loops: numba decorators, SIMD vectors and integer matrix products."""

from streamunits.kernels.compilation import IMPOSSIBLE, Array, Item, inlined, kernel, one_blas_thread, ordered_kernel

__all__ = ["IMPOSSIBLE", "Array", "Item", "inlined", "kernel", "one_blas_thread", "ordered_kernel"]
