"""`spanscore demo`: a scratch collector, the example agent, and its scores."""

import socket
import sys
import tempfile
import textwrap
from pathlib import Path

import spanscore
from spanscore.cli.serve import announce, stop_signal
from spanscore.cli.tables import print_table
from spanscore.config.file import ConfigFile, with_evaluators
from spanscore.demo.agent import QUESTIONS, support_agent
from spanscore.server.lifecycle import ListenOptions, Server
from spanscore.storage import demo


def run_demo(port: int | None, grpc_port: int | None, *, keep_serving: bool) -> None:
    listening = ListenOptions(port=_port(port, 4318), grpc_port=_port(grpc_port, 4317))
    with tempfile.TemporaryDirectory(prefix="spanscore-demo-") as folder:
        database = Path(folder, "demo.duckdb")
        with Server(database, with_evaluators(ConfigFile()), listening) as server:
            announce(server, database)
            provider = spanscore.connect(server.url, service="support-agent")
            print("\nA support agent with a rule-based router answers:\n")
            for question in QUESTIONS:
                print(f"  > {question}\n    {support_agent(question)}")
            provider.force_flush()
            print("\nScoring. The first run downloads the local models.", flush=True)
            server.collector.scoring.flush()
            _report(server)
            if keep_serving:
                _fill(server)
            provider.shutdown()
            if keep_serving:
                _keep_serving(server)
            else:
                print("\nWithout --exit, the demo goes on to serve a dashboard to explore.")


def _fill(server: Server) -> None:
    from spanscore.api.issues import list_issues
    from spanscore.api.labels.annotations import feedback
    from spanscore.cli.issues import print_issues
    from spanscore.demo.experiments import run_experiments
    from spanscore.demo.history import HOURS, send_history
    from spanscore.demo.reviews import review_tool_choices

    print(
        f"\nAdding {HOURS} hours of simulated traffic, labels and two runs.",
        flush=True,
    )
    history = send_history(server.url)
    feedback(server.collector, history.thumbs)
    run_experiments(server.url)
    server.collector.scoring.flush()
    review_tool_choices(server.collector, history.right_tool)
    print("\nThe gravest issues\n")
    print_issues(list_issues(server.collector, {"limit": 5}))


def _keep_serving(server: Server) -> None:
    stopped = stop_signal()
    command = f"{sys.argv[0]} sql --url {server.url}"
    print(f'\nStill serving; Ctrl-C stops. Try this:\n\n  {command} "FROM tool_calls"')
    print(f"\nOr open the dashboard:\n\n  {server.url}/", flush=True)
    stopped.wait()


def _report(server: Server) -> None:
    run = server.collector.queries.run
    print("\nScores\n")
    print_table(run(demo.SUMMARY))
    print(f"\nWhat went wrong, and why\n\n{textwrap.indent(demo.MISTAKES, '  ')}")
    previous = None
    for question, name, explanation in run(demo.MISTAKES).rows:
        if question != previous:
            print(f"\n  > {(previous := question)}")
        print(
            textwrap.fill(
                f"{name}: {explanation}", 100, initial_indent="    ", subsequent_indent="      "
            )
        )
    print(f"\nScores are span attributes too\n\n{textwrap.indent(demo.AS_ATTRIBUTES, '  ')}\n")
    print_table(run(demo.AS_ATTRIBUTES))


def _port(chosen: int | None, usual: int) -> int:
    """The usual port if it is free, else any."""
    if chosen is not None:
        return chosen
    try:
        socket.create_server(("127.0.0.1", usual)).close()
    except OSError:
        return 0
    return usual
