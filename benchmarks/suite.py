"""Measures the forward pass of every engine at every batch size, and writes the table and the plot."""

import shutil
from pathlib import Path

from engines import Engine
from measure import Cell, measure
from plot import save_plot
from report import markdown
from results import Results

# Beyond this a call takes too long to try each of an engine's settings, and the ranking no longer changes much.
# Nor would all the engines fit in memory at once.
LARGEST_BATCH_SEARCHED = 10


def run(engines: list[Engine], batches: list[int], budget: float, data: Path, folder: Path) -> bool:
    """Returns whether every engine ran and agreed with the others."""
    cells, table, plot = (folder / name for name in ("cells", "vgg19.md", "vgg19.png"))
    for stale in (table, plot):
        stale.unlink(missing_ok=True)
    shutil.rmtree(cells, ignore_errors=True)
    cells.mkdir()

    results = Results(engines, batches)
    for batch in batches:
        row = [Cell(engine, setting, batch) for engine in engines for setting in _settings(results, engine, batch)]
        for together in [row] if batch <= LARGEST_BATCH_SEARCHED else [[cell] for cell in row]:
            results.add(measure(together, budget, data, cells))

    report = markdown(results)
    table.write_text(report)
    save_plot(results, plot)
    print(f"\n{report}\nWrote {table} and {plot}")
    return not results.failures()


def _settings(results: Results, engine: Engine, batch: int) -> tuple[str, ...]:
    winner = results.best(engine, LARGEST_BATCH_SEARCHED) if batch > LARGEST_BATCH_SEARCHED else None
    return (winner.cell.setting,) if winner else engine.settings
