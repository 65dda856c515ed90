"""The command line, which only parses arguments and shows progress. Other packages do the work."""

import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from streamunits.cli.commands import app
from streamunits.errors import InputError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's own default is 700 or 2,000, depending on its version.


def main() -> None:
    """Run the command in `sys.argv`. Bad input and file errors end it with a one-line message, not a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # IPA must not crash a run whose output is not UTF-8.
    try:
        with _less_garbage_collection():
            app(prog_name="streamunits")
    except InputError as error:
        sys.exit(f"streamunits: {error}")
    except OSError as error:
        sys.exit(f"streamunits: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")


@contextmanager
def _less_garbage_collection() -> Iterator[None]:
    """Search for reference cycles less often while a command runs.

    Importing numba and matplotlib creates hundreds of thousands of objects that never become garbage, and scanning
    them repeatedly is a noticeable part of a short command's time.
    """
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
