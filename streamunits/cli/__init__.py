"""The command line: arguments and what is shown. The work is done elsewhere."""

import io
import sys

from streamunits.cli.commands import app
from streamunits.errors import InputError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # IPA must not crash a run whose output is not UTF-8
    try:
        app(prog_name="streamunits")
    except InputError as error:
        sys.exit(f"streamunits: {error}")
    except OSError as error:
        sys.exit(f"streamunits: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
