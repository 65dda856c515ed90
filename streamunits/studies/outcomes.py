"""What one learner did in one trial, and the file that keeps it."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from streamunits.evaluation import Acquisition
from streamunits.files import replacing


@dataclass
class Outcome:
    """Measurements are filed under the name of their exposure, which is empty if there is only one."""

    points: list[tuple[str, tuple[float, int, str, int | float]]] = field(default_factory=list)  # a `Point` each
    items: list[tuple[str, str]] = field(default_factory=list)  # the name of each item's target, and of its foil
    advantages: dict[str, list[list[float]]] = field(default_factory=dict)  # each target's score minus each foil's
    choice_rule: dict[str, float] = field(default_factory=dict)  # its temperature and lapse
    acquisitions: list[Acquisition] = field(default_factory=list)  # at the last exposure
    notes: list[str] = field(default_factory=list)  # on what could not be measured

    def save(self, path: Path) -> None:
        """Write it as JSON."""
        with replacing(path) as file:
            file.write(json.dumps(vars(self)).encode())

    @classmethod
    def load(cls, path: Path) -> "Outcome | None":
        """Read what `save` wrote. A file that is missing, or that a crash or a copy has damaged, gives None."""
        try:
            fields = json.loads(path.read_bytes())
            return _checker().validate_python(fields) if set(fields) == vars(cls()).keys() else None
        except (OSError, ValueError, TypeError):
            return None


@cache
def _checker() -> TypeAdapter[Outcome]:
    return TypeAdapter(Outcome)
