"""Checks a GPU and times it beside JAX and PyTorch. `save.jl` puts this file at the top of a bundle."""

import sys
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(BUNDLE / "benchmarks" / "gpu"))

from command import main  # noqa: E402

sys.exit(main(BUNDLE))
