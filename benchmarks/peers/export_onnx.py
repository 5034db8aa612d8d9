"""Writes the workload as ONNX, for ONNX Runtime and OpenVINO: `export_onnx.py FOLDER`."""

import sys
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper

from workload import Layer, Workload


def _operator(layer: Layer) -> tuple[str, dict]:
    match layer.kind:
        case "conv":
            return "Conv", {"pads": [layer.pad] * 4, "strides": [layer.stride] * 2}
        case "maxpool":
            return "MaxPool", {"kernel_shape": [layer.window] * 2, "pads": [layer.pad] * 4,
                               "strides": [layer.stride] * 2}
        case "mean":
            return "GlobalAveragePool", {}
        case "residual":
            return "Add", {}
        case "flatten":
            return "Flatten", {}
        case "dense":
            return "Gemm", {"transB": 1}
    raise ValueError(f"unknown layer: {layer.kind}")


def _chain(layers: Iterable[Layer], value: str, nodes: list, weights: list) -> str:
    """Appends to the nodes and the weights, and returns the name of the result."""
    for layer in layers:
        branches = (layer.body, layer.shortcut) if layer.kind == "residual" else ((),)
        operands = [_chain(branch, value, nodes, weights) for branch in branches]
        index = len(nodes)
        arrays = {} if layer.weight is None else {f"weight{index}": layer.weight, f"bias{index}": layer.bias}
        weights += [numpy_helper.from_array(array, name) for name, array in arrays.items()]
        operator, attributes = _operator(layer)
        nodes.append(helper.make_node(operator, [*operands, *arrays], [f"layer{index}"], **attributes))
        if layer.relu:
            nodes.append(helper.make_node("Relu", nodes[-1].output, [f"relu{index}"]))
        value = nodes[-1].output[0]
    return value


def _model(workload: Workload) -> onnx.ModelProto:
    nodes, weights = [], []
    value = _chain(workload.layers(), "images", nodes, weights)
    images = helper.make_tensor_value_info("images", TensorProto.FLOAT, ["batch", *workload.image_shape()])
    logits = helper.make_tensor_value_info(value, TensorProto.FLOAT, ["batch", None])
    graph = helper.make_graph(nodes, "network", [images], [logits], weights)
    # The onnx package defaults to its own newest versions, which the runtimes may not read yet.
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])


if __name__ == "__main__":
    workload = Workload(Path(sys.argv[1]))
    onnx.save(_model(workload), workload.onnx_file)
