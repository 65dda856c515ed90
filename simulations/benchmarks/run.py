"""Our speed beside our peers', in one run, on one thread, with start-up apart.

uv run --group benchmarks python -m simulations.benchmarks.run DATA
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pocketsphinx
import soundfile
from sklearn.decomposition import NMF, MiniBatchNMF
from sklearn.feature_extraction import DictVectorizer
from threadpoolctl import threadpool_limits

import streamunits as su
from simulations import speech
from streamunits import runs
from streamunits.corpora import Utterance
from streamunits.lattice import count_vector


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def row(work: str, peer: str, theirs: float, ours: float) -> None:
    print(f"| {work} | {peer} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}× |", flush=True)


def allphone(corpus: list[Utterance]) -> float:
    phones = pocketsphinx.get_model_path("en-us/en-us-phone.lm.bin")
    decoder = pocketsphinx.Decoder(allphone=phones, lm=None, beam=1e-20, pbeam=1e-20, lw=2, loglevel="ERROR")

    def decode() -> None:
        for said in corpus:
            decoder.start_utt()
            decoder.process_raw(soundfile.read(said.path, dtype="int16")[0].tobytes(), full_utt=True)
            decoder.end_utt()
            decoder.hyp()

    return seconds(decode)


def in_python(corpus: list[Utterance]) -> float:
    recognizer, learner = su.Recognizer(), su.Learner(n_units=11)

    def learn() -> None:
        for said in corpus:
            for lattice in recognizer.stream(su.audio.read(said.path), speaker=said.speaker):
                learner.learn_one(lattice)
        learner.units()

    return seconds(learn)


def as_command(corpus: list[Utterance]) -> float:
    """What `streamunits learn` does with bare files: no speaker ids, and segmentation, curve and report as well."""
    listener = runs.Listener([said.path for said in corpus])
    with tempfile.TemporaryDirectory() as out:
        return seconds(lambda: runs.learn(listener, su.Learner(n_units=11), Path(out)))


def listening(corpus: list[Utterance]) -> None:
    name = f"{sum(said.audio().seconds for said in corpus):.0f} s of audio to units"
    theirs = allphone(corpus)
    row(f"{name}, Python", "PocketSphinx allphone, decoding only", theirs, median(in_python(corpus) for _ in range(3)))
    row(f"{name}, `learn`", "the same", theirs, median(as_command(corpus) for _ in range(3)))


def factorising(corpus: list[Utterance]) -> None:
    recognizer = su.Recognizer()
    vectors = [count_vector(lattice, least=0.01) for said in corpus for lattice in recognizer.stream(said.audio())]
    sparse = DictVectorizer().fit_transform(vectors)
    sparse.indices, sparse.indptr = sparse.indices.astype(np.int32), sparse.indptr.astype(np.int32)
    settings = {"n_components": 11, "beta_loss": "kullback-leibler", "init": "random"}

    su.factorize(sparse[:20], 11, starts=1)
    peer, fits = NMF(solver="mu", max_iter=1500, tol=0, random_state=0, **settings), []
    theirs = seconds(lambda: peer.fit(sparse))
    ours = seconds(lambda: fits.append(su.factorize(sparse, 11, starts=2)))
    reached = peer.reconstruction_err_**2 / 2
    work = f"`factorize`, {len(vectors)} vectors, 2 starts, divergence {fits[0].divergence:.0f}"
    row(work, f"scikit-learn `NMF`, 1 start of 1,500 iterations, divergence {reached:.0f}", theirs, ours)

    def partial_fit(rows: list) -> float:
        online = MiniBatchNMF(random_state=0, **settings)
        return seconds(lambda: [online.partial_fit(one) for one in rows])

    rows, nmf = [sparse[[number]] for number in range(len(vectors))], su.OnlineNMF(11, seed=0)
    theirs = min(partial_fit(rows), partial_fit([one.toarray() for one in rows]))
    ours = seconds(lambda: [nmf.learn_one(vector) for vector in vectors])
    row(f"`OnlineNMF.learn_one`, {len(vectors)} vectors", "scikit-learn `partial_fit`", theirs, ours)


def main() -> None:
    an4 = speech.an4(speech.arguments(__doc__).parse_args().data)
    warnings.filterwarnings("ignore", module="sklearn")
    as_command(an4[:12])  # loads the kernels and libraries
    print("| Work | Peer | Peer, s | Ours, s | Ratio |\n" + "|---" * 5 + "|")
    with threadpool_limits(1):
        listening(speech.digit_strings(an4))
        listening(an4[::3])
        factorising(an4)
    with tempfile.TemporaryDirectory() as out:
        for name, arguments in {
            "--help": [],
            "learn": [an4[0].path, "--out", f"{out}/1"],
            "demo": ["--out", out],
        }.items():
            command = [sys.executable, "-m", "streamunits", name, *arguments]
            took = seconds(lambda command=command: subprocess.run(command, check=True, capture_output=True))
            print(f"`streamunits {name}`{' on one short file' * (name == 'learn')}: {took:.2f} s")


if __name__ == "__main__":
    main()
