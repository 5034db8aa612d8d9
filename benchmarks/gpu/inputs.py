"""Draws a saved program's arguments from a seed. They have Julia's names, indices and memory order."""

import math

import numpy as np

from catalog import Job
from tool import call_tool

# With it, each generated token's logit leads the next by 0.7% of their deviation or more, which TF32 should keep.
SEED = 10

Inputs = dict[str, np.ndarray]


def _mean_and_deviation(name: str, size: list[int]) -> tuple[float, float]:
    match name.rpartition(".")[2]:
        case "weight" if len(size) == 4:
            return 0, math.sqrt(2 / math.prod(size[:3]))
        case "weight":
            return 0, math.sqrt(1 / size[1])
        case "scale":
            # Residual branches start small, as is usual. Otherwise ResNet's gradient is too ill-conditioned to compare.
            return (0.1, 0.01) if name.endswith("widen.scale") else (1, 0.1)
        case "bias":
            return 0, 0.02
        case "embeddings":
            return 0, 0.05  # far less than the positions', or generation would repeat one token
        case "rho":
            return 28, 5
    return 0, 1


def _floats(rng: np.random.Generator, name: str, size: list[int]) -> np.ndarray:
    """They are uniform, which is several times as fast to draw as normal."""
    mean, deviation = _mean_and_deviation(name, size)
    values = rng.random(size[::-1], np.float32)
    values *= math.sqrt(12) * deviation
    values += mean - math.sqrt(3) * deviation
    return values.T


def _classes(sizes: dict[str, list[int]]) -> int:
    """How many tokens or labels the model tells apart."""
    if "model.embeddings" in sizes:
        return sizes["model.embeddings"][1]
    return [size for name, size in sizes.items() if name.endswith(".bias")][-1][0]


def draw_inputs(job: Job) -> Inputs:
    """Integers that the program is specialised for, such as strides, have their fixed values."""
    arguments = call_tool(job, "inspect")["arguments"]
    sizes = {argument["name"]: argument["size"] for argument in arguments}
    rng, inputs = np.random.default_rng(SEED), {}
    for argument in arguments:
        name, size = argument["name"], argument["size"]
        if "fixed" in argument:
            inputs[name] = np.array(int(argument["fixed"]))
        elif argument["type"] == "Float32":
            inputs[name] = _floats(rng, name, size)
        else:
            inputs[name] = rng.integers(1, _classes(sizes) + 1, size[::-1]).T
    return inputs
