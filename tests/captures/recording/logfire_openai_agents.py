# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "logfire==6.2.0",
#     "openai==3.76.1",
#     "openai-agents==0.28.0",
#     "opentelemetry-exporter-otlp-proto-http==1.45.3",
#     "opentelemetry-sdk==1.45.3",
# ]
# ///
"""The OpenAI Agents SDK under Logfire, streaming from the Responses API."""

import asyncio

import agents
import logfire
import scenarios
from openai import AsyncOpenAI
from recorder import Recorder

recorder = Recorder("logfire-openai-agents", ["logfire", "openai-agents"])
# The SDK's default processor uploads traces to OpenAI.
agents.set_trace_processors([])
logfire.configure(send_to_logfire=False, console=False)
logfire.instrument_openai_agents()

client = AsyncOpenAI(base_url=f"{recorder.model.url}/v1", api_key="unused")
model = agents.OpenAIResponsesModel("gpt-4o-mini", client)
shipping = agents.Agent(
    name="shipping_agent",
    handoff_description=scenarios.SHIPPING_DESCRIPTION,
    instructions=scenarios.SHIPPING_INSTRUCTIONS,
    model=model,
    tools=[agents.function_tool(scenarios.shipping_status)],
)
support = agents.Agent(
    name="support_agent",
    instructions=scenarios.INSTRUCTIONS,
    model=model,
    tools=[agents.function_tool(tool) for tool in scenarios.TOOLS],
    handoffs=[shipping],
)
HAND_OFF = scenarios.hand_off(
    [scenarios.Call("transfer_to_shipping_agent", {})], [scenarios.TRACK_PARCEL]
)


async def run(scenario):
    result = agents.Runner.run_streamed(support, scenario.question)
    async for _ in result.stream_events():
        pass
    return result.final_output


with asyncio.Runner() as loop:
    runs = [*scenarios.SCENARIOS[2:4], HAND_OFF]
    recorder.record(runs, lambda scenario: loop.run(run(scenario)))
