"""Online learning of a dictionary whose rank follows the evidence: `--units auto`."""

import math
from itertools import groupby
from operator import attrgetter

import numpy as np

from streamunits.kernels import Array, one_blas_thread
from streamunits.lattice import Lattice
from streamunits.lattice.rows import PhoneRows
from streamunits.lexicon.activations import SPAN
from streamunits.lexicon.dictionary import remove
from streamunits.lexicon.episode import Episode
from streamunits.lexicon.meanings import Scene
from streamunits.lexicon.model import WINDOW, Model
from streamunits.lexicon.proposals import Proposer, adopt
from streamunits.lexicon.selection import price_scale, select
from streamunits.lexicon.shapes import read_columns, reshape
from streamunits.lexicon.updates import TOKEN
from streamunits.nmf.buffer import Buffer, Memory
from streamunits.state import saved

_REVIEW_SHARE = 8  # a review comes each time the stream has grown by an eighth
_REVIEW_ROWS = (40, 1000)  # the fewest and the most rows between such reviews
_REVIEW_HALF_LIVES = 0.25  # a review also comes after this many half-lives
_AGE_OFFSET = 500  # rows that are added to the stream's age, so that the first are not forgotten at once
_ENOUGH_ROWS = 600  # the buffer needs this many rows to evaluate a new unit reliably
_LEAST_USAGE = 0.003  # a unit with less, and too few tokens to be reported, is forgotten
_NOISY_EFFORT = 1.5  # noise multiplies the number of proposals by up to 1 plus this, within the usual limit
_USUAL_SCALE = 1.3  # the scale of the prices in a vocabulary of about ten words
_INSTANT = 1e-6  # seconds


@saved(
    "growing_units",
    "model max_units buffer n_rows reviewed_at faded_at n_unreviewed half_lives price_scale unfinished",
    random="rng",
)
class GrowingUnits:
    """An online learner that finds the number of units for itself.

    Each lattice updates W at once. From time to time a review replays the buffer, and adds and removes units.
    """

    def __init__(self, model: Model, memory: Memory, max_units: int) -> None:
        self.model, self.max_units = model, max_units
        self.buffer: Buffer[Episode] = Buffer(memory)
        self.rng = np.random.default_rng(memory.seed)
        self.n_rows = self.reviewed_at = self.faded_at = 0  # in rows
        self.n_unreviewed, self.half_lives, self.price_scale = 0, 0.0, 1.0
        self.unfinished: Episode | None = None

    def learn(self, lattice: Lattice, scene: Scene | None = None) -> None:
        """Learn from a lattice, and from the referents in view.

        A long lattice that ends with no pause may have been cut inside a word. So its end is learned provisionally. If
        the next lattice begins at that moment, the end is subtracted from W and learned again together with it.
        """
        model = self.model
        if not len((heard := PhoneRows.of(lattice)).table):
            return
        pace, cut, long = lattice.seconds / len(heard.table), False, len(heard.table) > WINDOW
        rows = model.hear(heard)
        if last := self.unfinished:
            self.unfinished = None
            model.take_back(last)
            if abs(rows[0]["start"] - last.rows[-1]["end"]) < _INSTANT:
                rows[0]["after_pause"] = False
                rows, cut = np.concatenate([last.rows, rows], dtype=rows.dtype), last.cut_start
            else:
                self._learn(last.rows, last.seconds, last.cut_start, False)
        meanings, episodes, number = model.meanings, [], 0
        if scene and meanings:
            meanings.scenes[number := meanings.n_scenes] = scene
        for start, end, cut_start, cut_end in model.windows(rows, cut):
            window, seconds = rows[start:end].copy(), pace * (end - start)
            if long and end == len(rows) and lattice.node_seconds[-1] - window[-1]["end"] < _INSTANT:
                self.unfinished = Episode(window, model.junction_odds(window, cut_start, True), seconds, cut_start)
                model.learn(self.unfinished, scene=scene)
                episodes.append(self.unfinished)
            else:
                episodes.append(self._learn(window, seconds, cut_start, cut_end, number, scene))
        if scene and meanings:
            tokens = [episode.shares.tokens for episode in episodes]
            meanings.scenes[number] = meanings.learn(scene, tokens, model.dictionary.units)

    def recent_share(self) -> float:
        """Return roughly what fraction of a word's tokens count in its usage, if it is said at a steady rate."""
        return min(1.0, (1 + _AGE_OFFSET / (self.n_rows + 1)) / (1 + self.model.settings.usage_forgetting))

    def _learn(
        self, rows: Array, seconds: float, cut_start: bool, cut_end: bool, number: int = 0, scene: Scene | None = None
    ) -> Episode:
        model, buffer = self.model, self.buffer
        # This is a word insertion penalty. Without it, misheard words would be split into the pieces that they have in
        # common, especially in a small vocabulary.
        penalty = model.settings.word_penalty * model.channel.state["errors"].item() * self.price_scale
        odds = model.junction_odds(rows, cut_start, cut_end, learning=True) * math.exp(-penalty)
        episode = Episode(rows, odds, seconds, cut_start, scene=number)
        model.learn(episode, scene=scene)
        model.learn_stress(episode)
        model.dictionary.totals["utterances"][0] += not cut_end
        buffer.append(episode, self.rng)
        self.n_rows, self.n_unreviewed = self.n_rows + len(rows), self.n_unreviewed + 1
        self.half_lives += buffer.memory.half_lives(seconds)
        gap = min(max(self.n_rows / _REVIEW_SHARE, _REVIEW_ROWS[0]), _REVIEW_ROWS[1])
        overdue = self.half_lives > _REVIEW_HALF_LIVES
        # A review also comes before a whole buffer's worth of episodes could leave without one.
        if (
            overdue
            or self.n_rows - self.reviewed_at >= gap
            or (self.n_unreviewed >= len(buffer) and buffer.overflows())
        ):
            with one_blas_thread():
                if overdue or self.n_rows - self.faded_at >= gap / 2:
                    self._fade()
                self._review()
        buffer.trim()
        model.keep_at_most(self.max_units)
        return episode

    def _fade(self) -> None:
        """Apply power-law forgetting and any half-life to the counts, and bring all the units up to date."""
        model, dictionary = self.model, self.model.dictionary
        ratio, kept = (self.faded_at + _AGE_OFFSET) / (self.n_rows + _AGE_OFFSET), 0.5**self.half_lives
        usage, columns = kept * ratio**model.settings.usage_forgetting, kept * ratio**model.settings.column_forgetting
        self.faded_at, self.half_lives = self.n_rows, 0.0
        model.fade(usage, columns, kept)
        if model.meanings:
            model.meanings.keep_scenes(episode.scene for episode in self.buffer.episodes)
        for episode in self.buffer.episodes:
            old = episode.weights
            episode.weights = (old[0] * usage, old[1] * columns, old[2] * kept)
        model.settle_usage(_LEAST_USAGE)
        reshape(dictionary, model.channel, dictionary.living())
        model.update()
        model.make_room(dictionary.totals[0]["n_columns"] > 0.8 * len(dictionary.columns))

    def _review(self) -> None:
        """Propose units, replay the buffer with them, and keep the units whose gain exceeds their price."""
        model, episodes, noise = self.model, self.buffer.episodes, float(self.model.channel.state[0]["noise"])
        self.reviewed_at, self.n_unreviewed = self.n_rows, 0
        evidence = min(sum(len(episode.rows) for episode in episodes) / min(self.n_rows, _ENOUGH_ROWS), 1.0)
        # Fewer proposals are made when prices are low or the buffer is small, since bad ones would then survive.
        effort = min((1 + _NOISY_EFFORT * noise) * self.price_scale, 1.0) * evidence**2
        proposals = Proposer(model.dictionary, episodes, noise, effort, self.rng) if effort > 0.1 else ()
        born = [number for proposal in proposals if (number := adopt(model.dictionary, proposal, True)) >= 0]
        model.refresh(np.array(born, np.int64))
        if born:
            self._replay()
        charts = self._replay()
        spans = np.frombuffer(bytearray().join(chart.data for chart in charts), SPAN)  # quicker than joining records
        charge = self._word_charge(noise)
        dictionary = model.dictionary
        settings = model.settings._replace(word_charge=charge, grace=1 + (1 - evidence) * model.settings.grace)
        offsets, self.price_scale = np.cumsum([0, *map(len, charts)]), price_scale(dictionary, settings)
        remove(dictionary, select(dictionary, spans, offsets, self.price_scale, noise, settings))
        self._merge_homophones()
        model.refresh(np.flatnonzero(dictionary.units["provisional_usage"]), reindex=False)

    def _word_charge(self, noise: float) -> float:
        """Return the nats deducted from a unit's gain for each extra word that replaces it, to remove phrases."""
        settings, episodes = self.model.settings, self.buffer.episodes
        # If the cues disfavour every junction, that is no reason to prefer a phrase to its words.
        odds = np.concatenate([episode.junctions[episode.tiling["start"][1:]] for episode in episodes])
        against = -float(np.log(odds).sum()) / (len(odds) + 1)
        # In clean input with a small vocabulary, a word is seldom made of other words, so the charge is high. In noisy
        # input words often seem to be, and only in a larger vocabulary does joining the halves of such a word gain more
        # than joining a phrase does. So there the charge rises with the vocabulary.
        clean = max(against, settings.word_charge_clean * min(self.price_scale, _USUAL_SCALE))
        noisy = min(1 / self.price_scale, settings.most_word_charge)
        return max(settings.word_charge, (1 - noise) * clean, noise * noisy)

    def _replay(self) -> list[Array]:
        """Segment each episode again, remove provisional usage, and reshape the units heard. Return the charts."""
        model, episodes = self.model, self.buffer.episodes
        charts = [chart for key, own in groupby(episodes, attrgetter("scene")) for chart in self._relearn(key, [*own])]
        units = model.dictionary.units
        provisional = units["provisional_usage"] > 0
        units["usage"], units["provisional_usage"] = np.maximum(units["usage"] - units["provisional_usage"], 0), 0
        model.settle_usage(_LEAST_USAGE)
        tokens = np.frombuffer(bytearray().join(episode.shares.tokens.data for episode in episodes), TOKEN)
        heard = np.bincount(tokens["unit"], tokens["amount"], len(units)) > 1
        changed = np.flatnonzero((provisional | heard) & (units["length"] > 0))
        reshape(model.dictionary, model.channel, changed)
        model.refresh(changed)
        return charts

    def _relearn(self, number: int, episodes: list[Episode]) -> list[Array]:
        """Segment one scene's episodes again. If all of them are still in the buffer, reassign its referents too."""
        model, meanings = self.model, self.model.meanings
        if not (meanings and (scene := meanings.scenes.get(number))):
            return [model.learn(episode) for episode in episodes]
        if whole := scene.n_episodes == len(episodes):
            meanings.take_back(scene, model.dictionary.units)
        charts = [model.learn(episode, scene=scene) for episode in episodes]
        if whole:
            tokens = [episode.shares.tokens for episode in episodes]
            meanings.scenes[number] = meanings.learn(scene, tokens, model.dictionary.units)
        return charts

    def _merge_homophones(self) -> None:
        """Among units that have the same string of phones, keep only the most used."""
        model, units = self.model, self.model.dictionary.units
        numbers = np.flatnonzero((units["usage"] > 1) | (units["tokens"] >= model.settings.least_tokens))
        numbers = numbers[np.argsort(-units["usage"][numbers], kind="stable")]
        strings = read_columns(model.dictionary, model.channel.state[0]["silence"], numbers)[0]
        keys = strings @ 1_000_003 ** np.arange(strings.shape[1])
        repeated = np.ones(len(numbers), bool)
        repeated[np.unique(keys, return_index=True)[1]] = False
        remove(model.dictionary, numbers[repeated | (keys == 0)])
