"""Prints the least seconds that JAX takes for a Fourier transform.

usage: peer.py ELEMENT_TYPE TRANSFORMED_DIMENSIONS CALLS SIZE...
"""

import sys
import timeit

import jax
import numpy as np

TYPES = {"Float32": np.float32, "Float64": np.float64, "ComplexF32": np.complex64, "ComplexF64": np.complex128}


def main(element, count, calls, *sizes):
    jax.config.update("jax_enable_x64", True)
    signal = jax.device_put(np.random.randn(*map(int, reversed(sizes))).astype(TYPES[element]))
    transform = jax.numpy.fft.fftn if element.startswith("Complex") else jax.numpy.fft.rfftn
    compiled = jax.jit(lambda x: transform(x, axes=range(-int(count), 0)))
    print(min(timeit.repeat(lambda: compiled(signal).block_until_ready(), number=1, repeat=int(calls))))


if __name__ == "__main__":
    main(*sys.argv[1:])
