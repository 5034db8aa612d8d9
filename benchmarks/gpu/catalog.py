"""The workloads and engines, and what one worker is asked to measure."""

from dataclasses import dataclass
from pathlib import Path

PRECISIONS = ("float32", "tf32")


@dataclass(frozen=True)
class Workload:
    function: str  # in `jax_engine` and `pytorch_engine`
    gibibytes: int  # of GPU memory that one worker may need
    precisions: tuple[str, ...] = PRECISIONS
    watched: str | None = None  # the early weight whose change checks a training step


@dataclass(frozen=True)
class Engine:
    title: str
    framework: str  # Its code is in the module of this name with `_engine`.


# Those that take longest to compile come first, so that no core waits for them at the end.
WORKLOADS = {
    "resnet50-train": Workload("train_classifier", 6, watched="model.stem.weight"),
    "transformer-train": Workload("train_transformer", 5, watched="model.blocks[1].query_key_value.weight"),
    "generation": Workload("generate", 2),
    "resnet50": Workload("classify", 3),
    "resnet50-batch1": Workload("classify", 2),
    "heat": Workload("heat", 2, ("float32",)),
    "lorenz": Workload("lorenz", 1, ("float32",)),
    "vgg19-train": Workload("train_classifier", 10, watched="model.layers[1].weight"),
    "vgg19": Workload("classify", 6),
}

ENGINES = {
    "offload": Engine("Offload", "offload"),
    "jax": Engine("JAX", "jax"),
    "torch": Engine("PyTorch", "pytorch"),
    "torch-compile": Engine("torch.compile", "pytorch"),
}

# As in `workloads/`.
LEARNING_RATE = 1e-3
GENERATED_TOKENS = 64
HEAT_STEPS, DIFFUSION = 200, 0.2
LORENZ_STEPS, LORENZ_STEP = 1000, 0.002


@dataclass(frozen=True)
class Job:
    workload: str
    precision: str
    engine: str
    bundle: str
    size: str
    device: str
    compile_mode: str
    seconds: float  # to spend on timed runs
    folder: str  # for this job alone

    @property
    def tool(self) -> Path:
        return Path(self.bundle, "bin", "offload")

    @property
    def program(self) -> Path:
        return Path(self.bundle, "benchmarks", "programs", self.workload, f"{self.size}-{self.precision}.offload")

    def file(self, name: str) -> Path:
        return Path(self.folder, name)
