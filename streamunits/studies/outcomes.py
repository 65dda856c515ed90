"""The measurements of one learner in one trial, and the file that they are saved in."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from streamunits.evaluation import Acquisition


@dataclass
class Outcome:
    """One learner's measurements in one trial, keyed by the names from `Measure.checkpoints`."""

    points: list[tuple[str, tuple[float, int, str, int | float]]] = field(default_factory=list)  # a `Point` each
    items: list[tuple[str, str]] = field(default_factory=list)  # the name of each item's target, and of its foil
    advantages: dict[str, list[list[float]]] = field(default_factory=dict)  # each target's score minus each foil's
    choice_rule: dict[str, float] = field(default_factory=dict)  # the temperature and the lapse rate
    acquisitions: list[Acquisition] = field(default_factory=list)  # at the last checkpoint
    notes: list[str] = field(default_factory=list)  # on what could not be measured

    def save(self, path: Path) -> None:
        """Write the outcome as JSON. There is no need to wait for the disk, since `load` rejects a damaged file."""
        path.write_bytes(json.dumps(vars(self)).encode())

    @classmethod
    def load(cls, path: Path) -> "Outcome | None":
        """Read what `save` wrote. Return None if the file is missing or damaged."""
        try:
            fields = json.loads(path.read_bytes())
            return _checker().validate_python(fields) if set(fields) == vars(cls()).keys() else None
        except (OSError, ValueError, TypeError):
            return None


@cache
def _checker() -> TypeAdapter[Outcome]:
    return TypeAdapter(Outcome)
