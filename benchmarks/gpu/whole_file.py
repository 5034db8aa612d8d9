"""Writes a file that a reader, or a killed run, never finds half written."""

import json
from pathlib import Path


def write_json(path: Path, value: object) -> None:
    partial = path.with_name(f"{path.name}.part")
    partial.write_text(json.dumps(value, indent=1) + "\n")
    partial.replace(path)
