"""The `[prior]` section of a study file: speech that is heard before the experiment, such as a native language."""

import math
import random
from typing import Annotated, Any

from pydantic import Field, model_validator

from streamunits.errors import InputError
from streamunits.lattice import Lattice
from streamunits.referents import Saliences
from streamunits.studies.corpus.__init__ import AnyCorpus
from streamunits.studies.corpus.material import Material
from streamunits.studies.presentation import Presenter
from streamunits.studies.sections import MOST_UTTERANCES, Seconds, Section

_MADE_TO_LENGTH = ("strings", "clips", "fsdd")  # the kinds that have `utterances` among their own settings


class Prior(Section):
    """A corpus, and limits on how much of it is heard. Presentation stops at the first limit that is reached."""

    corpus: AnyCorpus
    utterances: Annotated[int, Field(ge=0, le=MOST_UTTERANCES)] | None = None
    seconds: Annotated[float, Field(ge=0)] | None = None
    rest: Seconds = 120.0  # the silence between it and the experiment

    @model_validator(mode="before")
    @classmethod
    def _from_one_table(cls, table: Any) -> Any:
        """Separate the limits from the corpus's settings, which share one table in the study file."""
        if not isinstance(table, dict):
            return table
        limits = {key: table[key] for key in ("utterances", "seconds", "rest") if key in table}
        corpus = {key: value for key, value in table.items() if key not in limits}
        if corpus.get("kind") in _MADE_TO_LENGTH and "utterances" in limits:
            corpus["utterances"] = limits["utterances"] or 1
        return limits | {"corpus": corpus}

    def check(self, material: Material) -> None:
        """Raise `InputError` if the corpus has fewer utterances than were asked for."""
        if self.seconds is None and (self.utterances or 0) > len(material.said):
            raise InputError(f"prior.utterances is {self.utterances}, but its corpus has only {len(material.said)}")

    def heard(self, material: Material, presenter: Presenter, rng: random.Random) -> list[tuple[Lattice, Saliences]]:
        """Present the corpus, and return each lattice with its referents. `rng` draws the order, if it is not fixed."""
        said = [material.said[number] for number in material.order(rng)[: self.utterances]]
        most = math.inf if self.seconds is None else self.seconds
        stream = presenter.play(said, material, most_seconds=most, rest=self.rest)
        seconds = sum(heard.seconds for heard in stream)
        # If `utterances` sets the size of the corpus, reaching it means that the corpus ran out.
        limited = len(stream) == self.utterances and (not stream or self.corpus.kind not in _MADE_TO_LENGTH)
        if self.seconds and seconds < self.seconds - 1e-6 and not limited:
            raise InputError(f"prior.seconds is {self.seconds:g}, but its corpus lasts only {seconds:.1f} s")
        pairs = zip(said, stream, strict=False)
        return [(presenter.hearing.in_form(own), dict(one.referents)) for one, heard in pairs for own in heard.pieces]
