"""The arithmetic of the stencil and the ensemble, for either peer's arrays."""

from typing import TypeVar

from catalog import DIFFUSION, LORENZ_STEP

Array = TypeVar("Array")
State = tuple[Array, ...]

# How many steps of the ensemble a peer's compiler sees at once, so that it can fuse them.
LORENZ_UNROLL = 10


def interior_change(u: Array) -> Array:
    return DIFFUSION * (u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1] - 4 * u[1:-1, 1:-1])


def runge_kutta_step(u: State, rho: Array) -> State:
    def slope(x: Array, y: Array, z: Array) -> State:
        return 10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z

    def moved(step: float, slopes: State) -> State:
        return tuple(value + step * k for value, k in zip(u, slopes))

    k1 = slope(*u)
    k2 = slope(*moved(LORENZ_STEP / 2, k1))
    k3 = slope(*moved(LORENZ_STEP / 2, k2))
    k4 = slope(*moved(LORENZ_STEP, k3))
    return moved(LORENZ_STEP / 6, tuple(a + 2 * b + 2 * c + d for a, b, c, d in zip(k1, k2, k3, k4)))
