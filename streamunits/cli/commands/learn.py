"""The commands `demo` and `learn`, which discover words."""

import inspect
import json
import unicodedata
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from streamunits.cli.options import (
    AcousticScale,
    Encoder,
    Format,
    FrameSeconds,
    Inputs,
    LexiconFile,
    Model,
    NoAdapt,
    Out,
    Overwrite,
    Rate,
    RunPipes,
    Seed,
    Speakers,
    Symbols,
    Teach,
    Tier,
    given,
)
from streamunits.errors import InputError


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


def learn(
    context: typer.Context,
    inputs: Inputs,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the results. [default: a new folder]")
    ] = None,
    units: Annotated[
        str, Option(metavar="N|auto", help="The number of words to look for, or auto to infer it.")
    ] = "auto",
    buffer: Annotated[int, Option(metavar="N", help="The most utterances in the replay buffer.")] = 64,
    buffer_seconds: Annotated[float, Option(help="The most seconds of speech in the replay buffer.")] = 180.0,
    buffer_policy: Annotated[
        str, Option(metavar="recent|reservoir|surprising", help="Which utterances the replay buffer keeps.")
    ] = "recent",
    half_life: Annotated[
        float | None,
        Option(metavar="SECONDS", help="The half-life of forgetting, in seconds of speech. [default: none]"),
    ] = None,
    max_gap: Annotated[
        int | None,
        Option(
            help="Also count pairs of phones with up to this many phones between them. [default: 1; with --units N, 0]"
        ),
    ] = None,
    window: Annotated[
        int, Option(help="With --units N, the phones between windows of counts; 0 counts whole pieces.")
    ] = 12,
    max_units: Annotated[int, Option(metavar="N", help="With --units auto, the most units that are kept.")] = 4096,
    vowels: Annotated[
        str | None, Option(metavar="'PH PH'", help="The phones that are vowels. [default: inferred from the speech]")
    ] = None,
    noise: Annotated[float, Option(help="Perceptual noise: the rate at which the learner mishears phones.")] = 0.0,
    attention: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Learn by chunking, with attention that halves over this much speech. [default: no limit]",
        ),
    ] = None,
    human: Annotated[
        bool, Option("--human", help="Use the attention and memory settings fitted to human experiments.")
    ] = False,
    seed: Seed = 0,
    model: Model = "classic",
    encoder: Encoder = None,
    no_adapt: NoAdapt = False,
    teach: Teach = None,
    stress: Annotated[
        bool | None,
        Option(
            "--stress/--no-stress",
            help="Use lexical stress as a cue. [default: on for transcripts that mark it, off for audio]",
        ),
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
        str | None,
        Option(metavar="FILE", help="A file with lines of `utterance-id referent ...`, listing the things in view."),
    ] = None,
    run_pipes: RunPipes = False,
    resume: Annotated[bool, Option("--resume", help="Continue the run that is saved in --out.")] = False,
    save_every: Annotated[float, Option(metavar="SECONDS", help="How often the run is saved, in real time.")] = 60.0,
    events: Annotated[
        bool, Option("--events", help="Write words and changes to the units to standard output, as JSON lines.")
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
    handled_here = ("inputs", "out", "human", "resume", "save_every", "events", "overwrite")
    settings = (HUMAN if human else {}) | given(context, *handled_here)
    if units != "auto":
        settings["n_units"] = int(units)
    if vowels is not None:
        settings["vowels"] = unicodedata.normalize("NFC", vowels).split()
    out, on_event = out or unused_folder("streamunits-run"), _print_event if events else None
    with LiveView() as view:
        if resume and (out / RUN_STATE).exists():
            run = runs.resume(inputs, out, view, on_event, save_every, **settings)
        else:
            if resume:
                view.note(f"{out}: nothing to resume, so this run starts afresh")
            settings.pop("clips", None)
            learner = Learner(
                **{name: settings.pop(name) for name in inspect.signature(Learner).parameters if name in settings}
            )
            run = runs.learn(
                runs.Listener(inputs, watcher=view, **settings), learner, out, overwrite, clips, on_event, save_every
            )
    show_result(run, out, view, stderr=events)


def _print_event(event: dict[str, Any]) -> None:
    print(json.dumps(event), flush=True)
