"""Read a study file into its conditions."""

import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, ValidationError

from streamunits.errors import InputError
from streamunits.formats.text import read_lines
from streamunits.studies.corpus import Transcript
from streamunits.studies.hearing import Hearing
from streamunits.studies.language import Artificial
from streamunits.studies.learners import SHORT_NAMES, Kind, make_learner
from streamunits.studies.prior import AnyCorpus, Prior
from streamunits.studies.referents import InView
from streamunits.studies.settings import Count, Share, Table
from streamunits.studies.stimuli import Stimuli
from streamunits.studies.tables import full_name

Model = TypeVar("Model", bound=Table)
Settings = dict[str, Any]


class Measure(Table):
    """The `[measure]` of a study."""

    exposures: list[Count] = []  # the numbers of utterances after which to measure; by default, all of them
    seconds: list[Annotated[float, Field(gt=0)]] = []  # or the times at which to measure
    words: bool = False  # each word by itself too
    least_tokens: Annotated[int, Field(ge=0)] = 0  # words heard less often do not count in `words_found`
    acquisition: bool | None = None  # ages of acquisition: by default in their own table, and if true as metrics too
    segmentation: bool | None = None  # by default, for an open vocabulary
    categories: bool = False  # the recogniser's phones against the true ones, since the last exposure
    score_last: Count | None = None  # only so many utterances, at the end, count in the segmentation scores
    word_errors: bool = True
    held_out: Share = 0.0  # the share of speakers kept for the word error rate
    test_words: list[str] | None = None  # that test keeps the utterances with no other words

    def marks(self) -> dict[str, float]:
        """Return the exposures, by the names that they add to a condition's. A single one adds none."""
        axis, places = ("seconds", self.seconds) if self.seconds else ("utterances", self.exposures)
        return {f"{axis}={place:.15g}" * (len(set(places)) > 1): place for place in sorted(places)} or {"": math.inf}


class Condition(Table):
    """The tables that a condition can change."""

    corpus: AnyCorpus
    prior: Prior | None = None
    referents: InView | None = None
    hearing: Hearing = Hearing()
    measure: Measure = Measure()
    trials: Annotated[int, Field(ge=1, le=100_000)] = 10
    learner: Settings = {}  # for every learner that has such settings
    settings: dict[str, Settings] = {}  # for single learners, by name
    only: list[str] | None = None  # the learners that take part
    experiment: str | None = None  # the conditions of one experiment are held out of a fit together

    def clash(self) -> str | None:
        """Say which settings cannot go together, if any."""
        hearing, measure = self.hearing, self.measure
        if (hearing.misheard or hearing.rivals) and hearing.form != "phones":
            return 'hearing.misheard needs hearing.form = "phones", and so does hearing.rivals'
        if hearing.pool and isinstance(self.corpus, Artificial | Stimuli):
            return "a language or a list of stimuli is heard in its own order, so it cannot be a pool"
        if hearing.pool and self.prior:
            return "hearing.pool cannot go with a prior, after which the same recogniser must go on"
        if hearing.form != "phones" and isinstance(self.corpus, Transcript):
            return 'the corpus has no sound, so it needs hearing.form = "phones"'
        if hearing.pool and measure.held_out:
            return "hearing.pool cannot go with measure.held_out: the recogniser would adapt to the held-out speakers"
        if measure.categories and hearing.form == "phones":
            return 'measure.categories needs a recogniser, so it cannot go with hearing.form = "phones"'
        if measure.score_last and (measure.seconds or not measure.segmentation):
            return "measure.score_last needs measure.segmentation, and cannot go with measure.seconds"
        return "measure takes exposures or seconds, not both" if measure.exposures and measure.seconds else None


class Effect(Table):
    """What should be found if one condition is set against another, or against a number."""

    condition: str
    against: str | float
    expect: Literal["higher", "not lower", "equal"] = "higher"
    margin: float = 0.0  # by which it must be higher; or the least difference that counts as lower or unequal
    metric: str = "accuracy"
    standard_error: Annotated[float, Field(gt=0)] | None = None  # of people's difference; `fit` uses it if it is given

    def region(self) -> tuple[float, float]:
        """Return the limits between which the difference is expected."""
        least = self.margin if self.expect == "higher" else -abs(self.margin)
        return least, abs(self.margin) if self.expect == "equal" else math.inf


class _File(Table):
    title: str = ""
    seed: Annotated[int, Field(ge=0)] = 0
    learners: Annotated[dict[str, Settings], Field(min_length=1)] = {"streamunits": {}}
    conditions: Annotated[dict[str, Settings], Field(min_length=1)] = {"": {}}
    published: dict[str, dict[str, dict[str, float]]] = {}  # by source, metric, and condition or the end of one
    effects: dict[str, Effect] = {}
    fitted: list[str] = []  # the conditions on which a learner was fitted
    fit: dict[str, Settings] = {}  # by learner and setting


class Study:
    """A condition is the file's own tables, with those under its name laid over them."""

    def __init__(self, path: Path) -> None:
        self.path, self.text = path.absolute(), "\n".join(read_lines(path, normalise=False))
        try:
            tables = tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path}: not TOML ({error})") from error
        shared = {key: tables.pop(key) for key in Condition.model_fields if key in tables}
        file = _checked(_File, tables, f"{path}: ")
        self.title, self.seed, self.published = file.title or path.stem, file.seed, file.published
        self.titled = bool(file.title)
        self.effects, self.fitted, self.fit = file.effects, file.fitted, file.fit
        self._kinds: dict[str, Kind] = {}
        self._learner_names = set(file.learners)
        self.conditions: dict[str, Condition] = {}
        self.learners: dict[str, dict[str, Settings]] = {}  # by condition, then by name; each `kind` is a `Kind`
        for name, changes in file.conditions.items():
            where = f"{path}: " + (f"condition {name}: " if name else "")
            condition = self.conditions[name] = _checked(Condition, _overlaid(shared, changes), where)
            if clash := condition.clash():
                raise InputError(where + clash)
            if unknown := {*(condition.only or ()), *condition.settings, *file.fit} - file.learners.keys():
                raise InputError(f"{where}there is no learner {min(unknown)!r}")
            taking_part = {
                own: file.learners[own] | condition.settings.get(own, {}) for own in condition.only or file.learners
            }
            self.learners[name] = self._checked_learners(taking_part, condition.learner, where)
        named = {name for effect in file.effects.values() for name in (effect.condition, effect.against)}
        if unknown := {name for name in [*named, *file.fitted] if isinstance(name, str)} - self.condition_names():
            raise InputError(f"{path}: there is no condition {min(unknown)!r}")

    def condition_names(self, only: str | None = None) -> set[str]:
        """Return the names that the tables will have, for every condition of the file or for one."""
        chosen = self.conditions if only is None else {only: self.conditions[only]}
        return {full_name(name, mark) for name, condition in chosen.items() for mark in condition.measure.marks()}

    def experiments(self) -> dict[str, str | None]:
        """Return the `experiment` of each condition, by the name that the tables will have."""
        return {
            full_name(name, mark): condition.experiment
            for name, condition in self.conditions.items()
            for mark in condition.measure.marks()
        }

    def varied(self, condition: str, learners: Mapping[str, tuple[str, Settings]]) -> dict[str, Settings]:
        """Return the tables of some of a condition's learners with settings changed, under new names."""
        if unknown := {learner for learner, _ in learners.values()} - self._learner_names:
            raise InputError(f"{self.path}: there is no learner {min(unknown)!r}")
        own = self.learners[condition]
        tables = {title: own[learner] | changes for title, (learner, changes) in learners.items() if learner in own}
        return self._checked_learners(tables, {}, f"{self.path}: fit: ")

    def _checked_learners(self, tables: dict[str, Settings], changes: Settings, where: str) -> dict[str, Settings]:
        """Find each learner's kind, give it those of the changes that it takes, and see that it can be made."""
        learners, unused = {}, set(changes)
        for name, table in tables.items():
            try:
                written = table.get("kind", name if name in SHORT_NAMES else "streamunits")
                if str(written) not in self._kinds:  # a user's source is read once, so all conditions have the same
                    self._kinds[str(written)] = Kind.named(written, self.path.parent)
                kind = self._kinds[str(written)]
                taken = {
                    key: value for key, value in changes.items() if kind.takes(key) or key in table.keys() - {"kind"}
                }
                learners[name] = table | taken | {"kind": kind}
                make_learner(learners[name], 1, 0)
            except InputError as error:
                raise InputError(f"{where}learner {name}: {error}") from error
            unused -= taken.keys()
        if unused:
            raise InputError(f"{where}learner.{min(unused)}: no learner has this setting")
        return learners


def _overlaid(base: Settings, changes: Settings) -> Settings:
    """A table that names another `kind` replaces the one under it."""
    merged = base | changes
    for key, table in changes.items():
        if isinstance(table, dict) and isinstance(under := base.get(key), dict):
            merged[key] = under | table if table.get("kind", under.get("kind")) == under.get("kind") else table
    return merged


def _checked(model: type[Model], tables: Settings, where: str) -> Model:
    try:
        return model.model_validate(tables)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in fault["loc"] if "[" not in str(part)).replace("prior.corpus", "prior")
        reason = "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise InputError(f"{where}{key}: {reason}") from error
