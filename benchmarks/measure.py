"""Measures one engine at one batch size, in a process of its own so that its threads and its memory are its alone.

A worker takes `PART ENGINE SETTING BATCH THREADS BUDGET PATIENCE DATA OUTPUT`, where PART is `forward`, `gradient`
or the name of a case, and DATA is a folder named after the workload.
It makes one call to warm up, then times calls until they fill BUDGET seconds. If the first call took over PATIENCE
seconds, it makes no more. It frees each result before the next call, outside the timing.

It writes `version`, `compile_seconds`, `first_seconds`, `samples` and `peak_bytes` to OUTPUT.toml. After noting the
peak, it writes the last result to OUTPUT.f32: the logits, or the gradient of each weight and bias in turn, in the
layout of the files in DATA.
"""

import os
import signal
import statistics
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engines import Engine

HERE = Path(__file__).parent
JULIA = [HERE.parent / "scripts" / "julia", "--startup-file=no"]
CORES = len(os.sched_getaffinity(0))

# A call this long is mostly arithmetic, warm or not, and a second one would add minutes to the run.
PATIENCE_SECONDS = 45.0


@dataclass(frozen=True)
class Cell:
    engine: Engine
    setting: str
    batch: int
    part: str = "forward"

    @property
    def label(self) -> str:
        return self.engine.label + (f" ({self.setting})" if len(self.engine.settings) > 1 else "")

    def __str__(self) -> str:
        return f"{self.label}, {f'batch {self.batch}' if self.part == 'forward' else f'{self.part} {self.batch}'}"


@dataclass(frozen=True)
class Measurement:
    cell: Cell
    version: str
    compile_seconds: float
    first_seconds: float
    samples: list[float]
    peak_bytes: int
    result_file: Path

    @property
    def result(self) -> np.ndarray:
        return np.memmap(self.result_file, np.float32, "r")

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples or [self.first_seconds])


@dataclass(frozen=True)
class Failure:
    cell: Cell
    reason: str


def export_workload(data: Path, batches: list[int], as_onnx: bool) -> None:
    """Writes the weights and images for the peers. No earlier run's are reused, as the network may have changed."""
    subprocess.run([*JULIA, HERE / "julia" / "export.jl", data.name, data, *map(str, batches)], check=True)
    if as_onnx:
        subprocess.run([sys.executable, HERE / "peers" / "export_onnx.py", data], check=True)


def measure(cell: Cell, budget: float, data: Path, folder: Path) -> Measurement | Failure:
    """Shows its progress on standard output."""
    print(f"{cell}... ", end="", flush=True)
    outcome = _run_worker(cell, budget, data, folder)
    if isinstance(outcome, Failure):
        print(f"FAILED: {outcome.reason}")
    else:
        print(f"{1e3 * outcome.seconds:.1f} ms a call")
    return outcome


def _run_worker(cell: Cell, budget: float, data: Path, folder: Path) -> Measurement | Failure:
    output = folder / f"{cell.engine.name}-{cell.setting}-{cell.batch}"
    if cell.engine.is_peer:
        worker = [sys.executable, HERE / "peers" / "worker.py"]
    else:
        worker = [*JULIA, HERE / "julia" / "worker.jl"]
    arguments = [cell.part, cell.engine.name, cell.setting, cell.batch, CORES, budget, PATIENCE_SECONDS, data, output]

    log = output.with_suffix(".log")
    with log.open("w") as file:
        code = subprocess.run([*worker, *map(str, arguments)], stdout=file, stderr=subprocess.STDOUT).returncode
    if code != 0:
        ending = f"ended by a signal ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
        return Failure(cell, f"{ending}; see {log}")
    result = tomllib.loads(output.with_suffix(".toml").read_text())
    return Measurement(cell, **result, result_file=output.with_suffix(".f32"))
