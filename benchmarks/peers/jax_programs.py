"""The workloads that are not networks of images, in JAX. `julia/parts` says what each does."""

import time
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import jax_gpt2
from prepared import Prepared
from workload import Workload

jax.config.update("jax_platforms", "cpu")


def _compile(function: Callable, *arguments, **options) -> tuple[Callable, float]:
    start = time.perf_counter()
    return jax.jit(function, **options).lower(*arguments).compile(), time.perf_counter() - start


def prepare_gpt2(workload: Workload, count: int, setting: str, threads: int) -> Prepared:
    weights = jax.device_put(workload.arrays())
    generate = partial(jax_gpt2.generate, count=count, depth=workload.size("depth"), heads=workload.size("heads"))
    first = np.int32(workload.size("first"))
    compiled, seconds = _compile(generate, weights, first)
    return Prepared(lambda: np.asarray(compiled(weights, first), np.float32), seconds, jax.__version__)


def _surprise(model: dict, passages: jax.Array) -> jax.Array:
    def advance(state: tuple, gates: jax.Array) -> tuple:
        hidden, cell = state
        take, keep, candidate, show = jnp.split(gates + hidden @ model["recurrent"].T, 4, axis=1)
        cell = jax.nn.sigmoid(take) * jnp.tanh(candidate) + jax.nn.sigmoid(keep) * cell
        hidden = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return (hidden, cell), hidden

    alphabet, hidden = model["output"].shape
    tokens, blank = jax.nn.one_hot(passages, alphabet), jnp.zeros((passages.shape[1], hidden))
    _, states = lax.scan(advance, (blank, blank), tokens[:-1] @ model["input"].T + model["gate_bias"])
    return -(jax.nn.log_softmax(states @ model["output"].T + model["output_bias"]) * tokens[1:]).sum(2).mean()


def _learn(state: tuple, passages: jax.Array) -> tuple[tuple, jax.Array]:
    model, means, squares, step = state
    loss, gradient = jax.value_and_grad(_surprise)(model, passages)
    size = 0.01 / (1 + step / 1000) * jnp.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradient)
    squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g**2, squares, gradient)
    model = jax.tree.map(lambda p, m, v: p - size * m / (jnp.sqrt(v) + 1e-8), model, means, squares)
    return (model, means, squares, step + 1), loss


def prepare_lstm(workload: Workload, batch: int, setting: str, threads: int) -> Prepared:
    model, losses = workload.arrays(), []
    passages = model.pop("passages").astype(np.int32)
    state = jax.device_put((model, *(jax.tree.map(np.zeros_like, model) for _ in range(2)), np.float32(1)))
    compiled, seconds = _compile(_learn, state, passages, donate_argnums=0)

    def run() -> np.ndarray:
        nonlocal state
        state, loss = compiled(state, passages)
        losses.append(float(loss))
        return np.array(losses[:2], np.float32)

    return Prepared(run, seconds, jax.__version__)


def prepare_calls(workload: Workload, calls: int, setting: str, threads: int) -> Prepared:
    arrays = jax.device_put(workload.arrays())
    x, y, function = arrays["x"], arrays["y"], jax.jit(lambda x, y: x * y + 1)
    start = time.perf_counter()
    function(x, y)
    seconds = time.perf_counter() - start

    def run() -> np.ndarray:
        for _ in range(calls - 1):
            function(x, y)
        return np.asarray(function(x, y))

    return Prepared(run, seconds, jax.__version__)
