# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "anthropic==2.25.0",
#     "openinference-instrumentation-anthropic==3.1.0",
#     "opentelemetry-exporter-otlp-proto-http==1.46.1",
#     "opentelemetry-sdk==1.46.1",
# ]
# ///
"""A hand-written tool loop on the Anthropic SDK under OpenInference, without tool spans."""

import scenarios
from anthropic import Anthropic
from openinference.instrumentation import using_session
from openinference.instrumentation.anthropic import AnthropicInstrumentor
from recorder import Recorder, export_spans

recorder = Recorder(
    "openinference-anthropic", ["openinference-instrumentation-anthropic", "anthropic"]
)
provider = export_spans()
AnthropicInstrumentor().instrument(tracer_provider=provider)

tracer = provider.get_tracer("support-agent")
client = Anthropic(base_url=recorder.model.url, api_key="unused")
chats = {}


def ask(messages, streamed):
    request = {
        "model": "claude-haiku-4-5",
        "max_tokens": 1024,
        "system": scenarios.INSTRUCTIONS,
        "tools": [scenarios.definition(tool, "input_schema") for tool in scenarios.TOOLS],
        "messages": messages,
    }
    if not streamed:
        return client.messages.create(**request)
    with client.messages.stream(**request) as stream:
        stream.until_done()
        return stream.get_final_message()


def execute(call):
    result = {"type": "tool_result", "tool_use_id": call.id}
    try:
        return result | {"content": getattr(scenarios, call.name)(**call.input)}
    except RuntimeError as error:
        return result | {"content": str(error), "is_error": True}


def run(scenario):
    messages = chats.setdefault(scenario.session, [])
    messages.append({"role": "user", "content": scenario.question})
    with using_session(scenario.session), tracer.start_as_current_span("support_agent"):
        while True:
            reply = ask(messages, streamed=scenario is scenarios.PARALLEL)
            messages.append({"role": "assistant", "content": reply.content})
            calls = [block for block in reply.content if block.type == "tool_use"]
            if not calls:
                return reply.content[0].text
            messages.append({"role": "user", "content": [execute(call) for call in calls]})


recorder.record(scenarios.SCENARIOS, run)
