"""The configuration's `[lake]` table."""

import re

from pydantic import field_validator

from spanscore.util.config_types import Duration, StrictModel


class LakeSettings(StrictModel):
    path: str
    # For an S3 store other than AWS's own.
    endpoint: str | None = None
    interval: Duration = 10

    @field_validator("path")
    @classmethod
    def _folder_or_bucket(cls, path: str) -> str:
        is_folder = path.strip() and "://" not in path and "\0" not in path
        if not (is_folder or re.fullmatch(r"s3://[\w.-]+(/[\w.=-]+)*/?", path, re.ASCII)):
            raise ValueError(f"{path!r} is neither a folder nor an address like s3://bucket/prefix")
        return path

    @field_validator("endpoint")
    @classmethod
    def _url(cls, endpoint: str | None) -> str | None:
        if endpoint is not None and not re.fullmatch(r"https?://[^\s@]+", endpoint):
            raise ValueError("write a URL such as https://s3.example.com, without credentials")
        return endpoint
