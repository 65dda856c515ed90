"""Make the demo's synthetic digit strings. Needs the `flite` program, and downloads piper's voices.

    uv run --group synthesis python -m simulations.demo.synthesise

Piper draws its own noise, so each run gives slightly different audio for the same strings.
"""

import random
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from simulations.speech import DIGITS, STRING_LENGTHS
from streamunits.audio import RATE
from streamunits.corpora.lexicon import DATA

PIPER_VOICES, FLITE_VOICES = ("ljspeech", "john"), ("rms", "kal16")
N_UTTERANCES = 220


@cache
def piper_voice(name: str) -> PiperVoice:
    stem = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", file) for file in (stem, f"{stem}.json")))


def speak(text: str, voice: str, slowness: float) -> tuple[np.ndarray, int]:
    if voice in PIPER_VOICES:
        settings = SynthesisConfig(length_scale=slowness, noise_scale=0.3, noise_w_scale=0.3, volume=0.8)
        [spoken] = piper_voice(voice).synthesize(text, settings)
        return spoken.audio_float_array, spoken.sample_rate
    with tempfile.TemporaryDirectory() as scratch:
        path, stretch = Path(scratch) / "spoken.wav", f"duration_stretch={slowness:.2f}"
        subprocess.run(["flite", "-voice", voice, "--setf", stretch, "-t", text, "-o", path], check=True)
        return soundfile.read(path)


def main() -> None:
    folder, rng = DATA / "demo", random.Random(0)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tables: dict[str, list[str]] = {"wav.scp": [], "text": [], "utt2spk": []}
    for number in range(1, N_UTTERANCES + 1):
        name, voice = f"{number:03}", rng.choice(PIPER_VOICES + FLITE_VOICES)
        text = " ".join(rng.choices(DIGITS, k=rng.choice(STRING_LENGTHS)))
        samples = soxr.resample(*speak(text, voice, rng.uniform(1.1, 1.4)), RATE)
        soundfile.write(folder / f"{name}.opus", samples, RATE, "OPUS", format="OGG", compression_level=0.925)
        for table, value in zip(tables.values(), (f"{name}.opus", text, voice), strict=True):
            table.append(f"{name} {value}\n")
    for table_name, lines in tables.items():
        (folder / table_name).write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
