"""Each row is the work, then its seconds and added peak memory at the usual size and at ten times it."""

import multiprocessing
import resource
import shutil
from collections.abc import Callable
from functools import partial

import streamunits as su
from simulations import speech
from simulations.benchmarks.peers import Bench, digit_lattices, seconds
from streamunits import runs
from streamunits.corpora import read_input, read_lexicon
from streamunits.corpora.folders import DIGITS
from streamunits.evaluation import Labeller, LearningCurve
from streamunits.runs.report import write_report
from streamunits.training import Recipe, train


def measured(work: Callable[[], object]) -> str:
    """Work in a copy of this process, whose peak starts from its present size."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        before, took = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, seconds(work)
        sender.send(f"{took:.3g} s, {(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024:.0f} MB")

    (process := context.Process(target=child)).start()
    sender.close()
    result = receiver.recv()
    process.join()
    return result


def both_sizes(name: str, prepare: Callable[[int], Callable[[], object]]) -> None:
    prepare(1)()  # loads the kernels
    speech.print_row(name, *(measured(prepare(times)) for times in (1, 10)))


def evaluating(bench: Bench) -> None:
    lattices, learner, labeller = digit_lattices(bench.cache), su.Learner(), Labeller(read_lexicon(words=DIGITS))
    for lattice in lattices[:300]:
        learner.learn_one(lattice)
    units, curve = (learner.units() * 10)[:100], LearningCurve(labeller)
    both_sizes("Labelling 100 units", lambda n: lambda: [labeller.label(unit.features) for unit in units * n])
    both_sizes("Segmenting 160 lattices", lambda n: lambda: list(map(learner.segment, lattices[: 160 * n])))

    def report(times: int) -> Callable[[], object]:
        curve.measure(units * times, times, times)
        return partial(
            write_report, bench.scratch / "report.html", runs.Listener([]), units * times, curve, {}, True, None
        )

    both_sizes("A report of 100 units", report)


def training(bench: Bench) -> None:
    corpus = su.corpora.read_whole(bench.data / "librispeech")
    for name, mpe in (("ML", 0), ("ML and 2 MPE iterations", 2)):

        def prepare(times: int, mpe: int = mpe) -> Callable[[], object]:
            shutil.rmtree(bench.scratch)
            bench.scratch.mkdir()
            recipe = Recipe(states=200, gaussians=600, augmented_copies=0, mpe_iterations=mpe, hours=times / 20)
            return partial(train, corpus, bench.scratch / "model.npz", recipe)

        both_sizes(f"Training on 3 min, {name}", prepare)


def learner(bench: Bench) -> None:
    """The usual size is a tenth of the corpus, so that no utterance is heard twice."""
    lines = [said.phones for said in read_input(bench.data / "stress" / "providence-alex.txt")]
    transcripts = [su.Lattice.from_phones(phones) for phones in lines]
    for name, lattices in {"utterances of Providence": transcripts, "lattices": digit_lattices(bench.cache)}.items():
        tenth = len(lattices) // 10
        both_sizes(f"Learning from {tenth} {name}", lambda n, own=lattices, size=tenth: partial(learn, own[: n * size]))


def learn(lattices: list[su.Lattice]) -> None:
    model = su.Learner()
    for lattice in lattices:
        model.learn_one(lattice)


BENCHMARKS = {work.__name__: work for work in (learner, evaluating, training)}
