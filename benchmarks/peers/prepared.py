"""What each peer's `prepare(workload, images, setting, threads)` returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Prepared:
    run: Callable[[], np.ndarray]  # From images on the host to logits on the host.
    compile_seconds: float
    version: str
