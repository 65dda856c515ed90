"""What every table of a study file has in common."""

import glob
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from streamunits.corpora.folders import in_order
from streamunits.errors import InputError
from streamunits.studies.cache import Cache

MOST_UTTERANCES = 1_000_000

Count = Annotated[int, Field(ge=1, le=MOST_UTTERANCES)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seconds = Annotated[float, Field(ge=0, le=3600)]


class Table(BaseModel):
    """A misspelt key is an error, and so is a value of the wrong type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # pydantic's own fails on lists


def matching(folder: Path, pattern: str) -> list[str]:
    """Return the paths from `folder` that match a pattern, in numeric order, or else the pattern itself."""
    found = [] if (folder / pattern).exists() else glob.glob(pattern, root_dir=folder)  # noqa: PTH207
    return list(map(str, in_order(map(Path, found)))) or [pattern]


class Places(NamedTuple):
    """The folders that a run of a study reads from."""

    study: Path  # the folder of the study file, where its own relative paths start
    data: Path | None
    cache: Cache
    run: str  # differs for each run, since workers outlive it and must not remember files that have changed

    def beside_or_in_data(self, name: str) -> Path:
        """Return the path of a file that lies beside the study file, or else under `--data`."""
        for path in (folder / name for folder in (self.study, self.data) if folder):
            if path.is_file():
                return path
        raise InputError(f"{name}: no such file beside the study file, or under --data")

    def corpus(self, folder: str) -> Path:
        """Return the path of a corpus under `--data`."""
        if self.data is None and not Path(folder).is_absolute():
            raise InputError(f"the study reads {folder}: pass --data with the folder that holds it")
        if not (path := (self.data or Path()) / folder).exists():
            raise InputError(f"{path}: no such corpus; the manual's page on studies says where to get each one")
        return path
