"""Score the cross-validated predictions of Kachergis and Frank's 726 items.

uv run python -m simulations.kachergis.run DATA --out OUT [--fit]

With --fit, it first fits every learner with each fold held out, and writes those settings into the study file.
"""

import csv
import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from simulations import speech
from streamunits.files import write_csv
from streamunits.studies import fit, run_study

STUDY = Path(__file__).with_name("study.toml")


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def refit(people: dict[tuple[str, str], float], data: Path, out: Path) -> None:
    """Give each condition the settings of the fit that did not see its fold."""
    out.mkdir(parents=True, exist_ok=True)
    write_csv(
        out / "people.csv", [("condition", "item", "accuracy"), *((*key, 100 * own) for key, own in people.items())]
    )
    for learner, found in fit(STUDY, out / "people.csv", out / "fit", data=data).items():
        print(f"{learner}, on all the folds: {found['settings']}")
    folds = defaultdict(list)
    for row in rows_of(out / "fit" / "parameters.csv"):
        folds[row["held_out"]].append(f"settings.{row['learner']}.{row['setting']} = {row['value']}")

    def line(parts: re.Match[str]) -> str:
        return f"{parts[1]}, {', '.join(folds[parts[2]])} }}"

    pattern = r'(experiment = "(fold \d)", corpus.condition = "[^"]+").*'
    STUDY.write_text(re.sub(pattern, line, STUDY.read_text("utf-8")), "utf-8")


def main() -> None:
    parser = speech.arguments(__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    lines = (options.data / "people" / "cross-situational" / "conditions.jsonl").read_text("utf-8").splitlines()
    conditions = list(map(json.loads, lines))
    people = {(own["id"], str(item)): share for own in conditions for item, share in enumerate(own["accuracy"], 1)}
    if options.fit:
        refit(people, options.data, options.out)
    run_study(STUDY, options.out / "study", options.data)
    pairs = defaultdict(list)
    for row in rows_of(options.out / "study" / "items.csv"):
        pairs[row["learner"]].append((float(row["mean"]) / 100, people[row["condition"], row["item"]]))
    speech.print_row("Learner", "Items", "Squared error", "Correlation")
    for learner, own in pairs.items():
        speech.print_row(
            learner, len(own), f"{np.square(np.diff(own)).sum():.2f}", f"{np.corrcoef(np.transpose(own))[0, 1]:.3f}"
        )


if __name__ == "__main__":
    main()
