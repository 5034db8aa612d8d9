"""The workloads that are not networks of images, in PyTorch. `julia/parts` says what each does."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from prepared import Prepared
from pytorch_gpt2 import decoder
from pytorch_peer import first_call_seconds
from workload import Workload


def prepare_gpt2(workload: Workload, count: int, setting: str, threads: int) -> Prepared:
    torch.set_num_threads(threads)
    arrays = {name: torch.from_numpy(array) for name, array in workload.arrays().items()}
    advance = decoder(arrays, count, workload.size("depth"), workload.size("heads"))

    @torch.no_grad()
    def run() -> np.ndarray:
        tokens = [torch.tensor([workload.size("first")])]
        for position in range(count):
            tokens.append(advance(tokens[-1], torch.tensor([position])))
        return torch.cat(tokens[1:]).float().numpy()

    compile_seconds = 0.0
    if setting == "inductor":
        advance = torch.compile(advance)
        compile_seconds = first_call_seconds(run)
    return Prepared(run, compile_seconds, torch.__version__)


def prepare_lstm(workload: Workload, batch: int, setting: str, threads: int) -> Prepared:
    """With PyTorch's own layer, which is oneDNN's. Its second bias stays zero."""
    torch.set_num_threads(threads)
    arrays = {name: torch.from_numpy(array) for name, array in workload.arrays().items()}
    passages, (alphabet, hidden) = arrays["passages"].long(), arrays["output"].shape
    cells, output = nn.LSTM(alphabet, hidden), nn.Linear(hidden, alphabet)
    learned = [cells.weight_ih_l0, cells.weight_hh_l0, cells.bias_ih_l0, output.weight, output.bias]
    for parameter, name in zip(learned, ("input", "recurrent", "gate_bias", "output", "output_bias")):
        parameter.data.copy_(arrays[name])
    cells.bias_hh_l0.requires_grad_(False).zero_()
    adam, losses = torch.optim.Adam(learned, fused=True), []

    def run() -> np.ndarray:
        adam.param_groups[0]["lr"] = 0.01 / (1 + (len(losses) + 1) / 1000)
        adam.zero_grad()
        logits = output(cells(functional.one_hot(passages[:-1], alphabet).float())[0])
        loss = functional.cross_entropy(logits.flatten(0, 1), passages[1:].flatten())
        loss.backward()
        adam.step()
        losses.append(loss.item())
        return np.array(losses[:2], np.float32)

    return Prepared(run, 0.0, torch.__version__)
