"""Change detection: notice when the mean of a stream of numbers has increased."""

from dataclasses import dataclass

from streamunits.state import saved


@saved("drift_detector", "least_values tolerance threshold n mean excess lowest")
@dataclass
class PageHinkley:
    """The Page-Hinkley test, as river has it, but with a state that can be saved."""

    least_values: int
    tolerance: float
    threshold: float
    n: int = 0
    mean: float = 0.0
    excess: float = 0.0
    lowest: float = 1e300

    def has_risen(self, value: float) -> bool:
        """Add the next value, and return whether an increase is detected. The test restarts after a detection."""
        self.n += 1
        self.mean += (value - self.mean) / self.n
        self.excess = 0.9999 * self.excess + value - self.mean - self.tolerance
        self.lowest = min(self.lowest, self.excess)
        if risen := self.n >= self.least_values and self.excess - self.lowest > self.threshold:
            self.n, self.mean, self.excess, self.lowest = 0, 0.0, 0.0, 1e300
        return risen
