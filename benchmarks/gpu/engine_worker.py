"""Does one job, which is its argument in JSON.

It compiles, writes `outputs.npz` and `ready.json`, and waits for a line. Then it times and writes `timing.json`.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np

from catalog import ENGINES, WORKLOADS, Job
from inputs import draw_inputs
from whole_file import write_json

sys.path.append(str(Path(__file__).resolve().parent.parent / "peers"))


def main(job: Job) -> None:
    inputs, name = draw_inputs(job), WORKLOADS[job.workload].watched
    before = inputs[name].copy() if name else None
    ready = importlib.import_module(f"{ENGINES[job.engine].framework}_engine").prepare(job, inputs)
    np.savez(job.file("outputs.npz"), result=ready.result, **({"change": ready.watched - before} if name else {}))
    write_json(job.file("ready.json"), {"seconds": ready.compile_seconds, "span": ready.compile_span})
    if sys.stdin.readline():
        write_json(job.file("timing.json"), ready.measure())
        sys.stdin.readline()  # It stays until it is killed, since freeing its memory would disturb the next timing.


if __name__ == "__main__":
    main(Job(**json.loads(sys.argv[1])))
