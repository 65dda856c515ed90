"""The model's tables and constants, packed as one argument for the compiled kernels.

Numba inspects every field of a named tuple on each call, which takes longer than learning from a short utterance. A
StructRef is passed as one pointer, and shares its arrays with the model.
"""

from typing import TYPE_CHECKING, Any

from numba import types
from numba.experimental import structref

from streamunits.kernels import kernel

if TYPE_CHECKING:
    from streamunits.lexicon.activations import Search
    from streamunits.lexicon.channel import Channel
    from streamunits.lexicon.dictionary import Dictionary
    from streamunits.lexicon.junctions import Junctions
    from streamunits.lexicon.settings import Settings
    from streamunits.lexicon.spelling import Spelling


class Parts(structref.StructRefProxy):
    """A reference to the model's tables and constants. Its fields can be read only inside a kernel."""

    dictionary: "Dictionary"
    channel: "Channel"
    spelling: "Spelling"
    junctions: "Junctions"
    settings: "Settings"
    search: "Search"


@structref.register
class _PartsType(types.StructRef):
    pass


PART_NAMES = tuple(Parts.__annotations__)
structref.define_proxy(Parts, _PartsType, PART_NAMES)


@kernel
def pack_parts(dictionary: Any, channel: Any, spelling: Any, junctions: Any, settings: Any, search: Any) -> Parts:
    """Make the StructRef. Unlike its own constructor, this kernel is cached between runs."""
    return Parts(dictionary, channel, spelling, junctions, settings, search)
