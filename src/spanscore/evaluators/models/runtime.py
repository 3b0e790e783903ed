"""Opens onnxruntime's sessions, set up for this processor."""

import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from spanscore.evaluators.models.files import ModelFiles, graph_of, kept

# Building and loading take several times a graph's size for a moment, so models take turns.
_opening = threading.Lock()


def open_session(files: ModelFiles) -> Any:
    with _opening:
        return _session(graph_of(files), widen=products_overflow())


@cache
def products_overflow() -> bool:
    """Whether this processor adds 8-bit products in 16 bits, as x86 does without VNNI."""

    def make() -> bytes:
        from spanscore.evaluators.models.graph import overflow_probe

        return overflow_probe()

    probe = _session(kept("overflow-probe", make), widen=False)
    [sums] = probe.run(None, {"bytes": np.full((2, 4), 255, np.uint8)})
    return bool((sums != 4 * 255 * 127).any())


def _session(graph: Path | bytes, *, widen: bool) -> Any:
    """With `widen`, 8-bit products go through kernels that are slower, and exact anywhere."""
    # onnxruntime reports usage to its maker unless this is set before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Cores are used by running several texts at once, which needs no waiting between steps.
    options.intra_op_num_threads = 1
    # A plan of memory would be kept for each length of text.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.x64quantprecision", str(int(widen)))
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        # The fused kernel takes several times as long as the steps that it replaces.
        disabled_optimizers=["SkipLayerNormFusion"],
    )
