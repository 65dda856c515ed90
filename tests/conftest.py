import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import streamunits as su
from streamunits.acoustic import AcousticModel
from streamunits.cli import main
from streamunits.formats.lexicon import DATA
from streamunits.kernels import one_blas_thread

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _single_threaded():
    with one_blas_thread():
        yield


@pytest.fixture(scope="session")
def corpora():
    folder = os.environ.get("STREAMUNITS_DATA")
    if not folder:
        pytest.skip("set STREAMUNITS_DATA to the folder that holds an4/ and the other corpora")
    return Path(folder)


@pytest.fixture(scope="session")
def classic():
    return AcousticModel.load("classic")


@pytest.fixture(scope="session")
def synthetic():
    """The demo's utterances."""
    return su.corpora.read_input(DATA / "demo")


@pytest.fixture(scope="session")
def clips(synthetic):
    """Each of the first of those with its samples, at 16 kHz."""
    return [(utterance, utterance.audio().samples()) for utterance in synthetic[:48]]


@pytest.fixture(scope="session")
def talk(clips):
    """Four utterances with a pause after each."""
    return np.concatenate([np.pad(samples, (0, 12_000)) for _, samples in clips[:4]])


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run the command line in a scratch folder. Returns the exit status and what it wrote to standard error."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["streamunits", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        code, errors = ended.value.code, capsys.readouterr().err
        return (1, f"{errors}{code}\n") if isinstance(code, str) else (code, errors)

    return command
