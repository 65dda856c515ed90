"""The `[corpus]` section of a study file. Each `kind` of corpus is a class that makes the material of a trial."""

from typing import Annotated

from pydantic import Field

from streamunits.studies.corpus.cross_situational import CrossSituational
from streamunits.studies.corpus.language import Language
from streamunits.studies.corpus.published import Published
from streamunits.studies.corpus.recorded import Clips, Fsdd, Recorded, Transcript
from streamunits.studies.corpus.stimulus_files import Stimuli
from streamunits.studies.corpus.synthetic import Sentences, Strings

AnyCorpus = Annotated[
    Strings | Clips | Fsdd | Recorded | Transcript | Sentences | Language | Published | Stimuli | CrossSituational,
    Field(discriminator="kind"),
]

__all__ = [
    "AnyCorpus",
    "Clips",
    "CrossSituational",
    "Fsdd",
    "Language",
    "Published",
    "Recorded",
    "Sentences",
    "Stimuli",
    "Strings",
    "Transcript",
]
