# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "langchain==1.7.1",
#     "langchain-core==1.9.6",
#     "langchain-openai==1.8.11",
#     "langgraph==1.3.6",
#     "numpy==2.4.6",
#     "opentelemetry-instrumentation-langchain==0.62.4",
#     "traceloop-sdk==0.62.4",
#     "opentelemetry-exporter-otlp-proto-http==1.45.2",
#     "opentelemetry-sdk==1.45.2",
# ]
# ///
"""A LangChain agent under OpenLLMetry. The hand-off goes to a sub-agent wrapped as a tool."""

import functools

import scenarios
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from langgraph.checkpoint.memory import InMemorySaver
from recorder import Recorder
from traceloop.sdk import Traceloop

recorder = Recorder(
    "openllmetry-langchain",
    [
        "traceloop-sdk",
        "opentelemetry-instrumentation-langchain",
        "langchain",
        "langchain-core",
        "langchain-openai",
        "langgraph",
    ],
    has_retriever=True,
)
connection = {"base_url": f"{recorder.model.url}/v1", "api_key": "unused"}
store = InMemoryVectorStore.from_texts(
    scenarios.POLICIES,
    OpenAIEmbeddings(
        model="text-embedding-3-small", check_embedding_ctx_length=False, **connection
    ),
)
Traceloop.init(app_name="support-agent", api_endpoint=recorder.sink.url, telemetry_enabled=False)


@functools.wraps(scenarios.search_policies)
def search_policies(query: str, top_k: int) -> str:
    documents = store.as_retriever(search_kwargs={"k": top_k}).invoke(query)
    return "\n".join(document.page_content for document in documents)


def ask_shipping_agent(task: str) -> str:
    """Pass a question about a parcel to the shipping specialist."""
    return shipping.invoke({"messages": [("user", task)]})["messages"][-1].content


@wrap_tool_call
def report_errors(request, handler):
    try:
        return handler(request)
    except RuntimeError as error:
        return ToolMessage(str(error), tool_call_id=request.tool_call["id"], status="error")


model = ChatOpenAI(model="gpt-4o-mini", **connection)
shipping = create_agent(
    model,
    [scenarios.shipping_status],
    system_prompt=scenarios.SHIPPING_INSTRUCTIONS,
    name="shipping_agent",
)
checkpointer = InMemorySaver()
HAND_OFF = scenarios.hand_off(
    [scenarios.Call("ask_shipping_agent", {"task": scenarios.SHIPPING_TASK})],
    [scenarios.TRACK_PARCEL],
    scenarios.SHIPPING_REPORT,
)


def make_agent(scenario):
    tools = [scenarios.order_status, scenarios.shipping_status, search_policies]
    return create_agent(
        model,
        [*tools, ask_shipping_agent] if scenario is HAND_OFF else tools,
        system_prompt=scenarios.INSTRUCTIONS,
        # Middleware doubles the size of a trace, so only the run that needs it has it.
        middleware=[report_errors] if scenario.failed_calls else [],
        checkpointer=checkpointer,
        name="support_agent",
    )


def run(scenario):
    agent = agents[scenario.name]
    config = {"configurable": {"thread_id": scenario.session}}
    state = agent.invoke({"messages": [{"role": "user", "content": scenario.question}]}, config)
    return state["messages"][-1].content


runs = [*scenarios.SCENARIOS, HAND_OFF]
agents = {scenario.name: make_agent(scenario) for scenario in runs}
recorder.record(runs, run)
