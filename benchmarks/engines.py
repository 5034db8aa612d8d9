"""The engines that the benchmark compares."""

from __future__ import annotations  # `run` loads this file under any Python.

from dataclasses import dataclass


@dataclass(frozen=True)
class Engine:
    name: str
    label: str
    is_peer: bool  # Peers run in Python, the rest in Julia.
    settings: tuple[str, ...] = ("default",)  # Where the best one depends on the machine, each is measured.
    gradient_settings: tuple[str, ...] = ()  # The same for the gradient, which an engine without any is left out of.
    reads_onnx: bool = False


OFFLOAD = Engine("offload", "Offload", is_peer=False, gradient_settings=("default",))
PYTORCH = Engine(
    "pytorch",
    "PyTorch",
    is_peer=True,
    settings=("eager", "torchscript", "inductor"),
    gradient_settings=("eager", "inductor"),
)

# Native Julia is last because the last engine that ran is the reference for the others' logits.
ENGINES = (
    OFFLOAD,
    Engine("xla", "XLA alone", is_peer=False),
    Engine("jax", "JAX", is_peer=True, gradient_settings=("default",)),
    PYTORCH,
    Engine("onnxruntime", "ONNX Runtime", is_peer=True, reads_onnx=True),
    Engine("openvino", "OpenVINO", is_peer=True, reads_onnx=True),
    Engine("native", "Native Julia", is_peer=False),
)
