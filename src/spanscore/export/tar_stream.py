"""An export's files as a tar stream. Its last member says whether the export is whole."""

import json
import re
import tarfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO

from spanscore.export.parts import ExportFile
from spanscore.storage.errors import StorageError
from spanscore.util.errors import ServerError

_SUMMARY = "export.json"
_PART = re.compile(r"\w+/part-\d+\.[a-z]+")
_CHUNK_BYTES = 2**20


def packed(files: Iterable[ExportFile]) -> Iterator[bytes]:
    rows: Counter[str] = Counter()
    try:
        for file in files:
            rows[file.folder] += file.rows
            yield _header(file.name, file.size, json.dumps([file.rows, file.total]))
            while chunk := file.content.read(_CHUNK_BYTES):
                yield chunk
            yield _padding(file.size)
        summary = json.dumps({"rows": rows}).encode()
    except StorageError as error:
        summary = json.dumps({"error": str(error)}).encode()
    yield _header(_SUMMARY, len(summary), "") + summary + _padding(len(summary))
    yield bytes(2 * tarfile.BLOCKSIZE)


def unpacked(stream: IO[bytes]) -> Iterator[ExportFile]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            content = archive.extractfile(member)
            if content and member.name == _SUMMARY:
                if error := json.load(content).get("error"):
                    raise ServerError(f"The export failed: {error}")
                return
            # The name becomes a path on this machine.
            if not content or not _PART.fullmatch(member.name):
                raise tarfile.ReadError(f"unexpected member {member.name!r}")
            yield ExportFile(
                member.name, content, member.size, *json.loads(member.pax_headers["comment"])
            )
    raise tarfile.ReadError("unexpected end of data")


def _header(name: str, size: int, comment: str) -> bytes:
    member = tarfile.TarInfo(name)
    member.size, member.mtime, member.pax_headers = size, int(time.time()), {"comment": comment}
    return member.tobuf()


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)
