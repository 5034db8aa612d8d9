"""The workloads besides VGG19. Each has a file of its name in `julia/parts`."""

from __future__ import annotations  # `run` loads this file under any Python.

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    name: str
    title: str  # With {} for the size.
    sizes: tuple[int, ...]
    settings: dict[str, tuple[str, ...]]  # By the name of each engine that takes part.
    tolerance: float = 1e-4  # Of the largest element of the result.


_DEFAULT = ("default",)
_XLA = {"offload": _DEFAULT, "xla": _DEFAULT, "jax": _DEFAULT}

CASES = (
    Case(
        "resnet50",
        "ResNet-50, batch {}",
        (1, 16),
        _XLA | {"pytorch": ("eager", "torchscript", "inductor"), "onnxruntime": _DEFAULT, "openvino": _DEFAULT},
    ),
    Case("gpt2", "GPT-2, {} tokens", (64,), _XLA | {"pytorch": ("eager", "inductor")}, tolerance=0),
    Case("lstm", "LSTM training step, batch {}", (32,), _XLA | {"pytorch": ("eager",)}),
    Case("calls", "{} calls on small arrays", (10000,), {"offload": _DEFAULT, "jax": _DEFAULT}, tolerance=0),
)
