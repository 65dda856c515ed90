"""The word learner: a convolutive NMF in which the columns of W score the speech.

docs/method.md gives the equations. Equation numbers are those of Stouten, Demuynck & Van hamme (2007).

V    `lattice.rows`     rows of phone posteriors, in time order
W    `dictionary`       a short sequence of columns for each unit
H    `activations`      which column is active in which row, found by forward-backward
     `updates`          the update of W (eq. 4)
     `prior`, `spelling`, `junctions`       the prior over segmentations
     `channel`                              the model of phone errors
     `proposals`, `selection`               how units are added and removed
     `growing`, `chunking`, `fixed`         three ways to learn W: the default, with limited attention, of a given rank

These terms are used throughout the package.

unit        A candidate word type. It works like a left-to-right HMM whose states are its columns of W.
token       One occurrence of a unit. Counts of tokens are expected values, so they may be fractions.
row         One time step of V: a phone of the best path, or about 70 ms of one.
stretch     The rows between two pauses.
episode     A stretch, or a window of a long one, as the replay buffer holds it.
tiling      A segmentation (or parse) of a stretch, in which every row belongs to one word or to noise.
span        One word hypothesis, with its first and last row. A chart is the list of spans: a word lattice.
junction    A word boundary inside a stretch.
new word    A word that is not in the lexicon (out of vocabulary). The spelling model scores it.
spelling    A word's string of phones, never its orthography. The spelling model is a phonotactic model.
share       The part of the data that is assigned to a unit: in EM, its responsibility or expected count.
usage       A unit's count of recent tokens, which sets its unigram probability.
fade        To multiply counts by a forgetting factor.
replay      To subtract a buffered episode's shares from W and infer them again, as in incremental EM.
review      A periodic step of model selection, which proposes units, replays the buffer and prunes units.
gain        The log likelihood that would be lost without a unit.
price       The complexity penalty that a unit's gain must exceed, like the cost of a lexical entry in MDL.
margin      A unit's gain minus its price.
reported    Shown to the user as a word. This needs a positive margin and enough tokens.
noise       The estimated level of phone errors in the input, scaled from 0 (clean) to 1 (noisy).
scene       The referents, or things in view, that accompany one lattice.
"""

from streamunits.lexicon.unit import PhoneTable, Unit, describe_dictionary

__all__ = ["PhoneTable", "Unit", "describe_dictionary"]
