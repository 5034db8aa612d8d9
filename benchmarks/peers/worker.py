"""Measures one peer. `measure.py` describes the arguments and the files written."""

import importlib
import json
import resource
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from workload import Workload


def _timed(run: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return run(), time.perf_counter() - start


def main(
    part: str,
    engine: str,
    setting: str,
    batch: str,
    threads: str,
    budget: str,
    turns: str,
    patience: str,
    data: str,
    output: str,
):
    workload = Workload(Path(data))
    # Only the peer being measured is loaded: each brings thread pools and memory of its own.
    if workload.has_images:
        peer = importlib.import_module(f"{engine}_peer")
        prepare = peer.prepare_gradient if part == "gradient" else peer.prepare
        prepared = prepare(workload, workload.images(int(batch)), setting, int(threads))
    else:
        prepare = getattr(importlib.import_module(f"{engine}_programs"), f"prepare_{part}")
        prepared = prepare(workload, int(batch), setting, int(threads))

    result, first_seconds = _timed(prepared.run)
    samples = []
    for turn in range(1, int(turns) + 1):
        signal.raise_signal(signal.SIGSTOP)
        while first_seconds <= float(patience) and sum(samples) < float(budget) * turn / int(turns):
            del result
            result, seconds = _timed(prepared.run)
            samples.append(seconds)
    signal.raise_signal(signal.SIGSTOP)

    facts = {
        "version": prepared.version,
        "compile_seconds": prepared.compile_seconds,
        "first_seconds": first_seconds,
        "samples": samples,
        "peak_bytes": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    }
    Path(f"{output}.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in facts.items()))
    with open(f"{output}.f32", "wb") as file:
        for array in prepared.arrays(result):
            np.ascontiguousarray(array).tofile(file)


if __name__ == "__main__":
    main(*sys.argv[1:])
