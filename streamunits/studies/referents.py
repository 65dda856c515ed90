"""The `[referents]` section of a study file: what is in view during each utterance of the corpus."""

import random
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from streamunits.errors import InputError
from streamunits.files import sha256
from streamunits.formats.referents import read_referents, scene_id
from streamunits.referents import MOST_IN_VIEW, saliences
from streamunits.studies.corpus.material import Material
from streamunits.studies.paths import Places
from streamunits.studies.sections import Section


class ReferentSettings(Section):
    """Referents are read from a `file`, or else are one for each word said, plus `others` distractors."""

    file: str | None = None
    others: Annotated[int, Field(ge=0, le=MOST_IN_VIEW)] | None = None

    def source(self, places: Places) -> object:
        """Return the hash of the file, if there is one."""
        return self.file and sha256(places.beside_or_in_data(self.file))

    def add_to(self, material: Material, places: Places, rng: random.Random) -> Material:
        """Return a copy of the material in which each utterance has its referents."""
        if (self.file is None) == (self.others is None):
            raise InputError("referents needs either file or others")
        if self.file:
            scenes = read_referents(path := places.beside_or_in_data(self.file))
            found = [scenes.get(scene_id(said.id)) for said in material.said]
            if not any(found):
                ids = f"whose ids are such as {material.said[0].id}" if material.said[0].id else "which has no ids"
                raise InputError(f"{path}: has nothing in view for any utterance of the corpus, {ids}")
        elif not material.words:
            raise InputError("referents.others needs a corpus that gives its words")
        else:
            found = []
            for said in material.said:
                drawn = rng.sample(material.words, min((self.others or 0) + len(said.words), len(material.words)))
                found.append(saliences([*said.words, *[own for own in drawn if own not in said.words][: self.others]]))
        pairs = zip(material.said, found, strict=True)
        return replace(material, said=[replace(said, referents=tuple((own or {}).items())) for said, own in pairs])
