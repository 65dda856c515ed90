"""Parse all that is remembered again, and let units be born, split, merged and retired.

The four changes are two moves. A string is born if it explains the rows better by more than it costs to spell. A unit
is retired if they are explained nearly as well without it, and its tokens go wherever the parse then puts them: to one
other unit, which is a merge, or to several, which is a split.
"""

import numpy as np

from streamunits.numerics import IMPOSSIBLE, Array
from streamunits.units.inventory import Inventory
from streamunits.units.parsing import NEW, Tokens, backward, losses, parse
from streamunits.units.proposals import Standing, propose
from streamunits.units.recollection import Recollection

_ROUNDS = 3
_OWN_ROW = 3.0  # the most tokens that a unit's own row weighs
_TRUST = 20.0  # the most tokens that its earlier worth weighs
_LETTER = 0.3  # nats that a spelling costs for each phone, beyond the phone's own rarity
_FADED = 0.05  # the tokens below which a unit is gone

# What each token must gain by its unit, in nats. Without this, enough speech would pay for any variant or phrase.
_BAR = 2.0
_TO_STAY, _SAFE = 0.5, 0.5  # less for a unit that has passed before, and in a large vocabulary
_SMALL_VOCABULARY = 12
_PHRASE = 1.5  # more for each junction between known words that the unit hides
_COLLOCATION = 2.5  # and more again in a large vocabulary, where joining two words gains more
_VARIANT = 1.0  # more if a known word would do instead
_RAREST = 1.5  # beyond this log ratio, being rarer than other units raises the bar no further
_RARE_VARIANT, _RARE_NOISE = 15.0, 20.0  # for each nat of that, times the lattices' doubt and the share misheard
_FEW = 15  # a unit with many more tokens is not likely to be noise


class Review:
    def __init__(self, inventory: Inventory, memory: Recollection) -> None:
        self.inventory, self.memory = inventory, memory
        self.evidence = inventory.channel.weigh(memory.slots)
        # A cut may have been a phone out. If that cost anything, the units that made it could never be replaced.
        starts, ends = memory.cut_starts[:-1], memory.cut_ends[1:]
        self.evidence.shared[starts] = self.evidence.skips[starts | ends] = 0
        self.costs = _LETTER - np.log(inventory.channel.chances)
        self.in_w = memory.tokens, memory.shares, memory.weights
        self.at_first, self.past = memory.held, memory.past
        self.held = memory.held.copy()  # each unit's tokens in the buffer, by the latest parse
        self.adopted = np.zeros(len(self.held))  # and those that it has in other units' rows
        self.barred = np.zeros(len(self.held), bool)
        self.refused: set[bytes] = set()

    def challenge(self) -> None:
        """Let in the strings that a learner with no units would now choose.

        If every word has been cut in the wrong place, no one birth pays, since it would break both its neighbours.
        """
        held, novelty, self.inventory.novelty = self.held, self.inventory.novelty, 0.5
        self.held, self.past = np.zeros(len(held)), np.zeros(len(held))
        for _ in range(_ROUNDS):
            self.chart = self.inventory.chart(self.memory.slots, self.evidence)
            self._parse()
            if not self._bear():
                break
        held, self.past = (np.pad(values, (0, len(self.held) - len(held))) for values in (held, self.memory.past))
        self.held, self.inventory.novelty = np.maximum(held, self.held), novelty

    def run(self, fresh: Array) -> None:
        """`fresh` are the units that have been heard since the last review."""
        for turn in range(_ROUNDS + 1):
            self.chart = self.inventory.chart(self.memory.slots, self.evidence)
            self._parse()
            while (unit := self._weakest()) is not None:
                self.barred[unit] = True
                self.refused.add(self.inventory.spellings[unit].tobytes())
            if turn == _ROUNDS or not self._respell() | self._bear():
                break
        self._judge(fresh)
        self._commit()

    def _kept(self) -> Array:
        """The part of each unit's past that stands. A rival that takes its tokens now would have done so then."""
        return np.minimum(1, (self.held + 1) / (self.at_first + 1))

    def _parse(self) -> None:
        memory, past = self.memory, self.past * self._kept()
        self.row_weights = np.append(memory.episode_weights, np.minimum(past[memory.recalled], _OWN_ROW))
        # The past weighs no more than the buffer, or a word that comes late would seem too rare to be worth a unit.
        discount = min(1.0, max(self.held.sum(), 100) / (past.sum() + 1e-9))
        recent = self.held - 1  # a unit's first token is no evidence for it
        support = np.maximum(recent, 0) + discount * np.maximum(past + self.adopted + np.minimum(recent, 0), 0)
        self.chances = self.inventory.chances(support * ~self.barred)
        self.tokens, self.best = tokens, _ = parse(self.chart, self.chances)
        # A rare string at a cut may be the stump of a word.
        rare = np.append(self.inventory.tokens, 0)[tokens.units] < _FEW
        tokens.units[rare & (memory.cut_starts[tokens.starts] | memory.cut_ends[tokens.ends])] = NEW
        self.weights, self.owners = self.row_weights[memory.rows[tokens.starts]], memory.owners[tokens.starts]
        self.held = tokens.totals(self.weights * (self.owners < 0), len(past))
        self.adopted = tokens.totals(self.weights * ((self.owners >= 0) & (self.owners != tokens.units)), len(past))

    def _weakest(self) -> int | None:
        """Parse again, find each unit's worth, and return the one that falls furthest short, if any does."""
        self._parse()
        inventory, channel, memory = self.inventory, self.inventory.channel, self.memory
        lost, more_words = losses(self.chart, self.chances, self.tokens, self.best, memory.bounds, self.row_weights)
        self.worth = np.zeros(len(lost))
        if not len(units := np.flatnonzero(lost > 0)):
            return None
        used, past = self.tokens.totals(self.weights, len(lost))[units], (self.past * self._kept())[units]
        earlier, lengths, more_words = (
            inventory.worth[units],
            inventory.spellings.lengths[units],
            more_words[units] / used,
        )
        trust = np.minimum(past, _TRUST) * (earlier > 0)
        worth, n_tokens = (lost[units] + trust * earlier) / (used + trust), (self.held + self.adopted)[units] + past
        # A word that is no longer heard is none the worse for it, unless other words have come to spell it.
        dormant = (earlier > 0) & (self.held[units] == 0) & (more_words < 0)
        self.worth[units] = worth = np.where(dormant, earlier, worth)

        chances = self.chances[units]
        typical = np.average(chances, weights=np.sqrt(used))
        # Variants and noise pay for units only if each word is heard often, which in a large vocabulary it is not.
        risk = min(1.0, _SMALL_VOCABULARY * np.exp(typical)) ** 2
        rarity = np.clip(typical - chances, 0, _RAREST) * risk
        rivalled = np.clip(1 + more_words, 0, 1) * (lengths > 1)
        bar = _BAR - _TO_STAY * (earlier > 0) - _SAFE * (1 - risk)
        bar += (_PHRASE + _COLLOCATION * (1 - risk)) * np.maximum(more_words, 0)
        bar += rivalled * (
            _VARIANT * risk + _RARE_VARIANT * channel.doubt * rarity
        ) + _RARE_NOISE * channel.missing * rarity / lengths * np.minimum(1, _FEW / n_tokens)
        prices = 1 + inventory.spellings.sums(units, self.costs)
        margins = worth - np.maximum(bar, prices / n_tokens)
        return int(units[margins.argmin()]) if margins.min() < 0 else None

    def _reassign(self, name_new: bool) -> tuple[Tokens, Array]:
        """Leave only the past in W, and return the tokens and shares that the latest parse gives."""
        assigned = self.inventory.assign(self.memory.slots, self.tokens, name_new)
        tokens, shares, weights = self.in_w
        self.inventory.add(self.memory.slots, tokens, shares, -weights)
        return assigned

    def _respell(self) -> bool:
        self.in_w = *self._reassign(name_new=False), self.weights * (self.owners < 0)
        self.inventory.add(self.memory.slots, *self.in_w)
        return self.inventory.respell(np.flatnonzero(self.held))

    def _bear(self) -> bool:
        inventory, memory, after = self.inventory, self.memory, backward(self.chart, self.chances)

        def wanted(letters: Array) -> bool:
            unit = inventory.spellings.find(letters)
            new = unit < 0 or (self.chances[unit] == IMPOSSIBLE and not self.barred[unit])
            return bool(new and letters.tobytes() not in self.refused and inventory.phonotactics.vowels[letters].any())

        standing = Standing(self.best - after[0], after, self.row_weights[memory.rows], self.weights.sum())
        proposed = propose(memory.slots.heard, self.evidence, standing, self.costs, wanted)
        for letters, n_tokens in proposed:
            unit = inventory.unit_for(letters)
            if more := len(inventory.tokens) - len(self.held):
                self.held, self.adopted, self.at_first, self.past, self.barred = (
                    np.pad(values, (0, more))
                    for values in (self.held, self.adopted, self.at_first, self.past, self.barred)
                )
            self.held[unit] = n_tokens
        return bool(proposed)

    def _judge(self, fresh: Array) -> None:
        """A unit's own row can keep its worth up, but only speech can give it one. Losing all its speech ends it."""
        inventory, real = self.inventory, self.owners < 0
        inventory.novelty = min(
            0.5, float(self.weights[real & (self.tokens.units == NEW)].sum() + 1) / float(self.weights[real].sum() + 2)
        )
        self.tested = np.union1d(np.flatnonzero(self.at_first + self.held + self.adopted), self.memory.recalled)
        heard = self.held + self.adopted > 0
        heard[fresh] |= self.at_first[fresh] == 0
        stands = (inventory.worth > 0) & (self.at_first < 2)
        inventory.worth[self.tested] = (self.worth * (heard | stands))[self.tested]

    def _commit(self) -> None:
        """Put the final parse into W. A unit whose own row went to others hands its past over to them."""
        inventory, memory, owners = self.inventory, self.memory, self.owners
        kept = np.where(self.chances[:NEW] == IMPOSSIBLE, 1, self._kept()) * (self.past > 0)
        tokens, shares = self._reassign(name_new=True)
        dissolved = np.setdiff1d(memory.recalled, owners[owners == tokens.units])
        weights = np.where(owners < 0, self.weights, (self.past * kept)[owners] * np.isin(owners, dissolved))
        kept[dissolved] = 0
        inventory.scale(self.tested, kept[self.tested])
        inventory.add(memory.slots, tokens, shares, weights)
        inventory.retire(np.flatnonzero((inventory.spellings.lengths > 0) & (inventory.tokens < _FADED)))
        tokens.units[inventory.tokens[tokens.units] == 0] = NEW
        inventory.respell(np.unique(tokens.units))
        memory.hand_back(tokens, shares, self.best)
