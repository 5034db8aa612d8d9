"""GPT-2's layers and one step of its greedy generation, in PyTorch."""

from collections.abc import Callable

import torch
from torch.nn import functional

Arrays = dict[str, torch.Tensor]


def dense(arrays: Arrays, name: str, x: torch.Tensor) -> torch.Tensor:
    return functional.linear(x, arrays[f"{name}.weight"], arrays[f"{name}.bias"])


def norm(arrays: Arrays, name: str, x: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(x, x.shape[-1:], arrays[f"{name}.weight"], arrays[f"{name}.bias"])


def query_key_value(arrays: Arrays, block: int, x: torch.Tensor) -> torch.Tensor:
    return dense(arrays, f"{block}.query_key_value", norm(arrays, f"{block}.attention_norm", x))


def perceptron(arrays: Arrays, block: int, x: torch.Tensor) -> torch.Tensor:
    wide = dense(arrays, f"{block}.widen", norm(arrays, f"{block}.perceptron_norm", x))
    return dense(arrays, f"{block}.narrow", functional.gelu(wide, approximate="tanh"))


def logits(arrays: Arrays, x: torch.Tensor) -> torch.Tensor:
    return functional.linear(norm(arrays, "norm", x), arrays["embeddings"])


def decoder(arrays: Arrays, count: int, depth: int, heads: int) -> Callable[[torch.Tensor, torch.Tensor], torch.Tensor]:
    """A function from a token and its position to the likeliest next one. It caches up to `count` keys and values."""
    width, device = arrays["embeddings"].shape[1], arrays["embeddings"].device
    shape = (1, heads, count, width // heads)
    keys, values = ([torch.zeros(shape, device=device) for _ in range(depth)] for _ in range(2))
    if device.type == "cuda":
        # Or a CUDA graph would copy the weights on each call, and could not update the caches.
        for tensor in (*arrays.values(), *keys, *values):
            torch._dynamo.mark_static_address(tensor)

    def advance(token: torch.Tensor, position: torch.Tensor) -> torch.Tensor:
        x = arrays["embeddings"][token] + arrays["positions"][position]
        seen = (torch.arange(count, device=device) <= position).view(1, 1, 1, count)
        for i in range(depth):
            query, key, value = query_key_value(arrays, i, x).view(3, 1, heads, 1, -1)
            keys[i].index_copy_(2, position, key)
            values[i].index_copy_(2, position, value)
            drawn = functional.scaled_dot_product_attention(query, keys[i], values[i], seen)
            x = x + dense(arrays, f"{i}.mix", drawn.reshape(1, width))
            x = x + perceptron(arrays, i, x)
        return logits(arrays, x).argmax(1)

    return advance
