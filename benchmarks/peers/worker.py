"""Measures one peer. `measure.py` describes the arguments and the files written."""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from workload import Workload


def _timed(run: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    return run(), time.perf_counter() - start


def main(engine: str, setting: str, batch: str, threads: str, budget: str, patience: str, data: str, output: str):
    workload = Workload(Path(data))
    # Only the peer being measured is loaded: each brings thread pools and memory of its own.
    peer = importlib.import_module(f"{engine}_peer")
    prepared = peer.prepare(workload, workload.images(int(batch)), setting, int(threads))

    logits, first_seconds = _timed(prepared.run)
    samples = []
    while first_seconds <= float(patience) and (not samples or sum(samples) < float(budget)):
        logits, seconds = _timed(prepared.run)
        samples.append(seconds)

    result = {
        "version": prepared.version,
        "compile_seconds": prepared.compile_seconds,
        "first_seconds": first_seconds,
        "samples": samples,
    }
    logits.tofile(f"{output}.f32")
    Path(f"{output}.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in result.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
