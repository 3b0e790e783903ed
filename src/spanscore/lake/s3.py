"""A lake's files in an S3 bucket."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

_CONFIG = Config(connect_timeout=5, read_timeout=60, retries={"mode": "standard"})
_TAKEN = ("PreconditionFailed", "ConditionalRequestConflict")
_PROBE = "_conditional_writes"


class Bucket:
    def __init__(self, uri: str, endpoint: str | None) -> None:
        self.uri, self._endpoint = uri.rstrip("/"), endpoint
        self._bucket, _, self._prefix = f"{self.uri}/".removeprefix("s3://").partition("/")
        self._probed = False

    def read(self, name: str) -> bytes | None:
        with _as_os_errors():
            try:
                return bytes(self._client.get_object(**self._at(name))["Body"].read())
            except self._client.exceptions.NoSuchKey:
                return None

    def create(self, name: str, data: bytes) -> bool:
        if not self._probed:
            # A store that ignores the condition would let two collectors overwrite one commit.
            if self._put_if_absent(_PROBE, b"") and self._put_if_absent(_PROBE, b""):
                raise OSError("this S3 store lacks conditional writes (If-None-Match)")
            self._probed = True
        return self._put_if_absent(name, data)

    def put(self, name: str, content: BinaryIO) -> None:
        with _as_os_errors():
            self._client.put_object(**self._at(name), Body=content)

    def fetch(self, name: str, folder: Path) -> Path:
        path, unfinished = folder / name.replace("/", "_"), folder / "unfinished"
        if not path.exists():
            with _as_os_errors(), unfinished.open("wb") as file:
                shutil.copyfileobj(self._client.get_object(**self._at(name))["Body"], file, 2**20)
            unfinished.replace(path)
        path.touch()
        return path

    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        with _as_os_errors():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
                for entry in page.get("Contents", []):
                    yield entry["Key"].removeprefix(self._prefix), entry["LastModified"].timestamp()

    def delete(self, name: str) -> None:
        with _as_os_errors():
            self._client.delete_object(**self._at(name))

    @cached_property
    def _client(self) -> Any:
        """Made on first use, since the search for credentials can be slow."""
        return boto3.Session().client("s3", endpoint_url=self._endpoint, config=_CONFIG)

    def _at(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    def _put_if_absent(self, name: str, data: bytes) -> bool:
        with _as_os_errors():
            try:
                self._client.put_object(**self._at(name), Body=data, IfNoneMatch="*")
            except ClientError as error:
                if error.response["Error"]["Code"] in _TAKEN:
                    return False
                raise
        return True


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise OSError(str(error)) from error
