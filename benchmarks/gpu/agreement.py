"""Checks the engines' outputs against one another's."""

import math
from typing import Any

import numpy as np

from catalog import ENGINES
from scheduler import Outcome

# Of the norm of the difference over the norm of the other's output. A weight's change gets more, since rounding flips
# some of the ReLUs and maxima that its gradient passes through: for VGG19's first layer that makes 0.01 in Float32 and
# 0.16 in TF32. Tokens must be equal.
TOLERANCES = {"float32": {"result": 1e-4, "change": 0.05}, "tf32": {"result": 1e-2, "change": 0.4}}


def _distance(output: np.ndarray, other: np.ndarray) -> float:
    if output.shape != other.shape:
        return math.inf
    if output.dtype.kind == "i":
        return float(np.mean(output != other))
    with np.errstate(all="ignore"):
        distance = math.sqrt(np.square(output - other, dtype=float).sum() / np.square(other, dtype=float).sum())
    return math.inf if math.isnan(distance) else distance


def check(outcome: Outcome, row: list[Outcome]) -> dict[str, Any]:
    """Each output's error is its distance from the nearest other framework's, so one wrong engine fails alone."""
    framework = ENGINES[outcome.job.engine].framework
    others = [other.outputs for other in row if other.outputs and ENGINES[other.job.engine].framework != framework]
    if not (others and outcome.outputs):
        return {}
    errors = {name: min(_distance(x, other[name]) for other in others) for name, x in outcome.outputs.items()}
    return {
        "errors": {name: error if math.isfinite(error) else None for name, error in errors.items()},
        "is_wrong": any(error > TOLERANCES[outcome.job.precision][name] for name, error in errors.items()),
    }
