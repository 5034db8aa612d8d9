"""Measures the gradient of a loss for every parameter, checks it against PyTorch's, and writes a table."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engines import OFFLOAD, PYTORCH, Engine
from measure import Cell, Failure, Measurement, measure
from peers.workload import Workload
from report import details, failure_list, machine, table

BATCH = 10

# A gradient costs three forward passes, so it gets that many times their seconds.
BUDGET_FACTOR = 3

# Of each parameter's norm. Rounding decides a few near ties, in rectifiers and poolings, the other way, and each of
# those switches a whole path on or off. So in the early layers even the peers differ by up to 2e-2.
TOLERANCE = 5e-2


@dataclass(frozen=True)
class Agreement:
    """The relative difference from the reference, for each parameter by name."""

    differences: dict[str, float]

    @property
    def worst(self) -> tuple[str, float]:
        return max(self.differences.items(), key=lambda entry: np.nan_to_num(entry[1], nan=np.inf))

    @property
    def holds(self) -> bool:
        return self.worst[1] <= TOLERANCE  # False for NaN.


def run(engines: list[Engine], budget: float, data: Path, folder: Path) -> bool:
    """Returns whether every engine ran and agreed with the reference, which is eager PyTorch if it is among them."""
    cells, output = folder / "gradient_cells", folder / "vgg19_gradient.md"
    output.unlink(missing_ok=True)
    shutil.rmtree(cells, ignore_errors=True)
    cells.mkdir()
    row = [Cell(engine, setting, BATCH, "gradient") for engine in engines for setting in engine.gradient_settings]
    outcomes = measure(row, BUDGET_FACTOR * budget, data, cells)
    failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    measurements = [outcome for outcome in outcomes if isinstance(outcome, Measurement)]

    # Only now, because a worker's peak memory starts from this process's.
    reference = next((m for m in measurements if m.cell.engine == PYTORCH), None)
    agreements = {m.cell: _compare(m, reference, data) for m in measurements if reference and m is not reference}
    for cell, agreement in agreements.items():
        if not agreement.holds:
            failures.append(Failure(cell, "the gradient of {} differs by {:.1e}".format(*agreement.worst)))
    for measurement in measurements:
        measurement.result_file.unlink()  # Each is as large as the network.

    report = _markdown(measurements, reference, agreements, failures)
    output.write_text(report)
    print(f"\n{report}\nWrote {output}")
    return not failures


def _compare(measurement: Measurement, reference: Measurement, data: Path) -> Agreement:
    if measurement.result.shape != reference.result.shape:
        return Agreement({"the whole network": np.inf})
    sizes = Workload(data).parameter_sizes()
    ends = np.cumsum(list(sizes.values()))[:-1]
    pairs = zip(sizes, np.split(measurement.result, ends), np.split(reference.result, ends))
    return Agreement({name: _norm(got - want) / _norm(want) for name, got, want in pairs})


def _norm(values: np.ndarray) -> float:
    return np.sqrt(np.square(values).sum(dtype=np.float64))


def _markdown(
    measurements: list[Measurement],
    reference: Measurement | None,
    agreements: dict[Cell, Agreement],
    failures: list[Failure],
) -> str:
    def difference(m: Measurement) -> str:
        if m.cell in agreements:
            return f"{agreements[m.cell].worst[1]:.1e}"
        return "reference" if m is reference else "unchecked"

    sections = [
        f"# VGG19's gradient at batch {BATCH}, in Float32",
        f"{machine()}. A call gives the cross-entropy loss and its gradient for every weight and bias.",
        "The time is the median of the calls after a first one. Memory is the peak of the whole process, loading\n"
        f"included. The difference is the largest for any parameter, relative to its norm, and may be {TOLERANCE:.0e}.",
        details(measurements, difference),
        *([] if failures else _ratios(measurements)),  # What failed might have been the best.
        *failure_list(failures),
        *(["## Difference for each parameter", _by_parameter(agreements)] if agreements and not failures else []),
    ]
    return "\n\n".join(sections) + "\n"


def _ratios(measurements: list[Measurement]) -> list[str]:
    offload = next((m for m in measurements if m.cell.engine == OFFLOAD), None)
    peers = [m for m in measurements if m.cell.engine.is_peer]
    if offload is None or not peers:
        return []
    fastest, leanest = min(peers, key=lambda m: m.seconds), min(peers, key=lambda m: m.peak_bytes)
    rows = [
        ["Speed over the fastest peer's", fastest.cell.label, f"**{fastest.seconds / offload.seconds:.2f}×**"],
        ["Memory over the leanest peer's", leanest.cell.label, f"**{offload.peak_bytes / leanest.peak_bytes:.2f}×**"],
    ]
    return [table(["Offload", "Peer", "Ratio"], rows, text_columns=2)]


def _by_parameter(agreements: dict[Cell, Agreement]) -> str:
    names = next(iter(agreements.values())).differences
    rows = [[name, *(f"{agreement.differences[name]:.1e}" for agreement in agreements.values())] for name in names]
    return table(["Parameter", *(cell.label for cell in agreements)], rows, text_columns=1)
