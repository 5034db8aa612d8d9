"""Installs the peers in a Python environment of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

REQUIREMENTS = Path(__file__).with_name("requirements.txt")

# pip silently falls back to an older JAX under an older Python.
PYTHON_VERSION = (3, 13)


def enter(prefix: Path) -> None:
    """Starts this program again under the environment at `prefix`, unless it is running there already."""
    python = _install(prefix)
    if Path(sys.prefix).resolve() != prefix.resolve():
        os.execv(python, [python, *sys.argv])


def _install(prefix: Path) -> Path:
    """Returns the interpreter of the environment at `prefix`, after whatever installation is still due."""
    python = prefix / "bin" / "python"
    created, installed = prefix / ".created", prefix / ".installed"
    requirements = REQUIREMENTS.read_text()
    if installed.exists() and installed.read_text() == requirements:
        return python

    print(f"Installing the peers in {prefix}", flush=True)
    if not created.exists():
        _create(prefix)
        created.touch()
    pip = [python, "-m", "pip", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--quiet", "--requirement", REQUIREMENTS], check=True)
    # OpenVINO depends on this package, which reports usage on import, but works without it.
    subprocess.run([*pip, "uninstall", "--quiet", "--yes", "openvino-telemetry"], check=True)
    installed.write_text(requirements)
    return python


def _create(prefix: Path) -> None:
    shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted attempt left.
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        if sys.version_info < PYTHON_VERSION:
            sys.exit("error: the peers need micromamba, mamba, conda or Python {}.{}+.".format(*PYTHON_VERSION))
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
        return
    # conda-forge has a PyTorch without CUDA. The one on PyPI brings gigabytes of GPU libraries and needs them to load.
    packages = ["python={}.{}".format(*PYTHON_VERSION), "pip", "pytorch-cpu"]
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    subprocess.run([conda, "create", *options, "--prefix", prefix, *packages], check=True)
