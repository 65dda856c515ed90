"""Write a folder of results safely: lock it, replace only earlier results, and record the run in `run.json`."""

import platform
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from streamunits.errors import InputError, Interrupted
from streamunits.files import sha256, write_json
from streamunits.learner import RUN_STATE
from streamunits.runs.listening import Listener
from streamunits.runs.ownership import CHANGING, FIGURES, RECORD, files_under, read_record, replaceable

# The temporary files and folders that a killed run may leave behind.
_LEFTOVERS = re.compile(r"\.[0-9a-f]{32}\.partial|\.unfinished-\w{8}")
_LIBRARIES = ("streamunits", "numpy", "scipy", "numba", "river", "av", "soundfile", "soxr")


def versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that the results depend on."""
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def unused_folder(name: str) -> Path:
    """Return the first of `name`, `name-2` and so on that does not exist."""
    candidates = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in candidates if not path.exists())


@contextmanager
def holding(out: Path) -> Iterator[None]:
    """Lock a folder against other runs, creating it if need be, and remove what a killed run left in it."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file, and results need a folder")
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"{out}: another run is writing there") from error
    with lock:
        for path in [path for path in out.iterdir() if _LEFTOVERS.fullmatch(path.name)]:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        yield


def earlier_results(out: Path, command: str, names: Sequence[str], overwrite: bool, listener: Listener) -> list[Path]:
    """Return the earlier results that a new run would replace. Without `overwrite`, it is an error if there are any."""
    earlier = replaceable(out, command, names, listener.files())
    if earlier and not overwrite:
        choices = "--resume or --overwrite" if out / RUN_STATE in earlier else "--overwrite"
        raise InputError(f"{out}: already holds {earlier[0].relative_to(out)}; choose another --out, or pass {choices}")
    return earlier


def describe_run(command: str, listener: Listener, settings: dict[str, Any], **extra: Any) -> dict[str, Any]:
    """Return the contents of `run.json`."""
    record = {"command": command, **listener.record(), **extra, "seed": settings.get("seed")}
    return record | {"settings": listener.settings | settings, "versions": versions()}


def write_record(folder: Path, record: dict[str, Any], paths: Iterable[Path]) -> None:
    """Write `run.json` with the hashes of a run's files, by which a later run knows that nobody has edited them."""
    files = {path.relative_to(folder).as_posix(): sha256(path) for path in paths}
    write_json(folder / RECORD, record | {"files": files})


def mark_changing(out: Path, names: Iterable[str]) -> None:
    """Mark files as about to be rewritten, so that they are not mistaken for edited ones if the run is killed."""
    if "files" in (record := read_record(out)):
        write_json(out / RECORD, record | {"files": record["files"] | dict.fromkeys(names, CHANGING)})


def require_speech(out: Path, command: str, listener: Listener, settings: dict[str, Any], earlier: list[Path]) -> None:
    """Raise `InputError` if nothing was heard. The reasons go to `run.json`, unless that describes earlier results."""
    if not listener.account.utterances:
        if not earlier:
            write_json(out / RECORD, describe_run(command, listener, settings))
        raise InputError("nothing could be heard")


@contextmanager
def staged(out: Path, command: str, record: Callable[[], dict[str, Any]]) -> Iterator[Path]:
    """Yield a folder to write results in. Once all are written, they take the place of the command's earlier ones.

    `record` then gives the contents of `run.json`, to which the hashes of the files are added.
    """
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out) as name:
        yield (folder := Path(name))
        files = [path.relative_to(folder).as_posix() for path in files_under(folder)]
        write_record(folder, record(), (folder / file for file in files))
        # The earlier results are listed again, since the folder may have changed during a long run.
        names = {file if file.startswith(f"{FIGURES}/") else file.partition("/")[0] for file in files}
        earlier = replaceable(out, command, sorted(names))
        # Old files go before `run.json` is replaced, and new ones come after. If the run is killed in between, the
        # record that is there still lists every file that is there.
        for path in earlier:
            path.unlink()
        for inner in {path.parent for path in earlier} - {out}:
            if not any(inner.iterdir()):
                inner.rmdir()
        for file in (RECORD, *files):
            (out / file).parent.mkdir(exist_ok=True)
            (folder / file).replace(out / file)


@contextmanager
def results(
    out: Path, overwrite: bool, listener: Listener, command: str, names: Sequence[str], settings: dict[str, Any]
) -> Iterator[Path]:
    """Yield a folder to write the files `names` in. Earlier results are replaced only if the listener finishes."""
    with holding(out):
        earlier = earlier_results(out, command, names, overwrite, listener)
        with staged(out, command, lambda: describe_run(command, listener, settings)) as folder:
            yield folder
            if earlier and listener.watcher.stop:
                raise Interrupted(f"{out}: interrupted, so the earlier results are kept")
            require_speech(out, command, listener, settings, earlier)
