"""Run a fit: check its inputs, search each learner's settings, and write the results."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamunits.errors import InputError
from streamunits.kernels import one_blas_thread
from streamunits.runs.folder import holding, staged
from streamunits.studies.fitting.learner_fit import Fit
from streamunits.studies.fitting.likelihood import Observations
from streamunits.studies.fitting.people import read_people
from streamunits.studies.fitting.results import write_results
from streamunits.studies.fitting.simulation import Simulator
from streamunits.studies.fitting.space import Space
from streamunits.studies.output_folder import check_folder, describe_study
from streamunits.studies.scheduling import TrialRunner
from streamunits.studies.study_file import Study

_MOST_FOLDS = 10  # of conditions that name no experiment
_RESPONSES = ("accuracy", "listening_to_foils")


def complete_fit(runner: TrialRunner, people: Path, overwrite: bool, report: bool) -> dict[str, Any]:
    """Do the work of `fit`, and return the contents of `fit.json`."""
    study, out, file, results = runner.study, runner.out, runner.study.path, read_people(people)
    if unknown := {cell.condition for cell in results.cells()} - study.condition_names():
        raise InputError(f"{people}: {file} has no condition {min(unknown)!r}")
    if not study.fit:
        raise InputError(f"{file}: has no [fit] table with the values to try")
    effects = {name: effect for name, effect in study.effects.items() if effect.standard_error}
    for name, effect in effects.items():
        if effect.metric not in _RESPONSES or (effect.expect == "equal" and not effect.margin):
            raise InputError(f'{file}: to be fitted, "{name}" must be about a test, and have a margin if it is "equal"')
    spaces = {learner: Space.read(table, f"{file}: fit.{learner}") for learner, table in study.fit.items()}
    seen = Observations.of(results, effects.values())
    check_folder(out, study, "fit", overwrite, people)

    simulator = Simulator(runner, spaces, seen)
    folds = experiments(study, simulator.conditions)
    searches = simulator.search(folds)
    with one_blas_thread():
        if progress := runner.workers.progress:
            progress.stage("EffectResult the intervals")
        fits = [Fit.of(learner, *own, folds, simulator.scores[learner]) for learner, own in searches.items()]
    notes = list(_notes(fits, seen, results.n_unanswered))
    with holding(out):
        check_folder(out, study, "fit", overwrite, people)  # another may have finished there meanwhile
        with staged(out, "fit", lambda: describe_study(study, "fit") | {"notes": notes}) as folder:
            return write_results(folder, study, fits, report)


def experiments(study: Study, conditions: list[str]) -> dict[str, list[str]]:
    """Return the conditions of each cross-validation fold, by the fold's name.

    Each experiment is a fold. Conditions that name no experiment, or all conditions if there is only one experiment,
    are held out singly, or are divided among ten folds if there are more than ten.
    """
    named = {name: experiment for name, experiment in study.experiments().items() if name in conditions}
    if len(set(named.values())) == 1:
        named = dict.fromkeys(named)
    loose = [name for name, experiment in named.items() if not experiment]
    for place, name in enumerate(loose):
        named[name] = name if len(loose) <= _MOST_FOLDS else f"fold {place % _MOST_FOLDS + 1}"
    return {str(fold): [name for name in named if named[name] == fold] for fold in dict.fromkeys(named.values())}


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
