"""Rendering self-contained pages."""

import base64
import gzip
import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from omistrat import __version__
from omistrat.data.tables import write_tsv
from omistrat.report.style import JOURNAL_INCHES, styled, subtype_colour
from omistrat.report.tables import TableView, as_tsv, cell_text, heading
from omistrat.runtime.parallel import forked_map
from omistrat.subtypes.wording import listed

PIXELS_PER_INCH = 96
DATA_TABLES = "itables/html/dt_bundle.js"  # DataTables, as its Python package ships it


class Drawing(NamedTuple):
    address: str
    width: int
    height: int
    """In pixels, at the size for which its text was set."""
    data: pd.DataFrame


class Gallery:
    """Collects a page's figures, and then draws them side by side."""

    def __init__(self) -> None:
        self._wanted: dict[str, tuple[Callable[[], Figure], pd.DataFrame]] = {}

    def add(self, name: str, data: pd.DataFrame, draw: Callable[..., Figure], *arguments: Any) -> None:
        """`data` is what a reader gets as the figure's table. Without `arguments`, it is also what `draw` gets."""
        self._wanted[name] = partial(draw, *(arguments or [data])), data

    def drawn(self, folder: Path | None, cores: int = 1) -> dict[str, Drawing]:
        """By name. With a folder, each is also saved as SVG beside its data."""
        if folder:
            folder.mkdir(exist_ok=True)
        slowest_first = sorted(self._wanted, key=lambda name: -len(self._wanted[name][1]))
        found = forked_map(_as_svg, [self._wanted[name][0] for name in slowest_first], cores)
        svgs, drawings = dict(zip(slowest_first, found, strict=True)), {}
        for name, (_, data) in self._wanted.items():
            svg, size = svgs[name]
            drawings[name] = Drawing("data:image/svg+xml;base64," + base64.b64encode(svg).decode(), *size, data)
            if folder:
                (folder / f"{name}.svg").write_bytes(svg)
                write_tsv(data, folder / f"{name}.tsv")
        return drawings


def _as_svg(draw: Callable[[], Figure]) -> tuple[bytes, tuple[int, int]]:
    """And the figure's size in pixels."""
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        (figure := draw()).savefig(drawing := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    inches = figure.get_size_inches()
    points = 72 * inches * min(1, JOURNAL_INCHES / inches[0])
    size = 'width="{:.1f}pt" height="{:.1f}pt"'.format(*points).encode()
    svg = re.sub(rb'width="[\d.]+pt" height="[\d.]+pt"', size, drawing.getvalue(), count=1)
    width, height = (round(PIXELS_PER_INCH * side) for side in inches)
    return svg, (width, height)


class Attachments(dict[str, str]):
    """The files that a page carries, compressed, by the ID of their element."""

    def add(self, text: str) -> str:
        self[key := f"file-{len(self)}"] = base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()
        return key


def with_code(text: str) -> Markup:
    """What stands between backticks is set as code. All of it stays text."""
    parts = text.split("`")
    return Markup().join(Markup("<code>{}</code>").format(part) if odd % 2 else part for odd, part in enumerate(parts))


def render(
    template: str, path: Path, conceal: Callable[[pd.DataFrame], pd.DataFrame] = lambda table: table, **context: Any
) -> None:
    """Every table that the page shows or carries passes through `conceal` first."""
    files = Attachments()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("omistrat.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {
        "cell": cell_text,
        "heading": heading,
        "listed": listed,
        "thousands": "{:,}".format,
        "with_code": with_code,
        "subtype_colour": subtype_colour,
        "as_view": lambda table: TableView.of(conceal(table)),
        "as_tsv": lambda table: as_tsv(conceal(table)),
        "attached": files.add,
    }
    library = files.add(Path(str(distribution("itables").locate_file(DATA_TABLES))).read_text(encoding="utf-8"))
    page = environment.get_template(template).render(version=__version__, files=files, library=library, **context)
    path.write_text(page, encoding="utf-8")
