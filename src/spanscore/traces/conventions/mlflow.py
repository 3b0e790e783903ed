"""MLflow Tracing, which writes every attribute as JSON."""

from spanscore.traces.convention import Convention, Fields
from spanscore.traces.jsontext import decode
from spanscore.traces.model import Span


def read(span: Span) -> Fields:
    # LangChain's own list keeps the schemas that MLflow's can lose.
    request = decode(span.attributes.get("invocation_params"))
    offered = request.get("tools") if isinstance(request, dict) else None
    sent, got = map(span.attributes.get, ("mlflow.spanInputs", "mlflow.spanOutputs"))
    # An agent of OpenAI's Agents SDK gives its output's type in place of its output.
    unsaid = got == "null" or "output_type" in span.attributes
    return Fields(
        input=None if sent == "null" else sent,
        output=None if unsaid else got,
        tools=offered or span.attributes.get("mlflow.chat.tools"),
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
    model=("mlflow.llm.model", ("invocation_params", "model")),
    provider=("mlflow.llm.provider",),
    usage=("mlflow.chat.tokenUsage", "usage", "mlflow.llm.cost"),
)
