# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "google-adk==2.17.1",
#     "google-genai==3.12.0",
#     "opentelemetry-exporter-otlp-proto-http==1.45.2",
#     "opentelemetry-sdk==1.45.2",
# ]
# ///
"""A Google ADK agent with its built-in telemetry, spans and logs, on the Gemini API.

With --older, it streams, and sends the older format with that format's default content.
"""

import asyncio
import os
import sys

import scenarios
from google.adk.agents import Agent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner
from google.adk.telemetry.setup import maybe_set_otel_providers
from recorder import Recorder

older = "--older" in sys.argv
recorder = Recorder("google-adk-older" if older else "google-adk", ["google-adk", "google-genai"])
os.environ["GOOGLE_API_KEY"] = "unused"
if older:
    os.environ["ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN"] = "1"
else:
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
maybe_set_otel_providers()

model = Gemini(model="gemini-2.5-flash", base_url=recorder.model.url)
shipping = Agent(
    name="shipping_agent",
    description=scenarios.SHIPPING_DESCRIPTION,
    model=model,
    instruction=scenarios.SHIPPING_INSTRUCTIONS,
    tools=[scenarios.shipping_status],
)


def report_error(tool, args, tool_context, error):
    return {"error": str(error)}


def make_runner(sub_agents):
    agent = Agent(
        name="support_agent",
        model=model,
        instruction=scenarios.INSTRUCTIONS,
        tools=scenarios.TOOLS,
        sub_agents=sub_agents,
        on_tool_error_callback=report_error,
    )
    return InMemoryRunner(agent, app_name="support")


support, team = make_runner([]), make_runner([shipping])
HAND_OFF = scenarios.hand_off(
    [scenarios.Call("transfer_to_agent", {"agent_name": shipping.name})], [scenarios.TRACK_PARCEL]
)


async def run(scenario):
    runner = team if scenario is HAND_OFF else support
    config = RunConfig(streaming_mode=StreamingMode.SSE if older else StreamingMode.NONE)
    events = await runner.run_debug(
        scenario.question,
        user_id="customer",
        session_id=scenario.session,
        run_config=config,
        quiet=True,
    )
    return events[-1].content.parts[0].text


with asyncio.Runner() as loop:
    runs = scenarios.SCENARIOS[2:4] if older else scenarios.SCENARIOS
    recorder.record([*runs, HAND_OFF], lambda scenario: loop.run(run(scenario)))
