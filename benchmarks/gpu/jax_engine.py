"""JAX: each workload is one jitted function."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import jax_gpt2
from catalog import GENERATED_TOKENS, HEAT_STEPS, LEARNING_RATE, LORENZ_STEPS, WORKLOADS, Job
from equations import LORENZ_UNROLL, interior_change, runge_kutta_step
from inputs import Inputs
from jax_peer import load_network
from models import classifier_layers, gpt2_arrays, gpt2_sizes, julia_filters
from ready import Ready, Step, make_ready


def _indices(array: np.ndarray) -> jax.Array:
    return jnp.asarray(array.T - 1, jnp.int32)


def _transposed(array: jax.Array) -> np.ndarray:
    return np.array(array).T


def _call(function: Callable, *arguments: Any) -> Callable[[], jax.Array]:
    return partial(jax.jit(function), *jax.device_put(arguments))


def _training(model: Callable, parameters: Any, x: Any, labels: jax.Array, read_watched: Callable) -> Step:
    def loss(parameters: Any, x: jax.Array, labels: jax.Array) -> jax.Array:
        return -jnp.take_along_axis(jax.nn.log_softmax(model(parameters, x)), labels[:, None], 1).mean()

    @partial(jax.jit, donate_argnums=0)
    def train(parameters: Any, x: jax.Array, labels: jax.Array) -> tuple[Any, jax.Array]:
        value, gradient = jax.value_and_grad(loss)(parameters, x, labels)
        return jax.tree.map(lambda p, g: p - LEARNING_RATE * g, parameters, gradient), value

    def run() -> jax.Array:
        nonlocal parameters
        parameters, value = train(parameters, x, labels)
        return value

    parameters, x = jax.device_put((parameters, x))
    return Step(run, np.array, lambda: read_watched(parameters))


def classify(inputs: Inputs) -> Step:
    return Step(_call(*load_network(classifier_layers(inputs), inputs["x"].T)), _transposed)


def train_classifier(inputs: Inputs) -> Step:
    def first_filters(parameters: list[tuple]) -> np.ndarray:
        return julia_filters(inputs, np.array(parameters[0][0]).transpose(3, 2, 0, 1))

    network = load_network(classifier_layers(inputs), inputs["x"].T)
    return _training(*network, _indices(inputs["labels"]), first_filters)


def _transformer(arrays: jax_gpt2.Arrays, tokens: jax.Array, *, depth: int, heads: int) -> jax.Array:
    x = arrays["embeddings"][tokens] + arrays["positions"]
    for i in range(depth):
        parts = jax_gpt2.query_key_value(arrays, i, x).reshape(*tokens.shape, 3, heads, -1)
        drawn = jax.nn.dot_product_attention(*jnp.unstack(parts, axis=2), is_causal=True)
        x += jax_gpt2.dense(arrays, f"{i}.mix", drawn.reshape(x.shape))
        x += jax_gpt2.perceptron(arrays, i, x)
    return jax_gpt2.norm(arrays, "norm", x).reshape(tokens.size, -1) @ arrays["embeddings"].T


def train_transformer(inputs: Inputs) -> Step:
    model, batch = partial(_transformer, **gpt2_sizes(inputs)), (_indices(inputs["x"]), _indices(inputs["labels"]))
    return _training(model, gpt2_arrays(inputs), *batch, lambda arrays: np.array(arrays["0.query_key_value.weight"]))


def generate(inputs: Inputs) -> Step:
    function = partial(jax_gpt2.generate, count=GENERATED_TOKENS, **gpt2_sizes(inputs))
    return Step(_call(function, gpt2_arrays(inputs), _indices(inputs["token"])), lambda tokens: np.array(tokens) + 1)


def heat(inputs: Inputs) -> Step:
    def diffuse(u: jax.Array) -> jax.Array:
        # With two steps an iteration, two buffers alternate and nothing is copied.
        return lax.fori_loop(0, HEAT_STEPS, lambda _, u: u + jnp.pad(interior_change(u), 1), u, unroll=2)

    return Step(_call(diffuse, inputs["initial"].T), _transposed)


def lorenz(inputs: Inputs) -> Step:
    def solve(rho: jax.Array) -> jax.Array:
        start = (jnp.ones_like(rho),) * 3
        return sum(lax.fori_loop(0, LORENZ_STEPS, lambda _, u: runge_kutta_step(u, rho), start, unroll=LORENZ_UNROLL))

    return Step(_call(jax.vmap(solve), inputs["rho"]), np.array)


def prepare(job: Job, inputs: Inputs) -> Ready:
    jax.config.update("jax_platforms", job.device)
    if job.precision == "float32":
        jax.config.update("jax_default_matmul_precision", "highest")
    step = globals()[WORKLOADS[job.workload].function](inputs)
    return make_ready(step, jax.block_until_ready, job.seconds, jax.__version__)
