"""Each row is the work, the peer, the peer's seconds, ours, and the ratio."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from itertools import product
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
from streamunits.baselines import Unigram
from streamunits.corpora import Utterance, read_whole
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


def in_turns(*works: Callable[[], object], repeats: int) -> list[float]:
    """Return each work's median seconds. They take turns, so that a slow spell of the machine affects all alike."""
    rounds = [[seconds(work) for work in works] for _ in range(repeats)]
    return list(map(median, zip(*rounds, strict=True)))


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
        name = f"{sum(said.audio().seconds for said in corpus):.0f} s of audio to units"
        theirs, *ours = in_turns(*(partial(way, corpus) for way in (allphone, in_python, as_command)), repeats=3)
        row(f"{name}, Python", "PocketSphinx allphone, decoding only", theirs, ours[0])
        row(f"{name}, `learn`", "the same", theirs, ours[1])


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

    counted = (Counter(count_vector(lattice, max_gap=3, least=1e-4)) for lattice in digit_lattices(bench.cache))
    rich = [counts for counts in counted if len(counts) >= 400]
    for size, n_vectors in product((100, 400), (200, len(rich))):
        vectors = [dict(counts.most_common(size)) for counts in rich[:n_vectors]]
        sparse = list(map(as_matrix(vectors).__getitem__, ([number] for number in range(len(vectors)))))
        forms = {"sparse": sparse, "dense": [one.toarray() for one in sparse]}
        peer = partial(feed, partial(MiniBatchNMF, random_state=0, **KL), "partial_fit")
        quicker = min(forms, key=lambda form: seconds(peer, forms[form][:50], repeats=3))
        ours = partial(feed, partial(su.OnlineNMF, 11, seed=0), "learn_one", vectors)
        work = f"`OnlineNMF.learn_one`, {len(vectors)} vectors of {size} non-zeros"
        row(work, f"scikit-learn `partial_fit`, {quicker}", *in_turns(partial(peer, forms[quicker]), ours, repeats=7))

    for lattices in (digit_lattices(bench.cache)[:200], digit_lattices(bench.cache)):
        paths = [lattice.best_path() for lattice in lattices]
        strings = ["".join(chr(0x4E00 + lattices[0].phones.index(phone)) for phone in path) for path in paths]
        options = {"ngram_range": (1, 2), "strip_accents": False, "lowercase": False, "seed": 0}
        theirs = seconds(feed, partial(GapEncoder, 11, **options), "learn_one", strings, repeats=3)
        counts = [Counter(string_keys(path)) for path in paths]
        ours = seconds(feed, lambda: su.OnlineNMF(11, buffer_size=0, seed=0), "learn_one", counts, repeats=3)
        ours += seconds(lambda paths=paths: [Counter(string_keys(path)) for path in paths])
        row(f"No buffer, counting {len(paths)} best paths too", "river `GapEncoder`", theirs, ours)


def segmenting(bench: Bench) -> None:
    """Each utterance is segmented and then learned from. No baseline comes within 0.15 of our mean token F."""

    def one_pass(make: Callable[[], su.Learner | Unigram], lines: list[tuple[str, ...]]) -> None:
        model = make()
        for lattice in map(su.Lattice.from_phones, lines):
            model.segment(lattice)
            model.learn_one(lattice)

    for language in ("Cantonese", "English", "Turkish"):
        lines = [said.phones for said in read_whole(bench.data / "childes" / f"{language}.txt")]
        random.Random(0).shuffle(lines)
        one_pass(su.Learner, lines[:300])  # loads the kernels
        times = in_turns(*(partial(one_pass, make, lines) for make in (Unigram, su.Learner)), repeats=3)
        row(f"Segmenting {language}, {sum(map(len, lines)):,} phones", "`unigram`", *times)


def workers(bench: Bench) -> None:
    def study(trials: int, jobs: int) -> None:
        folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        (folder / "study.toml").write_text(
            f'trials = {trials}\ncorpus = {{ kind = "strings", words = 20, utterances = 1000 }}\n'
            'hearing = { form = "phones", misheard = 0.1 }\n'
        )
        command("study", folder / "study.toml", "--out", folder / "out", "--jobs", jobs)

    study(1, 1)  # compiles the kernels
    one, two = in_turns(partial(study, 60, 1), partial(study, 60, 2), repeats=3)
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


BENCHMARKS = {work.__name__: work for work in (listening, ears, batch, online, segmenting, workers, starting)}
