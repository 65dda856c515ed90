"""Make the demo's synthetic digit strings. Needs the `flite` program, and downloads piper's voices.

uv run --extra synthesis python -m simulations.demo.synthesise

Piper draws its own noise, so each run gives slightly different audio for the same strings.
"""

import random
import shutil

import soundfile

from streamunits.audio import RATE
from streamunits.corpora.folders import DIGITS
from streamunits.formats.lexicon import DATA
from streamunits.stimuli.strings import LENGTHS
from streamunits.stimuli.synthesis import Speech

VOICES = ("piper:en_US-ljspeech-medium", "piper:en_US-john-medium", "flite:rms", "flite:kal16")
N_UTTERANCES = 220


def main() -> None:
    folder, rng = DATA / "demo", random.Random(0)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tables: dict[str, list[str]] = {"wav.scp": [], "text": [], "utt2spk": []}
    for number in range(1, N_UTTERANCES + 1):
        name, voice = f"{number:03}", rng.choice(VOICES)
        text = " ".join(rng.choices(DIGITS, k=rng.choice(LENGTHS)))
        samples = Speech(text, voice, 1 / rng.uniform(1.1, 1.4), noise=0.3).samples()
        soundfile.write(folder / f"{name}.opus", samples, RATE, "OPUS", format="OGG", compression_level=0.925)
        for table, value in zip(tables.values(), (f"{name}.opus", text, voice), strict=True):
            table.append(f"{name} {value}\n")
    for table_name, lines in tables.items():
        (folder / table_name).write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
