"""BERT and DeBERTa-v3 as ONNX graphs, for models that are published as safetensors only.

A graph reads one sequence at a time, so there is no padding and no attention mask. A classifier
reads only the first token, so its last layer works out no other.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto

from spanscore.evaluators.models.graph import Graph
from spanscore.evaluators.models.weights import Weights

Config = dict[str, Any]


def build(config: Config, weights_file: Path) -> bytes:
    """A graph that gives logits if the model has a classifier, and else a vector per token."""
    if config.get("hidden_act", "gelu") != "gelu":
        raise ValueError(f"its activation, {config['hidden_act']}, needs an ONNX export")
    graph = Graph(Weights(weights_file), config.get("layer_norm_eps", 1e-12))
    return (_bert if config["model_type"] == "bert" else _deberta)(graph, config)


def _bert(graph: Graph, config: Config) -> bytes:
    x = graph.look_up("embeddings.word_embeddings", "input_ids")
    for table, ids in (("position", _positions(graph)), ("token_type", "token_type_ids")):
        rows = graph.op("Gather", graph.weights[f"embeddings.{table}_embeddings.weight"], ids)
        x = graph.op("Add", x, rows)
    x = graph.normalise("embeddings.LayerNorm", x)
    for index in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        names = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        x, query, key, value = _projections(graph, names, x, _narrows(graph, config, index))
        attended = graph.attention(query, key, value, num_heads=config["num_attention_heads"])
        x = _rest_of_layer(graph, layer, x, attended)
    if "classifier.weight" in graph.weights:
        x = graph.exact_dense("classifier", graph.op("Tanh", _pooled(graph, x)))
    return graph.serialise(["input_ids", "token_type_ids"], x)


def _deberta(graph: Graph, config: Config) -> bytes:
    if not config.get("share_att_key") or config.get("conv_kernel_size"):
        raise ValueError("of the DeBERTa models only v3 can be run without an ONNX export")
    heads, weights = config["num_attention_heads"], graph.weights
    scale = 1 / math.sqrt(3 * config["hidden_size"] // heads)
    relative = weights["encoder.rel_embeddings.weight"]
    relative = relative - relative.mean(axis=-1, keepdims=True)
    relative /= np.sqrt(relative.var(axis=-1, keepdims=True) + config["layer_norm_eps"])
    relative = relative * weights["encoder.LayerNorm.weight"] + weights["encoder.LayerNorm.bias"]

    positions = _positions(graph)
    buckets = graph.op("Gather", graph.op("Gather", _buckets(config), positions), positions, axis=1)
    # Short sequences reach few buckets, and only those are multiplied out.
    low = graph.op("Reshape", graph.op("ReduceMin", buckets), [1])
    high = graph.op("Add", graph.op("Reshape", graph.op("ReduceMax", buckets), [1]), [1])
    buckets = graph.op("Cast", graph.op("Sub", buckets, low), to=TensorProto.INT32)
    of_query = graph.op("Expand", buckets, [1, heads, 1, 1])
    of_key = graph.op("Expand", graph.op("Transpose", buckets), [1, heads, 1, 1])

    def against_positions(content: str, projection: str, picks: str) -> str:
        table = relative @ weights[f"{projection}.weight"].T + weights[f"{projection}.bias"]
        table = (table * scale).reshape(len(table), heads, -1).transpose(1, 2, 0)
        by_head = graph.op("Reshape", content, [0, 0, heads, -1])
        by_head = graph.op("Transpose", by_head, perm=[0, 2, 1, 3])
        scores = graph.op("MatMul", by_head, graph.op("Slice", table, low, high, [2]))
        return graph.op("GatherElements", scores, picks, axis=-1)

    x = graph.look_up("embeddings.word_embeddings", "input_ids")
    x = graph.normalise("embeddings.LayerNorm", x)
    for index in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        names = [f"{layer}.attention.self.{part}_proj" for part in ("query", "key", "value")]
        if narrows := _narrows(graph, config, index):
            of_query, of_key = _first(graph, of_query, axis=2), _first(graph, of_key, axis=3)
        x, query, key, value = _projections(graph, names, x, narrows)
        from_keys = graph.op(
            "Transpose", against_positions(key, names[0], of_key), perm=[0, 1, 3, 2]
        )
        bias = graph.op("Add", against_positions(query, names[1], of_query), from_keys)
        attended = graph.attention(query, key, value, bias, num_heads=heads, scale=scale)
        x = _rest_of_layer(graph, layer, x, attended)
    if "classifier.weight" in weights:
        x = graph.exact_dense("classifier", graph.gelu(_pooled(graph, x)))
    return graph.serialise(["input_ids"], x)


def _buckets(config: Config) -> np.ndarray:
    """For two positions, the row of their distance: exact when near, logarithmic when far."""
    longest, count = config["max_position_embeddings"], config["position_buckets"]
    near = count // 2
    distance = np.subtract.outer(np.arange(longest), np.arange(longest))
    far = np.log(np.maximum(np.abs(distance), near) / near) / np.log((longest - 1) / near)
    far = (np.ceil(far * (near - 1)) + near) * np.sign(distance)
    rows = np.where(np.abs(distance) <= near, distance, far) + count
    return np.asarray(rows.clip(0, 2 * count - 1), dtype=np.int64)


def _positions(graph: Graph) -> str:
    return graph.op("Range", 0, graph.op("Gather", graph.op("Shape", "input_ids"), 1), 1)


def _narrows(graph: Graph, config: Config, index: int) -> bool:
    return "classifier.weight" in graph.weights and index == config["num_hidden_layers"] - 1


def _first(graph: Graph, x: str, axis: int) -> str:
    return graph.op("Slice", x, [0], [1], [axis])


def _projections(graph: Graph, names: list[str], x: str, narrows: bool) -> list[str]:
    """The tokens that go on, their queries, and every token's key and value."""
    asking = every = graph.quantise(x)
    if narrows:
        x = _first(graph, x, axis=1)
        asking = graph.quantise(x)
    query, key, value = names
    return [x, graph.dense(query, asking), graph.dense(key, every), graph.dense(value, every)]


def _rest_of_layer(graph: Graph, layer: str, x: str, attended: str) -> str:
    x = graph.dense_onto(f"{layer}.attention.output", graph.quantise(attended), x)
    inner = graph.dense_gelu(f"{layer}.intermediate.dense", graph.quantise(x))
    return graph.dense_onto(f"{layer}.output", graph.quantise(inner, after_gelu=True), x)


def _pooled(graph: Graph, x: str) -> str:
    return graph.exact_dense("pooler.dense", graph.op("Gather", x, 0, axis=1))
