"""From columns of W to phone strings, and from phone strings to words. No lexicon is used or kept."""

from streamunits.units.parsing import parse
from streamunits.units.readout import read_out

__all__ = ["parse", "read_out"]
