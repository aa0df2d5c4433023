"""Trees as journals print them: as terminal text, as TikZ and as a figure."""

from __future__ import annotations

import functools
import math
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mptalg.core.model import MAIN, Model
from mptalg.core.notation import polynomial_text
from mptalg.core.polynomial import Term
from mptalg.errors import display_width, printable
from mptalg.formats.markup import latex_text
from mptalg.formats.models.latex import latex_name
from mptalg.language.printer import constraint_texts
from mptalg.plots import canvas
from mptalg.plots.layout import Layout, layouts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In points.
_FONT, _ROW, _PAD = 10, 19, 7


def _label(weight: Term) -> str:
    c, factors = weight
    if c == 1 and len(factors) == 1 and factors[0][1:] == (0, 1):
        return f"1−{printable(factors[0][0])}"
    return polynomial_text([weight], printable).replace("*", " ").replace("(1-", "(1−")


def _title(layout: Layout) -> str:
    return "" if layout.name == MAIN else printable(layout.name)


def _caption(model: Model) -> str:
    constraints = constraint_texts(model, printable)
    return "where " * bool(constraints) + ", ".join(constraints)


def as_text(model: Model) -> str:
    blocks = []
    for layout in layouts(model):
        starts = [int(x) for x in layout.columns(lambda weight: display_width(_label(weight)) + 5)]
        lines, line, stems = list[str](), "", list[str]()
        for edge in layout.edges:
            width = starts[edge.level + 1] - starts[edge.level]
            corner = ("─" if edge.last else "┬") if line or not lines else "└" if edge.last else "├"
            line = line or "".join(stems[: edge.level])
            stems[edge.level :] = [(" " if edge.last else "│").ljust(width)]
            line += f"{corner}─ {_label(edge.weight)} "
            line += "─" * (starts[-1 if edge.category else edge.level + 1] - display_width(line))
            if edge.category:
                lines.append(f"{line} {printable(edge.category)}")
                line = ""
        blocks.append("\n".join(filter(None, [_title(layout), *lines])))
    return "\n\n".join(filter(None, [*blocks, _caption(model)])) + "\n"


def as_tikz(model: Model) -> str:
    """A picture for each tree, so that LaTeX can break pages between them."""

    def lines(layout: Layout) -> Iterator[str]:
        starts = layout.columns(lambda weight: 0.62 * len(_label(weight)) + 1.6)
        yield r"\begin{tikzpicture}[x=1em, y=-1.9em]"
        yield (
            rf"  \draw (0,{layout.root_row:g}) -- (-0.8,{layout.root_row:g}) "
            rf"node[left] {{{latex_text(_title(layout))}}};"
        )
        for edge in layout.edges:
            x, end = starts[edge.level], starts[-1 if edge.category else edge.level + 1]
            label = polynomial_text([edge.weight], latex_name).replace("*", r"\,")
            label = label[1:-1] if _label(edge.weight).startswith("1−") else label
            leaf = f" node[right, draw] {{{latex_text(edge.category)}}}" if edge.category else ""
            yield rf"  \draw ({x:.4g},{edge.parent_row:g}) |- ({end:.4g},{edge.row:g}){leaf};"
            yield (
                rf"  \node[above, inner sep=1.5pt] at "
                rf"({(x + starts[edge.level + 1]) / 2:.4g},{edge.row:g}) {{${label}$}};"
            )
        yield r"\end{tikzpicture}"

    pictures = ["\n".join(lines(layout)) for layout in layouts(model)]
    return (
        "% Needs \\usepackage{tikz}.\n"
        + "\n\n\\bigskip\n".join(filter(None, [*pictures, latex_text(_caption(model))]))
        + "\n"
    )


@canvas.styled
def as_figure(model: Model) -> Figure:
    """Trees stand in columns that make the page about as wide as it is high."""
    from matplotlib.collections import LineCollection

    trees = layouts(model)
    width_of = functools.cache(lambda text: canvas.text_width(text, _FONT))
    starts = [
        layout.columns(lambda weight: width_of(_label(weight)) + 2 * _PAD) for layout in trees
    ]
    margin = max(width_of(_title(layout)) for layout in trees) + 3 * _PAD
    leaf_width = max(width_of(printable(label)) for label in model.labels) + _PAD
    width = margin + max(own[-1] for own in starts) + leaf_width + 3 * _PAD
    heights = [(layout.rows + 0.7) * _ROW for layout in trees]
    tallest = max(*heights, sum(heights) / max(1, round(math.sqrt(sum(heights) / width / 1.6))))
    origins, left, top = [], 0.0, 0.0
    for height in heights:
        left, top = (left + width, 0.0) if top + height / 2 > tallest else (left, top)
        origins.append((left + margin, top + _ROW))
        top += height
    caption = textwrap.wrap(_caption(model), max(20, int((left + width) / _FONT * 1.5)))
    bottom = max(y - _ROW + height for (_, y), height in zip(origins, heights))
    size = (
        max([left + width, *(width_of(line) + 2 * _PAD for line in caption)]),
        bottom + _ROW * (len(caption) + 0.3),
    )
    figure = canvas.new_figure(size[0] / 72, size[1] / 72, layout="none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, size[0]), ylim=(size[1], 0))
    axes.set_axis_off()
    write = functools.partial(axes.text, fontsize=_FONT, va="center")
    paths = []
    for layout, own, (x0, y0) in zip(trees, starts, origins):
        paths.append([(x0 - _PAD, y0 + layout.root_row * _ROW), (x0, y0 + layout.root_row * _ROW)])
        write(x0 - 1.5 * _PAD, y0 + layout.root_row * _ROW, _title(layout), ha="right")
        for edge in layout.edges:
            x, y, end = (
                x0 + own[edge.level],
                y0 + edge.row * _ROW,
                x0 + own[-1 if edge.category else edge.level + 1],
            )
            paths.append([(x, y0 + edge.parent_row * _ROW), (x, y), (end, y)])
            write(
                (x + x0 + own[edge.level + 1]) / 2,
                y - 3.5,
                _label(edge.weight),
                ha="center",
                va="baseline",
                style="italic",
            )
            if edge.category:
                write(
                    end + 3,
                    y,
                    printable(edge.category),
                    bbox={"boxstyle": "square,pad=0.25", "fc": "white", "lw": 0.6},
                )
    axes.add_collection(LineCollection(paths, colors="black", linewidths=0.7), autolim=False)
    for k, line in enumerate(caption):
        write(_PAD, bottom + _ROW * (k + 0.5), line)
    return figure
