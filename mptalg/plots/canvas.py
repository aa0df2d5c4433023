"""Matplotlib figures in one style, and their files. Users' text is never read as TeX."""

from __future__ import annotations

import functools
import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from mptalg.errors import MptError, display_width
from mptalg.formats.files import Location, write_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

FORMATS = ("svg", "png", "pdf")
# Okabe and Ito's colours, which survive colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
# A PNG stays within a quarter of a gigabyte in memory, and within the 2^16 pixels of the renderer.
_MOST_PIXELS, _LONGEST_SIDE = 6e7, 6e4
_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 10,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mptalg",
    "pdf.fonttype": 42,
}


def styled(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @functools.wraps(function)
    def wrapper(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        import matplotlib.style

        # From Matplotlib's defaults, so that the user's own style changes nothing.
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            # Viewers of an SVG bring their own fonts. `save` refuses where glyphs would be lost.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            return function(*arguments, **options)

    return wrapper


def new_figure(width: float, height: float, layout: Any = "constrained") -> Figure:
    """In inches."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout=layout)
    # Without pyplot, notebooks know no way to show a figure.
    figure._repr_svg_ = functools.partial(svg_text, figure)  # type: ignore[attr-defined]
    return figure


def text_width(text: str, size: float) -> float:
    """In points. Wide scripts get a full square each, as the font may lack them."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    width, _, _ = text_to_path.get_text_width_height_descent(
        text, FontProperties(size=size), ismath=False
    )
    return float(width) + 0.5 * size * (display_width(text) - len(text))


def format_of(path: Location) -> str:
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise MptError(
            f"`{Path(path).name}` names no format for a figure", help="end it in .svg, .png or .pdf"
        )
    return kind


@styled
def rendered(figure: Figure, kind: str) -> bytes:
    width, height = figure.get_size_inches()
    dpi = min(200, (_MOST_PIXELS / width / height) ** 0.5, _LONGEST_SIDE / max(width, height))
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore" if kind == "svg" else "error", "Glyph .* missing")
        try:
            figure.savefig(
                buffer := io.BytesIO(), format=kind, dpi=dpi, metadata=undated, facecolor="white"
            )
        except UserWarning as missing:
            raise MptError(
                f"a label cannot be drawn: {missing}",
                help="write an .svg file, which uses the viewer's fonts",
            ) from None
    return buffer.getvalue()


def svg_text(figure: Figure) -> str:
    return rendered(figure, "svg").decode()


def save(figure: Figure, path: Location | None) -> Figure:
    if path is not None:
        write_files({Path(path): rendered(figure, format_of(path))})
    return figure
