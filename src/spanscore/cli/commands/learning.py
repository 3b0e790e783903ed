"""The command that fits a learned score."""

from typing import Annotated

from typer import Argument, Exit, Option, Typer

from spanscore.cli.commands.options import Config, Db, Format, Token, Url, location
from spanscore.cli.errors import one_line_errors

commands = Typer()


@commands.command()
@one_line_errors
def learn(
    name: Annotated[str, Argument(help="A learned score, or the name of reviewers' labels.")],
    listed: Annotated[bool, Option("--list", help="List its models, and fit none.")] = False,
    use: Annotated[int | None, Option(help="Go back to the model of this number.")] = None,
    db: Db = None,
    url: Url = None,
    token: Token = None,
    config: Config = None,
    format: Annotated[Format, Option(case_sensitive=False, help="How to print.")] = Format.TABLE,
) -> None:
    """Fit a score to its labels, and use it if it beats chance."""
    from spanscore.api import learning
    from spanscore.cli.learning import print_fit, print_models

    with location(db, url, token).existing().collector(config, None) as client:
        if use is not None:
            print_models(client.call(learning.use, {"name": name, "number": use}), format)
        elif listed:
            print_models(client.call(learning.models, {"name": name}), format)
        else:
            print_fit(found := client.call(learning.learn, {"name": name}), format)
            raise Exit(1 if found["fit"]["refusal"] else 0)
