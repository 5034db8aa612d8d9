"""JAX: one jitted function, on the channels-last layout that XLA's CPU convolution works in."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import jax
import numpy as np
from jax import lax

from prepared import Prepared
from workload import Layer, Workload


def _parameters(layer: Layer) -> tuple:
    if layer.kind == "residual":
        return list(map(_parameters, layer.body)), list(map(_parameters, layer.shortcut))
    if layer.weight is None:
        return ()
    weight = layer.weight.transpose(2, 3, 1, 0) if layer.kind == "conv" else layer.weight.T
    return jax.device_put((np.ascontiguousarray(weight), layer.bias))


def _apply(layer: Layer, parameters: tuple, x: jax.Array) -> jax.Array:
    match layer.kind, parameters:
        case "conv", (weight, bias):
            padding, layouts = [(layer.pad, layer.pad)] * 2, ("NHWC", "HWIO", "NHWC")
            y = lax.conv_general_dilated(x, weight, [layer.stride] * 2, padding, dimension_numbers=layouts)
            return y if bias is None else y + bias
        case "batchnorm", (weight, bias):
            return jax.nn.standardize(x, (0, 1, 2), epsilon=1e-5) * weight + bias
        case "maxpool", ():
            window, strides = (1, layer.window, layer.window, 1), (1, layer.stride, layer.stride, 1)
            return lax.reduce_window(x, -np.inf, lax.max, window, strides, [(0, 0), *[(layer.pad,) * 2] * 2, (0, 0)])
        case "mean", ():
            return x.mean((1, 2), keepdims=True)
        case "residual", (body, shortcut):
            return _chain(layer.body, body, x) + _chain(layer.shortcut, shortcut, x)
        case "flatten", ():
            return x.transpose(0, 3, 1, 2).reshape(len(x), -1)
        case "dense", (weight, bias):
            return x @ weight + bias
    raise ValueError(f"unknown layer: {layer.kind}")


def _chain(layers: Iterable[Layer], parameters: list[tuple], x: jax.Array) -> jax.Array:
    for layer, arrays in zip(layers, parameters):
        x = _apply(layer, arrays, x)
        x = jax.nn.relu(x) if layer.relu else x
    return x


def load_network(source: Iterable[Layer], images: np.ndarray) -> tuple[Callable, list[tuple], np.ndarray]:
    """The network as a function of its parameters and the images, and those two."""
    layers, parameters = [], []
    for layer in source:
        parameters.append(_parameters(layer))
        layers.append(replace(layer, weight=None, bias=None))

    return partial(_chain, layers), parameters, np.ascontiguousarray(images.transpose(0, 2, 3, 1))


def _load(workload: Workload, images: np.ndarray) -> tuple[Callable, list[tuple], np.ndarray]:
    # XLA has no option for the thread count: it sizes its pool by the cores that the process may use.
    jax.config.update("jax_platforms", "cpu")
    return load_network(workload.layers(), images)


def _in_workload_layout(parameters: list[tuple]) -> Iterator[np.ndarray]:
    for array in map(np.asarray, jax.tree.leaves(parameters)):
        yield array.transpose(3, 2, 0, 1) if array.ndim == 4 else array.T


def prepare(workload: Workload, images: np.ndarray, setting: str, threads: int) -> Prepared:
    network, parameters, x = _load(workload, images)
    start = time.perf_counter()
    compiled = jax.jit(network).lower(parameters, x).compile()
    return Prepared(lambda: np.asarray(compiled(parameters, x)), time.perf_counter() - start, jax.__version__)


def prepare_gradient(workload: Workload, images: np.ndarray, setting: str, threads: int) -> Prepared:
    network, parameters, x = _load(workload, images)
    labels = workload.labels(len(images))

    def loss(parameters: list[tuple], x: jax.Array) -> jax.Array:
        return -jax.nn.log_softmax(network(parameters, x))[np.arange(len(x)), labels].mean()

    def run() -> list[tuple]:
        return jax.block_until_ready(compiled(parameters, x))[1]

    start = time.perf_counter()
    compiled = jax.jit(jax.value_and_grad(loss)).lower(parameters, x).compile()
    return Prepared(run, time.perf_counter() - start, jax.__version__, _in_workload_layout)
