"""What a run has measured, and the comparisons drawn from that."""

from dataclasses import dataclass, field

import numpy as np

from engines import OFFLOAD, Engine
from measure import Failure, Measurement

# Of the largest logit. Float32 sums in different orders differ by about a hundredth of this.
TOLERANCE = 1e-4


@dataclass
class Results:
    engines: list[Engine]
    batches: list[int]
    measurements: list[Measurement] = field(default_factory=list)
    crashes: list[Failure] = field(default_factory=list)
    tolerance: float = TOLERANCE

    def add(self, outcomes: list[Measurement | Failure]) -> None:
        for outcome in outcomes:
            (self.crashes if isinstance(outcome, Failure) else self.measurements).append(outcome)

    def reference(self, batch: int) -> Measurement | None:
        """The measurement whose logits the others must match."""
        return next((m for m in reversed(self.measurements) if m.cell.batch == batch), None)

    def difference(self, measurement: Measurement) -> float:
        expected = self.reference(measurement.cell.batch).result
        if measurement.result.shape != expected.shape:
            return np.inf
        return float(np.abs(measurement.result - expected).max() / np.abs(expected).max())

    def agrees(self, measurement: Measurement) -> bool:
        return self.difference(measurement) <= self.tolerance  # False for NaN.

    def failures(self) -> list[Failure]:
        return self.crashes + [self._disagreement(m) for m in self.measurements if not self.agrees(m)]

    def best(self, engine: Engine, batch: int) -> Measurement | None:
        """The engine's fastest setting. A wrong answer has no time."""
        candidates = (m for m in self.measurements if (m.cell.engine, m.cell.batch) == (engine, batch))
        return min(filter(self.agrees, candidates), key=lambda m: m.seconds, default=None)

    def speedup(self, batch: int) -> tuple[float, Engine] | None:
        """How many times as fast as the fastest peer Offload is, and which peer that is."""
        offload = self.best(OFFLOAD, batch)
        peers = [self.best(engine, batch) for engine in self.engines if engine.is_peer]
        if offload is None or not peers or None in peers:  # A peer that failed might have been the fastest.
            return None
        fastest = min(peers, key=lambda m: m.seconds)
        return fastest.seconds / offload.seconds, fastest.cell.engine

    def _disagreement(self, measurement: Measurement) -> Failure:
        reference = self.reference(measurement.cell.batch).cell.engine.label
        return Failure(measurement.cell, f"the result differs from {reference}'s by {self.difference(measurement):.1e}")
