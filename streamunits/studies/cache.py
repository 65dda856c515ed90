"""Keep what is costly and does not depend on the order of presentation."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from streamunits.errors import InputError
from streamunits.state import load, save

Value = TypeVar("Value")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Cache:
    """A folder of values, named by what they were made from. Workers may share it, and it may be deleted."""

    folder: Path

    def path(self, kind: str, key: object) -> Path:
        return self.folder / kind / f"{digest(key)}.zip"

    def get(self, kind: str, key: object, make: Callable[[], Value]) -> Value:
        path = self.path(kind, key)
        try:
            return load(path)
        except InputError:  # missing or damaged
            value = make()
        path.parent.mkdir(parents=True, exist_ok=True)
        save(value, path, compress=False)
        return value
