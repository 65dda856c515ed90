"""Write self-contained HTML pages, and their figures as files of their own."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamunits.drawing.rendering import fill_template, write_pdf
from streamunits.files import replacing, write_csv
from streamunits.runs.ownership import figure_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_page(path: Path, template: str, **values: Any) -> None:
    """Write an HTML page from a template, which is a path within the package. All the values are escaped."""
    with replacing(path) as file:
        file.write(fill_template(template, **values).encode("utf-8", "backslashreplace"))


def save_figure(out: Path, name: str, figure: "Figure", rows: Iterable[Iterable[object]]) -> list[Path]:
    """Write `figures/NAME.pdf` in a folder of results, and beside it `NAME.csv` with `rows`, header first.

    Return the two paths. `name` may be any text. In a folder from `staged`, the files are recorded automatically.
    """
    drawing, table = (out / own for own in figure_files(name))
    drawing.parent.mkdir(exist_ok=True)
    with replacing(drawing) as file:
        write_pdf(figure, file)
    write_csv(table, rows)
    return [drawing, table]
