"""Reads the network and the images that `julia/export.jl` wrote; `julia/layout.jl` describes them."""

import math
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Layer:
    kind: str  # "conv", "batchnorm", "maxpool", "mean", "flatten", "dense" or "residual"
    weight: np.ndarray | None = None
    bias: np.ndarray | None = None
    relu: bool = False
    pad: int = 0
    stride: int = 1
    window: int = 1
    body: tuple["Layer", ...] = ()  # A residual layer adds what these two make of its input.
    shortcut: tuple["Layer", ...] = ()


class Workload:
    def __init__(self, folder: Path):
        self._folder = folder
        self._manifest = tomllib.loads((folder / "network.toml").read_text())
        self.has_images = "images" in self._manifest
        self.onnx_file = folder / "network.onnx"

    def layers(self) -> Iterator[Layer]:
        """Reads a layer at a time, so that a peer that keeps its own copy is not charged the memory for two."""
        return map(self._layer, self._manifest["layers"])

    def arrays(self) -> dict[str, np.ndarray]:
        """Of a workload that is not a list of layers."""
        return {name: self._read(array) for name, array in self._manifest["arrays"].items()}

    def size(self, name: str) -> int:
        return self._manifest["sizes"][name]

    def parameter_sizes(self) -> dict[str, int]:
        """The number of elements of each weight and bias, in order, by the name of its file."""
        arrays = (fields[name] for fields in self._manifest["layers"] for name in ("weight", "bias") if name in fields)
        return {Path(array["file"]).stem: math.prod(array["shape"]) for array in arrays}

    def labels(self, batch: int) -> np.ndarray:
        """Image i is of class i, as in `julia/parts/vgg19.jl`."""
        return np.arange(batch)

    def images(self, batch: int) -> np.ndarray:
        return self._read(self._manifest["images"][str(batch)])

    def image_shape(self) -> list[int]:
        return next(iter(self._manifest["images"].values()))["shape"][1:]

    def _layer(self, fields: dict) -> Layer:
        arrays = {name: self._read(fields[name]) for name in ("weight", "bias") if name in fields}
        branches = {name: tuple(map(self._layer, fields[name])) for name in ("body", "shortcut") if name in fields}
        return Layer(**(fields | arrays | branches))

    def _read(self, array: dict) -> np.ndarray:
        return np.fromfile(self._folder / array["file"], np.float32).reshape(array["shape"])
