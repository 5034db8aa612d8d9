"""Turns a saved program's arguments into the layers and arrays that the peers take."""

import re
from collections.abc import Iterator

import numpy as np

from inputs import Inputs
from workload import Layer


def _count(inputs: Inputs, vector: str) -> int:
    return max(int(found[1]) for name in inputs if (found := re.match(rf"{vector}\[(\d+)\]", name)))


def _is_vgg(inputs: Inputs) -> bool:
    return "model.layers[1].weight" in inputs


def _vgg(inputs: Inputs) -> Iterator[Layer]:
    count = _count(inputs, "model.layers")
    for i in range(1, count + 1):
        fields = ("weight", "bias", "pad", "window[1]")
        weight, bias, pad, window = (inputs.get(f"model.layers[{i}].{field}") for field in fields)
        if window is not None:
            yield Layer("maxpool", window=int(window), stride=int(window))
        elif weight is None:
            yield Layer("flatten")
        elif weight.ndim == 4:
            yield Layer("conv", np.ascontiguousarray(weight[::-1, ::-1].T), bias, relu=True, pad=int(pad))
        else:
            yield Layer("dense", weight, bias, relu=i < count)


def _resnet_conv(inputs: Inputs, name: str, relu: bool) -> tuple[Layer, ...]:
    if f"{name}.weight" not in inputs:
        return ()
    weight, bias = inputs[f"{name}.weight"], inputs[f"{name}.bias"]
    geometry = {"pad": len(weight) // 2, "stride": int(inputs[f"{name}.stride"])}
    if f"{name}.scale" not in inputs:
        return (Layer("conv", weight.T, bias, relu, **geometry),)
    return Layer("conv", weight.T, **geometry), Layer("batchnorm", inputs[f"{name}.scale"], bias, relu)


def _resnet(inputs: Inputs) -> Iterator[Layer]:
    yield from _resnet_conv(inputs, "model.stem", True)
    yield Layer("maxpool", window=3, stride=2, pad=1)
    for i in range(1, _count(inputs, "model.blocks") + 1):
        narrow, middle, widen, shortcut = (
            _resnet_conv(inputs, f"model.blocks[{i}].{part}", relu=part in ("narrow", "middle"))
            for part in ("narrow", "middle", "widen", "shortcut")
        )
        yield Layer("residual", body=narrow + middle + widen, shortcut=shortcut, relu=True)
    yield from (Layer("mean"), Layer("flatten"), Layer("dense", inputs["model.weight"].T, inputs["model.bias"]))


def classifier_layers(inputs: Inputs) -> Iterator[Layer]:
    return _vgg(inputs) if _is_vgg(inputs) else _resnet(inputs)


def julia_filters(inputs: Inputs, filters: np.ndarray) -> np.ndarray:
    """From a peer's OIHW. The peers cross-correlate, and Julia's VGG convolves."""
    return filters.T[::-1, ::-1] if _is_vgg(inputs) else filters.T


def gpt2_arrays(inputs: Inputs) -> dict[str, np.ndarray]:
    arrays = {}
    for name, array in inputs.items():
        if array.dtype == np.float32:
            short = re.sub(r"blocks\[(\d+)\]", lambda found: str(int(found[1]) - 1), name.removeprefix("model."))
            is_table = short in ("embeddings", "positions")
            arrays[short.replace(".scale", ".weight")] = np.ascontiguousarray(array.T if is_table else array)
    return arrays


def gpt2_sizes(inputs: Inputs) -> dict[str, int]:
    return {"depth": _count(inputs, "model.blocks"), "heads": int(inputs["model.heads"])}
