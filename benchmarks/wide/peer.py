"""Times one program of the wide benchmark in Numba, NumPy or JAX, and prints the least seconds and the sum of the result.

usage: peer.py KIND NAME ARGUMENTS.safetensors SECONDS
"""

import sys
import time

import numpy as np
from safetensors.numpy import load_file


def numba_call(name, arguments):
    import numba_loops

    return getattr(numba_loops, name), [np.asfortranarray(x) if x.ndim else x.item() for x in arguments]


def jax_call(name, arguments):
    import jax

    jax.config.update("jax_enable_x64", True)
    import jax_arrays

    compiled = jax.jit(getattr(jax_arrays, name))
    # Transposed, a row-major array has Julia's order in memory.
    return lambda *xs: jax.block_until_ready(compiled(*xs)), [jax.device_put(x.T.copy()) for x in arguments]


def numpy_sort_call(_, arguments):
    return np.sort, [x.T.copy() for x in arguments]


def main(kind, name, file, seconds):
    stored = load_file(file)
    peer = numba_call if kind == "loops" else numpy_sort_call if name.startswith("sorted") else jax_call
    call, arguments = peer(name, [stored[key] for key in sorted(stored)])
    own = [x.copy("K") if isinstance(x, np.ndarray) else x for x in arguments]
    result = call(*own)
    total = np.sum(result[0] if isinstance(result, tuple) else result, dtype=np.float64)
    mutates = result is own[0]
    times, deadline = [], time.perf_counter() + float(seconds)
    while len(times) < 5 or time.perf_counter() < deadline:
        for copy, original in zip(own, arguments):
            if mutates and isinstance(copy, np.ndarray):
                copy[...] = original
        start = time.perf_counter()
        call(*own)
        times.append(time.perf_counter() - start)
    print(min(times), total)


if __name__ == "__main__":
    main(*sys.argv[1:])
