"""The command `decode`, which writes phone lattices."""

from typing import Annotated

import typer
from typer import Option

from streamunits.cli.options import (
    Encoder,
    Inputs,
    Model,
    NoAdapt,
    Out,
    Overwrite,
    Rate,
    RunPipes,
    given,
)


def decode(
    context: typer.Context,
    inputs: Inputs,
    out: Out,
    lattices: Annotated[str, Option(metavar="slf|kaldi", help="The format of the lattice files.")] = "slf",
    model: Model = "classic",
    encoder: Encoder = None,
    no_adapt: NoAdapt = False,
    rate: Rate = None,
    run_pipes: RunPipes = False,
    overwrite: Overwrite = False,
) -> None:
    """Write the phone lattice and best path of each utterance."""
    from streamunits import runs
    from streamunits.cli.views import LiveView

    with LiveView() as view:
        listener = runs.Listener(
            inputs, watcher=view, **given(context, "inputs", "out", "lattices", "overwrite"), teach=False
        )
        runs.decode(listener, out, overwrite, lattices)
    print(f"Decoded {listener.account.utterances} utterances, {listener.account.seconds:.0f} s: {out / 'phones.txt'}")
    view.exit_if_interrupted()
