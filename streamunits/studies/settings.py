"""What every table of a study file has in common."""

from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from streamunits.errors import InputError
from streamunits.studies.cache import Cache

MOST_UTTERANCES = 1_000_000

Count = Annotated[int, Field(ge=1, le=MOST_UTTERANCES)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Table(BaseModel):
    """A misspelt key is an error, and so is a value of the wrong type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)


class Places(NamedTuple):
    study: Path  # the folder of the study file, where its own relative paths start
    data: Path | None
    cache: Cache
    run: str  # differs for each run, since workers outlive it and must not remember files that have changed

    def corpus(self, folder: str) -> Path:
        if self.data is None and not Path(folder).is_absolute():
            raise InputError(f"the study reads {folder}: pass --data with the folder that holds it")
        if not (path := (self.data or Path()) / folder).exists():
            raise InputError(f"{path}: no such corpus; the manual's page on studies says where to get each one")
        return path
