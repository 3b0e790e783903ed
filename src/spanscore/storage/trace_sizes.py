"""How large a trace may be. Beyond these limits it is stored and listed, but not read back."""

_MIB = 2**20

# A large trace takes seconds to read, and so is read apart from the rest.
LARGE_SPANS, LARGE_BYTES = 1000, 8 * _MIB
# For a page or a trial, which reads the trace in the collector's own process.
MAX_SHOWN_SPANS, MAX_SHOWN_BYTES = 5000, 128 * _MIB

MAX_SPANS, MAX_BYTES = 50_000, 4096 * _MIB
# With each repeated value counted once, which is about what a worker must hold.
MAX_DISTINCT_BYTES = 512 * _MIB
# What each attribute and log record adds to that, even if it is a repeat.
ATTRIBUTE_BYTES, LOG_BYTES = 16, 256
# Of tools' and retrievers' spans, whose content is also copied into tables.
MAX_RESULT_BYTES = 128 * _MIB

TOO_LARGE = (
    f"The trace is too large to score. The limits are {MAX_SPANS:,} spans and "
    f"{MAX_BYTES // 2**30} GiB, with {MAX_DISTINCT_BYTES // _MIB} MiB of different values and "
    f"{MAX_RESULT_BYTES // _MIB} MiB in tools' and retrievers' spans. "
    "Start a trace for each request."
)


class TooLarge(Exception):
    """The trace turned out to be over `MAX_DISTINCT_BYTES` while it was being read."""


def is_over(spans: int, size: int, result_bytes: int, is_to_show: bool) -> bool:
    if is_to_show:
        return spans > MAX_SHOWN_SPANS or size > MAX_SHOWN_BYTES
    return spans > MAX_SPANS or size > MAX_BYTES or result_bytes > MAX_RESULT_BYTES
