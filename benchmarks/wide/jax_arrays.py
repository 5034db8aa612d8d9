"""The programs of arrays.jl. An array's dimensions are Julia's in reverse, so that both have one order in memory."""

import jax
import jax.numpy as jnp


def scaled_sum(x, y):
    return 2 * x + y


def polynomial(x):
    return 1 + x * (2 + x * (3 + x * (4 + 5 * x)))


def damped_wave(t):
    return jnp.exp(-t) * jnp.sin(10 * t)


def gelu(x):
    return 0.5 * x * (1 + jnp.tanh(0.7978846 * (x + 0.044715 * x**3)))


def power_law(x, y):
    return x**y


def arc_lengths(a, b, c, d):
    h = jnp.sin((c - a) / 2) ** 2 + jnp.cos(a) * jnp.cos(c) * jnp.sin((d - b) / 2) ** 2
    return 2 * jnp.arctan2(jnp.sqrt(h), jnp.sqrt(1 - h))


def sum_of_squares(x):
    return jnp.sum(x * x)


def mean_error(x, y):
    return jnp.mean(jnp.abs(x - y))


def spread(x):
    return jnp.max(x) - jnp.min(x)


def inside_circle(x, y):
    return jnp.sum(x**2 + y**2 < 1)


def entropy(p):
    return -jnp.sum(p * jnp.log(p))


def row_sums(a):
    return jnp.sum(a, axis=0)


def softmax(a):
    return jax.nn.softmax(a, axis=1)


def layer_norm(a):
    centred = a - jnp.mean(a, axis=1, keepdims=True)
    return 1 + centred / jnp.sqrt(jnp.mean(centred**2, axis=1, keepdims=True) + 1e-5)


def adam(w, m, v, g):
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g**2
    return w - 0.001 * m / (jnp.sqrt(v) + 1e-8), m, v


def distances(x, y):
    return jnp.sqrt((x - x[:, None]) ** 2 + (y - y[:, None]) ** 2)


def laplacian(u):
    return u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1] - 3 * u[1:-1, 1:-1]


def symmetrize(a):
    return (a + a.T) / 2


def lookup(table, positions):
    return table[positions - 1]


def sum_above(x):
    return jnp.sum(jnp.where(x > 0.5, x, 0))


def running_sum(x):
    return jnp.cumsum(x)


def peak(x):
    return jnp.argmax(x) + 1


# Those of orders.jl. peer.py gives `sorted` and `sorted_columns` to NumPy.


def ranking(x):
    return jnp.argsort(x) + 1


def middle_value(x):
    return jnp.median(x)


def top_forty(x):
    return jax.lax.top_k(x, 40)[1] + 1


def running_columns(x):
    return jnp.cumsum(x, axis=1)


def running_rows(x):
    return jnp.cumsum(x, axis=0)


def running_maximum(x):
    return jax.lax.cummax(x)


def positives(x):
    return jnp.compress(x > 0, x, size=x.size)
