"""Make the demo's synthetic digit strings. Needs the `flite` program.

uv run python -m simulations.demo.synthesise
"""

import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import soundfile

from simulations.speech import DIGITS, STRING_LENGTHS
from streamunits.corpora.lexicon import DATA

VOICES = ("awb", "kal16", "rms", "slt")
N_UTTERANCES = 240


def main() -> None:
    folder, rng = DATA / "demo", random.Random(0)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tables: dict[str, list[str]] = {"wav.scp": [], "text": [], "utt2spk": []}
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(1, N_UTTERANCES + 1):
            name, voice = f"{number:03}", rng.choice(VOICES)
            text = " ".join(rng.choices(DIGITS, k=rng.choice(STRING_LENGTHS)))
            spoken, stretch = Path(scratch) / "spoken.wav", f"duration_stretch={rng.uniform(1.0, 1.3):.2f}"
            subprocess.run(["flite", "-voice", voice, "--setf", stretch, "-t", text, "-o", spoken], check=True)
            soundfile.write(
                folder / f"{name}.opus",
                *soundfile.read(spoken),
                "OPUS",
                format="OGG",
                compression_level=0.925,
            )
            for table, value in zip(tables.values(), (f"{name}.opus", text, voice), strict=True):
                table.append(f"{name} {value}\n")
    for table_name, lines in tables.items():
        (folder / table_name).write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
