"""Measures one of the cases in every engine that has it, and writes a table."""

import shutil
from pathlib import Path

from cases import Case
from engines import Engine
from measure import Cell, export_workload, measure
from report import every_measurement, failure_list, machine, table
from results import Results


def run(case: Case, engines: list[Engine], budget: float, data: Path, folder: Path) -> bool:
    """Returns whether every engine ran and agreed with the others."""
    cells, output = folder / "cells" / case.name, folder / f"{case.name}.md"
    output.unlink(missing_ok=True)
    shutil.rmtree(cells, ignore_errors=True)
    cells.mkdir(parents=True)
    engines = [engine for engine in engines if engine.name in case.settings]
    if any(engine.is_peer for engine in engines):
        export_workload(data, list(case.sizes), as_onnx=any(engine.reads_onnx for engine in engines))

    results = Results(engines, list(case.sizes), tolerance=case.tolerance)
    for size in case.sizes:
        row = [Cell(engine, setting, size, case.name) for engine in engines for setting in case.settings[engine.name]]
        results.add(measure(row, budget, data, cells))

    failures = failure_list(results.failures())
    sections = [f"# {machine()}", _summary(case, results), *failures, every_measurement(results)]
    report = "\n\n".join(sections) + "\n"
    output.write_text(report)
    print(f"\n{report}\nWrote {output}")
    return not results.failures()


def _summary(case: Case, results: Results) -> str:
    def row(size: int) -> list[str]:
        times = (results.best(engine, size) for engine in results.engines)
        speedup = results.speedup(size)
        return [
            case.title.format(size),
            *(f"{1e3 * best.seconds:.1f}" if best else "**failed**" for best in times),
            f"**{speedup[0]:.2f}×** {speedup[1].label}" if speedup else "unknown",
        ]

    header = ["Milliseconds", *(engine.label for engine in results.engines), "Offload's speed over the fastest peer's"]
    return table(header, list(map(row, case.sizes)), text_columns=1)
