"""Proves the lake with real parts: two collectors, SeaweedFS as S3, and a Trino cluster."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

from tests.scale import services
from tests.scale.proof import prove

parser = argparse.ArgumentParser(prog="python -m tests.scale", description=__doc__)
parser.add_argument(
    "--tools",
    type=Path,
    default=os.environ.get("LAKE_TOOLS") or Path(__file__).parents[2] / ".tools/lake",
    help="a conda environment with trino-server and seaweedfs, or where to make one ($LAKE_TOOLS)",
)
parser.add_argument("--traces", type=int, default=600)
flags = parser.parse_args()

# Ending this way stops the servers too.
signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
services.install(tools := flags.tools.absolute())
services.use_own_credentials()
with tempfile.TemporaryDirectory(prefix="spanscore-lake-") as name:
    folder = Path(name)
    print(
        "Starting SeaweedFS, and Trino's coordinator and two workers. This takes minutes.",
        flush=True,
    )
    with (
        services.seaweedfs(tools, folder / "s3") as endpoint,
        services.trino_cluster(tools, folder / "trino", endpoint, workers=2) as port,
    ):
        prove(folder, endpoint, port, flags.traces)
print("The lake holds.")
