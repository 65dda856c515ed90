"""The learner's model, in which the columns of W score the speech. docs/method.md gives it in equations.

V    `lattice.rows`     rows of phone posteriors, in time order
W    `dictionary`       for each unit, a few columns in a row
H    `activations`      which column is active when, by forward-backward
     `updates`          eq. 4
     `prior`, `spelling`, `junctions`       the prior over tilings
     `channel`                              how phones are misheard
     `proposals`, `selection`               births and deaths
     `growing`, `chunking`, `fixed`         three ways to learn W: the default, with limited attention, of a given rank
"""

from streamunits.lexicon.unit import PhoneTable, Unit, describe_dictionary

__all__ = ["PhoneTable", "Unit", "describe_dictionary"]
