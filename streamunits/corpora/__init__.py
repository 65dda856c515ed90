"""Read users' files and corpora as utterances, and read pronunciation lexicons.

These may hold the true words, so the learner and the recogniser must not import this package.
"""

from streamunits.corpora.inputs import read_input, read_whole
from streamunits.formats.lexicon import Lexicon, read_lexicon
from streamunits.formats.utterance import Skipped, Utterance

__all__ = ["Lexicon", "Skipped", "Utterance", "read_input", "read_lexicon", "read_whole"]
