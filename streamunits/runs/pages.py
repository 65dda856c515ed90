"""Self-contained HTML pages with drawings in them, and those drawings as files. All that is filled in is escaped."""

import warnings
from collections.abc import Iterable
from io import StringIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from markupsafe import Markup

from streamunits.files import replacing, write_csv
from streamunits.runs.ownership import figure_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_page(path: Path, template: str, **values: Any) -> None:
    """`template` is a path within the package."""
    import jinja2

    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parents[1]), autoescape=True)
    environment.filters["svg"] = _svg
    with replacing(path) as file:
        file.write(environment.get_template(template).render(values).encode("utf-8", "backslashreplace"))


def save_figure(out: Path, name: str, figure: "Figure", rows: Iterable[Iterable[object]]) -> list[Path]:
    """Write `figures/NAME.pdf` in a folder of results, and beside it `NAME.csv` with `rows`, header first.

    Return the two paths. Any text will do as a name. Within `staged`, nothing more is needed to record the files.
    """
    drawing, table = (out / own for own in figure_files(name))
    drawing.parent.mkdir(exist_ok=True)
    # Journals ask for TrueType fonts. With no date, the same results give the same file.
    with replacing(drawing) as file:
        _render(figure, file, "pdf", {"pdf.fonttype": 42}, ["CreationDate"])
    write_csv(table, rows)
    return [drawing, table]


def _svg(figure: "Figure", label: str) -> Markup:
    drawing = StringIO()
    style = {"svg.fonttype": "none", "svg.hashsalt": label}
    _render(figure, drawing, "svg", style, ["Date", "Creator", "Format", "Type"])
    return Markup('<svg role="img" aria-label="{}"').format(label) + Markup(drawing.getvalue().partition("<svg")[2])


def _render(figure: "Figure", file: IO[Any], kind: str, style: dict[Any, Any], left_out: list[str]) -> None:
    import matplotlib

    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # users' text may be in any script
        figure.savefig(file, format=kind, metadata=dict.fromkeys(left_out))
    figure.set_layout_engine("none")  # laying out is half of the work, and need not be done again
