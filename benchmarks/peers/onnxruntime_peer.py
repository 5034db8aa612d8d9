"""ONNX Runtime: every graph optimisation, its blocked layout included, with the batch size fixed."""

import os
import time

import numpy as np

from prepared import Prepared
from workload import Workload

# The library reports usage over the network unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort  # noqa: E402


def prepare(workload: Workload, images: np.ndarray, setting: str, threads: int) -> Prepared:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.add_free_dimension_override_by_name("batch", len(images))

    start = time.perf_counter()
    session = ort.InferenceSession(workload.onnx_file, options, providers=["CPUExecutionProvider"])
    return Prepared(lambda: session.run(None, {"images": images})[0], time.perf_counter() - start, ort.__version__)
