"""Long runs, and the delay on a live feed. Memory is read from /proc, so these need Linux."""

import itertools
import json
import os
import subprocess
import threading
import time
from pathlib import Path

import numpy as np

import streamunits as su
from simulations import speech
from simulations.benchmarks.peers import COMMAND, Bench, digit_lattices
from streamunits.corpora import read_lexicon
from streamunits.corpora.folders import DIGITS
from streamunits.evaluation import Labeller
from streamunits.lattice import count_vector
from streamunits.lexicon import describe_dictionary

RATE = su.audio.RATE


def resident_megabytes(process: int) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def digit_audio(bench: Bench) -> list[bytes]:
    """AN4's digit strings as PCM, each with half a second of silence after it."""
    clips = speech.shuffled(speech.load(speech.digit_strings(speech.an4(bench.data))))
    return [(np.pad(clip.samples, (0, RATE // 2)) * 32767).astype("<i2").tobytes() for clip in clips]


def listener(bench: Bench) -> subprocess.Popen:
    command = [*COMMAND, "learn", "-", "--rate", str(RATE), "--events", "--out", bench.scratch]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0
    )


def feed(bench: Bench) -> None:
    """Each row is the hours heard, the seconds that the last took, the memory, and the digits not read out."""
    labeller, units, hours = Labeller(read_lexicon(words=DIGITS)), {}, 0
    with listener(bench) as process:

        def pour(left: int = 2 * RATE * 36_020) -> None:
            for data in itertools.cycle(digit_audio(bench)):
                process.stdin.write(data)
                if (left := left - len(data)) < 0:
                    return process.stdin.close()

        threading.Thread(target=pour).start()
        started = time.perf_counter()
        for event in map(json.loads, os.fdopen(os.dup(process.stdout.fileno()))):
            if event["event"] != "words":
                units[event["unit"]] = event["phones"] if event["event"] in ("born", "respelled") else ()
            if event["seconds"] >= 3600 * (hours + 1):
                took, started, hours = time.perf_counter() - started, time.perf_counter(), hours + 1
                errors = labeller.score(units.values()).errors
                speech.print_row(f"{hours} h", f"{took:.1f} s", f"{resident_megabytes(process.pid):.0f} MB", errors)


def vectors(bench: Bench) -> None:
    """The same for `OnlineNMF`, with the memory added since the start, and labelling errors."""
    counts = itertools.cycle([count_vector(one, least=0.01, silence=False) for one in digit_lattices(bench.cache)])
    nmf, labeller = su.OnlineNMF(11, seed=0), Labeller(read_lexicon(words=DIGITS))
    before = resident_megabytes(os.getpid())
    for tenth in range(1, 11):
        started = time.perf_counter()
        for vector in itertools.islice(counts, 100_000):
            nmf.learn_one(vector)
        took, units = time.perf_counter() - started, describe_dictionary(nmf.features, nmf.dictionary, nmf.weights)
        errors = labeller.score(labeller.label(unit.features) for unit in units).errors
        added = resident_megabytes(os.getpid()) - before
        speech.print_row(f"{tenth * 100_000:,}", f"{took:.1f} s", f"{added:.0f} MB", errors)


def delay(bench: Bench) -> None:
    """Feed a minute at real time, and time each utterance's words from the end of its last word."""
    data, step, delays = b"".join(digit_audio(bench))[: 2 * RATE * 60], 2 * RATE // 50, []
    with listener(bench) as process:
        time.sleep(15)  # start-up
        started = time.perf_counter()

        def pour() -> None:
            for place in range(0, len(data), step):
                time.sleep(max(0.0, started + (place + step) / (2 * RATE) - time.perf_counter()))
                process.stdin.write(data[place : place + step])
            process.stdin.close()

        threading.Thread(target=pour).start()
        for event in map(json.loads, process.stdout):
            if event["event"] == "words" and event["words"]:
                delays.append(time.perf_counter() - started - event["words"][-1]["end"])
    speech.print_row(f"{len(delays)} utterances", f"median {np.median(delays):.2f} s", f"most {max(delays):.2f} s")


BENCHMARKS = {work.__name__: work for work in (feed, vectors, delay)}
