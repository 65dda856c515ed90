"""Read users' text files, either whole or a block of lines at a time."""

import gc
import gzip
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from streamunits.errors import InputError

LARGEST_FILE = 256_000_000  # in bytes on disk, and in characters once unpacked

_BLOCK_CHARACTERS = 8192


def require_size(path: Path, size: int) -> None:
    """Refuse a text file that is larger than `LARGEST_FILE`."""
    if size > LARGEST_FILE:
        raise InputError(f"{path}: larger than the limit of {LARGEST_FILE // 10**6} MB for a text file; split it")


def read_blocks(path: Path, normalise: bool = True, most: int | None = None) -> Iterator[str]:
    """Yield a UTF-8 file in blocks of whole lines, each without its last line break. A `.gz` file is unpacked.

    `normalise` converts the text to Unicode's normal form C, which would be wrong for lines that name files. With
    `most`, the only block is the file's first `most` characters.
    """
    try:
        require_size(path, path.stat().st_size)
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            size = 0
            while text := str(file.read(most or _BLOCK_CHARACTERS)):
                text += "" if most else str(file.readline(LARGEST_FILE))
                if "\0" in text:
                    raise InputError(f"{path}: not UTF-8 text (it holds NUL bytes); {_advice(text[:4096].encode())}")
                require_size(path, size := size + len(text))
                yield (unicodedata.normalize("NFC", text) if normalise else text).removesuffix("\n")
                if most:
                    return
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not gzipped, or damaged ({error})") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; {_advice(error.object)}") from error


def stream_lines(path: Path, normalise: bool = True, most: int | None = None) -> Iterator[str]:
    """Yield the lines of `read_blocks` one at a time."""
    for block in read_blocks(path, normalise, most):
        yield from block.split("\n")


def read_lines(path: Path, normalise: bool = True, most: int | None = None) -> list[str]:
    """Return all the lines of `read_blocks`. An empty file has one empty line."""
    return list(stream_lines(path, normalise, most)) or [""]


def _advice(data: bytes) -> str:
    binary_lattice = b" \0B" in data or b"\xd6\xfd\xb2\x7e" in data  # Kaldi's and OpenFst's magic numbers
    return "write Kaldi's lattices as text, with lattice-copy to ark,t:" if binary_lattice else "save it as UTF-8"


def read_table(path: Path) -> dict[str, str]:
    """Read lines of `key value`, in order."""
    table: dict[str, str] = {}
    for number, line in enumerate(read_lines(path, normalise=False), 1):
        if fields := line.split(maxsplit=1):
            if fields[0] in table:
                raise InputError(f"{path}, line {number}: {fields[0]} is listed twice")
            table[fields[0]] = "".join(fields[1:]).strip()
    return table


@contextmanager
def parsing() -> Iterator[None]:
    """Pause the garbage collector.

    A parser may make millions of small objects and no reference cycles. Searching those objects for cycles again and
    again would take more than linear time.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@parsing()
def parse_at(place: str, parse: Callable[..., Any], *arguments: Any) -> Any:
    """Call a parser, and put `place` before the message of any error that does not begin with it."""
    try:
        return parse(*arguments)
    except InputError as error:
        if str(error).startswith(f"{place}: "):
            raise
        raise InputError(f"{place}{',' if str(error).startswith('line') else ':'} {error}") from error
