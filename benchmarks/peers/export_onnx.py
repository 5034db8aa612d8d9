"""Writes the workload as ONNX, for ONNX Runtime and OpenVINO: `export_onnx.py FOLDER`."""

import sys
from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper

from workload import Layer, Workload


def _operator(layer: Layer) -> tuple[str, dict]:
    match layer.kind:
        case "conv":
            return "Conv", {"pads": [layer.pad] * 4}
        case "maxpool":
            return "MaxPool", {"kernel_shape": layer.window, "strides": layer.window}
        case "flatten":
            return "Flatten", {}
        case "dense":
            return "Gemm", {"transB": 1}
    raise ValueError(f"unknown layer: {layer.kind}")


def _model(workload: Workload) -> onnx.ModelProto:
    nodes, weights = [], []
    value = "images"
    for index, layer in enumerate(workload.layers()):
        arrays = {} if layer.weight is None else {f"weight{index}": layer.weight, f"bias{index}": layer.bias}
        weights += [numpy_helper.from_array(array, name) for name, array in arrays.items()]
        operator, attributes = _operator(layer)
        nodes.append(helper.make_node(operator, [value, *arrays], [f"layer{index}"], **attributes))
        if layer.relu:
            nodes.append(helper.make_node("Relu", nodes[-1].output, [f"relu{index}"]))
        value = nodes[-1].output[0]

    images = helper.make_tensor_value_info("images", TensorProto.FLOAT, ["batch", *workload.image_shape()])
    logits = helper.make_tensor_value_info(value, TensorProto.FLOAT, ["batch", None])
    graph = helper.make_graph(nodes, "vgg", [images], [logits], weights)
    # The onnx package defaults to its own newest versions, which the runtimes may not read yet.
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])


if __name__ == "__main__":
    workload = Workload(Path(sys.argv[1]))
    onnx.save(_model(workload), workload.onnx_file)
