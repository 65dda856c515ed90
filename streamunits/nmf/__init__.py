"""Non-negative matrix factorisation under the KL divergence. Nothing here knows of speech."""

from streamunits.nmf.batch import Factorization, factorize
from streamunits.nmf.online import OnlineNMF

__all__ = ["Factorization", "OnlineNMF", "factorize"]
