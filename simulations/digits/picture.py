"""Draw the picture in docs/results.md from the results of this folder's study.

uv run python -m simulations.digits.picture OUT/summary.csv
"""

import csv
import sys
from pathlib import Path

from streamunits.studies.figures import draw
from streamunits.studies.study_file import Study
from streamunits.studies.tables import Summary

HERE = Path(__file__).parent


def main() -> None:
    rows = []
    with Path(sys.argv[1]).open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["metric"] == "labelling_errors":
                model, exposure = row["condition"].removeprefix("model=").split(", ")
                numbers = (float(row[name]) for name in ("mean", "low", "high"))
                rows.append(Summary(f"Online, {model}", exposure, row["metric"], *numbers, int(row["trials"])))
    [paper] = Study(HERE.parent / "stouten2007" / "study.toml").published.values()
    name = "The paper: batch, on TI-Digits"
    rows += [
        Summary(name, exposure, "", errors, None, None, 0) for exposure, errors in paper["labelling_errors"].items()
    ]
    figure = draw(rows, "Digits not found, of 11")
    figure.savefig(HERE.parents[1] / "docs" / "curve.png", dpi=90, metadata={"Software": None})


if __name__ == "__main__":
    main()
