"""Writes an ONNX graph from named weights, with the layers that transformer encoders share."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

_RUNTIME = "com.microsoft"


class Graph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, weights: dict[str, np.ndarray], epsilon: float) -> None:
        self.weights, self._epsilon = weights, epsilon
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of an earlier output, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def look_up(self, name: str, ids: str) -> str:
        """Rows of a table, which is kept as int8: it is most of a small model's size."""
        table, scales = _quantised(self.weights[f"{name}.weight"])
        rows = self.op("Cast", self.op("Gather", table, ids), to=TensorProto.FLOAT)
        return self.op("Mul", rows, self.op("Gather", scales, ids))

    def dense(self, name: str, x: str) -> str:
        """An int8 product that scales each token apart, so no score depends on its batch mates."""
        weight = self.weights[f"{name}.weight"]
        outputs, inputs = weight.shape
        block = next(size for size in (128, 64, 32, 16) if inputs % size == 0)
        values, scales = _quantised(weight.reshape(outputs, -1, block))
        unsigned = (values.astype(np.int16) + 128).astype(np.uint8)
        return self.op(
            "MatMulNBits",
            *(x, unsigned, scales[..., 0], "", "", self.weights[f"{name}.bias"]),
            **{"K": inputs, "N": outputs, "bits": 8, "block_size": block, "accuracy_level": 4},
            domain=_RUNTIME,
        )

    def exact_dense(self, name: str, x: str) -> str:
        product = self.op("MatMul", x, self.weights[f"{name}.weight"].T)
        return self.op("Add", product, self.weights[f"{name}.bias"])

    def normalise(self, name: str, x: str) -> str:
        scale, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, scale, bias, epsilon=self._epsilon)

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain=_RUNTIME)

    def attention(self, query: str, key: str, value: str, *bias: str, **attributes: Any) -> str:
        optional = ("", "", *bias) if bias else ()
        return self.op(
            "MultiHeadAttention", query, key, value, *optional, **attributes, domain=_RUNTIME
        )

    def serialise(self, inputs: list[str], output: str) -> bytes:
        shape = ["batch", "tokens"]
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in inputs],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _quantised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 values, and a scale for each run along the last axis."""
    scales = np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-12) / np.float32(127)
    return np.rint(values / scales).astype(np.int8), scales
