"""What stress adds to segmentation, and whether it outweighs statistics, as in Thiessen and Saffran (2003).

uv run python -m simulations.stress.run DATA --out OUT

It writes the Providence corpus to OUT with ARPAbet's digits, and runs the two studies beside this file on that.
"""

import re
from pathlib import Path

from simulations import speech
from streamunits.formats.text import read_lines
from streamunits.studies import run_study


def tagged(line: str) -> str:
    """Turn a line such as `d ow * n t.| d uw.` into wordseg's tagged text. The marks between syllables are dropped."""
    words = (re.findall(r"[A-Z]+1?", word.replace(" *", "1")) for word in line.upper().split("|"))
    return " ".join(f"{' '.join(word)} ;eword" for word in words if word)


def main() -> None:
    parser = speech.arguments(__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", choices=["providence", "thiessen2003"])
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    lines = read_lines(options.data / "stress" / "providence-alex.txt")
    (options.out / "providence.txt").write_text("".join(f"{tagged(line)}\n" for line in lines), "utf-8")
    for name in [options.only] if options.only else ["providence", "thiessen2003"]:
        for row in run_study(Path(__file__).with_name(f"{name}.toml"), options.out / name, options.out):
            if row.metric in ("token_fscore", "listening_to_foils"):
                speech.print_row(row.learner, row.condition, row.metric, row.mean, f"{row.low} to {row.high}")


if __name__ == "__main__":
    main()
