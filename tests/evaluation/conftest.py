import pytest

import streamunits as su
from streamunits import runs
from tests.evaluation.test_progressive import GLOSSES


@pytest.fixture(scope="session")
def glossed(tmp_path_factory, synthetic):
    """A Kaldi directory of digit strings, transcribed with English words other than those that were said."""
    folder, corpus = tmp_path_factory.mktemp("glossed"), synthetic[:72]
    (folder / "wav.scp").write_text("".join(f"{said.id} {said.path}\n" for said in corpus))
    (folder / "text").write_text("".join(f"{said.id} {' '.join(map(GLOSSES.get, said.words))}\n" for said in corpus))
    return folder


@pytest.fixture(scope="session")
def glossed_results(tmp_path_factory, glossed):
    """The results of learning from that corpus. Tests only read them."""
    runs.learn(runs.Listener([glossed]), su.Learner(), out := tmp_path_factory.mktemp("glossed-results"))
    return out
