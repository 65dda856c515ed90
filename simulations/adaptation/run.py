"""Phone errors against seconds of adaptation, and what adaptation costs when there is nothing to adapt to.

uv run python -m simulations.adaptation.run DATA
"""

from collections.abc import Iterator
from itertools import compress, groupby, pairwise

import numpy as np
from scipy.signal import lfilter

import streamunits as su
from simulations import speech
from streamunits.acoustic import AcousticModel
from streamunits.audio import RATE

BIN_EDGES = (0, 0.01, 5, 10, 20, 40, 80, 300)


def curve(model: AcousticModel, name: str, clips: list[speech.Clip], n_orders: int) -> None:
    """Each speaker meets a fresh recogniser, so the seconds are all that it has heard of anyone."""
    before, errors = [], {True: [], False: []}
    for _, group in groupby(clips, lambda clip: clip.speaker):
        own = list(group)
        for seed in range(n_orders):
            order = speech.shuffled(own, len(before) + seed)
            before += np.cumsum([0, *(clip.seconds for clip in order[:-1])]).tolist()
            for adapt, found in errors.items():
                found += speech.errors_by_clip(su.Recognizer(model, adapt), order)
    for low, high in pairwise(BIN_EDGES):
        chosen = [low <= seconds < high for seconds in before]
        if sum(chosen) >= 8:
            rates = [speech.error_percent(compress(errors[adapt], chosen)) for adapt in (False, True)]
            span = "first utterance" if not low else f"{low:.0f}–{high} s"
            cells = [name, span, sum(chosen), f"{rates[0]:.1f}", f"{rates[1]:.1f}", f"{rates[1] / rates[0] - 1:+.0%}"]
            speech.print_row(*cells)


def an_hour_of(kind: str) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for _ in range(3600):
        hiss = rng.normal(0, 0.01, RATE)
        if kind == "clatter":  # a burst each second, of random colour, length and level, over a steady background
            hertz, radius = rng.uniform(100, 5000), rng.uniform(0.5, 0.98)
            burst = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2], hiss)
            envelope = np.exp(-np.arange(RATE) / (RATE * rng.uniform(0.03, 0.3))) * rng.uniform(0.02, 0.2)
            hiss = 0.1 * rng.normal(0, 0.01, RATE) + np.roll(envelope, rng.integers(RATE // 2)) * burst / burst.std()
        yield 0 * hiss if kind == "silence" else hiss


def main() -> None:
    parser = speech.arguments(__doc__)
    parser.add_argument("--model", default="classic")
    options = parser.parse_args()
    model, an4 = AcousticModel.load(options.model), speech.load(speech.an4(options.data))

    print("| Corpus | Heard before | Utterances | No adaptation | Adapted | Change |\n" + "|---" * 6 + "|")
    curve(model, "AN4", an4, 1)
    curve(model, "FSDD", speech.fsdd_strings(options.data), 2)

    # The test is short, so that a slow recovery cannot hide in it.
    test = speech.unnamed(speech.shuffled(an4)[:60])
    print(f"\n| Before {len(test)} AN4 utterances, shuffled, with no ids | Phone error rate |\n|---|---|")
    for kind in ("nothing, and no adaptation", "nothing", "silence", "hiss", "clatter"):
        recognizer = su.Recognizer(model, adapt="no adaptation" not in kind)
        if not kind.startswith("nothing"):
            list(recognizer.stream(an_hour_of(kind)))
            kind = f"an hour of {kind}"
        print(f"| {kind} | {speech.error_percent(speech.errors_by_clip(recognizer, test)):.1f} |", flush=True)


if __name__ == "__main__":
    main()
