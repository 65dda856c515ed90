"""Phone lattices, their posteriors and their counts."""

from streamunits.lattice.counts import count_vector, window_counts
from streamunits.lattice.graph import Lattice
from streamunits.lattice.slf import to_slf

__all__ = ["Lattice", "count_vector", "to_slf", "window_counts"]
