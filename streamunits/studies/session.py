"""Everything that a learner hears in one trial."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from streamunits.lattice import Lattice
from streamunits.referents import Saliences
from streamunits.stimuli.stimulus import Stimulus
from streamunits.studies.corpus.material import Material
from streamunits.studies.presentation import HeardStimulus


class Session(NamedTuple):
    """The lattices of a trial's prior exposure, exposure and tests, and what is known about them."""

    material: Material
    prior: Sequence[tuple[Lattice, Saliences]]
    exposure: Sequence[Stimulus]
    heard: Iterable[
        HeardStimulus
    ]  # one for each stimulus of the exposure, which may be decoded only when it is reached
    silent_files: Sequence[str]  # the names of the user's stimuli in which no speech was found
    held_out: Sequence[tuple[Stimulus, HeardStimulus]]
    items: dict[Stimulus, Lattice | None]  # the test items, with None for one in which no speech was found
    spoken: bool  # whether the phones come from a recogniser
    misheard: bool
    pronounced: bool  # whether the vocabulary's pronunciations use the same phone set as the lattices
