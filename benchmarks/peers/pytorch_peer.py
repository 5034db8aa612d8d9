"""PyTorch: eager on channels-last tensors, or frozen by TorchScript or by Inductor, which pack the weights once."""

import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import nn

from prepared import Prepared
from workload import Layer, Workload


def _with_parameters(module: nn.Module, layer: Layer) -> nn.Module:
    module.weight = nn.Parameter(torch.from_numpy(layer.weight), False)
    module.bias = None if layer.bias is None else nn.Parameter(torch.from_numpy(layer.bias), False)
    return module


class _Residual(nn.Module):
    def __init__(self, layer: Layer):
        super().__init__()
        self.body = network(layer.body)
        self.shortcut = network(layer.shortcut)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.body(x).add_(self.shortcut(x))


def network(layers: Iterable[Layer]) -> nn.Module:
    return nn.Sequential(*map(_module, layers))


def _module(layer: Layer) -> nn.Module:
    return nn.Sequential(_unrectified(layer), nn.ReLU(inplace=True)) if layer.relu else _unrectified(layer)


def _unrectified(layer: Layer) -> nn.Module:
    match layer.kind:
        case "conv":
            outputs, inputs, *window = layer.weight.shape
            return _with_parameters(nn.Conv2d(inputs, outputs, window, layer.stride, layer.pad, device="meta"), layer)
        case "batchnorm":
            return _with_parameters(nn.BatchNorm2d(len(layer.weight), track_running_stats=False), layer)
        case "maxpool":
            return nn.MaxPool2d(layer.window, layer.stride, layer.pad)
        case "mean":
            return nn.AdaptiveAvgPool2d(1)
        case "residual":
            return _Residual(layer)
        case "flatten":
            return nn.Flatten()
        case "dense":
            outputs, inputs = layer.weight.shape
            return _with_parameters(nn.Linear(inputs, outputs, device="meta"), layer)
    raise ValueError(f"unknown layer: {layer.kind}")


def _optimise(model: nn.Module, x: torch.Tensor, setting: str) -> tuple[nn.Module, torch.Tensor]:
    if setting == "torchscript":
        # This moves the network to oneDNN's own blocked layout, whatever the input's is.
        with warnings.catch_warnings(action="ignore"):  # TorchScript is deprecated.
            return torch.jit.optimize_for_inference(torch.jit.script(model)), x
    model, x = model.to(memory_format=torch.channels_last), x.contiguous(memory_format=torch.channels_last)
    if setting == "inductor":
        model = torch.compile(model, options={"freezing": True})
        with torch.inference_mode():
            model(x)  # It compiles only when called, so its compilation time includes one call.
    return model, x


def first_call_seconds(call: Callable) -> float:
    """With an empty cache, or an earlier run would hide Inductor's compilation time."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        start = time.perf_counter()
        call()
        return time.perf_counter() - start


def prepare(workload: Workload, images: np.ndarray, setting: str, threads: int) -> Prepared:
    torch.set_num_threads(threads)
    model = network(workload.layers()).eval()

    x = torch.from_numpy(images)

    def optimise() -> None:
        nonlocal model, x
        model, x = _optimise(model, x, setting)

    compile_seconds = first_call_seconds(optimise)

    @torch.inference_mode()
    def run() -> np.ndarray:
        return model(x).numpy()

    return Prepared(run, compile_seconds, torch.__version__)


def prepare_gradient(workload: Workload, images: np.ndarray, setting: str, threads: int) -> Prepared:
    torch.set_num_threads(threads)
    model = network(workload.layers()).to(memory_format=torch.channels_last).requires_grad_()
    x = torch.from_numpy(images).contiguous(memory_format=torch.channels_last)
    labels = torch.from_numpy(workload.labels(len(images)))

    def loss() -> torch.Tensor:
        return nn.functional.cross_entropy(model(x), labels)

    def run() -> tuple[torch.Tensor, ...]:
        return torch.autograd.grad(loss(), list(model.parameters()))

    compile_seconds = 0.0
    if setting == "inductor":
        loss = torch.compile(loss)
        compile_seconds = first_call_seconds(run)
    return Prepared(run, compile_seconds, torch.__version__, lambda gradients: (g.numpy() for g in gradients))
