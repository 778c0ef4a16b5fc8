"""SIMD instructions for Numba kernels, on AVX-512, AVX2 or any other processor."""
