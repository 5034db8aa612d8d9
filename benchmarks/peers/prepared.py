"""What each of a peer's `prepare` functions returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Prepared:
    run: Callable[[], Any]  # From images on the host to logits on the host, or to finished gradients wherever they are.
    compile_seconds: float
    version: str
    arrays: Callable[[Any], Iterable[np.ndarray]] = lambda logits: [logits]  # A result in the workload's layout.
