"""The results as a bar chart, with a panel for each batch size."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from engines import OFFLOAD
from report import machine
from results import Results


def save_plot(results: Results, path: Path) -> None:
    size = (max(6.5, 1.5 + 3.2 * len(results.batches)), 1.4 + 0.35 * len(results.engines))
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(f"VGG19 in Float32 ({machine()})")
    panels = figure.subplots(1, len(results.batches), sharex=True, sharey=True, squeeze=False)[0]
    for panel, batch in zip(panels, results.batches):
        _draw(panel, results, batch)
    panels[0].set_xlim(left=0)
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=150)


def _draw(panel: Axes, results: Results, batch: int) -> None:
    measurements = [results.best(engine, batch) for engine in results.engines]
    times = [1e3 * m.seconds / batch if m else 0 for m in measurements]
    colours = ["#9558b2" if engine == OFFLOAD else "#b4b8bd" for engine in results.engines]
    bars = panel.barh([engine.label for engine in results.engines], times, color=colours, height=0.7)
    panel.bar_label(bars, [f"{time:.0f}" if m else "failed" for time, m in zip(times, measurements)], padding=3)
    panel.set(title=f"Batch {batch}", xlabel="ms an image (less is better)", xmargin=0.15)
    panel.spines[["top", "right"]].set_visible(False)
    panel.tick_params(left=False)
