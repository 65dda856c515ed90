"""Open learners and runs that were saved in format 1.

That format named modules, classes and attributes. Those names are only compared here, and nothing is imported by them.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from streamunits.lattice import Lattice
from streamunits.lattice.rows import PhoneRows, rows_for
from streamunits.lexicon.episode import Episode
from streamunits.lexicon.fixed import FixedUnits
from streamunits.lexicon.growing import GrowingUnits
from streamunits.lexicon.model import Model
from streamunits.nmf.sparse import SparseTable
from streamunits.state import Record, build, read_array, read_generator
from streamunits.symbols import feature_code

# The classes whose attributes, without their underscores, are the fields of a record of today.
_RECORDS = {
    "adaptation.cmllr.TransformStatistics": "transform_statistics",
    "adaptation.drift.PageHinkley": "drift_detector",
    "adaptation.voice.Voice": "voice",
    "adaptation.voices.Voices": "voices",
    "audio.cutter.Cutter": "cutter",
    "audio.resampler.Resampler": "resampler",
    "corpora.utterance.Skipped": "skipped",
    "evaluation.curve.LearningCurve": "curve",
    "evaluation.curve.Point": "point",
    "evaluation.labelling.Score": "score",
    "evaluation.segmentation.SegmentationScores": "segmentation_scores",
    "features.normaliser.Normaliser": "normaliser",
    "learner.Learner": "learner",
    "nmf.buffer.Buffer": "buffer",
    "nmf.buffer.Memory": "memory",
    "nmf.dictionary.SparseDictionary": "sparse_dictionary",
    "nmf.online.OnlineNMF": "online_nmf",
    "nmf.review.Episode": "vector_episode",
    "nmf.updates.Rows": "sparse_rows",
    "runs.clips.Clips": "clips",
    "runs.learning.Run": "run",
    "runs.listening.Account": "account",
    "runs.vocabulary.Vocabulary": "vocabulary",
}
# Named tuples were saved without the names of their fields.
_TUPLES = {
    "evaluation.curve.Point": "seconds utterances metric value",
    "lattice.slots.Slots": "phones posteriors empty heard pauses spans",
    "nmf.dictionary.Table": "starts sizes rooms units masses totals",
    "nmf.updates.Rows": "offsets features values",
}
_ESTIMATE_ROWS = 100  # the old learner's estimates of noise are given the weight of this many rows


def from_version_1(tree: Any, arrays: bytes) -> Any:
    """Convert the tree and the arrays of a format 1 file to the records of the current format."""
    return _Reader(arrays).decode(tree)


class _Reader:
    def __init__(self, arrays: bytes) -> None:
        self._arrays = arrays
        self._met: list[Any] = []

    def decode(self, node: Any) -> Any:
        match node:
            case ["array", dtype, shape, offset]:
                return read_array(self._arrays, dtype, shape, offset)
            case ["dict", *items]:
                return {self.decode(key): self.decode(item) for key, item in items}
            case ["generator", state]:
                return read_generator(state)
            case ["record", module, name, *values]:
                kind = f"{module}.{name}".removeprefix("streamunits.")
                return _upgraded(kind, dict(zip(_TUPLES.get(kind, "").split(), map(self.decode, values), strict=False)))
            case ["object", module, name, attributes]:
                place = len(self._met)
                self._met.append(None)
                fields = {key.lstrip("_").replace("rng", "random"): v for key, v in self.decode(attributes).items()}
                self._met[place] = _upgraded(f"{module}.{name}".removeprefix("streamunits."), fields)
                return self._met[place]
            case ["same", place]:
                return self._met[place]
            case [collection, *items]:
                return {"list": list, "tuple": tuple, "set": set}[collection](map(self.decode, items))
        return node


def _upgraded(kind: str, fields: dict[str, Any]) -> Any:
    if kind.startswith(("units.", "lattice.slots.", "nmf.columns.", "nmf.dictionary.Table")):
        return SimpleNamespace(**fields)  # for `_units` to read
    if _RECORDS[kind] == "run":
        fields["settings"]["stress"] = False
    match _RECORDS[kind]:
        case "learner":
            fields |= {"units": _units(SimpleNamespace(**fields)), "attention": None, "blur": 0.0}
            fields |= {"referent_prior": 1.0, "referent_half_life": None}
            fields["perception"] = Record("perceptual_noise", {"rate": fields["noise"], "random": fields["random"]})
            rule = {"temperature": fields["temperature"], "lapse": 0.0, "referent_temperature": 1.0}
            fields["choice_rule"] = Record("choice_rule", rule)
        case "run" if old := fields["adaptation"]:
            fields["adaptation"] = {key.lstrip("_"): value for key, value in old.items() if key != "_voice"}
            fields["adaptation"]["speaking"] = old["_voice"] is not None
            fields["adaptation"]["music"] = False
            fields["settings"]["teach"] = False
        case "sparse_dictionary":
            fields = {"table": _sorted_table(fields["table"]), "totals": fields["table"].totals}
        case "buffer":
            fields["priorities"] = fields["lots"]
        case "voice":
            fields["balance"] = None
        case "account":
            fields["piece_end"] = fields["seconds"] - fields["seconds_before"]
            fields |= {"progress": {}, "known_by_ids": set(fields["hashes"].values()), "stream_place": None}
        case "curve":  # it counted no tokens, and kept no speech to count word errors in
            heard = Record("heard_sample", {"most": 10_000, "n_heard": 0, "pieces": [], "words": []})
            fields |= {"tokens": {}, "acquired_tokens": {}, "heard": heard, "pronunciations": {}}
            fields["comprehension"] = Record("comprehension", {"things": set(), "n_tested": 0, "n_right": 0})
            history = ("since", "counts_at_births", "recent_counts", "cuts", "strings")
            fields["history"] = Record("unit_history", {name: {} for name in history})
        case "vocabulary":
            verdict = True if fields["english"] else None
            evidence = Record("english_evidence", {"edits": 0, "phones": 0, "verdict": verdict})
            fields |= {"provisional": {}, "evidence": evidence, "opening": []}
        case "segmentation_scores":
            fields |= {name: set(map("".join, fields[name])) for name in ("found", "true")}
    return Record(_RECORDS[kind], fields)


def _sorted_table(old: SimpleNamespace) -> SparseTable:
    """Convert a format 1 table, which lists each feature's units in order of arrival, to a sorted one."""
    masses = np.zeros((len(old.starts), len(old.totals)))
    for feature, (start, size) in enumerate(zip(old.starts, old.sizes, strict=True)):
        masses[feature, old.units[start : start + size]] = old.masses[start : start + size]
    return SparseTable.from_dense(masses)


def _units(old: SimpleNamespace) -> GrowingUnits | FixedUnits:
    """Carry over what the old learner knew of the phones, and then its units."""
    names, model = list(old.table.numbers), Model(old.vowels or (), old.noise)
    model.admit(names)
    n, channel, n_rows = len(names), model.channel, float(old.channel.frequencies.sum())
    channel.frequencies[:n], channel.confusion_counts[:n, :n] = old.channel.frequencies, old.channel.rivalry
    model.spelling.neighbours[:n, :n] = old.phonotactics.neighbours
    channel.state["rows"] = weight = min(n_rows, _ESTIMATE_ROWS)
    channel.state["uncertainty"] = weight * old.channel.doubt
    if old.n_units != "auto":
        model.update()
        return FixedUnits(model, build(old.units.nmf), old.window, old.max_gap)
    # The old estimate of errors included a first guess of 5 in 50 phones.
    errors = max(old.channel.missing - 5 / (n_rows + 50), 0)
    model.junctions.state["isolated_errors"], model.junctions.state["simulated_errors"] = weight * errors, weight
    units = GrowingUnits(model, build(old.memory), old.max_units)
    units.n_rows = units.faded_at = units.reviewed_at = round(n_rows)
    remembered = [(episode.slots, episode.seconds) for episode in old.units.buffer.fields["episodes"]]
    if old.units.waiting:
        remembered.append((old.units.waiting[0], old.units.waiting[1] * len(old.units.waiting[0].heard)))
    # The recogniser's longer phones now take several rows, which units must be ready for.
    durations = np.concatenate([[0.0], *(np.diff(slots.spans).ravel() for slots, _ in remembered)])
    channel.state["continuations"] = weight * (1 - 1 / rows_for(durations).mean()) * (old.channel.doubt > 0.01)
    for slots, seconds in remembered:
        _remember(units, slots, seconds, names)
    model.update()
    _add_units(model, old.units.inventory, names, units.recent_share())
    return units


def _remember(units: GrowingUnits, slots: SimpleNamespace, seconds: float, names: list[str]) -> None:
    """Put an old episode's confusion network in the buffer, for the next replay to learn from."""
    if not len(kept := np.flatnonzero((slots.heard > 0) & (slots.posteriors[:, 0] > 0))):
        return
    pairs = (zip(slots.phones[slot], slots.posteriors[slot], strict=True) for slot in kept)
    choices = [{names[phone]: posterior for phone, posterior in own if posterior > 0} for own in pairs]
    lattice, model = Lattice.from_slots(choices, [*slots.spans[kept, 0], slots.spans[kept[-1], 1]]), units.model
    rows = model.encode(PhoneRows.of(lattice))
    units.buffer.append(Episode(rows, model.junction_odds(rows, False, False, learning=True), seconds), units.rng)


def _add_units(model: Model, old: SimpleNamespace, names: list[str], recent_share: float) -> None:
    """Add the old units, each with its number, phones, tokens and gain, and whether it is reported.

    Format 1 columns hold pairs of phones without their positions. A variant phone is put at each position where it
    forms known pairs with the phones on both sides.
    """
    for number in np.flatnonzero((old.spellings.lengths > 0) & (old.tokens > 0)).tolist():
        letters, tokens = old.spellings.letters[number, : old.spellings.lengths[number]], float(old.tokens[number])
        evidence = min(tokens, model.settings.most_tokens)
        model.add_word([names[letter] for letter in letters], max(tokens * recent_share, evidence), number)
        unit, size = model.dictionary.units[number], old.columns.sizes[number]
        unit["margin"] = old.reported[number]
        unit["past_tokens"], unit["past_gain"] = evidence, evidence * old.worth[number]
        unit["tokens"] = max(tokens, model.settings.least_tokens * unit["margin"])
        shares = dict(zip(old.columns.features[number, :size], old.columns.masses[number, :size] / tokens, strict=True))
        variants = [code for code in shares if code < len(names) and code not in letters]
        for place, letter in enumerate(letters if len(letters) > 1 else ()):
            column = model.dictionary.counts.dense(row := np.array([unit["first"] + place]))[0]
            for phone in variants:
                pairs = [(letters[place - 1], phone)] * (place > 0) + [
                    (phone, after) for after in letters[place + 1 :][:1]
                ]
                column[phone] = unit["mass"] * min(shares.get(feature_code(*pair, 1), 0.0) for pair in pairs)
            others = column.sum() - column[letter]
            column[letter] = max(unit["mass"] - others, 1.01 * others)  # it stays the likeliest
            column *= unit["mass"] / column.sum()
            model.dictionary.counts.set_rows(row, column[None])
    model.update()
