"""Writes the captures of Claude Code, Gemini CLI and Codex.

They are built from each agent's documentation and source. No agent is run.
"""

import json
from datetime import UTC, datetime
from pathlib import Path

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from spanscore.collector.agent_events import AgentTurns
from support.spans import pairs, request

START = 1_790_000_000 * 10**9
TURNS = [
    ("Run the tests in tests/test_cart.py", "pytest tests/test_cart.py", "All 4 tests pass."),
    ("Now run the linter", "ruff check", "I could not run the linter: ruff is not installed."),
]
PASSED, MISSING = "4 passed in 0.31s", "ruff: command not found"


def claude_code(number, question, command, answer):
    def event(name, **attributes):
        common = {"session.id": "session-1", "prompt.id": f"prompt-{number}", "event.name": name}
        return f"claude_code.{name}", common | attributes

    def asked(call, text, model="claude-sonnet-4-5", source="repl_main_thread"):
        named = {"model": model, "request_id": f"req_{number}{call}", "query_source": source}
        used = {"input_tokens": 5, "output_tokens": 60, "cache_read_tokens": 9000}
        yield event("api_request", **named, **used, cost_usd=0.004, duration_ms=900, speed="normal")
        yield event("assistant_response", **named, response=text)

    tool = {"tool_name": "Bash", "tool_use_id": f"toolu_{number}"}
    ending = {"success": "false", "error": MISSING} if number else {"success": "true"}
    yield event("user_prompt", prompt=question)
    yield from asked(1, "I'll run that.")
    yield event("tool_decision", **tool, decision="accept")
    given = json.dumps({"command": command})
    yield event("tool_result", **tool, **ending, duration_ms="400", tool_input=given)
    yield from asked(2, answer)
    yield from asked(3, '{"title": "Checks"}', "claude-haiku-4-5", "generate_session_title")


def gemini_cli(number, question, command, answer):
    common = {"session.id": "session-2", "installation.id": "installation-1"}
    named = common | {"prompt_id": f"session-2########{number}"}

    def asked(call, history, pieces, role="main"):
        stamp = {"event.timestamp": datetime.fromtimestamp(number * 9 + call, UTC).isoformat()}
        chunks = [{"candidates": [{"content": {"role": "model", "parts": [p]}}]} for p in pieces]
        counts = {
            "input": 9000,
            "output": 20,
            "cached_content": 8000,
            "thoughts": 40,
            "total": 9060,
        }
        response = {f"{name}_token_count": count for name, count in counts.items()}
        response |= {"model": "gemini-2.5-pro", "role": role, "response_text": json.dumps(chunks)}
        yield "API response.", named | stamp | response | {"event.name": "gemini_cli.api_response"}
        details = {"event.name": "gen_ai.client.inference.operation.details"}
        yield "Details.", common | stamp | details | {"gen_ai.input.messages": json.dumps(history)}

    name, arguments = "run_shell_command", {"command": command}
    result = json.dumps({"error": MISSING} if number else {"output": PASSED})
    history = [
        {"role": "user", "parts": [{"type": "text", "content": question}]},
        {"role": "system", "parts": [{"type": "tool_call", "name": name, "arguments": arguments}]},
        {"role": "user", "parts": [{"type": "tool_call_response", "response": result}]},
    ]
    thought = {"text": "**Planning**", "thought": True}
    ran = {"function_name": name, "function_args": json.dumps(arguments), "success": not number}
    ran |= {"event.name": "gemini_cli.tool_call", "duration_ms": 400}
    yield "User prompt.", named | {"event.name": "gemini_cli.user_prompt", "prompt": question}
    yield from asked(1, history[:1], [thought, {"functionCall": {"name": name, "args": arguments}}])
    yield "Tool call.", named | ran | ({"error": MISSING} if number else {})
    yield from asked(2, history, [thought, {"text": answer[:7]}, {"text": answer[7:]}])
    yield from asked(3, history, [{"text": '{"next_speaker": "user"}'}], "utility_next_speaker")


def codex(number, question, command, answer):
    def event(name, **attributes):
        common = {"conversation.id": "session-3", "model": "gpt-5-codex"}
        return "", common | {"event.name": f"codex.{name}"} | attributes

    used = {"input_token_count": "9000", "output_token_count": "60", "cached_token_count": 8000}
    completed = event("sse_event", **{"event.kind": "response.completed"}, **used)
    output = f"Exit code: 127\nOutput:\n{MISSING}" if number else f"Exit code: 0\nOutput:\n{PASSED}"
    tool = {"tool_name": "shell_command", "call_id": f"call_{number}", "success": "true"}
    yield event("user_prompt", prompt=question)
    yield event("api_request", duration_ms="300", attempt=0)
    yield event("sse_event", **{"event.kind": "response.output_text.delta"})
    yield completed
    yield event("tool_result", **tool, arguments=json.dumps({"command": command}), output=output)
    yield event("agent_response", response=answer)
    yield completed


def logs_of(agent, turns=TURNS, hidden=()):
    """One request for each turn, with an event a second."""
    for number, turn in enumerate(turns):
        logs = ExportLogsServiceRequest()
        service = {"attributes": pairs({"service.name": agent.__name__})}
        records = logs.resource_logs.add(resource=service).scope_logs.add().log_records
        for second, (body, attributes) in enumerate(agent(number, *turn), 60 * number):
            shown = {key: value for key, value in attributes.items() if key not in hidden}
            record = records.add(attributes=pairs(shown), body={"string_value": body})
            record.observed_time_unix_nano = START + second * 10**9
        yield logs


def claude_codes_own_spans(logs):
    """With its tracing on, Claude Code sends spans, and its events name the interaction."""
    trace_id, spans = b"\xc1" * 16, []

    def add(span_type, parent, first, last, **attributes):
        span = Span(trace_id=trace_id, span_id=bytes([len(spans) + 1]) * 8, parent_span_id=parent)
        span.name = f"claude_code.{span_type}"
        span.start_time_unix_nano, span.end_time_unix_nano = (
            START + s * 10**9 for s in (first, last)
        )
        span.attributes.extend(pairs({"span.type": span_type, "session.id": "s"} | attributes))
        spans.append(span)
        return span

    root = add("interaction", b"", 0, 8, user_prompt=TURNS[0][0]).span_id
    used = {"input_tokens": 5, "output_tokens": 60, "cache_read_tokens": 9000}
    for call, second in ((1, 0), (2, 4)):
        named = {"gen_ai.request.model": "claude-sonnet-4-5", "request_id": f"req_0{call}"}
        add("llm_request", root, second, second + 1, **named, **used)
    tool = add("tool", root, 2, 4, tool_name="Bash", tool_use_id="toolu_0")
    tool.events.add(name="tool.output", attributes=pairs({"output": PASSED}))
    add("tool.execution", tool.span_id, 3, 4, success=True)
    for record in logs.resource_logs[0].scope_logs[0].log_records:
        record.trace_id, record.span_id = trace_id, root
    return request(spans, "claude_code")


def write(agent, tool, version, span_count, tokens):
    folder = Path(__file__).parents[1] / agent.__name__.replace("_", "-")
    folder.mkdir(exist_ok=True)
    turns, runs = AgentTurns(), []
    for number, (logs, turn) in enumerate(zip(logs_of(agent), TURNS, strict=True)):
        (folder / f"{number + 1:02}.logs.pb").write_bytes(logs.SerializeToString())
        [root, *_] = turns.spans_for(logs).resource_spans[0].scope_spans[0].spans
        question, command, answer = turn
        run = {"trace_id": root.trace_id.hex(), "question": question, "answer": answer}
        run["tool_calls"] = [{"name": tool, "arguments": {"command": command}}]
        run |= {"tools_offered": [], "documents": [], "failed_calls": [tool] * number}
        runs.append(run | dict(zip(("input_tokens", "output_tokens"), tokens, strict=True)))
    expected = {"versions": version, "built": True, "span_count": span_count, "traces": runs}
    (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    write(claude_code, "Bash", {"claude-code": "2.1.214"}, 10, (27_015, 180))
    write(gemini_cli, "run_shell_command", {"gemini-cli": "0.61.0"}, 10, (27_000, 180))
    write(codex, "shell_command", {"codex": "main"}, 8, (18_000, 120))
