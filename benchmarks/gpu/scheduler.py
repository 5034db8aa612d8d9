"""Lets many workers compile at once, and stops all the others while one is timed."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from catalog import WORKLOADS, Job

POLL_SECONDS = 0.02
DRAIN_SECONDS = 0.1  # for the kernels that stopped workers have already launched
TIMING_LIMIT_SECONDS = 60
LOG_CHARACTERS = 6000
OUT_OF_MEMORY = ("out of memory", "resource_exhausted", "alloc_failed")


@dataclass(frozen=True)
class Limits:
    workers: int
    gibibytes: int
    seconds: float  # for one worker to get ready


@dataclass(frozen=True)
class Outcome:
    job: Job
    facts: dict[str, Any]  # timings, or a `failure` and the end of the `log`
    outputs: dict[str, np.ndarray] = field(default_factory=dict)


def _environment(job: Job) -> dict[str, str]:
    # Caches of its own keep compile times true, and no stopped worker can hold their locks.
    caches = ("OFFLOAD_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH")
    return {
        **{name: str(job.file(name.lower())) for name in caches},
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "TORCHINDUCTOR_COMPILE_THREADS": "4",
        "OMP_NUM_THREADS": "2",
        "PYTHONDONTWRITEBYTECODE": "1",
        **os.environ,
    }


class _Worker:
    def __init__(self, job: Job, gibibytes: int) -> None:
        self.job, self.gibibytes, self.start = job, gibibytes, time.monotonic()
        self._pauses: list[tuple[float, float]] = []
        os.mkdir(job.folder)
        command = [sys.executable, Path(__file__).with_name("engine_worker.py"), json.dumps(asdict(job))]
        with job.file("log").open("w") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=_environment(job), process_group=0
            )

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        start = time.monotonic()
        self._signal(signal.SIGSTOP)
        yield
        self._signal(signal.SIGCONT)
        self._pauses.append((start, time.monotonic()))

    def running_seconds(self, start: float, end: float) -> float:
        return end - start - sum(max(0, min(end, to) - max(start, since)) for since, to in self._pauses)

    def is_ready(self) -> bool:
        return self.job.file("ready.json").exists()

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def measure(self) -> Outcome:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), b"\n")
        timing, deadline = self.job.file("timing.json"), time.monotonic() + TIMING_LIMIT_SECONDS
        while not (timing.exists() or self.has_ended() or time.monotonic() > deadline):
            time.sleep(POLL_SECONDS)
        if not timing.exists():
            self._signal(signal.SIGSTOP)
            return self.failure(f"not timed within {TIMING_LIMIT_SECONDS} s")
        compilation = json.loads(self.job.file("ready.json").read_text())
        seconds = min(compilation["seconds"], self.running_seconds(*compilation["span"]))
        with np.load(self.job.file("outputs.npz")) as outputs:
            return Outcome(self.job, json.loads(timing.read_text()) | {"compile_seconds": seconds}, dict(outputs))

    def failure(self, if_running: str) -> Outcome:
        reason = f"ended with status {self._process.returncode}" if self.has_ended() else if_running
        log = self.job.file("log").read_text(errors="replace")[-LOG_CHARACTERS:]
        return Outcome(self.job, {"failure": reason, "log": log})

    def close(self) -> None:
        self._signal(signal.SIGKILL)
        self._process.wait()
        self._process.stdin.close()


def _measure_ready(workers: list[_Worker]) -> list[tuple[_Worker, Outcome]]:
    """Those that are ready use no GPU while they wait."""
    ready = [worker for worker in workers if worker.is_ready()]
    if not ready:
        return []
    with contextlib.ExitStack() as pauses:
        for worker in workers:
            if worker not in ready:
                pauses.enter_context(worker.paused())
        time.sleep(DRAIN_SECONDS)
        return [(worker, worker.measure()) for worker in ready]


def _failed(workers: list[_Worker], limit: float) -> list[tuple[_Worker, Outcome]]:
    return [
        (worker, worker.failure(f"not ready within {limit:g} s"))
        for worker in workers
        if worker.has_ended() or worker.running_seconds(worker.start, time.monotonic()) > limit
    ]


def run_jobs(jobs: list[Job], limits: Limits) -> Iterator[Outcome]:
    """A job that runs out of memory is tried once more, with half of the memory set aside for it."""
    waiting = {job: min(WORKLOADS[job.workload].gibibytes, limits.gibibytes) for job in jobs}
    workers: list[_Worker] = []
    try:
        while waiting or workers:
            for job, gibibytes in list(waiting.items()):
                has_room = sum(worker.gibibytes for worker in workers) + gibibytes <= limits.gibibytes
                if has_room and len(workers) < limits.workers:
                    workers.append(_Worker(job, waiting.pop(job)))
            time.sleep(POLL_SECONDS)
            for worker, outcome in _measure_ready(workers) or _failed(workers, limits.seconds):
                worker.close()
                workers.remove(worker)
                shutil.rmtree(worker.job.folder, ignore_errors=True)
                log = outcome.facts.get("log", "").lower()
                if any(words in log for words in OUT_OF_MEMORY) and worker.gibibytes < limits.gibibytes // 2:
                    waiting[worker.job] = limits.gibibytes // 2
                else:
                    yield outcome
    finally:
        for worker in workers:
            worker.close()
