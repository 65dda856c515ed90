"""Run a fit: simulate what the searches ask for, and write the results."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamunits.errors import InputError
from streamunits.kernels import one_blas_thread
from streamunits.runs.folder import holding, staged
from streamunits.studies.file import Study
from streamunits.studies.fitting.likelihood import Observations
from streamunits.studies.fitting.people import read_people
from streamunits.studies.fitting.results import Fit, write_results
from streamunits.studies.fitting.search import Search
from streamunits.studies.fitting.space import Point, Space
from streamunits.studies.fitting.surface import Predictions
from streamunits.studies.items import ItemScores
from streamunits.studies.running import check_folder, describe_study, take_tests

_ROUNDS = 3  # after the design
_MOST_FOLDS = 10  # of conditions that name no experiment
_RESPONSES = ("accuracy", "listening_to_foils")


def fit(file: str | Path, people: str | Path, out: str | Path, **options: Any) -> dict[str, Any]:
    """Fit each learner under the study's `[fit]` to a CSV of people's results, and write the tables to `out`.

    Return the contents of `fit.json`. Only the conditions that were observed are run. `options` are those of
    `run_study`.
    """
    study, results, out = Study(Path(file)), read_people(Path(people)), Path(out).absolute()
    if unknown := {cell.condition for cell in results.cells()} - study.condition_names():
        raise InputError(f"{people}: {file} has no condition {min(unknown)!r}")
    if not study.fit:
        raise InputError(f"{file}: has no [fit] table with the values to try")
    effects = {name: effect for name, effect in study.effects.items() if effect.standard_error}
    for name, effect in effects.items():
        if effect.metric not in _RESPONSES or (effect.expect == "equal" and not effect.margin):
            raise InputError(f'{file}: to be fitted, "{name}" must be about a test, and have a margin if it is "equal"')
    spaces = {learner: Space.read(table, f"{file}: fit.{learner}") for learner, table in study.fit.items()}
    overwrite, seen = options.pop("overwrite", False), Observations.of(results, effects.values())
    check_folder(out, study, "fit", overwrite, Path(people))

    simulator = _Simulator(study, spaces, seen, out, options)
    folds = experiments(study, simulator.conditions)
    searches = simulator.search(folds)
    with one_blas_thread():
        if progress := options.get("progress"):
            progress.stage("Finding the intervals")
        fits = [Fit.of(learner, *own, folds, simulator.scores[learner]) for learner, own in searches.items()]
    notes = list(_notes(fits, seen, results.n_unanswered))
    with holding(out):
        check_folder(out, study, "fit", overwrite, Path(people))  # another may have finished there meanwhile
        with staged(out, "fit", lambda: describe_study(study, "fit") | {"notes": notes}) as folder:
            return write_results(folder, study, fits)


def experiments(study: Study, conditions: list[str]) -> dict[str, list[str]]:
    """Return the conditions that are held out together, by name.

    Those that name no experiment, or all if there is only one, are dealt out in turn among a few folds.
    """
    named = {name: experiment for name, experiment in study.experiments().items() if name in conditions}
    if len(set(named.values())) == 1:
        named = dict.fromkeys(named)
    loose = [name for name, experiment in named.items() if not experiment]
    for place, name in enumerate(loose):
        named[name] = name if len(loose) <= _MOST_FOLDS else f"fold {place % _MOST_FOLDS + 1}"
    return {str(fold): [name for name in named if named[name] == fold] for fold in dict.fromkeys(named.values())}


class _Simulator:
    """Runs the trials of all the learners and folds together, a round at a time."""

    def __init__(self, study: Study, spaces: dict[str, Space], seen: Observations, out: Path, options: Any) -> None:
        self.study, self.spaces, self.seen, self.out, self.options = study, spaces, seen, out, options
        self.conditions = list(dict.fromkeys(cell.condition for cell in seen.cells))
        self.scores: dict[str, dict[Point, dict[str, ItemScores]]] = {learner: {} for learner in spaces}
        self.predictions: dict[str, dict[Point, Predictions]] = {learner: {} for learner in spaces}

    def search(self, folds: dict[str, list[str]]) -> dict[str, tuple[Search, dict[str, Search]]]:
        """Return each learner's search on everything, and those with one fold held out."""
        # One point each comes first, so that a fault in the files is found before the long part.
        self._simulate({learner: space.design()[:1] for learner, space in self.spaces.items()})
        taken = {learner: set(next(iter(own.values()))) for learner, own in self.scores.items()}
        if not all(taken.values()):
            learner = min(taken, key=lambda name: len(taken[name]))
            raise InputError(f"{self.study.path}: fitting needs a test that the learner can take; {learner} took none")
        if untested := set(self.conditions).difference(*taken.values()):
            raise InputError(f"{self.study.path}: the condition {min(untested)!r} has no test for these learners")
        searches = {}
        for learner, own in taken.items():
            rests = {name: self.seen.within(own - set(fold)) for name, fold in folds.items() if own & set(fold)}
            whole, *others = (
                Search(self.spaces[learner], seen, self.predictions[learner])
                for seen in (self.seen.within(own), *rests.values())
            )
            searches[learner] = whole, {name: one for name, one in zip(rests, others, strict=True) if one.seen.size}
        for _ in range(1 + _ROUNDS):
            wanted: dict[str, list[Point]] = {}
            with one_blas_thread():
                for learner, (whole, held_out) in searches.items():
                    for search in (whole, *held_out.values()):
                        search.propose()
                        wanted.setdefault(learner, []).extend(search.points)
            self._simulate(wanted)
        return searches

    def _simulate(self, wanted: dict[str, list[Point]]) -> None:
        new = dict.fromkeys(
            (learner, point) for learner, own in wanted.items() for point in own if point not in self.scores[learner]
        )
        if not new:
            return
        names = {f"{learner} {point}": (learner, point) for learner, point in new}
        learners = {name: (learner, self.spaces[learner].settings(point)) for name, (learner, point) in names.items()}
        for name, scores in take_tests(self.study, self.conditions, learners, self.out, **self.options).items():
            learner, point = names[name]
            self.scores[learner][point] = scores
            self.predictions[learner][point] = Predictions.of(scores, self.seen.cells, self.spaces[learner])


def _notes(fits: list[Fit], seen: Observations, n_unanswered: int) -> Iterator[str]:
    if n_unanswered:
        yield f"Rows with no answer were left out: {n_unanswered}."
    for found in fits:
        if found.search.seen.size < seen.size:
            yield f"{found.learner}: takes only some of the conditions, so it is not compared with the others."
        if not found.held_out:
            yield f"{found.learner}: no cross-validation, since that needs two conditions."
        if not found.intervals:
            yield f"{found.learner}: no intervals, since there are no more observations than parameters."
        ranges = found.search.space.ranges | found.search.space.rule()
        for name, own in ranges.items():
            if own.low < own.high and (value := found.settings[name]) in (own.low, own.high) and value:
                yield f"{found.learner}: {name} is at the end of its range, {value}."
