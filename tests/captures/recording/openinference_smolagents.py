# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "openai==3.76.1",
#     "openinference-instrumentation-smolagents==0.1.43",
#     "smolagents==1.26.0",
#     "opentelemetry-exporter-otlp-proto-http==1.46.1",
#     "opentelemetry-sdk==1.46.1",
# ]
# ///
"""A smolagents ToolCallingAgent under OpenInference. The hand-off goes to a managed agent."""

import scenarios
from openinference.instrumentation import using_session
from openinference.instrumentation.smolagents import SmolagentsInstrumentor
from recorder import Recorder, export_spans
from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, tool

recorder = Recorder(
    "openinference-smolagents",
    ["openinference-instrumentation-smolagents", "smolagents"],
    answer_tool="final_answer",
)
SmolagentsInstrumentor().instrument(tracer_provider=export_spans())

model = OpenAIModel("gpt-4o-mini", api_base=f"{recorder.model.url}/v1", api_key="unused")
shipping = ToolCallingAgent(
    [tool(scenarios.shipping_status)],
    model,
    name="shipping_agent",
    description=scenarios.SHIPPING_DESCRIPTION,
    verbosity_level=LogLevel.OFF,
)
HAND_OFF = scenarios.hand_off(
    [scenarios.Call("shipping_agent", {"task": scenarios.SHIPPING_TASK})],
    [scenarios.TRACK_PARCEL],
    scenarios.SHIPPING_REPORT,
)
agents = {}


def run(scenario):
    first_turn = scenario.session not in agents
    if first_turn:
        agents[scenario.session] = ToolCallingAgent(
            [tool(function) for function in scenarios.TOOLS],
            model,
            instructions=scenarios.INSTRUCTIONS,
            managed_agents=[shipping] if scenario is HAND_OFF else None,
            verbosity_level=LogLevel.OFF,
        )
    with using_session(scenario.session):
        return str(agents[scenario.session].run(scenario.question, reset=first_turn))


recorder.record([*scenarios.SCENARIOS, HAND_OFF], run)
