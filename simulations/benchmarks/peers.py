"""Each row is the work, the peer, the peer's seconds, ours, and the ratio."""

import os
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import soundfile
from river.preprocessing import GapEncoder
from sklearn.decomposition import NMF, MiniBatchNMF
from sklearn.feature_extraction import DictVectorizer

import streamunits as su
from simulations import speech
from streamunits import runs
from streamunits.acoustic import AcousticModel
from streamunits.acoustic.precision import STRUCTURES
from streamunits.acoustic.precision.base import Samples
from streamunits.corpora import Utterance
from streamunits.features import Neural
from streamunits.lattice import count_vector
from streamunits.recognizer import is_taught
from streamunits.studies.cache import Cache
from streamunits.studies.corpus import Strings
from streamunits.studies.paths import Places
from streamunits.studies.recognition_settings import Hearing
from streamunits.symbols import string_keys
from streamunits.training import Recipe, train

COMMAND = [sys.executable, "-m", "streamunits"]
KL = {"n_components": 11, "beta_loss": "kullback-leibler", "init": "random"}


class Bench(NamedTuple):
    data: Path
    cache: Path
    scratch: Path


def seconds(work: Callable[..., object], *arguments: object, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - started)
    return median(times)


def row(work: str, peer: str, theirs: float, ours: float) -> None:
    speech.print_row(work, peer, f"{theirs:.3g}", f"{ours:.3g}", f"{theirs / ours:.2f}×")


def command(*arguments: object, **environment: str) -> None:
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True, env=os.environ | environment)


def in_python(corpus: list[Utterance], model: str = "classic") -> None:
    learner = su.Learner()
    recognizer = su.Recognizer(model, teacher=learner if is_taught(model) else None)
    for said in corpus:
        for lattice in recognizer.stream(su.audio.read(said.path), speaker=said.speaker):
            learner.learn_one(lattice)
    learner.units()


def ears(bench: Bench) -> None:
    import torch

    torch.set_num_threads(1)
    corpus = speech.an4(bench.data)[::3]
    length = sum(said.audio().seconds for said in corpus)
    for model in ("naive", "multilingual"):
        in_python(corpus[:30], model)  # loads the kernels and the encoder
        row(f"{length:.0f} s of audio to units, `{model}`", "real time", length, seconds(in_python, corpus, model))
    trained = seconds(train, corpus, bench.scratch / "model.npz", Recipe(transcripts=False))
    row("Training on it with no transcripts", "real time", length, trained)


def listening(bench: Bench) -> None:
    import pocketsphinx

    phones = pocketsphinx.get_model_path("en-us/en-us-phone.lm.bin")
    decoder = pocketsphinx.Decoder(allphone=phones, lm=None, beam=1e-20, pbeam=1e-20, lw=2, loglevel="ERROR")

    def allphone(corpus: list[Utterance]) -> None:
        for said in corpus:
            decoder.start_utt()
            decoder.process_raw(soundfile.read(said.path, dtype="int16")[0].tobytes(), full_utt=True)
            decoder.end_utt()
            decoder.hyp()

    def as_command(corpus: list[Utterance]) -> None:
        """What `learn` does with bare files: no speaker ids, and segmentation, curve, state and report as well."""
        runs.learn(runs.Listener([said.path for said in corpus]), su.Learner(), bench.scratch, overwrite=True)

    an4 = speech.an4(bench.data)
    as_command(an4[:40])  # loads the kernels and libraries
    for corpus in (speech.digit_strings(an4), an4[::3]):
        name, theirs = (
            f"{sum(said.audio().seconds for said in corpus):.0f} s of audio to units",
            seconds(allphone, corpus),
        )
        row(f"{name}, Python", "PocketSphinx allphone, decoding only", theirs, seconds(in_python, corpus, repeats=3))
        row(f"{name}, `learn`", "the same", theirs, seconds(as_command, corpus, repeats=3))


@cache
def digit_lattices(folder: Path) -> list[su.Lattice]:
    """The paper's problem: 1,600 strings of digits, here synthetic."""
    places = Places(folder, None, Cache(folder), "")
    material = Strings(kind="strings", utterances=1600).material(places, random.Random(0))
    return [
        su.Lattice.concatenate(heard.pieces) for heard in Hearing(pool=True).pooled(material, places) if heard.pieces
    ]


def as_matrix(vectors: list[dict[str, float]]):
    matrix = DictVectorizer().fit_transform(vectors).sorted_indices()
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def batch(bench: Bench) -> None:
    matrix, fits = as_matrix([count_vector(lattice, least=0.01) for lattice in digit_lattices(bench.cache)]), []
    peers = [NMF(solver="mu", max_iter=1500, tol=0, random_state=start, **KL) for start in range(7)]
    su.factorize(matrix[:20], 11, starts=1)
    ours = seconds(lambda: fits.append(su.factorize(matrix, 11)), repeats=3)
    theirs = seconds(lambda: [peer.fit(matrix) for peer in peers])
    reached = min(peer.reconstruction_err_**2 / 2 for peer in peers)
    work = f"`factorize`, {matrix.shape[0]} vectors, 7 starts, divergence {fits[0].divergence:.1f}"
    row(work, f"scikit-learn `NMF`, 7 × 1,500 iterations, divergence {reached:.1f}", theirs, ours)


def online(bench: Bench) -> None:
    def feed(make: Callable[[], object], method: str, inputs: list) -> None:
        learn = getattr(make(), method)
        for one in inputs:
            learn(one)

    for lattices in (digit_lattices(bench.cache)[:200], digit_lattices(bench.cache)):
        vectors = [count_vector(lattice, least=0.01) for lattice in lattices]
        sparse = list(map(as_matrix(vectors).__getitem__, ([number] for number in range(len(vectors)))))
        theirs = min(
            seconds(feed, lambda: MiniBatchNMF(random_state=0, **KL), "partial_fit", rows)
            for rows in (sparse, [one.toarray() for one in sparse])
        )
        ours = seconds(feed, lambda: su.OnlineNMF(11, seed=0), "learn_one", vectors, repeats=3)
        row(f"`OnlineNMF.learn_one`, {len(vectors)} vectors", "scikit-learn `partial_fit`", theirs, ours)

        paths = [lattice.best_path() for lattice in lattices]
        strings = ["".join(chr(0x4E00 + lattices[0].phones.index(phone)) for phone in path) for path in paths]
        peer = {"ngram_range": (1, 2), "strip_accents": False, "lowercase": False, "seed": 0}
        theirs = seconds(feed, lambda peer=peer: GapEncoder(11, **peer), "learn_one", strings, repeats=3)
        counts = [Counter(string_keys(path)) for path in paths]
        ours = seconds(feed, lambda: su.OnlineNMF(11, buffer_size=0, seed=0), "learn_one", counts, repeats=3)
        ours += seconds(lambda paths=paths: [Counter(string_keys(path)) for path in paths])
        row("The same with no buffer, counting the best paths too", "river `GapEncoder`", theirs, ours)


def scoring(_: Bench) -> None:
    """Each structure is fitted to Gaussians of the number and size of `classic`'s."""
    mixtures, rng = AcousticModel.load("classic").mixtures, np.random.default_rng(0)
    n_components, size = mixtures.means.shape
    roots = rng.standard_normal((n_components, size, 2 * size))
    samples = Samples(np.full(n_components, 100.0), mixtures.means, roots @ roots.transpose(0, 2, 1) / (2 * size))
    frames = rng.standard_normal((300, size), np.float32)
    for name, structure in STRUCTURES.items():
        scorer = replace(mixtures, precision=structure.initialise(samples)).scorer
        expanded = np.ascontiguousarray(scorer.expand(frames).T)
        theirs, ours = (
            seconds(np.matmul, scorer.linear_form, expanded, repeats=21),
            seconds(scorer.log_likelihoods, frames, repeats=21),
        )
        row(f"Scoring 300 frames, {name}", "one float32 product of that shape", theirs, ours)


def neural(bench: Bench) -> None:
    import torch
    import transformers

    torch.set_num_threads(1)
    ours, clips = Neural(), [clip.samples for clip in speech.load(speech.an4(bench.data)[:20])]
    plain = transformers.AutoModel.from_pretrained(ours.encoder).eval()
    plain.encoder.layers = plain.encoder.layers[: ours.layer]

    def forward(samples: np.ndarray) -> None:
        with torch.inference_mode():
            plain(torch.from_numpy(samples)[None])

    times = [seconds(lambda way=way: list(map(way, clips)), repeats=3) for way in (forward, ours.analyse)]
    row(f"`neural` features of {sum(map(len, clips)) / su.audio.RATE:.0f} s", "transformers, to the same layer", *times)


def workers(bench: Bench) -> None:
    (study := bench.scratch / "study.toml").write_text(
        'trials = 60\ncorpus = { kind = "strings", words = 20, utterances = 1000 }\n'
        'hearing = { form = "phones", misheard = 0.1 }\n'
    )
    one, two = (seconds(command, "study", study, "--out", bench.scratch / jobs, "--jobs", jobs) for jobs in "12")
    row("A study of 60 trials on two workers, start-up included", "the same on one", one, two)


def starting(bench: Bench) -> None:
    cold, short = {"NUMBA_CACHE_DIR": str(bench.scratch / "kernels")}, speech.an4(bench.data)[0].path
    for name, work in {
        "`--help`": lambda: command("--help"),
        "`demo`, compiling": lambda: command("demo", "--out", bench.scratch / "demo", **cold),
        "`demo`": lambda: command("demo", "--out", bench.scratch / "demo", **cold),
        "`learn` on one short file": lambda: command("learn", short, "--out", bench.scratch / "one", **cold),
    }.items():
        speech.print_row(name, f"{seconds(work):.2f} s")


BENCHMARKS = {work.__name__: work for work in (listening, ears, batch, online, scoring, neural, workers, starting)}
