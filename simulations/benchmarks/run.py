"""Our speed beside our peers', how costs grow with the input, and whether long runs hold up.

uv run --all-extras --group benchmarks python -m simulations.benchmarks.run DATA [--only NAME ...] [--cache DIR]

Everything runs on one thread, with start-up apart. Leave the machine otherwise idle.
"""

import tempfile
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from simulations import speech
from simulations.benchmarks import endurance, growth, libraries, peers, readers

BENCHMARKS = peers.BENCHMARKS | readers.BENCHMARKS | growth.BENCHMARKS | libraries.BENCHMARKS | endurance.BENCHMARKS


def main() -> None:
    parser = speech.arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--cache", type=Path, help="keeps the synthetic speech, as for a study")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for name in dict.fromkeys(options.only):
            print(f"\n{name}", flush=True)
            (folder := Path(scratch) / name).mkdir()
            BENCHMARKS[name](peers.Bench(options.data, options.cache or Path(scratch) / "cache", folder))


if __name__ == "__main__":
    main()
