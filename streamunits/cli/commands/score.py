"""The command `score`, which compares a segmentation with the true one."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def score(
    segmented: Annotated[
        Path,
        Argument(
            metavar="SEGMENTED",
            readable=False,
            help="A file with one utterance on each line, and spaces between words.",
        ),
    ],
    gold: Annotated[
        Path,
        Option(metavar="FILE", readable=False, help="The true words, in the same form or in wordseg's tagged form."),
    ],
) -> None:
    """Score any tool's segmentation against a gold file, as wordseg does."""
    from streamunits.evaluation.gold import format_scores, score_files

    print(format_scores(score_files(segmented, gold)))
