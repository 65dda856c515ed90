"""Self-contained HTML pages with drawings in them. Everything that is filled in is escaped."""

from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from streamunits.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_page(path: Path, template: str, **values: Any) -> None:
    """`template` is a path within the package."""
    import jinja2

    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parents[1]), autoescape=True)
    environment.filters["svg"] = _svg
    with replacing(path) as file:
        file.write(environment.get_template(template).render(values).encode("utf-8", "backslashreplace"))


def _svg(figure: "Figure", label: str) -> Markup:
    import matplotlib

    drawing = StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": label}):
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return Markup('<svg role="img" aria-label="{}"').format(label) + Markup(drawing.getvalue().partition("<svg")[2])
