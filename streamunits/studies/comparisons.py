"""Compare a study's results with published figures, and test whether its expected effects are reproduced."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from streamunits.evaluation import Agreement
from streamunits.studies.conditions import Effect
from streamunits.studies.study_file import Study
from streamunits.studies.tables import Result, Summary, interval, split_condition, upper_limit


class Comparison(NamedTuple):
    """A row of `agreement.csv`."""

    learner: str
    source: str
    metric: str
    over: str  # an axis of conditions, "all" of them, or those "held out" from fitting
    conditions: int
    absolute_error: float
    r: float | None
    slope: float | None


class EffectResult(NamedTuple):
    """A row of `effects.csv`: the mean and 95% interval of the within-trial difference, and the verdict."""

    learner: str
    effect: str
    difference: float
    low: float | None
    high: float | None
    verdict: str
    expect: str
    margin: float


def published(study: Study, summary: Sequence[Summary]) -> list[Summary]:
    """Return the published figures as summary rows, one for each condition whose name ends in the figure's key."""
    conditions = list(dict.fromkeys(row.condition for row in summary))
    return [
        Summary(source, condition, metric, value, None, None, 0)
        for source, metrics in study.published.items()
        for metric, values in metrics.items()
        for ending, value in values.items()
        for condition in [name for name in conditions if f", {name}".endswith(f", {ending}")] or [ending]
    ]


def compare(study: Study, summary: Sequence[Summary]) -> list[Comparison]:
    """Return the agreement of each learner's means with the published ones, for each curve."""
    figures: dict[tuple[str, str], list[Summary]] = {}
    for figure in published(study, summary):
        figures.setdefault((figure.condition, figure.metric), []).append(figure)
    groups: dict[tuple[str, str, str, str], list[tuple[float, float]]] = {}
    for row in summary:
        panel, axis, _ = split_condition(row.condition)
        names = [", ".join(filter(None, [panel, axis])) if axis else "all"]
        names += ["held out"] * (bool(study.fitted) and row.condition not in study.fitted)
        for figure in figures.get((row.condition, row.metric), []) if ":" not in row.metric else []:
            for name in names:
                groups.setdefault((row.learner, figure.learner, row.metric, name), []).append((row.mean, figure.mean))
    return [Comparison(*key, *Agreement.of(*zip(*pairs, strict=True))) for key, pairs in groups.items()]


def effect_results(study: Study, results: Sequence[Result]) -> Iterator[EffectResult]:
    """Yield each effect's verdict for each learner."""
    for name, effect in study.effects.items():
        values: dict[str, dict[str, dict[int, float]]] = {}
        for result in results:
            if result.metric == effect.metric:
                values.setdefault(result.learner, {}).setdefault(result.condition, {})[result.trial] = result.value
        most = upper_limit(effect.metric)
        limits = (-most, most) if isinstance(effect.against, str) else (0 - effect.against, most - effect.against)
        for learner, own in values.items():
            first = own.get(effect.condition, {})
            second = (
                own.get(effect.against, {}) if isinstance(effect.against, str) else dict.fromkeys(first, effect.against)
            )
            if differences := [first[trial] - second[trial] for trial in first if trial in second]:
                mean, low, high = interval(differences, *limits)
                yield EffectResult(
                    learner, name, mean, low, high, verdict(effect, low, high), effect.expect, effect.margin
                )


def verdict(effect: Effect, low: float | None, high: float | None) -> str:
    """Say whether an effect is "reproduced", "not reproduced" or "undecided", given its interval.

    It is reproduced if the whole interval lies where it is expected, and not reproduced if none of it does. For "equal"
    that amounts to two one-sided tests of equivalence, and for "not lower" to a test of non-inferiority.
    """
    if low is None or high is None:
        return "undecided"
    least, most = effect.region()
    if least < low and high < most:
        return "reproduced"
    # A difference of exactly the margin is not higher than it, but is no evidence against the other two.
    refuted = high <= least if effect.expect == "higher" else high < least or low > most
    return "not reproduced" if refuted else "undecided"
