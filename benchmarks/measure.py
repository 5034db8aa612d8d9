"""Measures one engine at one batch size, in a process of its own so that its threads and its memory are its alone.

A worker takes `ENGINE SETTING BATCH THREADS BUDGET PATIENCE DATA OUTPUT`. It makes one call to warm up, then times
calls until they fill BUDGET seconds. If the first call took over PATIENCE seconds, it makes no more. It writes its
logits to OUTPUT.f32, and `version`, `compile_seconds`, `first_seconds` and `samples` to OUTPUT.toml.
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

    def __str__(self) -> str:
        setting = f" ({self.setting})" if len(self.engine.settings) > 1 else ""
        return f"{self.engine.label}{setting}, batch {self.batch}"


@dataclass(frozen=True)
class Measurement:
    cell: Cell
    version: str
    compile_seconds: float
    first_seconds: float
    samples: list[float]
    peak_bytes: int
    logits: np.ndarray

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples or [self.first_seconds])


@dataclass(frozen=True)
class Failure:
    cell: Cell
    reason: str


def export_workload(data: Path, batches: list[int]) -> None:
    """Writes the weights and images for the peers. No earlier run's are reused, as the network may have changed."""
    subprocess.run([*JULIA, HERE / "julia" / "export.jl", data, *map(str, batches)], check=True)
    subprocess.run([sys.executable, HERE / "peers" / "export_onnx.py", data], check=True)


def measure(cell: Cell, budget: float, data: Path, folder: Path) -> Measurement | Failure:
    output = folder / f"{cell.engine.name}-{cell.setting}-{cell.batch}"
    if cell.engine.is_peer:
        worker = [sys.executable, HERE / "peers" / "worker.py"]
    else:
        worker = [*JULIA, HERE / "julia" / "worker.jl"]
    arguments = [cell.engine.name, cell.setting, cell.batch, CORES, budget, PATIENCE_SECONDS, data, output]

    log = output.with_suffix(".log")
    code, peak_bytes = _run([*worker, *map(str, arguments)], log)
    if code != 0:
        ending = f"ended by a signal ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
        return Failure(cell, f"{ending}; see {log}")
    result = tomllib.loads(output.with_suffix(".toml").read_text())
    logits = np.fromfile(output.with_suffix(".f32"), np.float32)
    return Measurement(cell, **result, peak_bytes=peak_bytes, logits=logits)


def _run(command: list, log: Path) -> tuple[int, int]:
    """Returns the exit code of `command` and its peak resident bytes."""
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode, usage.ru_maxrss * 1024
