"""The commands. Each imports the code that does its work only when it runs, which keeps `--help` quick."""

from typing import Annotated

import typer
from typer import Option

from streamunits.cli.commands import decode, learn, score, segment, study, train

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    learn.demo,
    learn.learn,
    decode.decode,
    segment.segment,
    score.score,
    study.study,
    study.fit,
    train.train,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("streamunits"))
        raise typer.Exit


@app.callback()
def streamunits(
    _: Annotated[bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Simulate how a listener discovers words in a stream of speech."""
