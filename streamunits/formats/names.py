"""Find files by name as Windows and macOS do, whatever the case of the letters or the form of the accents."""

import os
import unicodedata
from collections.abc import Callable, Collection
from functools import lru_cache
from pathlib import Path

from streamunits.errors import InputError


def folded(name: str) -> str:
    """Return the form in which names are compared."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def file_named(folder: Path, name: str) -> Path | None:
    """Return a folder's file of this name, or else the one whose name differs only in case."""
    return _named(folder, name, os.path.isfile)


def folder_named(parent: Path, name: str) -> Path:
    """Return a subfolder of this name, whatever its case. If there is none, return the path that it would have."""
    return _named(parent, name, os.path.isdir) or parent / name


def beside(path: Path, *suffixes: str) -> Path | None:
    """Return the file beside `path` that has the same stem and one of these suffixes, which are tried in order.

    Where both `A.wav` and `a.wav` exist, `a.lab` goes only with the second.
    """
    others = same_stem(path)
    twins = {other.stem for other in with_suffix(others, {path.suffix.lower()})} - {path.stem}
    for suffix in suffixes:
        if os.path.isfile(exact := path.with_name(path.stem + suffix)):  # noqa: PTH113
            return exact
        if found := [other for other in with_suffix(others, {suffix.lower()}) if other.stem not in twins]:
            return _only([other for other in found if other.stem == path.stem] or found, exact.name)
    return None


def with_suffix(paths: list[Path], suffixes: Collection[str]) -> list[Path]:
    """Keep the files that have one of these lower-case suffixes, in any case."""
    return [path for path in paths if path.suffix.lower() in suffixes and os.path.isfile(path)]  # noqa: PTH113


def same_stem(path: Path) -> list[Path]:
    """List the entries of the folder of `path` that have its stem, ignoring case."""
    try:
        status = (folder := path.parent).stat()
        names = _listing(folder, (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size))
    except OSError:
        return []
    return [folder / name for name in names.get(folded(path.stem), ())]


@lru_cache(maxsize=1024)
def _listing(folder: Path, _version: tuple[int, ...]) -> dict[str, list[str]]:
    """Group a folder's names by stem. It is cached, as listing the folder for each file would take quadratic time."""
    names: dict[str, list[str]] = {}
    for path in sorted(folder.iterdir()):
        names.setdefault(folded(path.stem), []).append(path.name)
    return names


def _named(folder: Path, name: str, is_kind: Callable[[Path], bool]) -> Path | None:
    if is_kind(exact := folder / name):
        return exact
    return _only([path for path in same_stem(exact) if folded(path.name) == folded(name) and is_kind(path)], name)


def _only(found: list[Path], name: str) -> Path | None:
    if len(found) > 1:
        raise InputError(f"{found[0].parent}: both {found[0].name} and {found[1].name} may be its {name}; rename one")
    return found[0] if found else None
