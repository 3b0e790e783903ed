"""Finds a model's files: in a folder, in the hub's local cache, or by downloading them."""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from spanscore.evaluators.models.settings import REVISIONS
from spanscore.evaluators.runner import ModelUnavailable

HUB_RETRY_SECONDS = 10.0
HUB_TIMEOUT_SECONDS = 10.0
# Part of a built graph's file name. Raise it when graphs change.
GRAPH_VERSION = 2

_BUILDABLE = ("bert", "deberta-v2")
_SAFETENSORS = "model.safetensors"
_ONNX = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx")
_DESCRIPTIONS = dict.fromkeys(
    ("embedder", "multilingual"), ("sentence_bert_config.json", "1_Pooling/config.json")
)

Finder = Callable[[str], Path | None]


class ModelFiles(NamedTuple):
    # config.json, with the sentence-transformers descriptions merged in.
    config: dict[str, Any]
    tokenizer: Path
    weights: Path


class _Missing(Exception):
    pass


class ModelSource:
    """Where the model of one setting comes from."""

    def __init__(self, setting: str, name: str) -> None:
        self.setting, self.name = setting, name
        self._repository, _, revision = name.partition("@")
        self._revision = revision or REVISIONS.get(name)
        self._hub_failure = (0.0, "")

    def files(self) -> ModelFiles:
        folder = Path(self.name).expanduser()
        if not folder.is_dir() and self.name.count("/") == 1 and self.name[0] not in "./~":
            return self._from_hub()
        if not folder.is_dir():
            raise self.unavailable("there is no such folder, and a hub name reads 'owner/model'")
        try:
            return self._gather(lambda file: folder / file if (folder / file).is_file() else None)
        except _Missing as missing:
            raise self.unavailable(f"the folder has no {missing}") from None

    def unavailable(self, cause: str) -> ModelUnavailable:
        return ModelUnavailable(
            f"The model '{self.name}' could not be loaded: {cause}. Mend that, or set "
            f"`{self.setting}` under [models] to another hub name or a folder that holds a model."
        )

    def _from_hub(self) -> ModelFiles:
        try:
            return self._gather(self._cached)
        except (_Missing, ValueError):
            pass
        until, cause = self._hub_failure
        if time.monotonic() < until:
            raise self.unavailable(cause)
        try:
            return self._gather(self._download)
        except _Missing as missing:
            cause = f"there is no such folder, and the hub has no {missing} under that name"
        except Exception as error:
            cause = f"it is not cached, and the download failed ({first_line(error)})"
        self._hub_failure = (time.monotonic() + HUB_RETRY_SECONDS, cause)
        raise self.unavailable(cause)

    def _gather(self, find: Finder) -> ModelFiles:
        def first(*names: str) -> Path:
            if path := next(filter(None, map(find, names)), None):
                return path
            raise _Missing(" or ".join(names))

        config = json.loads(first("config.json").read_bytes())
        # The weights come last, so a cache that holds them holds all that the hub has.
        for path in filter(None, map(find, _DESCRIPTIONS.get(self.setting, ()))):
            config |= json.loads(path.read_bytes())
        tokenizer = first("tokenizer.json")
        buildable = config.get("model_type") in _BUILDABLE
        return ModelFiles(config, tokenizer, first(*[_SAFETENSORS] * buildable, *_ONNX))

    def _cached(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        path = try_to_load_from_cache(self._repository, file, revision=self._revision)
        return Path(path) if isinstance(path, str) else None

    def _download(self, file: str) -> Path | None:
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
        from huggingface_hub.errors import HfHubHTTPError

        if path := self._cached(file):
            return path
        url = hf_hub_url(self._repository, file, revision=self._revision)
        try:
            # Asked once beforehand, as the download itself retries a dead network at length.
            get_hf_file_metadata(url, timeout=HUB_TIMEOUT_SECONDS)
        except HfHubHTTPError as error:
            if error.response.status_code in (401, 403, 404):
                return None
            raise
        return Path(hf_hub_download(self._repository, file, revision=self._revision))


def graph_of(files: ModelFiles) -> Path | bytes:
    """The model as ONNX: its own export, or a graph built from its safetensors."""
    if files.weights.suffix == ".onnx":
        return files.weights
    weights = files.weights.resolve()
    status = weights.stat()
    # The hub's cache names a file by its hash; elsewhere the time of change tells versions apart.
    changed = 0 if files.weights.is_symlink() and len(weights.name) == 64 else status.st_mtime_ns
    identity = f"{GRAPH_VERSION} {weights.name} {status.st_size} {changed} {files.config}"

    def make() -> bytes:
        from spanscore.evaluators.models.architectures import build

        return build(files.config, weights)

    return kept(hashlib.sha256(identity.encode()).hexdigest()[:24], make)


def kept(name: str, make: Callable[[], bytes]) -> Path | bytes:
    """A graph from the cache. One that is not there is made, and kept if there is room."""
    path = cache_folder() / f"{name}.onnx"
    if path.is_file():
        return path
    graph = make()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            with (Path(scratch) / path.name).open("wb") as partial:
                partial.write(graph)
                partial.flush()
                os.fsync(partial.fileno())
            Path(partial.name).replace(path)
    except OSError:
        return graph
    return path


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spanscore" / "models"


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
