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

from streamunits.errors import InputError
from streamunits.files import write_json
from streamunits.runs.listening import Listener

LEARNER = "learner.zip"

_RESULTS = (
    "units.json",
    "segmented.txt",
    "utterances.txt",
    "curve.csv",
    "report.html",
    "phones.txt",
    "lattices",
    "words.csv",
    LEARNER,
)
_LIBRARIES = ("streamunits", "numpy", "scipy", "numba", "river", "soundfile", "soxr")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def unused_folder(name: str) -> Path:
    candidates = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in candidates if not path.exists())


@contextmanager
def results(
    out: Path, overwrite: bool, listener: Listener, command: str, settings: dict[str, Any], **extra: Any
) -> Iterator[Path]:
    """Yield a folder to write results in. They move to `out`, with `run.json`, only once all are written.

    Raises `InputError` at the end if nothing was heard, leaving any earlier results as they were.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file, and results need a folder")
    earlier = [out / name for name in _RESULTS if (out / name).exists()]
    if earlier and not overwrite:
        raise InputError(f"{out}: already holds {earlier[0].name}; choose another --out, or pass --overwrite")
    sources = {utterance.path for utterance in listener.utterances}
    if earlier and (
        lost := next((p for p in sources for old in earlier if p.resolve().is_relative_to(old.resolve())), None)
    ):
        raise InputError(f"{lost}: is an input, and would be overwritten; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out) as name:
        folder = Path(name)
        yield folder
        record = {
            "command": command,
            **listener.record(),
            **extra,
            "seed": settings.get("seed"),
            "settings": listener.settings | settings,
            "versions": versions(),
        }
        write_json(folder / "run.json", record)
        if not listener.n_heard:
            if not earlier:
                (folder / "run.json").replace(out / "run.json")
            raise InputError("nothing could be heard")
        for old in earlier:
            if old.is_dir():
                shutil.rmtree(old)
            else:
                old.unlink()
        for path in list(folder.iterdir()):
            path.replace(out / path.name)
