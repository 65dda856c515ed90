"""Non-negative matrix factorisation under the KL divergence, for any data.

A *unit* is one component. Its *share* of a value is the part that it explains, which EM calls an expected count, and
its *masses* are its shares summed over the data. Equation numbers are those of the paper that `updates` cites.
"""

from streamunits.nmf.batch import Factorization, factorize
from streamunits.nmf.online import OnlineNMF

__all__ = ["Factorization", "OnlineNMF", "factorize"]
