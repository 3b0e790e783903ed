"""The tools on the official package's server."""

from collections.abc import Callable
from importlib.metadata import version
from inspect import getdoc, signature
from typing import Any, cast

from anyio import to_thread
from mcp import types
from mcp.server.lowlevel import Server
from pydantic import BaseModel, ConfigDict, create_model

from spanscore.assistants.replies import reply
from spanscore.assistants.tools import INSTRUCTIONS, Connect, Tools
from spanscore.storage.errors import QueryError, StorageError
from spanscore.util.config_types import suggestion
from spanscore.util.errors import InputError, ServerError
from spanscore.util.validation import validated


def build_server(connect: Connect) -> "Server[Any]":
    owner = Tools(connect)
    tools = {name: getattr(owner, name) for name in vars(Tools) if not name.startswith("_")}
    models = {name: _arguments(tool) for name, tool in tools.items()}
    listed = [_described(tools[name], model) for name, model in models.items()]

    def run(name: str, arguments: dict[str, Any] | None) -> tuple[str, bool]:
        try:
            if name not in tools:
                raise InputError(f"There is no such tool. {suggestion(name, tools)}")
            return tools[name](**dict(validated(models[name], arguments))), False
        except (InputError, QueryError, StorageError, ServerError) as error:
            # A query's error may quote a span, so it is marked as data too.
            return reply({"error": str(error)[:2000]}), True

    async def call_tool(name: str, arguments: dict[str, Any] | None) -> types.CallToolResult:
        text, failed = await to_thread.run_sync(run, name, arguments)
        content = [{"type": "text", "text": text}]
        return types.CallToolResult.model_validate({"content": content, "isError": failed})

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    about: dict[str, Any] = {"version": version("spanscore"), "instructions": INSTRUCTIONS}
    # CrewAI requires mcp 1, which registers handlers in another way.
    if version("mcp").startswith("1."):
        server: Any = Server("spanscore", **about)
        server.list_tools()(list_tools)
        server.call_tool(validate_input=False)(call_tool)
    else:
        about["on_call_tool"] = lambda _, call: call_tool(call.name, call.arguments)
        server = Server("spanscore", on_list_tools=list_tools, **about)
    return cast("Server[Any]", server)


def _arguments(tool: Callable[..., str]) -> type[BaseModel]:
    """A misspelt filter is refused, since ignoring it would give a wrong answer."""
    fields: dict[str, Any] = {
        name: (it.annotation, ... if it.default is it.empty else it.default)
        for name, it in signature(tool).parameters.items()
    }
    config = ConfigDict(extra="forbid")
    return create_model(tool.__name__, __config__=config, **fields)


def _described(tool: Callable[..., str], arguments: type[BaseModel]) -> types.Tool:
    return types.Tool.model_validate(
        {
            "name": tool.__name__,
            "description": getdoc(tool),
            "inputSchema": arguments.model_json_schema(),
            "annotations": {"readOnlyHint": True, "openWorldHint": False},
        }
    )
