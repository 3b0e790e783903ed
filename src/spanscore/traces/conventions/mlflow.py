"""MLflow Tracing, which writes every attribute as JSON."""

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.model import Span

_USAGE = "mlflow.chat.tokenUsage"


def read(span: Span) -> Fields:
    return Fields(
        input=span.attributes.get("mlflow.spanInputs"),
        output=span.attributes.get("mlflow.spanOutputs"),
        tools=span.attributes.get("mlflow.chat.tools"),
    )


CONVENTION = Convention(
    name="mlflow",
    read=read,
    content_setting="turn on the library's autolog(), and unset MLFLOW_ENABLE_OTEL_GENAI_SEMCONV",
    kind_key="mlflow.spanType",
    kinds={
        "agent": "agent",
        "llm": "llm",
        "chat_model": "llm",
        "tool": "tool",
        "retriever": "retriever",
        "embedding": "embedding",
        "reranker": "other",
        "evaluator": "other",
    },
    model=("mlflow.llm.model",),
    input_tokens=((_USAGE, "input_tokens"),),
    output_tokens=((_USAGE, "output_tokens"),),
)
