"""Numba kernels. Importing any module here loads Numba, so callers import them late."""
