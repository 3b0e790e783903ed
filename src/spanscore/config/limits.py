"""The configuration's `[limits]` table."""

from pydantic import Field

from spanscore.util.config_types import StrictModel


class Limits(StrictModel):
    request_mb: int = Field(default=64, ge=1, le=1024)
    queue_mb: int = Field(default=128, ge=1)
    memory_mb: int = Field(default=512, ge=256)
    query_seconds: float = Field(default=30, gt=0)
    evaluator_seconds: float = Field(default=10, ge=0.5)
    quiet_seconds: float = Field(default=1, ge=0)
    idle_seconds: float = Field(default=30, ge=0)
    open_seconds: float = Field(default=600, ge=0)
    session_seconds: float = Field(default=300, ge=0)
    workers: int | None = Field(default=None, ge=1, le=64)
