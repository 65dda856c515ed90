"""Keep on disk whatever is costly to compute and does not depend on the order of presentation."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from streamunits.errors import InputError
from streamunits.state import load, save

Value = TypeVar("Value")


def digest(*parts: object) -> str:
    """Return a short hash of the `repr` of some values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Cache:
    """A folder of values, each named by a hash of its inputs. Workers may share it, and it may be deleted."""

    folder: Path

    def path(self, kind: str, key: object) -> Path:
        """Return the file for one key. `kind` names a subfolder, such as "speech"."""
        return self.folder / kind / f"{digest(key)}.zip"

    def get(self, kind: str, key: object, make: Callable[[], Value]) -> Value:
        """Return the value for a key. If its file is missing or damaged, call `make` and save the result."""
        path = self.path(kind, key)
        try:
            return load(path)
        except InputError:  # missing or damaged
            value = make()
        path.parent.mkdir(parents=True, exist_ok=True)
        save(value, path, compress=False)
        return value
