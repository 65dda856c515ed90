"""The commands. Each imports its work when it runs, which keeps `--help` quick."""

import inspect
import json
import sys
import unicodedata
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from streamunits.cli.options import (
    CORES,
    AcousticScale,
    Cache,
    Cluster,
    Data,
    Encoder,
    Format,
    FrameSeconds,
    Inputs,
    Jobs,
    LexiconFile,
    Model,
    NoAdapt,
    Out,
    Overwrite,
    Rate,
    RunPipes,
    Seed,
    Speakers,
    StudyFile,
    Symbols,
    Teach,
    Tier,
    given,
)
from streamunits.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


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
        run = runs.demo(out, view)
    show_result(run, out, view)


@app.command()
def learn(
    context: typer.Context,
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
    noise: Annotated[float, Option(help="The rate at which the learner mishears phones.")] = 0.0,
    attention: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Learn by chunking, with attention that halves so soon. [default: no limit]"),
    ] = None,
    human: Annotated[bool, Option("--human", help="Start from the limits that fit people.")] = False,
    seed: Seed = 0,
    model: Model = "classic",
    encoder: Encoder = None,
    no_adapt: NoAdapt = False,
    teach: Teach = None,
    stress: Annotated[
        bool | None,
        Option("--stress/--no-stress", help="Hear stress. [default: where transcripts mark it; not in audio]"),
    ] = None,
    format: Format = "auto",
    rate: Rate = None,
    symbols: Symbols = None,
    frame_seconds: FrameSeconds = 0.01,
    acoustic_scale: AcousticScale = None,
    tier: Tier = None,
    speakers: Speakers = None,
    lexicon: LexiconFile = None,
    referents: Annotated[
        str | None, Option(metavar="FILE", help="Lines of an utterance's id, and then the things in view.")
    ] = None,
    run_pipes: RunPipes = False,
    resume: Annotated[bool, Option("--resume", help="Carry on from the state in --out.")] = False,
    save_every: Annotated[float, Option(metavar="SECONDS", help="How often the state is saved.")] = 60.0,
    events: Annotated[
        bool, Option("--events", help="Write words and units to standard output, as JSON lines.")
    ] = False,
    clips: Annotated[bool, Option("--clips", help="Put short clips of the audio in the report and the state.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Discover words in speech, hearing each utterance once."""
    from streamunits import Learner, runs
    from streamunits.cli.views import LiveView, show_result
    from streamunits.learner import HUMAN, RUN_STATE
    from streamunits.runs.folder import unused_folder

    if units != "auto" and not units.isdecimal():
        raise InputError(f"--units must be a whole number or auto, not {units!r}")
    if resume and (overwrite or not out):
        raise InputError("--resume needs the --out of the run, and cannot go with --overwrite")
    own = ("inputs", "out", "human", "resume", "save_every", "events", "overwrite")
    settings = (HUMAN if human else {}) | given(context, *own)
    if units != "auto":
        settings["n_units"] = int(units)
    if vowels is not None:
        settings["vowels"] = unicodedata.normalize("NFC", vowels).split()
    out, tell = out or unused_folder("streamunits-run"), _print_event if events else None
    with LiveView() as view:
        if resume and (out / RUN_STATE).exists():
            run = runs.resume(inputs, out, view, tell, save_every, **settings)
        else:
            if resume:
                view.note(f"{out}: nothing to resume, so this run starts afresh")
            settings.pop("clips", None)
            learner = Learner(
                **{name: settings.pop(name) for name in inspect.signature(Learner).parameters if name in settings}
            )
            run = runs.learn(
                runs.Listener(inputs, watcher=view, **settings), learner, out, overwrite, clips, tell, save_every
            )
    show_result(run, out, view, stderr=events)


def _print_event(event: dict[str, Any]) -> None:
    print(json.dumps(event), flush=True)


@app.command()
def decode(
    context: typer.Context,
    inputs: Inputs,
    out: Out,
    lattices: Annotated[str, Option(metavar="slf|kaldi", help="The format to write them in.")] = "slf",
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


@app.command()
def segment(
    context: typer.Context,
    inputs: Inputs,
    learner: Annotated[Path, Option(metavar="DIR", help="The results of `streamunits learn`. They are not changed.")],
    out: Out,
    model: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The acoustic model. [default: the one that it learned with]")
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
    """Write the time-stamped words that a learner hears in new speech."""
    from streamunits import runs
    from streamunits.cli.views import LiveView

    with LiveView() as view:
        settings = given(context, "inputs", "learner", "out", "overwrite")
        account = runs.segment(inputs, learner, out, overwrite, view, **settings).account
    print(f"Segmented {account.utterances} utterances, {account.seconds:.0f} s: {out / 'words.csv'}")
    view.exit_if_interrupted()


@app.command()
def score(
    segmented: Annotated[
        Path, Argument(metavar="SEGMENTED", readable=False, help="One utterance a line, with spaces between words.")
    ],
    gold: Annotated[
        Path, Option(metavar="FILE", readable=False, help="The true words, in that form or in wordseg's tagged form.")
    ],
) -> None:
    """Score any tool's segmentation against a gold file, as wordseg does."""
    from streamunits.evaluation.gold import format_scores, score_files

    print(format_scores(score_files(segmented, gold)))


@app.command()
def study(
    file: StudyFile,
    out: Out,
    data: Data = None,
    jobs: Jobs = CORES,
    cluster: Cluster = None,
    cache: Cache = None,
    overwrite: Overwrite = False,
) -> None:
    """Run the trials of a study file, and write its tables and report. Run it again to resume."""
    from streamunits import studies
    from streamunits.cli.views import StagesView

    with StagesView("Reading the study") as view:
        studies.run_study(file, out, data, jobs, cluster, cache, overwrite, view)
        for note in studies.read_notes(out):
            view.note(note)
    print(f"Wrote results.csv, summary.csv and report.html in {out}")


@app.command()
def fit(
    file: StudyFile,
    people: Annotated[
        Path,
        Option(
            metavar="FILE.csv", readable=False, help="Columns condition, and accuracy in percent or correct (0 or 1)."
        ),
    ],
    out: Out,
    data: Data = None,
    jobs: Jobs = CORES,
    cluster: Cluster = None,
    cache: Cache = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the settings under a study's [fit] that make people's results likeliest, and cross-validate them."""
    from streamunits import studies
    from streamunits.cli.views import StagesView

    with StagesView("Reading the study") as view:
        options = {"data": data, "jobs": jobs, "cluster": cluster, "cache": cache, "overwrite": overwrite}
        best = studies.fit(file, people, out, **options, progress=view)
        for note in studies.read_notes(out):
            view.note(note)
    for learner, found in best.items():
        settings = ", ".join(f"{key} = {json.dumps(value)}" for key, value in found["settings"].items())
        print(f"{learner}: {settings} (root mean square error {found['rms_error']})")
    print(f"Wrote parameters.csv, comparison.csv, predictions.csv and figures/fit.pdf in {out}", file=sys.stderr)


@app.command()
def train(
    corpora: Annotated[
        list[Path],
        Argument(
            metavar="CORPUS...",
            help="Kaldi data directories or known corpus layouts; with --no-transcripts, any audio.",
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The model to write.")],
    transcripts: Annotated[
        bool, Option(help="With none, phone-like units are discovered from the sound alone.")
    ] = True,
    phones: Annotated[int, Option(help="With --no-transcripts, how many units to discover.")] = 24,
    speakers: Speakers = None,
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
