"""GPT-2's layers and its greedy generation, in JAX."""

import jax
import jax.numpy as jnp
from jax import lax

Arrays = dict[str, jax.Array]


def dense(arrays: Arrays, name: str, x: jax.Array) -> jax.Array:
    weight = arrays[f"{name}.weight"]
    return (weight @ x if x.ndim == 1 else x @ weight.T) + arrays[f"{name}.bias"]


def norm(arrays: Arrays, name: str, x: jax.Array) -> jax.Array:
    return jax.nn.standardize(x, epsilon=1e-5) * arrays[f"{name}.weight"] + arrays[f"{name}.bias"]


def query_key_value(arrays: Arrays, block: int, x: jax.Array) -> jax.Array:
    return dense(arrays, f"{block}.query_key_value", norm(arrays, f"{block}.attention_norm", x))


def perceptron(arrays: Arrays, block: int, x: jax.Array) -> jax.Array:
    wide = dense(arrays, f"{block}.widen", norm(arrays, f"{block}.perceptron_norm", x))
    return dense(arrays, f"{block}.narrow", jax.nn.gelu(wide))


def generate(arrays: Arrays, first: jax.Array, *, count: int, depth: int, heads: int) -> jax.Array:
    """The `count` likeliest tokens that follow the first."""
    features = arrays["embeddings"].shape[1] // heads

    def advance(state: tuple, position: jax.Array) -> tuple:
        token, caches = state
        x, updated = arrays["embeddings"][token] + arrays["positions"][position], []
        for i, (keys, values) in enumerate(caches):
            query, key, value = query_key_value(arrays, i, x).reshape(3, heads, -1)
            keys, values = keys.at[:, position].set(key), values.at[:, position].set(value)
            scores = jnp.einsum("hpf,hf->hp", keys, query) / features**0.5
            attention = jax.nn.softmax(scores, where=jnp.arange(count) <= position)
            x += dense(arrays, f"{i}.mix", jnp.einsum("hp,hpf->hf", attention, values).ravel())
            x += perceptron(arrays, i, x)
            updated.append((keys, values))
        token = jnp.argmax(arrays["embeddings"] @ norm(arrays, "norm", x))
        return (token, updated), token

    blank = jnp.zeros((heads, count, features))
    return lax.scan(advance, (first, [(blank, blank)] * depth), jnp.arange(count))[1]
