"""Structured precision matrices, one class for each structure."""

from streamunits.acoustic.precision.base import Precision, Samples
from streamunits.acoustic.precision.diagonal import Diagonal
from streamunits.acoustic.precision.emllt import EMLLT
from streamunits.acoustic.precision.emllt_many import ManyEMLLT
from streamunits.acoustic.precision.hlda import HLDA
from streamunits.acoustic.precision.hlda_pmm import HLDAPMM
from streamunits.acoustic.precision.hlda_spam import HLDASPAM
from streamunits.acoustic.precision.spam import SPAM
from streamunits.acoustic.precision.stc import STC

STRUCTURES: dict[str, type[Precision]] = {
    structure.name: structure for structure in (Diagonal, STC, HLDA, HLDAPMM, EMLLT, ManyEMLLT, SPAM, HLDASPAM)
}

__all__ = [
    "EMLLT",
    "HLDA",
    "HLDAPMM",
    "HLDASPAM",
    "SPAM",
    "STC",
    "STRUCTURES",
    "Diagonal",
    "ManyEMLLT",
    "Precision",
    "Samples",
]
