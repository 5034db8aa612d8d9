"""Measures every engine at every batch size, one process at a time, and writes the table and the plot."""

import shutil
from pathlib import Path

from engines import Engine
from measure import Cell, Failure, export_workload, measure
from plot import save_plot
from report import markdown
from results import Results

# Beyond this a call takes too long to try each of an engine's settings, and the ranking no longer changes much.
LARGEST_BATCH_SEARCHED = 10


def run(engines: list[Engine], batches: list[int], budget: float, folder: Path) -> bool:
    """Returns whether every engine ran and agreed with the others."""
    data, cells, table, plot = (folder / name for name in ("data", "cells", "vgg19.md", "vgg19.png"))
    for stale in (table, plot):
        stale.unlink(missing_ok=True)
    shutil.rmtree(cells, ignore_errors=True)
    cells.mkdir()
    if any(engine.is_peer for engine in engines):
        print("Writing the weights and images for the peers", flush=True)
        export_workload(data, batches)

    results = Results(engines, batches)
    for batch in batches:
        for engine in engines:
            for setting in _settings(results, engine, batch):
                _record(results, Cell(engine, setting, batch), budget, data, cells)

    report = markdown(results)
    table.write_text(report)
    save_plot(results, plot)
    print(f"\n{report}\nWrote {table} and {plot}")
    return not results.failures()


def _settings(results: Results, engine: Engine, batch: int) -> tuple[str, ...]:
    winner = results.best(engine, LARGEST_BATCH_SEARCHED) if batch > LARGEST_BATCH_SEARCHED else None
    return (winner.cell.setting,) if winner else engine.settings


def _record(results: Results, cell: Cell, budget: float, data: Path, folder: Path) -> None:
    print(f"{cell}... ", end="", flush=True)
    outcome = measure(cell, budget, data, folder)
    if isinstance(outcome, Failure):
        print(f"FAILED: {outcome.reason}")
        results.crashes.append(outcome)
    else:
        print(f"{1e3 * outcome.seconds / cell.batch:.1f} ms an image")
        results.measurements.append(outcome)
