"""Pictures. Each function returns a Matplotlib figure and, given a path, also writes it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from mptalg.analysis import curves
from mptalg.api import session, studies
from mptalg.api.data import refuse_without_counts
from mptalg.api.measures import required_sizes
from mptalg.api.model import Model, Models, Paths, Texts, listed
from mptalg.api.planning import planned_study
from mptalg.core.checks import check_choice, check_samples
from mptalg.core.exact import Point
from mptalg.core.model import Sizes
from mptalg.core.results import Row, Table
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError
from mptalg.formats.files import Location, write_files
from mptalg.formats.reports.registry import FORMATS as REPORT_FORMATS
from mptalg.formats.reports.rows import read_rows, write_rows
from mptalg.formats.tables.options import TableOptions
from mptalg.inference import planning
from mptalg.inference.fitting import Fits
from mptalg.plots import canvas, charts, estimates, trees

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AS_TEXT = {".tex": trees.as_tikz, ".tikz": trees.as_tikz, ".txt": trees.as_text}
_OF_FITS = {"fit": charts.observed_and_expected, "estimates": estimates.chart}
SURVEY_KINDS = charts.SURVEY_KINDS
_CURVES = ("size", "design", "power")
# Without sizes, a curve of power ends here, where it has all but flattened.
_HIGH_POWER = 0.95
# Studies for each point: their error of at most 0.011 hardly shows in a figure.
_STUDIES = 2048
KINDS = (*_CURVES, *_OF_FITS, *SURVEY_KINDS)


@checks_arguments
def draw(model: Model, path: Location | None = None) -> Figure | None:
    """The model's trees. For a path that ends in .tex (TikZ) or .txt, the result is None."""
    if path is not None and (writer := _AS_TEXT.get(session.check_target(path).suffix.lower())):
        write_files({Path(path): [writer(model)]})
        return None
    return canvas.save(trees.as_figure(model), path)


@checks_arguments
def draw_text(model: Model) -> str:
    """The model's trees in box-drawing characters."""
    return trees.as_text(model)


class Plot(NamedTuple):
    figure: Figure
    points: Table = Table(())
    """For curves, the numbers that are drawn."""
    crossovers: Table = Table(())
    """Where two curves cross."""

    def _repr_svg_(self) -> str:
        return canvas.svg_text(self.figure)


@checks_arguments
def plot(
    kind: str,
    subject: Any,
    path: Location | None = None,
    *,
    n: Sizes | None = None,
    vary: str | None = None,
    measures: Texts = ("fia",),
    null: Texts = (),
    at: Point | None = None,
    alpha: float = 0.05,
    fit: bool = False,
    points: int = 10,
    tol: float | None = None,
    seed: int = 0,
    counts: Any = None,
    **table: Unpack[TableOptions],
) -> Plot:
    """Any of the figures below by its kind, of models or of a survey's rows or files.

    "size" needs `n`, "design" also the tree to `vary`, and "fit" and "estimates" need `counts`.
    "power" takes the models and `null` of `test`, and `at`, `alpha` and `fit` as `power` does.
    A curve is written as numbers to a path that names a format of tables, such as .csv.
    """
    check_choice(kind, KINDS, "kind of figure")
    numbers = None
    if path is not None:
        target = session.check_target(path)
        if kind in _CURVES and target.suffix.lower() in REPORT_FORMATS:
            numbers, path = target, None
        else:
            canvas.format_of(target)
    if kind != "power" and (null or at or fit):
        raise MptError("--null, --at and --fit are for `plot power`", help="leave them out")
    if kind in SURVEY_KINDS:
        return Plot(plot_survey(subject, kind, path))
    models = listed(subject)
    if kind in _OF_FITS:
        if counts is None:
            raise MptError(f"`plot {kind}` needs counts", help="give them with --data FILE")
        return Plot(
            canvas.save(_OF_FITS[kind]([studies.fit(m, counts, **table) for m in models]), path)
        )
    if kind == "power":
        check_samples(points, "points")
        pair = studies.hypotheses(models, null, counts=counts, **table)
        study, given = planned_study(*pair, at, alpha, _STUDIES, seed, fit, counts, table)
        powers = _powers(study, n, given, points)
        if numbers is not None:
            write_rows([powers], numbers)
        return Plot(canvas.save(charts.power(powers), path), powers)
    refuse_without_counts(table)
    sizes = required_sizes(n)
    if not all(any(model.sizes(sizes)) for model in models):
        raise MptError("a curve needs a sample size above 0")
    if kind == "size":
        check_samples(points, "points")
        drawn, vary = curves.by_size(models, sizes, measures, points, tol, seed), None
    elif vary is None:
        raise MptError(
            "`plot design` needs the tree whose share varies",
            help=f"give --vary {list(models[0].layout)[-1]}",
        )
    else:
        drawn = curves.by_design(models, sizes, vary, measures, tol=tol, seed=seed)
    if not drawn:
        raise MptError("there is nothing to draw", help="give a measure, and sizes of 1 or more")
    if numbers is not None:
        write_rows([drawn], numbers)
    return Plot(canvas.save(charts.curves(drawn, vary), path), drawn, curves.crossovers(drawn))


def _powers(study: planning.Study, n: Sizes | None, pilot: Sizes | None, points: int) -> Table:
    if n is None:
        n = planning.sample_size(study, _HIGH_POWER, 1 if pilot is None else pilot).n
    return Table(
        [
            {"model": study.restricted.name, "against": study.against.name, **found.row()}
            for found in planning.curve(study, n, points)
        ]
    )


@checks_arguments
def plot_size(
    models: Models,
    n: Sizes,
    path: Location | None = None,
    *,
    measures: Texts = ("fia",),
    points: int = 10,
    seed: int = 0,
) -> Figure:
    """Complexity against the total sample size, at equally spaced fractions of `n`."""
    return plot("size", models, path, n=n, measures=measures, points=points, seed=seed).figure


@checks_arguments
def plot_design(
    models: Models,
    n: Sizes,
    tree: str,
    path: Location | None = None,
    *,
    measures: Texts = ("fia",),
    seed: int = 0,
) -> Figure:
    """Complexity against the percentage of the total of `n` that one tree gets."""
    return plot("design", models, path, n=n, vary=tree, measures=measures, seed=seed).figure


def _listed_fits(fits: Fits | Sequence[Fits]) -> Sequence[Fits]:
    if not isinstance(fits, Fits) and not fits:
        raise MptError("at least one fit is needed")
    return [fits] if isinstance(fits, Fits) else fits


@checks_arguments
def plot_fit(fits: Fits | Sequence[Fits], path: Location | None = None) -> Figure:
    """Observed against expected counts, summed over the data sets."""
    return canvas.save(charts.observed_and_expected(_listed_fits(fits)), path)


@checks_arguments
def plot_estimates(fits: Fits | Sequence[Fits], path: Location | None = None) -> Figure:
    """Estimates with their intervals, or for many persons their spread, condition by condition."""
    return canvas.save(estimates.chart(_listed_fits(fits)), path)


@checks_arguments
def plot_survey(rows: Iterable[Row] | Paths, kind: str, path: Location | None = None) -> Figure:
    """A survey, or its files, as "patterns", "sorted", "histogram" or "tradeoff"."""
    table: list[Row] = []
    for item in [rows] if isinstance(rows, str | os.PathLike) else rows:
        table += read_rows(item) if isinstance(item, str | os.PathLike) else [item]
    return canvas.save(charts.survey(table, kind), path)
