"""What a study could not measure, in sentences for its report and for the command line."""

from collections.abc import Iterable, Iterator

from streamunits.studies.study_file import Study
from streamunits.studies.tables import TrialOutcome


def study_notes(study: Study, finished: Iterable[TrialOutcome]) -> Iterator[str]:
    """Yield each note once, naming its learners, and its conditions unless it applies to all of them."""
    places: dict[tuple[str, str], dict[str, None]] = {}
    for learner, condition, _, outcome in finished:
        for note in outcome.notes:
            places.setdefault((note, learner), {})[condition] = None
    learners: dict[tuple[str, str], list[str]] = {}
    for (note, learner), conditions in places.items():
        everywhere = len(conditions) == sum(learner in own for own in study.learners.values())
        learners.setdefault((note, "" if everywhere else f" in {'; '.join(conditions)}"), []).append(learner)
    for (note, where), names in learners.items():
        yield f"{', '.join(names)}{where}: {note}."
    for name, effect in study.effects.items():
        if effect.expect != "higher" and not effect.margin:
            yield f'The effect "{name}" has no margin, so equal conditions cannot reproduce it.'
