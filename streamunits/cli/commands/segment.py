"""The command `segment`, which applies a saved learner to new speech."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from streamunits.cli.options import (
    AcousticScale,
    Encoder,
    Format,
    FrameSeconds,
    Inputs,
    LexiconFile,
    NoAdapt,
    Out,
    Overwrite,
    Rate,
    RunPipes,
    Speakers,
    Symbols,
    Teach,
    Tier,
    given,
)


def segment(
    context: typer.Context,
    inputs: Inputs,
    learner: Annotated[Path, Option(metavar="DIR", help="The results of `streamunits learn`. They are only read.")],
    out: Out,
    model: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="The acoustic model. [default: the one that the learner was trained with]"),
    ] = None,
    encoder: Encoder = None,
    no_adapt: NoAdapt = False,
    teach: Teach = None,
    format: Format = "auto",
    rate: Rate = None,
    symbols: Symbols = None,
    frame_seconds: FrameSeconds = 0.01,
    acoustic_scale: AcousticScale = None,
    tier: Tier = None,
    speakers: Speakers = None,
    lexicon: LexiconFile = None,
    run_pipes: RunPipes = False,
    overwrite: Overwrite = False,
) -> None:
    """Write the time-stamped words that a saved learner finds in new speech."""
    from streamunits import runs
    from streamunits.cli.views import LiveView

    with LiveView() as view:
        settings = given(context, "inputs", "learner", "out", "overwrite")
        account = runs.segment(inputs, learner, out, overwrite, view, **settings).account
    print(f"Segmented {account.utterances} utterances, {account.seconds:.0f} s: {out / 'words.csv'}")
    view.exit_if_interrupted()
