"""The commands and their flags."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from spanscore.cli.errors import UsageError, one_line_errors

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

DEFAULT_DB = Path("spanscore.duckdb")

Db = Annotated[Path | None, Option(help=f"The database file. Default: {DEFAULT_DB}")]
Url = Annotated[str | None, Option(help="A running collector, in place of --db.")]
Token = Annotated[str | None, Option(envvar="SPANSCORE_TOKEN", help="The token for full access.")]
Config = Annotated[Path | None, Option(help="Default: spanscore.toml, if there is one.")]
Evaluators = Annotated[str | None, Option(help="Built-in evaluators to run: a,b or none.")]


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("spanscore", version("spanscore"))
        raise Exit


@app.callback()
def spanscore(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """An OpenTelemetry collector that scores AI agents' traces."""


@app.command()
@one_line_errors
def serve(
    db: Db = None,
    config: Config = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="OTLP/HTTP and the API.")] = 4318,
    grpc_port: Annotated[int, Option(min=0, max=65535, help="OTLP/gRPC.")] = 4317,
    evaluators: Evaluators = None,
    token: Token = None,
    ingest_token: Annotated[
        str | None, Option(envvar="SPANSCORE_INGEST_TOKEN", help="A token that can only send.")
    ] = None,
    tls_cert: Annotated[Path | None, Option(help="A PEM certificate, for both ports.")] = None,
    tls_key: Annotated[Path | None, Option(help="The certificate's PEM key.")] = None,
    allow_host: Annotated[
        list[str] | None, Option(help="A name that clients may use for this host. Repeatable.")
    ] = None,
    allow_anonymous: Annotated[
        bool, Option("--allow-anonymous", help="Listen beyond loopback with no token.")
    ] = False,
) -> None:
    """Collect traces, and score them."""
    from spanscore.cli.serving import announce, stop_signal
    from spanscore.collector.access import Access, Tls
    from spanscore.collector.settings import load_settings
    from spanscore.web.server import Listening, Server

    if bool(tls_cert) != bool(tls_key):
        raise UsageError("Give both --tls-cert and --tls-key.")
    tls = Tls(tls_cert, tls_key) if tls_cert and tls_key else None
    access, hosts = Access(token, ingest_token), tuple(allow_host or ())
    listening = Listening(host, port, grpc_port, access, tls, hosts, allow_anonymous)
    stopped = stop_signal()
    with Server(db or DEFAULT_DB, load_settings(config, evaluators), listening) as server:
        announce(server, db or DEFAULT_DB)
        stopped.wait()


@app.command()
@one_line_errors
def demo(
    exit: Annotated[bool, Option("--exit", help="Stop after printing the scores.")] = False,
    port: Annotated[int | None, Option(min=0, max=65535, help="Default: 4318 if free.")] = None,
    grpc_port: Annotated[
        int | None, Option(min=0, max=65535, help="Default: 4317 if free.")
    ] = None,
) -> None:
    """Run an example agent against a scratch collector, and show its scores."""
    from spanscore.cli.demo import run_demo

    run_demo(port, grpc_port, keep_serving=not exit)


@app.command()
@one_line_errors
def sql(
    query: Annotated[str, Argument(help="One SELECT statement, or - to read it from stdin.")],
    db: Db = None,
    url: Url = None,
    token: Token = None,
    format: Annotated[Format, Option(case_sensitive=False, help="How to print.")] = Format.TABLE,
) -> None:
    """Query the views spans, traces, tool_calls, documents and scores."""
    import sys

    from spanscore.cli.places import reader
    from spanscore.cli.tables import print_table

    with reader(_chosen(db, url), url, token) as run:
        print_table(run(sys.stdin.read() if query == "-" else query), format)


@app.command()
@one_line_errors
def doctor(
    db: Db = None,
    url: Url = None,
    token: Token = None,
    hours: Annotated[
        float | None, Option(min=0, max=1e6, help="Look only this far back. Default: all.")
    ] = None,
) -> None:
    """Say, per service, what was scored, skipped or rejected, and what would mend it."""
    from spanscore.cli.doctor import print_diagnosis
    from spanscore.cli.places import reader

    with reader(_chosen(db, url), url, token) as run:
        print_diagnosis(run, hours)


@app.command("import")
@one_line_errors
def import_(
    files: Annotated[list[Path], Argument(help="OTLP JSON, JSON Lines or protobuf; or folders.")],
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
    evaluators: Evaluators = None,
) -> None:
    """Store and score OTLP files, gzipped or not."""
    from spanscore.cli.importing import find_files, import_files
    from spanscore.cli.places import destination

    found = find_files(files)
    with destination(_chosen(db, url), url, token, config, evaluators) as collector:
        clean = import_files(found, collector)
    raise Exit(0 if clean else 2)


@app.command()
@one_line_errors
def fetch_models(config: Config = None) -> None:
    """Download the local models now, for an image or a machine that will be offline."""
    from spanscore.collector.settings import load_settings
    from spanscore.evaluators.models import Models

    Models(load_settings(config).models).fetch()
    print("The models are ready.")


def _chosen(db: Path | None, url: str | None) -> Path:
    if db and url:
        raise UsageError("Give --db or --url, not both.")
    return db or DEFAULT_DB
