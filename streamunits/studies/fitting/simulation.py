"""Run the trials that the searches of a fit ask for."""

from streamunits.errors import InputError
from streamunits.kernels import one_blas_thread
from streamunits.studies.fitting.emulator import Predictions
from streamunits.studies.fitting.likelihood import Observations
from streamunits.studies.fitting.search import Search
from streamunits.studies.fitting.space import Point, Space
from streamunits.studies.item_results import ItemScores
from streamunits.studies.scheduling import TrialRunner

_ROUNDS = 3  # of refinement, after the initial design


class Simulator:
    """Runs the trials of all the learners and folds together, a round at a time."""

    def __init__(self, runner: TrialRunner, spaces: dict[str, Space], seen: Observations) -> None:
        self.runner, self.study, self.spaces, self.seen = runner, runner.study, spaces, seen
        self.conditions = list(dict.fromkeys(cell.condition for cell in seen.cells))
        self.scores: dict[str, dict[Point, dict[str, ItemScores]]] = {learner: {} for learner in spaces}
        self.predictions: dict[str, dict[Point, Predictions]] = {learner: {} for learner in spaces}

    def search(self, folds: dict[str, list[str]]) -> dict[str, tuple[Search, dict[str, Search]]]:
        """Return each learner's search on all the observations, and its searches with each fold held out."""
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
        for name, scores in self.runner.take_tests(self.conditions, learners).items():
            learner, point = names[name]
            self.scores[learner][point] = scores
            self.predictions[learner][point] = Predictions.of(scores, self.seen.cells, self.spaces[learner])
