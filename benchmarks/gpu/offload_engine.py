"""Offload, through its tool."""

import math
import shutil
import time
from typing import Any

import numpy as np

from catalog import WORKLOADS, Job
from inputs import Inputs
from ready import LEAST_RUNS, Ready
from tool import call_tool


def _runs(seconds: float, estimate: float) -> int:
    """The estimate comes from a shared GPU and can be far too long, so 20 runs may take four times the `seconds`."""
    return max(LEAST_RUNS, math.ceil(seconds / estimate), min(20, int(4 * seconds / estimate)))


def prepare(job: Job, inputs: Inputs) -> Ready:
    words = ["--device", job.device]
    for i, (name, array) in enumerate(inputs.items()):
        np.save(job.file(f"input{i}.npy"), array)
        words.append(f"{name}={job.file(f'input{i}.npy')}")

    start = time.monotonic()
    first = call_tool(job, "bench", *words, "--runs", 2)
    end = time.monotonic()

    outputs, name = job.file("outputs"), WORKLOADS[job.workload].watched
    call_tool(job, "run", *words, "-o", f"{outputs}/")
    result, watched = np.load(outputs / "result.npy"), np.load(outputs / f"{name}.npy") if name else None
    shutil.rmtree(outputs)

    def measure() -> dict[str, Any]:
        timing = call_tool(job, "bench", *words, "--runs", _runs(job.seconds, first["min_seconds"]))
        return {key: timing[key] for key in ("median_seconds", "min_seconds", "runs", "from_cache", "kind")}

    return Ready(result, watched, first["compile_seconds"], (start, end), measure)
