"""Calls the `offload` tool on a job's program."""

import json
import subprocess
from typing import Any

from catalog import Job


def call_tool(job: Job, command: str, *words: object) -> dict[str, Any]:
    line = [job.tool, command, job.program, *map(str, words), "--json"]
    ended = subprocess.run(line, stdout=subprocess.PIPE, text=True)
    if ended.returncode != 0:
        raise RuntimeError(f"offload {command} ended with status {ended.returncode}: {' '.join(ended.stdout.split())}")
    return json.loads(ended.stdout)
