# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "logfire==6.2.0",
#     "openai==3.76.1",
#     "opentelemetry-exporter-otlp-proto-http==1.45.3",
#     "opentelemetry-sdk==1.45.3",
# ]
# ///
"""A hand-written tool loop on the OpenAI SDK under Logfire, with instrumented tools."""

import json

import logfire
import scenarios
from openai import OpenAI
from recorder import Recorder

recorder = Recorder("logfire-openai", ["logfire", "openai"])
logfire.configure(send_to_logfire=False, console=False)
logfire.instrument_openai()

client = OpenAI(base_url=f"{recorder.model.url}/v1", api_key="unused")
tools = {tool.__name__: logfire.instrument(record_return=True)(tool) for tool in scenarios.TOOLS}
chats = {}


def ask(messages, streamed):
    request = {
        "model": "gpt-4o-mini",
        "messages": messages,
        "tools": [
            {"type": "function", "function": scenarios.definition(tool, "parameters")}
            for tool in scenarios.TOOLS
        ],
    }
    if not streamed:
        return client.chat.completions.create(**request).choices[0].message
    with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as s:
        return s.get_final_completion().choices[0].message


def execute(call):
    try:
        content = tools[call.function.name](**json.loads(call.function.arguments))
    except RuntimeError as error:
        content = f"Error: {error}"
    return {"role": "tool", "tool_call_id": call.id, "content": content}


def run(scenario):
    system = {"role": "system", "content": scenarios.INSTRUCTIONS}
    messages = chats.setdefault(scenario.session, [system])
    messages.append({"role": "user", "content": scenario.question})
    with logfire.span("support_agent", **{"session.id": scenario.session}):
        while True:
            reply = ask(messages, streamed=scenario is scenarios.PARALLEL)
            messages.append(reply.model_dump(exclude_none=True))
            if not reply.tool_calls:
                return reply.content
            messages.extend(execute(call) for call in reply.tool_calls)


recorder.record(scenarios.SCENARIOS, run)
