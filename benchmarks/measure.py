"""Measures engines, each in a process of its own so that its threads and its memory are its alone.

A shared machine's speed drifts by more than the engines differ, so they take turns. A worker that awaits its turn has
stopped itself, which also keeps its idle threads from spinning.

A worker takes `PART ENGINE SETTING BATCH THREADS BUDGET TURNS PATIENCE DATA OUTPUT`, where PART is `forward`,
`gradient` or the name of a case, and DATA is a folder named after the workload.
It makes one call to warm up, then times calls until they fill BUDGET seconds, an equal part in each of TURNS turns.
If the first call took over PATIENCE seconds, it makes no more. It frees each result before the next call, outside the
timing. After one more stop, it writes its files.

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

TURNS = 16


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


def measure(cells: list[Cell], budget: float, data: Path, folder: Path) -> list[Measurement | Failure]:
    """As many workers take turns as fit in half of the memory. Shows its progress on standard output."""
    workers: list[_Worker] = []
    try:
        for cell in cells:
            if _is_memory_half_full():
                _take_turns(workers)
            print(f"Preparing {cell}", flush=True)
            workers.append(_Worker(cell, budget, data, folder))
            workers[-1].wait()
        _take_turns(workers)
    finally:
        for worker in workers:
            worker.process.kill()  # A stopped process would outlive an interrupt.

    outcomes = [worker.outcome() for worker in workers]
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            print(f"{outcome.cell}: FAILED: {outcome.reason}")
        else:
            print(f"{outcome.cell}: {1e3 * outcome.seconds:.1f} ms a call")
    return outcomes


class _Worker:
    def __init__(self, cell: Cell, budget: float, data: Path, folder: Path) -> None:
        self.cell = cell
        self.output = folder / f"{cell.engine.name}-{cell.setting}-{cell.batch}"
        if cell.engine.is_peer:
            command = [sys.executable, HERE / "peers" / "worker.py"]
        else:
            command = [*JULIA, HERE / "julia" / "worker.jl"]
        command += [cell.part, cell.engine.name, cell.setting, cell.batch, CORES]
        command += [budget, TURNS, PATIENCE_SECONDS, data, self.output]
        with self.output.with_suffix(".log").open("w") as log:
            self.process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=subprocess.STDOUT)

    def wait(self) -> None:
        """Until it stops or ends."""
        if os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code != os.CLD_STOPPED:
            self.process.wait()

    def outcome(self) -> Measurement | Failure:
        if code := self.process.returncode:
            ending = f"ended by a signal ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"
            return Failure(self.cell, f"{ending}; see {self.output.with_suffix('.log')}")
        result = tomllib.loads(self.output.with_suffix(".toml").read_text())
        return Measurement(self.cell, **result, result_file=self.output.with_suffix(".f32"))


def _take_turns(workers: list[_Worker]) -> None:
    """Until all have ended."""
    while waiting := [worker for worker in workers if worker.process.returncode is None]:
        for worker in waiting:
            worker.process.send_signal(signal.SIGCONT)
            worker.wait()


def _is_memory_half_full() -> bool:
    kilobytes = {name: int(size) for name, size, *_ in map(str.split, Path("/proc/meminfo").read_text().splitlines())}
    return 2 * kilobytes["MemAvailable:"] < kilobytes["MemTotal:"]
