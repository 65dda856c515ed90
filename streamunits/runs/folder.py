"""The folder that a run's results go to."""

import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from streamunits.errors import InputError
from streamunits.files import write_json
from streamunits.learner import RUN_STATE
from streamunits.runs.listening import Listener

_RESULTS: tuple[str, ...] = (
    "units.json",
    "segmented.txt",
    "utterances.txt",
    "words.csv",
    "curve.csv",
    "report.html",
    RUN_STATE,
)
_RESULTS += ("phones.txt", "lattices", "lattices.lat", "symbols.txt", "classes.txt", "textgrids")
_LIBRARIES = ("streamunits", "numpy", "scipy", "numba", "river", "soundfile", "soxr")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def unused_folder(name: str) -> Path:
    candidates = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in candidates if not path.exists())


@contextmanager
def holding(out: Path) -> Iterator[None]:
    """Keep other runs out of a folder, which is made if need be."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file, and results need a folder")
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"{out}: another run is writing there") from error
    with lock:
        remove(list(out.glob(".*.partial")))  # left by a run that was killed
        yield


def earlier_results(out: Path, overwrite: bool, listener: Listener) -> list[Path]:
    """Return what a new run would replace, if it may."""
    earlier = [out / name for name in _RESULTS if (out / name).exists()]
    if earlier and not overwrite:
        choices = "--resume or --overwrite" if (out / RUN_STATE).exists() else "--overwrite"
        raise InputError(f"{out}: already holds {earlier[0].name}; choose another --out, or pass {choices}")
    places = [path.resolve() for path in earlier]
    for source in {utterance.path for utterance in listener.utterances} if earlier else ():
        if any(map(source.resolve().is_relative_to, places)):
            raise InputError(f"{source}: is an input, and would be overwritten; choose another --out")
    return earlier


def remove(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def write_record(folder: Path, command: str, listener: Listener, settings: dict[str, Any], **extra: Any) -> None:
    record = {"command": command, **listener.record(), **extra, "seed": settings.get("seed")}
    write_json(folder / "run.json", record | {"settings": listener.settings | settings, "versions": versions()})


def require_speech(out: Path, command: str, listener: Listener, settings: dict[str, Any], earlier: list[Path]) -> None:
    """If nothing was heard, say why in `run.json`, unless that belongs to earlier results."""
    if not listener.account.utterances:
        if not earlier:
            write_record(out, command, listener, settings)
        raise InputError("nothing could be heard")


@contextmanager
def results(out: Path, overwrite: bool, listener: Listener, command: str, settings: dict[str, Any]) -> Iterator[Path]:
    """Yield a folder to write results in. They move to `out`, with `run.json`, only once all are written."""
    with holding(out), tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out) as name:
        earlier, folder = earlier_results(out, overwrite, listener), Path(name)
        yield folder
        require_speech(out, command, listener, settings, earlier)
        write_record(folder, command, listener, settings)
        remove(earlier)
        for path in list(folder.iterdir()):
            path.replace(out / path.name)
