"""The C step core and the Cython kernels. Internal: use `rbfedge.runtime` and `rbfedge.trainer`."""
