"""Replays a bundle's programs on a GPU, then times its benchmarks beside JAX and PyTorch."""

import argparse
import contextlib
import importlib.util
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import table
from agreement import TOLERANCES, check
from catalog import ENGINES, PRECISIONS, WORKLOADS, Job
from scheduler import Limits, Outcome, run_jobs
from whole_file import write_json

SHOWN_LOG_LINES = 6


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    for name, choices in (("workloads", WORKLOADS), ("engines", ENGINES), ("precisions", PRECISIONS)):
        add(f"--{name}", nargs="+", choices=choices, default=list(choices), metavar="NAME", help=", ".join(choices))
    add("--device", choices=("cuda", "cpu"), default="cuda")
    add("--small", action="store_true", help="use tiny sizes, to rehearse")
    add("--no-replay", action="store_true", help="skip the conformance programs")
    add("--output", type=Path, metavar="FILE", help="write the results as JSON, as they come")
    most_cores = max(1, len(os.sched_getaffinity(0)) * 7 // 8)
    add("--jobs", type=_positive, default=most_cores, help="how many compile at once (most of the cores)")
    add("--memory", type=_positive, default=60, metavar="GIB", help="GPU memory for all workers together (60)")
    add("--limit", type=_positive, default=240, metavar="SECONDS", help="for one worker to compile (240)")
    add("--seconds", type=float, default=0.5, help="of timed runs for each figure (0.5)")
    add("--compile-mode", default="reduce-overhead", metavar="MODE", help="of torch.compile (reduce-overhead)")
    options = parser.parse_args()
    options.engines = [engine for engine in ENGINES if engine in options.engines]
    return options


def _use_jax_plugin() -> None:
    package = importlib.util.find_spec("jax_plugins")
    for folder in package.submodule_search_locations if package else ():
        for plugin in sorted(Path(folder).glob("xla_cuda*/xla_cuda_plugin.so"), reverse=True):
            os.environ.setdefault("OFFLOAD_CUDA_PLUGIN", str(plugin))


def _replay(bundle: Path, options: argparse.Namespace) -> bool:
    """The programs share the device. Its own checks fill its memory, so they run alone, after one program."""
    replay = [bundle / "bin" / "offload", "replay", "--device", options.device]
    parts = [subprocess.Popen([*replay, bundle, "--part", str(i + 1), str(options.jobs)]) for i in range(options.jobs)]
    statuses = [part.wait() for part in parts]
    any_program = min((bundle / "programs").rglob("program.offload")).parent
    return subprocess.run([*replay, any_program, "--check-device"]).returncode == 0 and not any(statuses)


def _jobs(bundle: Path, options: argparse.Namespace, scratch: str) -> list[Job]:
    shared = (str(bundle), "small" if options.small else "full", options.device, options.compile_mode, options.seconds)
    return [
        Job(name, precision, engine, *shared, f"{scratch}/{name}-{precision}-{engine}")
        for name, workload in WORKLOADS.items() if name in options.workloads
        for precision in workload.precisions if precision in options.precisions
        for engine in options.engines
    ]


def _report(outcomes: Iterable[Outcome], options: argparse.Namespace, record: dict[str, Any]) -> None:
    """Adds each outcome to the record and its file, and prints each row once it is whole."""
    start, rows = time.monotonic(), {}
    print(table.header(options.engines), flush=True)
    for outcome in outcomes:
        job = outcome.job
        row = rows.setdefault((job.workload, job.precision), {})
        row[job.engine] = outcome
        facts = {name: row[name].facts | check(row[name], list(row.values())) for name in ENGINES if name in row}
        record["results"].setdefault(job.workload, {})[job.precision] = facts
        record["wall_seconds"] = time.monotonic() - start
        if options.output:
            write_json(options.output, record)
        if len(row) == len(options.engines):
            print(table.line(job.workload, job.precision, facts), flush=True)


def _explain_failures(results: dict[str, Any]) -> bool:
    """Returns whether there were any."""
    unsound = [
        (f"{workload}, {precision}, {engine}", facts)
        for workload, rows in results.items() for precision, row in rows.items() for engine, facts in row.items()
        if not table.is_sound(facts)
    ]
    for name, facts in unsound:
        print(f"\n{name}: {facts.get('failure', 'its outputs differ from those of the other frameworks')}")
        for line in facts.get("log", "").strip().splitlines()[-SHOWN_LOG_LINES:]:
            print(f"    {line[:300]}")
    return bool(unsound)


def main(bundle: Path) -> int:
    options = _options()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if options.device == "cuda":
        _use_jax_plugin()
    record = {"device": options.device, "small": options.small, "tolerances": TOLERANCES, "results": {}}
    if options.output:
        write_json(options.output, record)
    if not options.no_replay:
        record["replay_passed"] = _replay(bundle, options)
        print()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        limits = Limits(options.jobs, options.memory, options.limit)
        with contextlib.closing(run_jobs(_jobs(bundle, options, scratch), limits)) as outcomes:
            _report(outcomes, options, record)
    return 1 if _explain_failures(record["results"]) or not record.get("replay_passed", True) else 0
