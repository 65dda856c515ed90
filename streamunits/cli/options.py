"""The options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

CORES = min(8, os.cpu_count() or 1)

Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT...",
        readable=False,
        help="Files, folders or corpora, heard in order; - is standard input, and mic: the microphone.",
    ),
]
Model = Annotated[
    str,
    Option(
        metavar="NAME|FILE",
        help="The acoustic model: classic, neural, multilingual, naive, or a file from `streamunits train`.",
    ),
]
Encoder = Annotated[str | None, Option(metavar="NAME|DIR", help="Where to load a neural model's encoder from.")]
NoAdapt = Annotated[bool, Option("--no-adapt", help="Turn off speaker adaptation.")]
Teach = Annotated[
    bool | None,
    Option(
        "--teach/--no-teach",
        help="Adapt the recogniser with the learner's words. [default: on, except with --model naive]",
    ),
]
Format = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The input format: auto, phones, keyed, chars, tagged, timed, ctm, slf, kaldi, posteriors, textgrid, "
        "chat or elan.",
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
StudyFile = Annotated[Path, Argument(metavar="FILE.toml", readable=False, help="The study file.")]
Data = Annotated[
    Path | None, Option(metavar="DIR", envvar="STREAMUNITS_DATA", help="The folder that holds the corpora.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler.")]
Cache = Annotated[
    Path | None, Option(metavar="DIR", help="The folder for cached speech, features and lattices. [default: OUT/cache]")
]
Jobs = Annotated[int, Option(help="The number of parallel workers. The results do not depend on it.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace this command's earlier results in --out.")]
Seed = Annotated[int, Option(help="The random seed.")]
Rate = Annotated[int | None, Option(metavar="HZ", help="The sample rate of raw 16-bit mono PCM on standard input.")]
RunPipes = Annotated[bool, Option("--run-pipes", help="Run the shell commands in a wav.scp that you trust.")]
Symbols = Annotated[str | None, Option(metavar="FILE", help="The phone symbol table for Kaldi lattices or posteriors.")]
FrameSeconds = Annotated[float, Option(help="The frame shift of Kaldi lattices or posteriors.")]
AcousticScale = Annotated[
    float | None, Option(help="The weight of lattices' acoustic scores. [default: depends on the format]")
]
Tier = Annotated[
    str | None, Option(metavar="NAME", help="The TextGrid or ELAN tiers to read. [default: chosen by name]")
]
Speakers = Annotated[
    str | None,
    Option(metavar="MOT,FAT", help="The speakers to include from CHAT, ELAN or TextGrid files. [default: all]"),
]
LexiconFile = Annotated[
    str | None, Option(metavar="FILE", help="Pronunciations for the evaluator, and for CHAT. [default: CMUdict]")
]

_RENAMED = {"units": "n_units", "buffer": "buffer_size"}


def given(context: typer.Context, *excluded: str) -> dict[str, Any]:
    """Return the options that the user gave explicitly, apart from the `excluded`, under their names in the library."""
    sources = {name: context.get_parameter_source(name) for name in context.params if name not in excluded}
    names = [name for name, source in sources.items() if source and source.name != "DEFAULT"]
    settings = {_RENAMED.get(name, name): context.params[name] for name in names}
    if settings.pop("no_adapt", False):
        settings["adapt"] = False
    return settings
