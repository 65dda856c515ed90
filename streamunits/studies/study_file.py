"""Read a study file into its conditions."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field, ValidationError

from streamunits.errors import InputError
from streamunits.formats.text import read_lines
from streamunits.studies.conditions import Condition, Effect
from streamunits.studies.learners import SHORT_NAMES, LearnerKind, make_learner
from streamunits.studies.sections import Section, Settings
from streamunits.studies.tables import full_name

Model = TypeVar("Model", bound=Section)


class _File(Section):
    title: str = ""
    seed: Annotated[int, Field(ge=0)] = 0
    learners: Annotated[dict[str, Settings], Field(min_length=1)] = {"streamunits": {}}
    conditions: Annotated[dict[str, Settings], Field(min_length=1)] = {"": {}}
    published: dict[str, dict[str, dict[str, float]]] = {}  # by source, metric, and condition or the end of one
    effects: dict[str, Effect] = {}
    fitted: list[str] = []  # the conditions on which a learner was fitted
    fit: dict[str, Settings] = {}  # by learner and setting


class Study:
    """A study file that has been read and validated.

    Each condition consists of the file's top-level sections, overridden by those under the condition's name.
    """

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
        self._kinds: dict[str, LearnerKind] = {}
        self._learner_names = set(file.learners)
        self.conditions: dict[str, Condition] = {}
        self.learners: dict[str, dict[str, Settings]] = {}  # by condition, then by name; each `kind` is a `LearnerKind`
        for name, changes in file.conditions.items():
            where = f"{path}: " + (f"condition {name}: " if name else "")
            condition = self.conditions[name] = _checked(Condition, _overlaid(shared, changes), where)
            if conflict := condition.conflict():
                raise InputError(where + conflict)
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
        """Return the conditions' names as the tables give them, with one for each checkpoint.

        `only` restricts them to one condition of the file.
        """
        chosen = self.conditions if only is None else {only: self.conditions[only]}
        return {full_name(name, mark) for name, condition in chosen.items() for mark in condition.measure.checkpoints()}

    def experiments(self) -> dict[str, str | None]:
        """Return the `experiment` of each condition, keyed by the name that the tables give it."""
        return {
            full_name(name, mark): condition.experiment
            for name, condition in self.conditions.items()
            for mark in condition.measure.checkpoints()
        }

    def varied(self, condition: str, learners: Mapping[str, tuple[str, Settings]]) -> dict[str, Settings]:
        """Return the settings of variants of a condition's learners. `learners` names each learner and changes."""
        if unknown := {learner for learner, _ in learners.values()} - self._learner_names:
            raise InputError(f"{self.path}: there is no learner {min(unknown)!r}")
        own = self.learners[condition]
        tables = {title: own[learner] | changes for title, (learner, changes) in learners.items() if learner in own}
        return self._checked_learners(tables, {}, f"{self.path}: fit: ")

    def _checked_learners(self, tables: dict[str, Settings], changes: Settings, where: str) -> dict[str, Settings]:
        """Resolve each learner's kind, apply the changes that it accepts, and check that it can be made."""
        learners, unused = {}, set(changes)
        for name, table in tables.items():
            try:
                written = table.get("kind", name if name in SHORT_NAMES else "streamunits")
                if str(written) not in self._kinds:  # a user's source is read once, so all conditions have the same
                    self._kinds[str(written)] = LearnerKind.named(written, self.path.parent)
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
    """Merge the changes into the base, key by key. A section that names another `kind` replaces the base's whole."""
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
