"""Commands that take traces in."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from spanscore.cli.commands.options import (
    DEFAULT_DB,
    Config,
    Db,
    Evaluators,
    Token,
    Url,
    location,
)
from spanscore.cli.errors import one_line_errors
from spanscore.util.errors import InputError

commands = Typer()


@commands.command()
@one_line_errors
def serve(
    db: Db = None,
    config: Config = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="OTLP/HTTP and the API.")] = 4318,
    grpc_port: Annotated[int, Option(min=0, max=65535, help="OTLP/gRPC.")] = 4317,
    evaluators: Evaluators = None,
    judge: Annotated[
        str | None, Option(help="A language model that goes over the uncertain verdicts.")
    ] = None,
    judge_url: Annotated[
        str | None, Option(help="Its OpenAI-compatible server. Default: OpenAI's.")
    ] = None,
    forward: Annotated[
        str | None, Option(help="Send scored traces on: an OTLP/HTTP URL, or grpc://host:port.")
    ] = None,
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
    from spanscore.cli.serve import announce, stop_signal, tune_interpreter, wait_for, with_judge
    from spanscore.collector.access import Access, Tls
    from spanscore.config.file import load_settings
    from spanscore.export.backend import checked_url
    from spanscore.server.lifecycle import ListenOptions, Server

    if bool(tls_cert) != bool(tls_key):
        raise InputError("Give both --tls-cert and --tls-key.")
    tls = Tls(tls_cert, tls_key) if tls_cert and tls_key else None
    access, hosts = Access(token, ingest_token), tuple(allow_host or ())
    listening = ListenOptions(host, port, grpc_port, access, tls, hosts, allow_anonymous)
    settings = with_judge(load_settings(config, evaluators), judge, judge_url)
    if forward is not None:
        settings = settings.model_copy(update={"forward": checked_url(forward)})
    stopped = stop_signal()
    with Server(db or DEFAULT_DB, settings, listening) as server:
        tune_interpreter()
        announce(server, db or DEFAULT_DB)
        wait_for(stopped)


@commands.command()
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


@commands.command("import")
@one_line_errors
def import_(
    files: Annotated[list[Path], Argument(help="Files, gzipped or not; or folders.")],
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
    evaluators: Evaluators = None,
) -> None:
    """Store and score OTLP files, or exports of Jaeger, Tempo or Langfuse."""
    from spanscore.cli.import_files import find_files, import_files

    found = find_files(files)
    with location(db, url, token).collector(config, evaluators) as client:
        clean = import_files(found, client)
    raise Exit(0 if clean else 2)


@commands.command()
@one_line_errors
def score(
    since: Annotated[str | None, Option(help="A time, or an age such as 7d. Default: all.")] = None,
    until: Annotated[str | None, Option(help="A time, or an age. Default: now.")] = None,
    name: Annotated[
        list[str] | None, Option(help="A rule to run. Repeatable. Default: all in use.")
    ] = None,
    all: Annotated[
        bool, Option("--all", help="Also the traces that a rule's current version has scored.")
    ] = False,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
    evaluators: Evaluators = None,
) -> None:
    """Score stored traces, after a rule was added or changed."""
    from spanscore.cli.scoring import rescore
    from spanscore.storage.period import Period
    from spanscore.util.config_types import moment

    period = Period(moment(since) if since else None, moment(until) if until else None)
    names = [each for names in name or () for each in names.replace(",", " ").split()]
    with location(db, url, token).existing().collector(config, evaluators) as client:
        rescore(client, period, names, again=all)


@commands.command()
@one_line_errors
def fetch_models(config: Config = None) -> None:
    """Download the local models now, for an image or a machine that will be offline."""
    from spanscore.config.file import load_settings
    from spanscore.evaluators.models import Models

    Models(load_settings(config).models).fetch()
    print("The models are ready.")
