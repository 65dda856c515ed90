"""The command `train`, which builds an acoustic model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamunits.cli.options import (
    CORES,
    Jobs,
    Seed,
    Speakers,
)
from streamunits.errors import InputError


def train(
    corpora: Annotated[
        list[Path],
        Argument(
            metavar="CORPUS...",
            help="Kaldi data directories or known corpus layouts; with --no-transcripts, any audio.",
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The model file to write.")],
    transcripts: Annotated[
        bool, Option(help="With --no-transcripts, phone-like units are discovered from the sound alone.")
    ] = True,
    phones: Annotated[int, Option(help="With --no-transcripts, how many units to discover.")] = 24,
    speakers: Speakers = None,
    precision: Annotated[
        str,
        Option(help="The precision-matrix model: diagonal, stc, hlda, hlda-pmm, emllt, emllt-many, spam or hlda-spam."),
    ] = "stc",
    precision_size: Annotated[
        int | None,
        Option(help="HLDA's useful dimensions, the size of an EMLLT or SPAM basis, or emllt-many's transforms."),
    ] = None,
    features: Annotated[str, Option(metavar="mfcc|plp|neural", help="The acoustic features.")] = "mfcc",
    encoder: Annotated[
        str | None, Option(metavar="NAME|DIR", help="The pretrained encoder for neural features.")
    ] = None,
    layer: Annotated[int | None, Option(help="The encoder's layer to use. [default: 8]")] = None,
    frame_ms: Annotated[
        int, Option(metavar="10|20", help="The milliseconds from one scored frame to the next. 20 is quicker.")
    ] = 10,
    lexicon: Annotated[
        Path | None, Option(metavar="FILE", help="Pronunciations, in lines of `word PH PH ...`. [default: CMUdict]")
    ] = None,
    dimensions: Annotated[int, Option(help="The number of feature dimensions after LDA.")] = 40,
    states: Annotated[int, Option(help="The most tied HMM states; 0 trains context-independent phones.")] = 600,
    gaussians: Annotated[int, Option(help="The most Gaussians in the whole model.")] = 8000,
    copies: Annotated[int, Option(help="The number of augmented copies of the corpus.")] = 2,
    mpe: Annotated[
        int, Option(help="Iterations of minimum phone error (MPE) training; 0 stops after maximum likelihood.")
    ] = 8,
    exact_smoothing: Annotated[
        bool, Option("--exact-smoothing", help="Compute MPE's smoothing constant D from full statistics.")
    ] = False,
    speaker_adaptive: Annotated[bool, Option(help="Train on features adapted to each speaker.")] = True,
    start_from: Annotated[
        str | None,
        Option("--from", metavar="NAME|FILE", help="Adapt this model to the corpus by MPE-MAP, keeping its structure."),
    ] = None,
    hours: Annotated[float | None, Option(help="Use only about this many hours of the corpus.")] = None,
    jobs: Jobs = CORES,
    seed: Seed = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier model at --out.")] = False,
) -> None:
    """Train an acoustic model on speech. Run it again to resume."""
    from streamunits import training
    from streamunits.cli.views import StagesView
    from streamunits.corpora import read_input
    from streamunits.features import front_end_named

    if out.is_file() and not overwrite:
        raise InputError(f"{out}: already exists; choose another --out, or pass --overwrite")
    if frame_ms not in (10, 20):
        raise InputError(f"--frame-ms must be 10 or 20, not {frame_ms}")
    recipe = training.Recipe(
        precision=precision,
        precision_size=precision_size,
        front_end=front_end_named(features, encoder=encoder, layer=layer, step=frame_ms // 10),
        dimensions=dimensions,
        states=states,
        gaussians=gaussians,
        augmented_copies=copies,
        speaker_adaptive=speaker_adaptive,
        mpe_iterations=mpe,
        exact_smoothing=exact_smoothing,
        hours=hours,
        seed=seed,
        transcripts=transcripts,
        phones=phones,
    )
    with StagesView("Reading the corpus") as view:
        training.train(
            (item for path in corpora for item in read_input(path, speakers=speakers)),
            out,
            recipe,
            lexicon,
            start_from,
            jobs,
            view,
        )
    print(f"Wrote {out}")
