"""Writes an ONNX graph from named weights, with the layers that transformer encoders share."""

from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from spanscore.evaluators.models.weights import Weights

_RUNTIME = "com.microsoft"


class Bytes(NamedTuple):
    """Activations in 8 bits: `(values - zero) * steps`, with a step for each token."""

    values: str
    steps: str
    zero: int


class Graph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, weights: Weights, epsilon: float) -> None:
        self.weights, self._epsilon = weights, epsilon
        self._model = _model()
        self._nodes, self._constants = self._model.graph.node, self._model.graph.initializer

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of an earlier output, or a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def look_up(self, name: str, ids: str) -> str:
        """Rows of a table, which is kept as int8: it is most of a small model's size."""
        parts = map(_quantised, self.weights.in_parts(f"{name}.weight"))
        table, scales = map(np.concatenate, zip(*parts, strict=True))
        rows = self.op("Cast", self.op("Gather", table, ids), to=TensorProto.FLOAT)
        return self.op("Mul", rows, self.op("Gather", scales, ids))

    def quantise(self, x: str, *, after_gelu: bool = False) -> Bytes:
        """Each token is scaled apart, since a few tokens hold far larger values than the rest."""
        if after_gelu:
            # Nothing is under -0.17, so most of the range goes to positive values.
            top, least, zero = self.op("ReduceMax", x, axes=[-1]), 2.0, 20
        else:
            top, least, zero = self.op("ReduceMax", self.op("Abs", x), axes=[-1]), 1e-6, 128
        steps = self.op("Div", self.op("Max", top, np.float32(least)), np.float32(255 - zero))
        flat = self.op("Reshape", steps, [-1])
        zeros = self.op("Expand", np.uint8(zero), self.op("Shape", flat))
        return Bytes(self.op("QuantizeLinear", x, flat, zeros, axis=1), steps, zero)

    def _product(self, name: str, x: Bytes) -> str:
        values, scales = _quantised(self.weights[f"{name}.weight"])
        operands = x.values, values.T, np.float32(1), scales[:, 0], np.uint8(x.zero)
        return self.op("Mul", self.op("MatMulIntegerToFloat", *operands, domain=_RUNTIME), x.steps)

    def dense(self, name: str, x: Bytes) -> str:
        return self.op("Add", self._product(name, x), self.weights[f"{name}.bias"])

    def dense_gelu(self, name: str, x: Bytes) -> str:
        bias = self.weights[f"{name}.bias"]
        return self.op("BiasGelu", self._product(name, x), bias, domain=_RUNTIME)

    def dense_onto(self, name: str, x: Bytes, residual: str) -> str:
        """A dense layer, added to the residual and normalised."""
        total = self.op("Add", self.dense(f"{name}.dense", x), residual)
        return self.normalise(f"{name}.LayerNorm", total)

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
        describe, graph = helper.make_tensor_value_info, self._model.graph
        graph.input.extend(describe(name, TensorProto.INT64, [1, "tokens"]) for name in inputs)
        graph.output.append(describe(output, TensorProto.FLOAT, None))
        return bytes(self._model.SerializeToString())

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def overflow_probe() -> bytes:
    """A graph that sums products of its input's four bytes and the largest weight, 127."""
    product = helper.make_node("MatMulInteger", ["bytes", "weights"], ["sums"])
    model = _model()
    model.graph.node.append(product)
    model.graph.initializer.append(
        numpy_helper.from_array(np.full((4, 1), 127, np.int8), "weights")
    )
    model.graph.input.append(helper.make_tensor_value_info("bytes", TensorProto.UINT8, [None, 4]))
    model.graph.output.append(helper.make_tensor_value_info("sums", TensorProto.INT32, None))
    return bytes(model.SerializeToString())


def _model() -> ModelProto:
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    empty = helper.make_graph([], "encoder", [], [])
    return helper.make_model(empty, opset_imports=opsets, ir_version=8)


def _quantised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 values, and a scale for each run along the last axis."""
    scales = np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-12) / np.float32(127)
    return np.rint(values / scales).astype(np.int8), scales
