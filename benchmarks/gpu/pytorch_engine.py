"""PyTorch: eager, or through `torch.compile`."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

import pytorch_gpt2
from catalog import GENERATED_TOKENS, HEAT_STEPS, LEARNING_RATE, LORENZ_STEPS, WORKLOADS, Job
from equations import LORENZ_UNROLL, State, interior_change, runge_kutta_step
from inputs import Inputs
from models import classifier_layers, gpt2_arrays, gpt2_sizes, julia_filters
from pytorch_peer import network
from ready import Ready, Step, make_ready

# cuDNN's search for algorithms would otherwise take whatever is free, which other workers need.
MEMORY_LIMIT = 16 * 2**30


def _tensor(job: Job, array: np.ndarray) -> torch.Tensor:
    return torch.tensor(array, device=job.device)


def _indices(job: Job, array: np.ndarray) -> torch.Tensor:
    return _tensor(job, array.T - 1)


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()


def _compiled(job: Job, function: Callable, mode: str | None = None) -> Callable:
    return torch.compile(function, mode=mode or job.compile_mode) if job.engine == "torch-compile" else function


def _classifier(job: Job, inputs: Inputs) -> tuple[nn.Module, torch.Tensor]:
    # cuDNN's tensor-core kernels work with channels last, and its Float32 kernels with channels first.
    layout = torch.channels_last if job.precision == "tf32" else torch.contiguous_format
    model = network(classifier_layers(inputs)).to(job.device)
    for parameter in model.parameters():
        parameter.data = parameter.data.contiguous()
    return model.to(memory_format=layout), _tensor(job, inputs["x"].T).contiguous(memory_format=layout)


def _training(
    job: Job, model: Callable, parameters: Iterable[torch.Tensor], x: torch.Tensor, labels: torch.Tensor
) -> Callable[[], torch.Tensor]:
    optimizer = torch.optim.SGD(parameters, LEARNING_RATE)
    loss = _compiled(job, lambda x, labels: functional.cross_entropy(model(x), labels))

    def run() -> torch.Tensor:
        optimizer.zero_grad()
        value = loss(x, labels)
        value.backward()
        optimizer.step()
        return value.detach()

    return run


def classify(job: Job, inputs: Inputs) -> Step:
    model, x = _classifier(job, inputs)
    predict = _compiled(job, model.eval())
    return Step(torch.no_grad()(lambda: predict(x)), lambda logits: _array(logits).T)


def train_classifier(job: Job, inputs: Inputs) -> Step:
    model, x = _classifier(job, inputs)
    run = _training(job, model, model.requires_grad_().parameters(), x, _indices(job, inputs["labels"]))
    return Step(run, _array, lambda: julia_filters(inputs, _array(next(model.parameters()))))


def train_transformer(job: Job, inputs: Inputs) -> Step:
    arrays = {name: nn.Parameter(_tensor(job, array)) for name, array in gpt2_arrays(inputs).items()}
    sizes = gpt2_sizes(inputs)

    def model(tokens: torch.Tensor) -> torch.Tensor:
        x = functional.embedding(tokens, arrays["embeddings"]) + arrays["positions"]
        for i in range(sizes["depth"]):
            parts = pytorch_gpt2.query_key_value(arrays, i, x).unflatten(2, (3, sizes["heads"], -1)).unbind(2)
            drawn = functional.scaled_dot_product_attention(*(part.transpose(1, 2) for part in parts), is_causal=True)
            x = x + pytorch_gpt2.dense(arrays, f"{i}.mix", drawn.transpose(1, 2).flatten(2))
            x = x + pytorch_gpt2.perceptron(arrays, i, x)
        return pytorch_gpt2.logits(arrays, x).flatten(0, 1)

    run = _training(job, model, arrays.values(), _indices(job, inputs["x"]), _indices(job, inputs["labels"]))
    return Step(run, _array, lambda: _array(arrays["0.query_key_value.weight"]))


def generate(job: Job, inputs: Inputs) -> Step:
    arrays = {name: _tensor(job, array) for name, array in gpt2_arrays(inputs).items()}
    advance = _compiled(job, pytorch_gpt2.decoder(arrays, GENERATED_TOKENS, **gpt2_sizes(inputs)))
    first = _indices(job, inputs["token"].reshape(1))
    positions = [torch.tensor([position], device=job.device) for position in range(GENERATED_TOKENS)]

    @torch.no_grad()
    def run() -> torch.Tensor:
        tokens = [first]
        for position in positions:
            tokens.append(advance(tokens[-1], position).clone())  # A CUDA graph overwrites its last output.
        return torch.cat(tokens[1:])

    return Step(run, lambda tokens: _array(tokens) + 1)


def _iterated(job: Job, step: Callable, state: Any, count: int) -> Callable[[], Any]:
    step = _compiled(job, step, "default")  # A CUDA graph would copy the state on each call.

    def run() -> Any:
        current = state
        for _ in range(count):
            current = step(current)
        return current

    return run


def heat(job: Job, inputs: Inputs) -> Step:
    def step(u: torch.Tensor) -> torch.Tensor:
        return u + functional.pad(interior_change(u), (1, 1, 1, 1))

    return Step(_iterated(job, step, _tensor(job, inputs["initial"].T), HEAT_STEPS), lambda u: _array(u).T)


def lorenz(job: Job, inputs: Inputs) -> Step:
    rho = _tensor(job, inputs["rho"])

    def steps(u: State) -> State:
        for _ in range(LORENZ_UNROLL):
            u = runge_kutta_step(u, rho)
        return u

    run = _iterated(job, steps, tuple(torch.ones_like(rho) for _ in range(3)), LORENZ_STEPS // LORENZ_UNROLL)
    return Step(lambda: sum(run()), _array)


def prepare(job: Job, inputs: Inputs) -> Ready:
    def wait(result: torch.Tensor) -> torch.Tensor:
        getattr(torch, job.device).synchronize()
        return result

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = job.precision == "tf32"
    if job.device == "cuda":
        torch.cuda.set_per_process_memory_fraction(min(1.0, MEMORY_LIMIT / torch.cuda.mem_get_info()[1]))
    step = globals()[WORKLOADS[job.workload].function](job, inputs)
    return make_ready(step, wait, job.seconds, torch.__version__)
