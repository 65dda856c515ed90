"""All that a review has to go by, as one row of slots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamunits.lattice.slots import Slots
from streamunits.numerics import Array
from streamunits.units.inventory import Inventory
from streamunits.units.parsing import Tokens


@dataclass
class Episode:
    """A piece of speech in the buffer, and the tokens and shares by which it is now in W."""

    slots: Slots
    tokens: Tokens
    shares: Array
    weight: float
    seconds: float
    surprise: float
    cut: tuple[bool, bool]  # whether its start and its end are the learner's own cuts


class Recollection:
    """The episodes' rows, and after them a row for each `recalled` unit: its read-out, standing for its past.

    Those are the units that the episodes use, and `others`, if they have tokens that have left the buffer.
    """

    def __init__(self, inventory: Inventory, episodes: Sequence[Episode], others: Array, max_gap: int) -> None:
        self.episodes, self.episode_weights = episodes, np.array([episode.weight for episode in episodes])
        starts = np.cumsum([0, *(len(episode.slots.heard) for episode in episodes)])
        n_tokens, self.n_heard = [len(episode.tokens.units) for episode in episodes], starts[-1]
        firsts, ends, units = map(np.concatenate, zip(*(episode.tokens for episode in episodes), strict=True))
        shifts, self.weights = np.repeat(starts[:-1], n_tokens), np.repeat(self.episode_weights, n_tokens)
        self.tokens = Tokens(firsts + shifts, ends + shifts, units)

        self.held = self.tokens.totals(self.weights, len(inventory.tokens))
        self.past = np.maximum(inventory.tokens - self.held, 0).round(9)
        recalled = np.union1d(np.flatnonzero(self.held), others)
        self.recalled = recalled[self.past[recalled] > 0]
        lengths = inventory.spellings.lengths[self.recalled]
        own_rows = Slots.spelled(inventory.spellings.joined(self.recalled), lengths, max_gap)
        self.slots = Slots.join([*(episode.slots for episode in episodes), own_rows])
        self.shares = np.concatenate([*(episode.shares for episode in episodes), np.zeros(len(own_rows.counts))])
        self.bounds = np.concatenate([starts, self.n_heard + np.cumsum(lengths)])
        self.cut_starts, self.cut_ends = np.zeros((2, self.bounds[-1] + 1), bool)
        self.cut_starts[starts[:-1]], self.cut_ends[starts[1:]] = zip(*(own.cut for own in episodes), strict=True)
        self.rows = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))  # of each slot
        self.owners = np.append(np.full(len(episodes), -1), self.recalled)[self.rows]  # the unit whose row it is in

    def hand_back(self, tokens: Tokens, shares: Array, best: Array) -> None:
        """Tell each episode how it is now in W, and how well it is explained."""
        cuts, table = np.searchsorted(tokens.starts, self.bounds).tolist(), np.array(tokens)
        table[:2] -= self.bounds[self.rows[tokens.starts]]
        surprises = -np.diff(best[self.bounds]) / np.diff(self.bounds)
        for episode, first, last, surprise in zip(self.episodes, cuts, cuts[1:], surprises.tolist(), strict=False):
            episode.tokens, episode.surprise = Tokens(*table[:, first:last].copy()), surprise
            episode.shares, shares = shares[: len(episode.shares)].copy(), shares[len(episode.shares) :]
