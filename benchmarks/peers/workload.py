"""Reads the network and the images that `julia/export.jl` wrote, which describes their layout."""

import math
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Layer:
    kind: str  # "conv", "maxpool", "flatten" or "dense"
    weight: np.ndarray | None = None
    bias: np.ndarray | None = None
    relu: bool = False
    pad: int = 0
    window: list[int] | None = None


class Workload:
    def __init__(self, folder: Path):
        self._folder = folder
        self._manifest = tomllib.loads((folder / "network.toml").read_text())
        self.onnx_file = folder / "network.onnx"

    def layers(self) -> Iterator[Layer]:
        """Reads a layer at a time, so that a peer that keeps its own copy is not charged the memory for two."""
        for fields in self._manifest["layers"]:
            arrays = {name: self._read(fields[name]) for name in ("weight", "bias") if name in fields}
            yield Layer(**(fields | arrays))

    def parameter_sizes(self) -> dict[str, int]:
        """The number of elements of each weight and bias, in order, by the name of its file."""
        arrays = (fields[name] for fields in self._manifest["layers"] for name in ("weight", "bias") if name in fields)
        return {Path(array["file"]).stem: math.prod(array["shape"]) for array in arrays}

    def labels(self, batch: int) -> np.ndarray:
        """Image i is of class i, as in `julia/workload.jl`."""
        return np.arange(batch)

    def images(self, batch: int) -> np.ndarray:
        return self._read(self._manifest["images"][str(batch)])

    def image_shape(self) -> list[int]:
        return next(iter(self._manifest["images"].values()))["shape"][1:]

    def _read(self, array: dict) -> np.ndarray:
        return np.fromfile(self._folder / array["file"], np.float32).reshape(array["shape"])
