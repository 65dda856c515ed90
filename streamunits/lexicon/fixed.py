"""Online NMF of a given rank, on count vectors as in the paper. It learns without segmenting the speech."""

from copy import copy, deepcopy

from streamunits.lattice import Lattice, window_counts
from streamunits.lattice.counts import LEAST_COUNT
from streamunits.lattice.rows import PhoneRows
from streamunits.lexicon.dictionary import Dictionary
from streamunits.lexicon.model import Model
from streamunits.lexicon.unit import Unit, describe_dictionary
from streamunits.nmf import OnlineNMF
from streamunits.state import saved


@saved("fixed_units", "model nmf window max_gap")
class FixedUnits:
    """An online learner with a fixed number of units.

    To segment, it reads each unit out as a string of phones, and gives those strings to a `Model` that has gathered
    phone statistics from the same stream.
    """

    def __init__(self, model: Model, nmf: OnlineNMF, window: int, max_gap: int) -> None:
        self.model, self.nmf, self.window, self.max_gap = model, nmf, window, max_gap

    def learn(self, lattice: Lattice) -> None:
        """Update W with the lattice's counts."""
        model = self.model
        if len(rows := model.hear(PhoneRows.of(lattice))):
            for start, end, cut_start, cut_end in model.windows(rows):
                model.junction_odds(rows[start:end], cut_start, cut_end, learning=True)
            windows = window_counts(lattice, self.window, self.max_gap, LEAST_COUNT, silence=False)
            self.nmf.learn_episode(windows, lattice.seconds)

    def units(self) -> list[Unit]:
        """Return the units, strongest first."""
        return describe_dictionary(self.nmf.features, self.nmf.dictionary, self.nmf.weights)

    def recognising(self) -> Model:
        """Return a model for segmenting, whose lexicon is the units' strings of phones."""
        model = copy(self.model)
        model.dictionary = Dictionary.empty(len(model.channel.chances))
        model.channel = deepcopy(model.channel)
        model.channel.update(model.junctions.error_rate, model.settings, model.known_noise)
        n_rows = float(model.channel.frequencies.sum())
        for unit in self.units():
            model.add_word(unit.phones, unit.weight * n_rows / len(unit.phones), unit.number)
        return model
