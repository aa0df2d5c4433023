"""Models as arrays: the lowering and the kernels, and what is computed with them."""
