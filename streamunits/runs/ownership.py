"""Decide which files a command may replace: only those that it wrote in the folder before, and never an input."""

import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from streamunits.errors import InputError
from streamunits.files import file_name, sha256
from streamunits.learner import RUN_STATE

FIGURES = "figures"  # a folder that may hold the user's own figures too


def figure_files(*names: str) -> tuple[str, ...]:
    """Return the paths, within a folder of results, of each figure's drawing and of its data."""
    return tuple(f"{FIGURES}/{file_name(name)}.{suffix}" for name in names for suffix in ("pdf", "csv"))


RECORD = "run.json"
CHANGING = "changing"  # in `run.json`, this takes the place of the hash of a file that is being written
WORD_FILES = ("segmented.txt", "utterances.txt", "words.csv")
_FIRST_LEARNED = ("units.json", *WORD_FILES, "curve.csv", "report.html", RUN_STATE)  # all that release 0.1.0 wrote
LEARNED = (*_FIRST_LEARNED, "acquisition.csv", *figure_files("curve", "words_found"))
GROWING = (*WORD_FILES, RUN_STATE)  # written during a run of `learn`; its other files are written at the end
SEGMENTED = ("units.json", *WORD_FILES, "classes.txt", "textgrids")
DECODED = {"slf": ("phones.txt", "lattices"), "kaldi": ("phones.txt", "lattices.lat", "symbols.txt")}
STUDIED = ("results.csv", "summary.csv", "agreement.csv", "effects.csv", "report.html")  # in release 0.1.0
GRID = "grid"  # the folder in which a fit of release 0.1.0 kept its record
_FITTED = ("fit.csv", "fit.json", "parameters.csv", "comparison.csv", "predictions.csv", "agreement.csv", "effects.csv")
RESULTS_OF = {
    "study": (*STUDIED, "items.csv", "acquisition.csv"),
    "fit": (*_FITTED, "items.csv", *figure_files("fit")),
}


def read_record(out: Path) -> dict[str, Any]:
    """Return a folder's `run.json`, or an empty dictionary if streamunits did not write it."""
    try:
        record = json.loads((out / RECORD).read_bytes())
        return record if "streamunits" in record["versions"] and "command" in record else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def files_under(path: Path) -> Iterator[Path]:
    """Yield a file, or all the files in a folder. Links are not followed."""
    if path.is_dir() and not path.is_symlink():
        for name in sorted(inner.name for inner in path.iterdir()):  # names take far less memory than paths
            yield from files_under(path / name)
    elif os.path.lexists(path):
        yield path


def replaceable(out: Path, command: str, names: Sequence[str], inputs: Iterable[Path] = ()) -> list[Path]:
    """Return the files that the command wrote in `out` before, except for `run.json`.

    Raises `InputError` if one of them is an input, or if anything else has one of the `names` that it is to write.
    """
    record = read_record(out)
    own = {path for path in _written(out, command, record) if path.is_file() and not path.is_symlink()}
    in_the_way = [path for name in (*names, RECORD) for path in files_under(out / name)]
    folders = sorted({(out / name).parent for name in names} - {out})
    in_the_way += [path for path in folders if path.is_symlink() or path.is_file()]
    require_no_input([*own, *in_the_way], inputs)
    for path in in_the_way:
        if path not in own:
            whose = f" (it has results of `{record['command']}`)" if record and not own else ""
            raise InputError(
                f"{out}: already holds {path.relative_to(out).as_posix()}, which is not as `streamunits {command}` "
                f"wrote it{whose}; move it, or choose another --out"
            )
    return sorted(own - {out / RECORD})


def require_no_input(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to overwrite an input, even if it is reached by another name or through a link."""
    if taken := set(map(_identity, outputs)) - {None}:
        for source in inputs:
            if _identity(source) in taken:
                raise InputError(f"{source}: is an input, and would be overwritten; choose another --out")


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _written(out: Path, command: str, record: dict[str, Any]) -> Iterator[Path]:
    """Yield the files that the command wrote in `out`, and that nobody has edited since as far as can be told."""
    writer = record.get("command")
    same = writer == command or {writer, command} == {"learn", "demo"}  # a demo is a run of `learn`
    if same:
        yield out / RECORD
    if same and "files" in record:
        for top in sorted({name.partition("/")[0] for name in record["files"]} - {"", ".", ".."}):
            for path in files_under(out / top):
                listed = record["files"].get(path.relative_to(out).as_posix())
                if listed == CHANGING or (listed and path.is_file() and listed == sha256(path)):
                    yield path
    elif command in ("learn", "demo"):
        # Release 0.1.0 listed no files. A run that was killed has left a state, but no record.
        version = _run_state_version(out / RUN_STATE)
        if (same and record.get("utterances")) or ((same or not record) and version):
            yield from (out / name for name in (LEARNED if version == 2 else _FIRST_LEARNED))
    elif command == "fit":
        yield from _first_fit(out) if read_record(out / GRID) else ()
    elif same and record.get("utterances", True):
        yield from _unlisted(out, command, record)


def _unlisted(out: Path, command: str, record: dict[str, Any]) -> Iterator[Path]:
    """Yield the results of release 0.1.0, whose record does not list them."""
    if command == "decode":
        yield from (out / name for name in DECODED[record["settings"]["lattices"]])
        if (out / "phones.txt").is_file() and record["settings"]["lattices"] == "slf":
            lines = (out / "phones.txt").read_text("utf-8", "replace").splitlines()
            yield from (out / "lattices" / f"{file_name(line.partition(' ')[0])}.slf" for line in lines)
    elif command == "segment":
        yield from (out / name for name in SEGMENTED)
        yield from (path for path in out.glob("textgrids/*.TextGrid") if b'name = "heard"' in path.read_bytes())
    else:
        yield from (out / name for name in STUDIED)


def _first_fit(out: Path) -> Iterator[Path]:
    """Yield the results of a fit of release 0.1.0, which has no record of them, so they are recognised by content."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        if (out / "fit.csv").read_text("utf-8").startswith("learner,temperature,rms_error\n"):
            yield out / "fit.csv"
        if set(map(tuple, json.loads((out / "fit.json").read_bytes()).values())) == {("settings", "rms_error")}:
            yield out / "fit.json"


def _run_state_version(path: Path) -> int | None:
    """Return the format of a run's state, or None for a learner that the user saved and for any other file."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("state.json") as tree:
            start = tree.read(200)
    except (OSError, zipfile.BadZipFile, KeyError, RuntimeError):
        return None
    return 2 if b'{"record": "run"' in start else 1 if b'"streamunits.runs.learning", "Run"' in start else None
