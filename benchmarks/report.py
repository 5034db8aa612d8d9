"""The results as Markdown."""

import platform
import re
from collections.abc import Callable
from pathlib import Path

from engines import Engine
from measure import CORES, PATIENCE_SECONDS, Failure, Measurement
from results import TOLERANCE, Results


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)$", cpuinfo, re.MULTILINE)
    vectors = [label for flag, label in (("avx512f", "AVX-512"), ("avx2", "AVX2")) if flag in cpuinfo.split()]
    return ", ".join([model[1] if model else platform.machine(), *vectors[:1], f"{CORES} core{'s' * (CORES > 1)}"])


def markdown(results: Results) -> str:
    sections = [
        "# VGG19 in Float32",
        f"{machine()}. Milliseconds an image, from images on the host to logits on the host.",
        _summary(results),
        *_cold_note(results),
        *failure_list(results.failures()),
        "## Every measurement",
        "The time is the median of the calls after a first one. Memory is the peak of the whole process, loading\n"
        f"included. The difference is relative to the largest logit, and may be at most {TOLERANCE:.0e}.",
        every_measurement(results),
    ]
    return "\n\n".join(sections) + "\n"


def _summary(results: Results) -> str:
    rows = [
        [engine.label, _version(results, engine), *(_per_image(results.best(engine, b)) for b in results.batches)]
        for engine in results.engines
    ]
    speedups = [results.speedup(batch) for batch in results.batches]
    if any(speedups):
        cells = [f"**{speedup[0]:.2f}×** {speedup[1].label}" if speedup else "unknown" for speedup in speedups]
        rows.append(["**Offload's speed over the fastest peer's**", "", *cells])
    return table(["Engine", "Version", *(f"Batch {batch}" for batch in results.batches)], rows, text_columns=2)


def every_measurement(results: Results) -> str:
    def difference(m: Measurement) -> str:
        return "reference" if m is results.reference(m.cell.batch) else f"{results.difference(m):.1e}"

    return details(results.measurements, difference)


def details(measurements: list[Measurement], difference: Callable[[Measurement], str]) -> str:
    rows = [
        [
            str(m.cell),
            f"{1e3 * m.seconds:.1f}",
            f"{1e3 * min(m.samples):.1f} to {1e3 * max(m.samples):.1f}" if m.samples else "first call",
            str(len(m.samples) or 1),
            f"{m.compile_seconds:.2f}",
            f"{m.peak_bytes / 1e9:.2f}",
            difference(m),
        ]
        for m in measurements
    ]
    header = ["Engine", "Call (ms)", "Range (ms)", "Calls", "Compilation (s)", "Memory (GB)", "Difference"]
    return table(header, rows, text_columns=1)


def _cold_note(results: Results) -> list[str]:
    if all(m.samples for m in results.measurements):
        return []
    return [f"† One call with no warm-up, as it took over {PATIENCE_SECONDS:.0f} s."]


def failure_list(failures: list[Failure]) -> list[str]:
    lines = [f"- {failure.cell}: {failure.reason}" for failure in failures]
    return ["## Failures", "\n".join(lines)] if lines else []


def _version(results: Results, engine: Engine) -> str:
    return next((m.version for m in results.measurements if m.cell.engine == engine), "")


def _per_image(measurement: Measurement | None) -> str:
    if measurement is None:
        return "**failed**"
    return f"{1e3 * measurement.seconds / measurement.cell.batch:.1f}{'' if measurement.samples else ' †'}"


def table(header: list[str], rows: list[list[str]], text_columns: int) -> str:
    """Pads the cells, so that the table also reads well in a terminal. Columns after the text are right-aligned."""
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    rule = ["-" * width if i < text_columns else "-" * (width - 1) + ":" for i, width in enumerate(widths)]

    def line(cells: list[str]) -> str:
        padded = (cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i]) for i, cell in enumerate(cells))
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [header, rule, *rows]))
