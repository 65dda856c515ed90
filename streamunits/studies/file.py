"""Read a study file into its conditions."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, ValidationError

from streamunits.corpora.text import read_lines
from streamunits.errors import InputError
from streamunits.studies.corpus import Fsdd, Recorded, Strings
from streamunits.studies.hearing import Hearing
from streamunits.studies.learners import KINDS, make_learner, settings_of
from streamunits.studies.settings import Count, Share, Table

Model = TypeVar("Model", bound=Table)
Settings = dict[str, Any]


class Measure(Table):
    exposures: list[Count] = []  # the numbers of utterances after which to measure; by default, all of them
    words: bool = False  # each word by itself too
    held_out: Share = 0.0  # the share of speakers kept for the word error rate
    test_words: list[str] | None = None  # that test keeps the utterances with no other words


class Condition(Table):
    corpus: Annotated[Strings | Fsdd | Recorded, Field(discriminator="kind")]
    hearing: Hearing = Hearing()
    measure: Measure = Measure()
    trials: Annotated[int, Field(ge=1, le=100_000)] = 10
    learner: Settings = {}  # for every learner that has such settings
    only: list[str] | None = None  # the learners that take part


class _File(Table):
    title: str = ""
    seed: Annotated[int, Field(ge=0)] = 0
    learners: Annotated[dict[str, Settings], Field(min_length=1)] = {"streamunits": {}}
    conditions: Annotated[dict[str, Settings], Field(min_length=1)] = {"": {}}
    published: dict[str, dict[str, dict[str, float]]] = {}  # by source, metric, and condition or the end of one


class Study:
    """A condition is the file's own tables, with those under its name laid over them."""

    def __init__(self, path: Path) -> None:
        try:
            tables = tomllib.loads("\n".join(read_lines(path, normalise=False)))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path}: not TOML ({error})") from error
        shared = {key: tables.pop(key) for key in Condition.model_fields if key in tables}
        file = _checked(_File, tables, f"{path}: ")
        self.title, self.seed, self.published = file.title or path.stem, file.seed, file.published
        self.conditions: dict[str, Condition] = {}
        self.learners: dict[str, dict[str, Settings]] = {}  # by condition, then by name
        for name, changes in file.conditions.items():
            where = f"{path}: " + (f"condition {name}: " if name else "")
            condition = self.conditions[name] = _checked(Condition, _overlaid(shared, changes), where)
            if condition.hearing.misheard and condition.hearing.form != "phones":
                raise InputError(f'{where}hearing.misheard needs hearing.form = "phones"')
            if unknown := set(condition.only or ()) - file.learners.keys():
                raise InputError(f"{where}there is no learner {min(unknown)!r}")
            taking_part = {learner: file.learners[learner] for learner in condition.only or file.learners}
            self.learners[name] = _learners(taking_part, condition.learner, where)


def _learners(tables: dict[str, Settings], changes: Settings, where: str) -> dict[str, Settings]:
    """Fill in each learner's kind, give it those of the changes that its kind has, and see that it can be made."""
    learners, unused = {}, set(changes)
    for name, table in tables.items():
        try:
            settings = {"kind": name if name in KINDS else "streamunits"} | table
            learners[name] = settings | {key: changes[key] for key in settings_of(settings["kind"]) if key in changes}
            make_learner(learners[name], 1, 0)
        except InputError as error:
            raise InputError(f"{where}learner {name}: {error}") from error
        unused -= learners[name].keys() - {"kind"}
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
        key = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
        reason = "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise InputError(f"{where}{key}: {reason}") from error
