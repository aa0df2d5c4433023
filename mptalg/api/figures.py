"""Pictures. Each function returns a Matplotlib figure and, given a path, also writes it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mptalg.analysis import curves
from mptalg.api.files import Models, listed
from mptalg.api.model import require_model
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Row
from mptalg.formats.files import Location, write_files
from mptalg.formats.reports.rows import read_rows
from mptalg.inference.fitting import Fits
from mptalg.plots import canvas, charts, trees

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AS_TEXT = {".tex": trees.as_tikz, ".tikz": trees.as_tikz, ".txt": trees.as_text}


def draw(model: Model, path: Location | None = None) -> Figure | None:
    """The model's trees. For a path that ends in .tex (TikZ) or .txt, the result is None."""
    if path is not None and (writer := _AS_TEXT.get(Path(path).suffix.lower())):
        write_files({Path(path): [writer(require_model(model))]})
        return None
    return canvas.save(trees.as_figure(require_model(model)), path)


def draw_text(model: Model) -> str:
    """The model's trees in box-drawing characters."""
    return trees.as_text(require_model(model))


def plot_size(
    models: Models,
    n: Sizes,
    path: Location | None = None,
    *,
    measures: Sequence[str] = ("fia",),
    points: int = 10,
    seed: int = 0,
) -> Figure:
    """Complexity against the total sample size, at equally spaced fractions of `n`."""
    return canvas.save(
        charts.curves(curves.by_size(listed(models), n, measures, points, seed=seed)), path
    )


def plot_design(
    models: Models,
    n: Sizes,
    tree: str,
    path: Location | None = None,
    *,
    measures: Sequence[str] = ("fia",),
    seed: int = 0,
) -> Figure:
    """Complexity against the percentage of the total of `n` that one tree gets."""
    return canvas.save(
        charts.curves(curves.by_design(listed(models), n, tree, measures, seed=seed), tree), path
    )


def _several(fits: Fits | Sequence[Fits]) -> Sequence[Fits]:
    return [fits] if isinstance(fits, Fits) else fits


def plot_fit(fits: Fits | Sequence[Fits], path: Location | None = None) -> Figure:
    """Observed against expected counts, summed over the data sets."""
    return canvas.save(charts.observed_and_expected(_several(fits)), path)


def plot_estimates(fits: Fits | Sequence[Fits], path: Location | None = None) -> Figure:
    """Estimates with their 95% intervals."""
    return canvas.save(charts.estimates(_several(fits)), path)


def plot_survey(rows: Iterable[Row] | Location, kind: str, path: Location | None = None) -> Figure:
    """A survey, or its file, as "patterns", "sorted", "histogram" or "tradeoff"."""
    table: list[Any] = read_rows(rows) if isinstance(rows, str | os.PathLike) else list(rows)
    return canvas.save(charts.survey(table, kind), path)
