"""The settings of a training run."""

from dataclasses import dataclass, field

from streamunits.acoustic.blank import N_UNITS
from streamunits.acoustic.precision import STRUCTURES
from streamunits.errors import InputError, require_count
from streamunits.features import MFCC, FrontEnd
from streamunits.training.transcripts import MOST_PHONES


@dataclass(frozen=True)
class Recipe:
    """The settings that `train` takes. `states` and `gaussians` are upper bounds: a small corpus gets fewer."""

    precision: str = "stc"
    precision_size: int | None = None  # each structure's module says what this counts
    front_end: FrontEnd = field(default_factory=MFCC)
    dimensions: int = 40
    states: int = 600
    gaussians: int = 8000
    augmented_copies: int = 2
    speaker_adaptive: bool = True
    mpe_iterations: int = 8
    exact_smoothing: bool = False  # find MPE's smoothing constants D_m from full statistics
    hours: float | None = None  # use only about this much of the corpus
    seed: int = 0
    transcripts: bool = True
    phones: int = N_UNITS  # the units to discover, if there are no transcripts

    def __post_init__(self) -> None:
        if self.precision not in STRUCTURES:
            raise InputError(f"the precision must be one of {', '.join(STRUCTURES)}, not {self.precision!r}")
        require_count("the front end's step", self.front_end.step, 1, 2)
        require_count("dimensions", self.dimensions, 2, 100)
        STRUCTURES[self.precision].checked_size(self.front_end.n_features or self.dimensions, self.precision_size)
        require_count("states", self.states, 0, 20_000)
        require_count("gaussians", self.gaussians, 1, 200_000)
        require_count("augmented copies", self.augmented_copies, 0, 100)
        require_count("MPE iterations", self.mpe_iterations, 0, 100)
        require_count("phones", self.phones, 2, MOST_PHONES)
        require_count("seed", self.seed, 0, 2**128)
        if self.hours is not None and not 0 < self.hours < 1e6:
            raise InputError(f"hours must be a positive number, not {self.hours!r}")
