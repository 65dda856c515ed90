"""The acoustic model: tied states, Gaussian mixtures and their statistics."""

from streamunits.acoustic.mixtures import Mixtures
from streamunits.acoustic.model import AcousticModel
from streamunits.acoustic.statistics import Statistics
from streamunits.acoustic.topology import Topology

__all__ = ["AcousticModel", "Mixtures", "Statistics", "Topology"]
