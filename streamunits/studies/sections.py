"""The base class and the value types that all sections of a study file share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

MOST_UTTERANCES = 1_000_000

Count = Annotated[int, Field(ge=1, le=MOST_UTTERANCES)]
Share = Annotated[float, Field(ge=0, lt=1)]
Settings = dict[str, Any]  # a TOML table that has not been validated, such as a learner's arguments
Seconds = Annotated[float, Field(ge=0, le=3600)]


class Section(BaseModel):
    """A validated section of a study file. An unknown key is an error, and so is a value of the wrong type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # pydantic's own fails on lists
