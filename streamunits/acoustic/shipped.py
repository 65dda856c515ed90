"""The models that come with the package."""

from pathlib import Path

from streamunits.files import sha256

NAIVE = "naive"  # this model starts untrained, and so has no file
# Those with a version in their names came with an earlier release, whose saved runs need them.
SHIPPED = {
    name: Path(__file__).parents[1] / "data" / f"{name}.npz"
    for name in ("classic", "neural", "multilingual", "classic-0.1", "neural-0.1")
}


def name_when_saved(name: str, digest: str) -> str:
    """Return the current name of the shipped model that had this name and SHA-256 when a run was saved."""
    earlier_versions = (other for other in SHIPPED if other.startswith(f"{name}-"))
    return next((other for other in earlier_versions if sha256(SHIPPED[other]) == digest), name)
