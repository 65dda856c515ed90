"""The `[measure]` and `[effects]` sections of a study file, and the sections that make up one condition."""

import math
from typing import Annotated, Literal

from pydantic import Field

from streamunits.studies.corpus.__init__ import AnyCorpus
from streamunits.studies.corpus.artificial import ArtificialCorpus
from streamunits.studies.corpus.recorded import Transcript
from streamunits.studies.corpus.stimulus_files import Stimuli
from streamunits.studies.prior import Prior
from streamunits.studies.recognition_settings import Hearing
from streamunits.studies.referents import ReferentSettings
from streamunits.studies.sections import Count, Section, Settings, Share


class Measure(Section):
    """The `[measure]` section: when the learners are measured, and which metrics are taken."""

    exposures: list[Count] = []  # the numbers of utterances after which to measure; by default, all of them
    seconds: list[Annotated[float, Field(gt=0)]] = []  # or the times at which to measure
    words: bool = False  # whether to add metrics for each word
    least_tokens: Annotated[int, Field(ge=0)] = 0  # words heard less often do not count in `words_found`
    acquisition: bool | None = None  # None writes ages of acquisition to their table; True makes them metrics too
    segmentation: bool | None = None  # by default, it is scored only for an open vocabulary
    categories: bool = False  # whether to compare the recogniser's phones with the true ones
    score_last: Count | None = None  # the number of final utterances that count in the segmentation scores
    word_errors: bool = True
    held_out: Share = 0.0  # the share of speakers who are held out for the word error rate
    test_words: list[str] | None = None  # the held-out test uses only utterances made of these words

    def checkpoints(self) -> dict[str, float]:
        """Return the utterances or seconds at which to measure, keyed by the suffix of the condition's name.

        If there is only one checkpoint, its suffix is empty.
        """
        axis, places = ("seconds", self.seconds) if self.seconds else ("utterances", self.exposures)
        return {f"{axis}={place:.15g}" * (len(set(places)) > 1): place for place in sorted(places)} or {"": math.inf}


class Condition(Section):
    """One experimental condition: all the sections of a study file that a condition can override."""

    corpus: AnyCorpus
    prior: Prior | None = None
    referents: ReferentSettings | None = None
    hearing: Hearing = Hearing()
    measure: Measure = Measure()
    trials: Annotated[int, Field(ge=1, le=100_000)] = 10
    learner: Settings = {}  # settings for every learner that accepts them
    settings: dict[str, Settings] = {}  # settings for single learners, by name
    only: list[str] | None = None  # the learners that take part
    experiment: str | None = None  # the conditions of one experiment are held out of a fit together

    def conflict(self) -> str | None:
        """Return a message if some settings cannot be used together, or else None."""
        hearing, measure = self.hearing, self.measure
        if (hearing.misheard or hearing.rivals) and hearing.form != "phones":
            return 'hearing.misheard needs hearing.form = "phones", and so does hearing.rivals'
        if hearing.pool and isinstance(self.corpus, ArtificialCorpus | Stimuli):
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


class Effect(Section):
    """An expected result of comparing one condition with another, or with a number."""

    condition: str
    against: str | float
    expect: Literal["higher", "not lower", "equal"] = "higher"
    margin: float = 0.0  # the least difference that counts as higher, lower or unequal
    metric: str = "accuracy"
    standard_error: Annotated[float, Field(gt=0)] | None = None  # of people's difference; `fit` uses it if it is given

    def region(self) -> tuple[float, float]:
        """Return the limits between which the difference is expected."""
        least = self.margin if self.expect == "higher" else -abs(self.margin)
        return least, abs(self.margin) if self.expect == "equal" else math.inf
