"""The tests mirror the package. `oracles` has the slow, plain computations that they compare it with."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
SAVED = ROOT / "tests" / "saved" / "version1"
