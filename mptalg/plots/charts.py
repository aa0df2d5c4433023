"""Charts of complexity, of power, of fits and of surveys."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mptalg.core.alignment import alignment
from mptalg.core.checks import check_choice
from mptalg.core.results import Row
from mptalg.errors import MptError, plural, printable
from mptalg.inference.fitting import Fits
from mptalg.plots.canvas import COLOURS, new_figure, styled, text_width

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SURVEY_KINDS = ("patterns", "sorted", "histogram", "tradeoff")
MARKERS = "osD^vP*X"
_ROW = 0.2
_MOST_IN_A_COLUMN, _MOST_PATTERNS = 60, 60


def legend(figure: Figure, entries: Sequence[tuple[Any, str]]) -> None:
    """Beside the axes, with the figure widened so that no name is cut off."""
    if len(entries) > 1:
        labels = [printable(label) for _, label in entries]
        width, height = figure.get_size_inches()
        columns = math.ceil(len(entries) * 0.22 / (height - 0.3))
        figure.set_size_inches(
            width + columns * (max(text_width(x, 10) for x in labels) / 72 + 0.7), height
        )
        box = figure.legend(
            [handle for handle, _ in entries],
            ["x"] * len(labels),
            loc="outside right upper",
            ncols=columns,
        )
        # Matplotlib would drop labels that start with an underscore.
        for text, label in zip(box.get_texts(), labels):
            text.set_text(label)


@styled
def curves(rows: Iterable[Row], varied_tree: str | None = None) -> Figure:
    x_label = f"Percentage of the sample in {varied_tree}" if varied_tree else "Total sample size"
    series: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for row in rows:
        series.setdefault((row["model"], row["measure"]), []).append((row["x"], row["value"]))
    models, measures = (list(dict.fromkeys(part)) for part in zip(*series))
    figure = new_figure(5.6, 4)
    axes, entries = figure.add_subplot(), []
    for (model, measure), points in series.items():
        k, dashed = models.index(model), measures.index(measure)
        (line,) = axes.plot(
            *zip(*points),
            color=COLOURS[k % 8],
            ls="--" if dashed else "-",
            lw=1.3,
            marker=MARKERS[(k + k // 8) % 8],
            ms=4,
            markevery=max(1, len(points) // 12),
            mfc="white" if dashed else None,
        )
        entries.append((line, model + f", {measure.upper()}" * (len(measures) > 1)))
    axes.set(
        xlabel=printable(x_label),
        ylabel=" and ".join(f"C_{x.upper()}" for x in measures) + " (nats)",
    )
    legend(figure, entries)
    return figure


@styled
def power(rows: Iterable[Row]) -> Figure:
    """Against the persons if they are the units, and otherwise against the trials."""
    rows = list(rows)
    first, figure = rows[0], new_figure(5.6, 4)
    if first["persons"]:
        sizes = [sum(row["persons"]) for row in rows]
    else:
        sizes = [row["total"] for row in rows]
    axes = figure.add_subplot()
    axes.plot(sizes, [row["power"] for row in rows], "o-", color=COLOURS[0], lw=1.3, ms=4)
    axes.set(
        xlabel="Persons in all groups" if first["persons"] else "Total sample size",
        ylabel=f"Power at α = {first['alpha']:g}",
        xlim=(0, None),
        ylim=(0, 1.02),
    )
    axes.set_title(printable(f"{first['model']} against {first['against']}"), parse_math=False)
    axes.grid(axis="y", color="0.92")
    return figure


def dot_panels(
    labels: Sequence[str], x_label: str, series: int
) -> tuple[Figure, list[tuple[Axes, slice]]]:
    """A row for each label, in as many columns as it takes."""
    count = math.ceil(len(labels) / max(_MOST_IN_A_COLUMN, 4 * math.sqrt(len(labels))))
    rows = math.ceil(len(labels) / count)
    label_width = max(text_width(printable(label), 9) for label in labels) / 72
    figure = new_figure(count * (label_width + 4), 1 + max(rows * _ROW * max(1, 0.45 * series), 1))
    panels = []
    for k, axes in enumerate(figure.subplots(1, count, sharex=True, squeeze=False)[0]):
        own = labels[part := slice(k * rows, (k + 1) * rows)]
        axes.set_yticks(range(len(own)), map(printable, own), fontsize=9, parse_math=False)
        axes.set(ylim=(rows - 0.5, -0.5), xlabel=x_label)
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
        panels.append((axes, part))
    return figure, panels


def offset(k: int, count: int) -> float:
    return 0.8 * ((k + 0.5) / count - 0.5)


@styled
def observed_and_expected(fits: Sequence[Fits]) -> Figure:
    """Summed over the data sets."""
    model = fits[0].model
    labels = (
        [label for _, label in model.cells]
        if len(model.labels) == len(model.cells)
        else list(model.categories)
    )
    figure, panels = dot_panels(labels, "Count", len(fits))
    for axes, part in panels:
        observed = fits[0].counts.sum(axis=0)[part]
        entries: list[tuple[Any, str]] = [
            (axes.barh(range(len(observed)), observed, color="0.82"), "observed")
        ]
        for k, one in enumerate(fits):
            expected = one.expected.sum(axis=0)[alignment(one.model, model)][part]
            rows = np.arange(len(expected)) + offset(k, len(fits))
            (dots,) = axes.plot(
                expected, rows, MARKERS[k % 8], color=COLOURS[k % 8], ms=4.5, clip_on=False
            )
            entries.append((dots, f"expected, {one.model.name}"))
    legend(figure, entries)
    return figure


@styled
def survey(rows: Sequence[Row], kind: str) -> Figure:
    check_choice(kind, SURVEY_KINDS, "kind of figure")
    if not rows or not all(
        {"tree", "parameters", "depth"} <= row.keys()
        and isinstance(row.get("mean_log_likelihood"), float | int)
        for row in rows
    ):
        raise MptError(
            "these are not the rows of a survey", help="make them with `mptalg survey -o FILE`"
        )
    fit = np.array([row["mean_log_likelihood"] for row in rows])
    figure = new_figure(5.6, 4)
    axes = figure.add_subplot()
    label = "Mean maximised log-likelihood"
    if kind == "histogram":
        axes.set(xlabel=label, ylabel="Density")
        legend(figure, _histogram(axes, fit))
        return figure
    axes.set_ylabel(label)
    group, title = np.array([row["parameters"] for row in rows], dtype=int), "parameter"
    if kind == "sorted":
        x = fit.argsort(kind="stable").argsort() + 1.0
        axes.set_xlabel("Trees, from the worst fit to the best")
    elif kind == "tradeoff":
        measure = next((name for name in ("nml", "fia") if rows[0].get(name) is not None), None)
        if measure is None:
            raise MptError("this survey has no complexities", help="run it with --fia or --nml")
        x = np.array([row[measure] for row in rows], dtype=float)
        axes.set_xlabel(f"C_{measure.upper()} (nats)")
    else:
        x = _patterns(figure, axes, rows)
        group, title = np.array([row["depth"] for row in rows], dtype=int), "level"
    entries = []
    for k, value in enumerate(np.unique(group).tolist()):
        size = 5 if len(rows) < 500 else 2
        (dots,) = axes.plot(
            x[group == value],
            fit[group == value],
            MARKERS[k % 8],
            color=COLOURS[k % 8],
            ms=size,
            alpha=0.75,
            mew=0,
        )
        entries.append((dots, plural(value, title)))
    legend(figure, entries)
    return figure


def _patterns(figure: Figure, axes: Axes, rows: Sequence[Row]) -> Any:
    """A column for each pattern of parameters, or with very many for each pattern of their uses."""
    patterns = ["".join(filter(str.isalpha, row["tree"])) for row in rows]
    title = "Parameters at the forks, in prefix order"
    if len(set(patterns)) > _MOST_PATTERNS:
        patterns = [
            "+".join(map(str, sorted(map(p.count, set(p)), reverse=True))) for p in patterns
        ]
        title = "Forks that each parameter has"
    position = {pattern: k for k, pattern in enumerate(dict.fromkeys(patterns))}
    figure.set_size_inches(max(5.6, 1 + 0.2 * len(position)), 4.4)
    axes.set_xticks(range(len(position)), position, rotation=90 if len(position) > 6 else 0)
    axes.set(xlabel=title, xlim=(-0.6, len(position) - 0.4))
    depths = np.array([row["depth"] for row in rows], dtype=float)
    return np.array([position[p] for p in patterns]) + 0.4 * (depths - depths.mean()) / max(
        np.ptp(depths), 1
    )


def _histogram(axes: Axes, fit: Any) -> list[tuple[Any, str]]:
    _, _, bars = axes.hist(
        fit, bins=min(40, max(8, int(2 * len(fit) ** 0.4))), density=True, color="0.82"
    )
    entries: list[tuple[Any, str]] = [(bars, "trees")]
    if (spread := fit.std()) > 0:
        grid = np.linspace(fit.min() - spread, fit.max() + spread, 300)

        def normal(mean: Any, sd: float) -> Any:
            return np.exp(-0.5 * np.square((grid - mean) / sd)) / (sd * math.sqrt(2 * math.pi))

        # Scott's rule for the kernel's width.
        density = sum(normal(value, spread * len(fit) ** -0.2) for value in fit) / len(fit)
        entries.append(
            (axes.plot(grid, normal(fit.mean(), spread), "--", color=COLOURS[1])[0], "normal")
        )
        entries.append((axes.plot(grid, density, color=COLOURS[0])[0], "density"))
    return entries
