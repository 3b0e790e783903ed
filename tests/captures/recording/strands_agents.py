# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "openai==3.76.1",
#     "strands-agents==1.70.0",
#     "opentelemetry-exporter-otlp-proto-http==1.45.2",
#     "opentelemetry-sdk==1.45.2",
# ]
# ///
"""A Strands agent with its built-in telemetry. The hand-off happens in a swarm.

With --latest, it opts in to the newest GenAI conventions and to tool definitions.
"""

import os
import sys

import scenarios
from recorder import Recorder
from strands import Agent, tool
from strands.models.openai import OpenAIModel
from strands.multiagent import Swarm
from strands.telemetry import StrandsTelemetry

latest = "--latest" in sys.argv
if latest:
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = (
        "gen_ai_latest_experimental,gen_ai_tool_definitions"
    )
recorder = Recorder("strands-agents-latest" if latest else "strands-agents", ["strands-agents"])
StrandsTelemetry().setup_otlp_exporter()

model = OpenAIModel(
    model_id="gpt-4o-mini",
    client_args={"base_url": f"{recorder.model.url}/v1", "api_key": "unused"},
)
HAND_OFF = scenarios.hand_off(
    [
        scenarios.Call(
            "handoff_to_agent", {"agent_name": "shipping_agent", "message": scenarios.SHIPPING_TASK}
        )
    ],
    "I have passed this on to our shipping specialist.",
    [scenarios.TRACK_PARCEL],
)
agents = {}


def make_agent(name, instructions, functions, session):
    return Agent(
        model=model,
        name=name,
        system_prompt=instructions,
        tools=[tool(function) for function in functions],
        trace_attributes={"session.id": session},
        callback_handler=None,
    )


def run(scenario):
    session = scenario.session
    if session not in agents:
        agents[session] = make_agent(
            "support_agent", scenarios.INSTRUCTIONS, scenarios.TOOLS, session
        )
    if scenario is not HAND_OFF:
        return str(agents[session](scenario.question))
    shipping = make_agent(
        "shipping_agent", scenarios.SHIPPING_INSTRUCTIONS, [scenarios.shipping_status], session
    )
    result = Swarm([agents[session], shipping])(scenario.question)
    return str(result.results["shipping_agent"].result)


recorder.record([*scenarios.SCENARIOS, HAND_OFF], run)
