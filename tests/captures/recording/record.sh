#!/bin/sh
# Record one capture with every vendor's own reporting off: ./record.sh google_adk.py
set -eu
cd "$(dirname "$0")"
export AWS_EC2_METADATA_DISABLED=true HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_OFFLINE=1
export LANGSMITH_TRACING=false LOGFIRE_SEND_TO_LOGFIRE=false NO_GCE_CHECK=true
export TRACELOOP_TELEMETRY=false
exec uv run --script "$@"
