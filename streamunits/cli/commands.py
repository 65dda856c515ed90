"""The commands. Each imports its work when it runs, which keeps `--help` quick."""

import json
import os
import unicodedata
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from streamunits.errors import InputError

_CORES = min(8, os.cpu_count() or 1)

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT...",
        readable=False,
        help="Audio files, folders, corpora or phone transcripts, heard in order.",
    ),
]
Model = Annotated[str, Option(metavar="NAME|FILE", help="classic, neural, or a file from `streamunits train`.")]
Encoder = Annotated[str | None, Option(metavar="NAME|DIR", help="Where to load a neural model's encoder from.")]
NoAdapt = Annotated[bool, Option("--no-adapt", help="Do not adapt to the voices.")]
Format = Annotated[str, Option(metavar="auto|phones|chars", help="How to read files. auto takes .txt as phones.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where the results go.")]
StudyFile = Annotated[Path, Argument(metavar="FILE.toml", readable=False, help="The study.")]
Data = Annotated[
    Path | None, Option(metavar="DIR", envvar="STREAMUNITS_DATA", help="The folder that holds the corpora.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler.")]
Cache = Annotated[Path | None, Option(metavar="DIR", help="Keeps speech, features and pools. [default: OUT/cache]")]
Jobs = Annotated[int, Option(help="Parallel workers. The results do not depend on it.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in --out.")]
Seed = Annotated[int, Option(help="Makes the run repeatable.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(version("streamunits"))
        raise typer.Exit


@app.callback()
def streamunits(
    _: Annotated[bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Simulate how a listener discovers words in a stream of speech."""


@app.command()
def demo(
    out: Out = Path("streamunits-demo"),
) -> None:
    """Learn eleven digits from some minutes of synthetic speech."""
    from streamunits import runs
    from streamunits.cli.views import LiveView, show_result

    print("Listening to synthetic digit strings. A first run also compiles the kernels.", flush=True)
    with LiveView() as view:
        learner, curve = runs.demo(out, view)
    show_result(learner.units(), curve, out, view)


@app.command()
def learn(
    inputs: Inputs,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where the results go. [default: a new folder]")] = None,
    units: Annotated[str, Option(metavar="N|auto", help="How many words to look for.")] = "auto",
    buffer: Annotated[int, Option(metavar="N", help="The most utterances kept for replay.")] = 64,
    buffer_seconds: Annotated[float, Option(help="The most seconds kept for replay.")] = 180.0,
    buffer_policy: Annotated[str, Option(metavar="recent|reservoir|surprising", help="Which are kept.")] = "recent",
    half_life: Annotated[
        float | None, Option(metavar="SECONDS", help="How soon what was heard fades. [default: never]")
    ] = None,
    max_gap: Annotated[
        int | None, Option(help="Also count phones this far apart. [default: 1; with --units N, 0]")
    ] = None,
    window: Annotated[int, Option(help="With --units N, phones between windows of counts; 0 is no windows.")] = 12,
    max_units: Annotated[int, Option(metavar="N", help="With --units auto, the most that are kept.")] = 4096,
    vowels: Annotated[
        str | None, Option(metavar="'PH PH'", help="The phones that are vowels. [default: worked out]")
    ] = None,
    seed: Seed = 0,
    model: Model = "classic",
    encoder: Encoder = None,
    no_adapt: NoAdapt = False,
    format: Format = "auto",
    lexicon: Annotated[
        Path | None, Option(metavar="FILE", help="Pronunciations for the evaluator. [default: CMUdict]")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Discover words in speech, hearing each utterance once."""
    from streamunits import Learner, runs
    from streamunits.cli.views import LiveView, show_result
    from streamunits.runs.folder import unused_folder

    if units != "auto" and not units.isdecimal():
        raise InputError(f"--units must be a whole number or auto, not {units!r}")
    learner = Learner(
        "auto" if units == "auto" else int(units),
        buffer_size=buffer,
        buffer_seconds=buffer_seconds,
        buffer_policy=buffer_policy,
        half_life=half_life,
        max_gap=max_gap,
        window=window,
        max_units=max_units,
        vowels=vowels and unicodedata.normalize("NFC", vowels).split(),
        seed=seed,
    )
    out = out or unused_folder("streamunits-run")
    with LiveView() as view:
        curve = runs.learn(
            runs.Listener(inputs, model, not no_adapt, format, encoder, view),
            learner,
            out,
            lexicon,
            overwrite,
        )
    show_result(learner.units(), curve, out, view)


@app.command()
def decode(
    inputs: Inputs,
    out: Out,
    model: Model = "classic",
    encoder: Encoder = None,
    no_adapt: NoAdapt = False,
    overwrite: Overwrite = False,
) -> None:
    """Write the phone lattice and best path of each utterance."""
    from streamunits import runs
    from streamunits.cli.views import LiveView

    with LiveView() as view:
        listener = runs.Listener(inputs, model, not no_adapt, "auto", encoder, view)
        runs.decode(listener, out, overwrite)
    print(f"Decoded {listener.n_heard} utterances, {listener.seconds_heard:.0f} s: {out / 'phones.txt'}")
    view.exit_if_interrupted()


@app.command()
def segment(
    inputs: Inputs,
    learner: Annotated[Path, Option(metavar="DIR", help="The results of `streamunits learn`. They are not changed.")],
    out: Out,
    model: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The acoustic model. [default: the one that it learned with]")
    ] = None,
    encoder: Encoder = None,
    no_adapt: NoAdapt = False,
    format: Format = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Write the time-stamped words that a learner hears in new speech."""
    from streamunits import runs
    from streamunits.cli.views import LiveView

    model, encoder = (model, encoder) if model else runs.hearing_of(learner, encoder)
    with LiveView() as view:
        listener = runs.Listener(inputs, model, not no_adapt, format, encoder, view)
        runs.segment(listener, learner, out, overwrite)
    print(f"Segmented {listener.n_heard} utterances, {listener.seconds_heard:.0f} s: {out / 'words.csv'}")
    view.exit_if_interrupted()


@app.command()
def study(
    file: StudyFile,
    out: Out,
    data: Data = None,
    jobs: Jobs = _CORES,
    cluster: Cluster = None,
    cache: Cache = None,
    overwrite: Overwrite = False,
) -> None:
    """Run the trials of a study file, and write its tables and report. Run it again to resume."""
    from streamunits import studies
    from streamunits.cli.views import StagesView

    with StagesView("Reading the study") as view:
        studies.run_study(file, out, data, jobs, cluster, cache, overwrite, view)
    print(f"Wrote results.csv, summary.csv and report.html in {out}")


@app.command()
def fit(
    file: StudyFile,
    people: Annotated[
        Path, Option(metavar="FILE.csv", readable=False, help="Columns condition and accuracy, in percent.")
    ],
    out: Out,
    data: Data = None,
    jobs: Jobs = _CORES,
    cluster: Cluster = None,
    cache: Cache = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the settings, among those under a study's [fit], that come nearest to people's results."""
    from streamunits import studies
    from streamunits.cli.views import StagesView

    with StagesView("Reading the study") as view:
        options = {"data": data, "jobs": jobs, "cluster": cluster, "cache": cache, "overwrite": overwrite}
        best = studies.fit(file, people, out, **options, progress=view)
    for learner, found in best.items():
        settings = ", ".join(f"{key} = {json.dumps(value)}" for key, value in found["settings"].items())
        print(f"{learner}: {settings} (root mean square error {found['rms_error']})")


@app.command()
def train(
    corpora: Annotated[
        list[Path], Argument(metavar="CORPUS...", help="Kaldi data directories or known corpus layouts.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The model to write.")],
    precision: Annotated[
        str, Option(help="diagonal, stc, hlda, hlda-pmm, emllt, emllt-many, spam or hlda-spam.")
    ] = "stc",
    precision_size: Annotated[
        int | None,
        Option(help="HLDA's useful dimensions, the size of an EMLLT or SPAM basis, or emllt-many's transforms."),
    ] = None,
    features: Annotated[str, Option(metavar="mfcc|plp|neural", help="The front end.")] = "mfcc",
    encoder: Annotated[str | None, Option(metavar="NAME|DIR", help="The encoder of neural features.")] = None,
    layer: Annotated[int | None, Option(help="The encoder's layer to use. [default: 8]")] = None,
    lexicon: Annotated[Path | None, Option(metavar="FILE", help="Lines of `word PH PH`. [default: CMUdict]")] = None,
    dimensions: Annotated[int, Option(help="Features left after LDA.")] = 40,
    states: Annotated[int, Option(help="The most tied states; 0 ignores context.")] = 600,
    gaussians: Annotated[int, Option(help="The most Gaussians.")] = 8000,
    copies: Annotated[int, Option(help="Augmented copies of the corpus.")] = 2,
    mpe: Annotated[int, Option(help="MPE iterations; 0 stops after maximum likelihood.")] = 8,
    exact_smoothing: Annotated[bool, Option("--exact-smoothing", help="Find MPE's D from full statistics.")] = False,
    speaker_adaptive: Annotated[bool, Option(help="Train on features adapted to each speaker.")] = True,
    start_from: Annotated[
        str | None,
        Option("--from", metavar="NAME|FILE", help="Fit this model to the corpus by MPE-MAP, keeping its shape."),
    ] = None,
    hours: Annotated[float | None, Option(help="Use only about this much of the corpus.")] = None,
    jobs: Jobs = _CORES,
    seed: Seed = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing --out.")] = False,
) -> None:
    """Train an acoustic model on transcribed speech. Run it again to resume."""
    from streamunits import training
    from streamunits.cli.views import StagesView
    from streamunits.corpora import read_input
    from streamunits.features import front_end_named

    if out.is_file() and not overwrite:
        raise InputError(f"{out}: already exists; choose another --out, or pass --overwrite")
    recipe = training.Recipe(
        precision=precision,
        precision_size=precision_size,
        front_end=front_end_named(features, encoder=encoder, layer=layer),
        dimensions=dimensions,
        states=states,
        gaussians=gaussians,
        augmented_copies=copies,
        speaker_adaptive=speaker_adaptive,
        mpe_iterations=mpe,
        exact_smoothing=exact_smoothing,
        hours=hours,
        seed=seed,
    )
    with StagesView("Reading the corpus") as view:
        training.train(
            (item for path in corpora for item in read_input(path)),
            out,
            recipe,
            lexicon,
            start_from,
            jobs,
            view,
        )
    print(f"Wrote {out}")
