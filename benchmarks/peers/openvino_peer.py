"""OpenVINO: tuned for latency, with the batch size fixed."""

import importlib.util
import time

import numpy as np

from prepared import Prepared
from workload import Workload

if importlib.util.find_spec("openvino_telemetry"):
    raise ImportError("uninstall openvino-telemetry first: with it, importing OpenVINO reports usage over the network")

import openvino as ov  # noqa: E402


def prepare(workload: Workload, images: np.ndarray, setting: str, threads: int) -> Prepared:
    options = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Or the latency hint would cap the threads at the physical cores.
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bfloat16 where the processor has it.
    }
    core = ov.Core()

    start = time.perf_counter()
    model = core.read_model(workload.onnx_file)
    model.reshape(list(images.shape))
    request = core.compile_model(model, "CPU", options).create_infer_request()
    compile_seconds = time.perf_counter() - start

    version = ov.get_version().partition("-")[0]
    return Prepared(lambda: request.infer([images], share_inputs=True)[0], compile_seconds, version)
