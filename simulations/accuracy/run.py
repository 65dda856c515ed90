"""Phone error rates of a model on real speech.

uv run python -m simulations.accuracy.run DATA [--model neural]
"""

from dataclasses import dataclass, field, replace

import streamunits as su
from simulations import speech
from streamunits.acoustic import AcousticModel
from streamunits.features import Neural


@dataclass(frozen=True)
class RememberedNeural(Neural):
    """Runs the encoder once for each piece. Its output depends on nothing else, so every condition can share it."""

    seen: dict = field(default_factory=dict, compare=False)

    def analyse(self, samples, warp=1.0):
        key = hash(samples.tobytes())
        if key not in self.seen:
            self.seen[key] = super().analyse(samples, warp)
        return self.seen[key]


def main() -> None:
    parser = speech.arguments(__doc__)
    parser.add_argument("--model", default="classic")
    options = parser.parse_args()
    model = AcousticModel.load(options.model)
    if isinstance(model.front_end, Neural):
        model = replace(model, front_end=RememberedNeural(model.front_end.encoder, model.front_end.layer))
    an4 = speech.an4(options.data)
    digits = speech.load(speech.digit_strings(an4))

    print("| Phone error rate, % | In order, with ids | Shuffled, no ids | No adaptation |\n|---|---|---|---|")
    sets = {"AN4": speech.load(an4), "AN4 digit strings": digits, "FSDD strings": speech.fsdd_strings(options.data)}
    for name, clips in sets.items():
        conditions = [(True, clips), (True, speech.unnamed(speech.shuffled(clips))), (False, clips)]
        rates = [speech.error_percent(speech.errors_by_clip(su.Recognizer(model, a), own)) for a, own in conditions]
        speech.print_row(f"{name} ({len(clips)})", *(f"{rate:.1f}" for rate in rates))


if __name__ == "__main__":
    main()
