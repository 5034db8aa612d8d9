"""What an engine's `prepare` returns, and how a peer gets there."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

WARM_UP_SECONDS = 0.1
LEAST_RUNS = 3


@dataclass(frozen=True)
class Ready:
    result: np.ndarray  # of the first run, with Julia's indices
    watched: np.ndarray | None  # a training step's watched weight after that run
    compile_seconds: float
    compile_span: tuple[float, float]  # two readings of `time.monotonic` between which it compiled
    measure: Callable[[], dict[str, Any]]  # gives at least `median_seconds` and `runs`


@dataclass(frozen=True)
class Step:
    """A peer's workload, with its inputs on the device."""

    run: Callable[[], Any]  # It may return before the device is done.
    read: Callable[[Any], np.ndarray]  # from what `run` gives to Julia's result
    read_watched: Callable[[], np.ndarray | None] = lambda: None


def _samples(run: Callable[[], Any], seconds: float, least: int) -> list[float]:
    samples, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(samples) < least:
        run()
        samples.append(time.perf_counter() - start)
    return samples


def make_ready(step: Step, wait: Callable[[Any], Any], seconds: float, version: str) -> Ready:
    """The first call compiles. `wait` returns its argument once the device is done."""

    def run() -> Any:
        return wait(step.run())

    def measure() -> dict[str, Any]:
        _samples(run, WARM_UP_SECONDS, 1)
        samples = _samples(run, seconds, LEAST_RUNS)
        return {"median_seconds": statistics.median(samples), "min_seconds": min(samples), "runs": len(samples),
                "version": version}

    start = time.monotonic()
    first = run()
    end = time.monotonic()
    ready = Ready(step.read(first), step.read_watched(), end - start, (start, end), measure)
    del first
    _samples(run, 0, 2)  # CUDA graphs are recorded on a later call than the first.
    return ready
