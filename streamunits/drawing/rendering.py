"""Turn figures into SVG and PDF, and templates into HTML. Users' text stays text in all of them."""

import warnings
from io import StringIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, RED, GREY = "#1b6ca8", "#d1710f", "#a3312a", "#d5d5d5"


def new_figure(width_inches: float, height_inches: float) -> "Figure":
    """Return a figure that pyplot does not know of, so that a notebook does not show it twice."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width_inches, height_inches), layout="constrained")


def plain(text: str, longest: int | None = None) -> str:
    """Make users' text safe to draw: it is not read as mathematics, and control characters are spelled out."""
    text = text if longest is None or len(text) <= longest else text[: longest - 1] + "…"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text).replace("$", r"\$")


def as_svg(figure: "Figure", label: str) -> Markup:
    """Return an `<svg>` element, with a label for screen readers."""
    drawing, style = StringIO(), {"svg.fonttype": "none", "svg.hashsalt": label}
    _render(figure, drawing, "svg", style, ["Date", "Creator", "Format", "Type"])
    return Markup('<svg role="img" aria-label="{}"').format(label) + Markup(drawing.getvalue().partition("<svg")[2])


def write_pdf(figure: "Figure", file: IO[bytes]) -> None:
    """Use TrueType fonts, which journals ask for, and no date, so that the same results give the same file."""
    _render(figure, file, "pdf", {"pdf.fonttype": 42}, ["CreationDate"])


def fill_template(template: str, **values: Any) -> str:
    """Return HTML in which all the values are escaped. `template` is a path within the package."""
    import jinja2

    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parents[1]), autoescape=True)
    environment.filters["svg"] = as_svg
    return environment.get_template(template).render(values)


def _render(figure: "Figure", file: IO[Any], kind: str, style: dict[Any, Any], left_out: list[str]) -> None:
    import matplotlib

    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # any script
        figure.savefig(file, format=kind, metadata=dict.fromkeys(left_out))
    figure.set_layout_engine("none")  # laying out is half of the work, and need not be done again
