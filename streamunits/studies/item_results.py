"""A study's results for each test item, which is one target with its foils."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streamunits.behaviour.choices import target_chance
from streamunits.kernels import Array
from streamunits.studies.outcomes import Outcome
from streamunits.studies.tables import TrialOutcome, full_name, interval


class Item(NamedTuple):
    """A row of `items.csv`, in percent. The target and the foil are named only if they are the same in every trial."""

    learner: str
    condition: str
    item: int
    mean: float
    low: float | None
    high: float | None
    target: str
    foil: str


class ItemScores(NamedTuple):
    """One learner's test scores in one condition. An advantage is the target's score minus a foil's."""

    outcomes: list[Outcome]
    advantages: Array  # (trials, items, foils), infinite where a trial has fewer items or an item fewer foils

    @property
    def taken(self) -> Array:
        """A (trials, items) mask of the items that each trial has."""
        return np.isfinite(self.advantages[..., 0])

    def chances(self, **rule: float) -> Array:
        """Return the (trials, items) probabilities of choosing the target, with NaN for absent items.

        `rule` overrides the temperature or the lapse rate of the learner's own choice rule.
        """
        pairs = zip(self.advantages, self.outcomes, strict=True)
        return np.where(self.taken, [target_chance(row, **own.choice_rule | rule) for row, own in pairs], np.nan)


def padded(advantages: Sequence[Sequence[Sequence[float]]]) -> Array:
    """Return the advantages of some trials as one (trials, items, foils) array, padded with infinity."""
    n_items, n_foils = max(map(len, advantages)), max(len(item) for trial in advantages for item in trial)
    rows = [[[*item, *[np.inf] * (n_foils - len(item))] for item in trial] for trial in advantages]
    return np.array([trial + [[np.inf] * n_foils] * (n_items - len(trial)) for trial in rows])


def item_scores(finished: Iterable[TrialOutcome]) -> dict[tuple[str, str], ItemScores]:
    """Gather the trials that have a test, by learner and condition."""
    cells: dict[tuple[str, str], list[tuple[Outcome, list[list[float]]]]] = {}
    for learner, condition, _, outcome in finished:
        for mark, row in outcome.advantages.items():
            cells.setdefault((learner, full_name(condition, mark)), []).append((outcome, row))
    scores = {}
    for cell, trials in cells.items():
        outcomes, rows = zip(*trials, strict=True)
        scores[cell] = ItemScores(list(outcomes), padded(rows))
    return scores


def item_rows(scores: Mapping[tuple[str, str], ItemScores], **rule: float) -> Iterator[Item]:
    """Yield each item's chance of the target, or share of listening to the foil, with its 95% interval over trials."""
    for cell, found in scores.items():
        for place, column in enumerate(100 * found.chances(**rule).T):
            sides = zip(*(own.items[place] for own in found.outcomes if place < len(own.items)), strict=True)
            target, foil = (names[0] if len(set(names)) == 1 else "" for names in sides)
            mean, low, high = interval(column[~np.isnan(column)].tolist(), 0.0, 100.0)
            yield Item(*cell, place + 1, mean, low, high, target, foil)
