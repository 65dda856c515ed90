"""Turn figures into SVG and PDF, and templates into HTML. Users' text stays text in all of them."""

import warnings
from functools import cache
from io import StringIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from markupsafe import Markup

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure

BLUE, ORANGE, RED, GREY = "#1b6ca8", "#d1710f", "#a3312a", "#d5d5d5"

# Margins in inches that leave room for an axis label and for tick labels of up to five characters.
_LEFT, _RIGHT, _BOTTOM, _TOP, _BETWEEN = 0.75, 0.3, 0.55, 0.25, 0.8


def new_figure(width_inches: float, height_inches: float, fixed_panels: int | None = None) -> "Figure":
    """Return a figure that pyplot does not know of, so that a notebook does not show it twice.

    Its margins are fitted to its text, which costs about as much as drawing it. A row of panels with short tick labels
    and no titles can do without that: give their number as `fixed_panels`.
    """
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width_inches, height_inches))
    figure.set_layout_engine("none" if fixed_panels else "constrained")
    if fixed_panels:
        panel_inches = (width_inches - _LEFT - _RIGHT - _BETWEEN * (fixed_panels - 1)) / fixed_panels
        figure.subplots_adjust(
            left=_LEFT / width_inches,
            right=1 - _RIGHT / width_inches,
            bottom=_BOTTOM / height_inches,
            top=1 - _TOP / height_inches,
            wspace=_BETWEEN / panel_inches,
        )
    return figure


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
    """Write a PDF with TrueType fonts, which journals ask for, and with no date, so that it is reproducible."""
    _render(figure, file, "pdf", {"pdf.fonttype": 42}, ["CreationDate"])


def fill_template(template: str, **values: Any) -> str:
    """Return HTML in which all the values are escaped. `template` is a path within the package."""
    return _templates().get_template(template).render(values)


@cache
def _templates() -> "Environment":
    import jinja2

    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parents[1]), autoescape=True)
    environment.filters["svg"] = as_svg
    return environment


def _render(figure: "Figure", file: IO[Any], kind: str, style: dict[Any, Any], left_out: list[str]) -> None:
    import matplotlib

    with matplotlib.rc_context(style), warnings.catch_warnings():
        # Phones and words may be in any script, including those that the default font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format=kind, metadata=dict.fromkeys(left_out))
    # The layout is now done. While a figure has any layout engine, even "none", `savefig` draws it twice.
    with matplotlib.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
