# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "llama-index-core==0.14.26",
#     "llama-index-embeddings-openai==0.8.0",
#     "llama-index-llms-openai==0.9.1",
#     "openinference-instrumentation-llama-index==4.6.1",
#     "opentelemetry-exporter-otlp-proto-http==1.46.1",
#     "opentelemetry-sdk==1.46.1",
# ]
# ///
"""A LlamaIndex agent under OpenInference. Its policy tool queries a vector index."""

import asyncio
import functools

import scenarios
from llama_index.core import VectorStoreIndex
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.schema import TextNode
from llama_index.embeddings.openai import OpenAIEmbedding
from llama_index.llms.openai import OpenAI
from openinference.instrumentation import using_session
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor
from recorder import Recorder, export_spans

recorder = Recorder(
    "openinference-llamaindex",
    ["openinference-instrumentation-llama-index", "llama-index-core", "llama-index-llms-openai"],
    has_retriever=True,
)
connection = {"api_base": f"{recorder.model.url}/v1", "api_key": "unused"}
index = VectorStoreIndex(
    [TextNode(id_=f"policy-{i}", text=text) for i, text in enumerate(scenarios.POLICIES)],
    embed_model=OpenAIEmbedding(model="text-embedding-3-small", **connection),
)
LlamaIndexInstrumentor().instrument(tracer_provider=export_spans())


@functools.wraps(scenarios.search_policies)
def search_policies(query: str, top_k: int) -> str:
    nodes = index.as_retriever(similarity_top_k=top_k).retrieve(query)
    return "\n".join(node.text for node in nodes)


llm = OpenAI(model="gpt-4o-mini", **connection)
support = FunctionAgent(
    name="support_agent",
    description="Answers questions about orders and policies.",
    system_prompt=scenarios.INSTRUCTIONS,
    tools=[scenarios.order_status, scenarios.shipping_status, search_policies],
    llm=llm,
)
shipping = FunctionAgent(
    name="shipping_agent",
    description=scenarios.SHIPPING_DESCRIPTION,
    system_prompt=scenarios.SHIPPING_INSTRUCTIONS,
    tools=[scenarios.shipping_status],
    llm=llm,
)
team = AgentWorkflow(agents=[support, shipping], root_agent=support.name)
HAND_OFF = scenarios.hand_off(
    [scenarios.Call("handoff", {"to_agent": shipping.name, "reason": scenarios.SHIPPING_TASK})],
    [scenarios.TRACK_PARCEL],
)
memories = {}


async def run(scenario):
    agent = team if scenario is HAND_OFF else support
    # Streaming is the default, but then LlamaIndex asks for no token counts. Record both ways.
    support.streaming = scenario in (scenarios.PARALLEL, HAND_OFF)
    memory = memories.setdefault(scenario.session, ChatMemoryBuffer(token_limit=10_000))
    with using_session(scenario.session):
        result = await agent.run(user_msg=scenario.question, memory=memory)
    return result.response.content


recorder.record([*scenarios.SCENARIOS, HAND_OFF], lambda scenario: asyncio.run(run(scenario)))
