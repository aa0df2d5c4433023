"""A chart of estimates: a row for each parameter, with its conditions side by side."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mptalg.core.arrays import Floats
from mptalg.errors import MptError
from mptalg.formats.tables.conditions import own_split
from mptalg.inference.fitting import Fits
from mptalg.plots.canvas import COLOURS, styled
from mptalg.plots.charts import MARKERS, dot_panels, legend, offset

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_INTERVALS = 16
"""In a row. Past this, the data sets are persons, and their spread says more than their errors."""
_STRIP = 2.5
"""The room that a strip of persons takes, in intervals."""
_MOST_DOTS = 2000
"""In a strip. More would only darken it, and swell a vector file."""
_COMMON = "all conditions"
_GOLDEN = (math.sqrt(5) - 1) / 2


class _Series(NamedTuple):
    label: str
    fits: Fits
    rows: Sequence[int]
    names: Mapping[str, str]
    """The parameter that it shows in each row of the chart."""


@styled
def chart(fits: Sequence[Fits]) -> Figure:
    places = [_places(one) for one in fits]
    labels = list(dict.fromkeys(x for one, own in zip(fits, places) for x in _free(one, own)))
    if not labels:
        raise MptError("there are no free parameters to plot")
    sets = sum(map(len, fits))
    crowded = sets > _MOST_INTERVALS and sets > len(fits)
    series = [
        x for one, own in zip(fits, places) for x in _series(one, own, crowded, len(fits) > 1)
    ]
    beside = {x: [k for k, one in enumerate(series) if x in one.names] for x in labels}
    # Half a place stays free, to set the rows apart.
    most = max(map(len, beside.values())) + 0.5
    if crowded:
        figure, panels = dot_panels(
            labels, "Estimates, with median and quartiles", math.ceil(_STRIP * most)
        )
    else:
        figure, panels = dot_panels(
            labels, f"Estimate with {100 * fits[0].level:g}% interval", math.ceil(most)
        )
    handles = {}
    for axes, part in panels:
        axes.set_xlim(-0.02, 1.02)
        for y, label in enumerate(labels[part]):
            for place, k in enumerate(own := beside[label]):
                height = y + offset(place, len(own)) * len(own) / most
                draw = _strip if crowded else _interval
                handles[k] = draw(axes, series[k], label, height, 0.8 / most, k)
    legend(figure, [(handles[k], series[k].label) for k in sorted(handles)])
    return figure


def _conditions(fits: Fits) -> list[str]:
    """As they end the names of parameters. Without a column of them, the trees show them."""
    if factors := fits.data.factors:
        combinations = itertools.product(*(factor.names for factor in factors))
        return list(dict.fromkeys("_".join(x[k:]) for x in combinations for k in range(len(x))))
    parts = own_split(fits.model)
    return list(parts.places) if parts else []


def _places(fits: Fits) -> dict[str, dict[str, str]]:
    """For each condition, its parameters by their names without it."""
    conditions, known = _conditions(fits), fits.model.written_parameters
    places: dict[str, dict[str, str]] = {name: {} for name in (*conditions, _COMMON)}
    for name in known:
        own = [x for x in conditions if name.endswith(f"_{x}") and name[: -len(x) - 1] not in known]
        condition = max(own, key=len, default=_COMMON)
        places[condition][name.removesuffix(f"_{condition}") if own else name] = name
    return {condition: names for condition, names in places.items() if names}


def _free(fits: Fits, places: Mapping[str, Mapping[str, str]]) -> list[str]:
    """The rows of the chart that have a free parameter of this model."""
    rows = {name: label for names in places.values() for label, name in names.items()}
    return [rows[name] for name in fits.model.parameters]


def _series(
    fits: Fits, places: Mapping[str, Mapping[str, str]], crowded: bool, named: bool
) -> Iterator[_Series]:
    everyone = range(len(fits))
    for rows in [everyone] if crowded else [[row] for row in everyone]:
        for condition, names in places.items():
            parts = [fits.model.name] if named else []
            if len(fits) > 1 and not crowded:
                parts.append(f"data set {fits.data.names[rows[0]]}")
            if len(places) > 1:
                parts.append(condition)
            yield _Series(", ".join(parts), fits, rows, names)


def _look(k: int) -> dict[str, Any]:
    marker = MARKERS[(k + k // len(COLOURS)) % len(MARKERS)]
    return {"color": COLOURS[k % len(COLOURS)], "marker": marker, "ls": ""}


def _interval(axes: Axes, series: _Series, label: str, y: float, room: float, k: int) -> Any:
    """An interval without an estimate is dotted. A fixed value has no interval, and is hollow."""
    name, row, look = series.names[label], series.rows[0], _look(k)
    value, (low, high) = series.fits.estimates[name][row], series.fits.intervals[name][row]
    axes.plot([low, high], [y, y], color=look["color"], lw=1.2, ls=":" if np.isnan(value) else "-")
    if low == high:
        axes.plot([value], [y], ms=4.5, mfc="white", **look)
    return axes.plot([] if low == high else [value], [] if low == high else [y], ms=4.5, **look)[0]


def _strip(axes: Axes, series: _Series, label: str, y: float, room: float, k: int) -> Any:
    """A dot for each person whose data determine the parameter."""
    values: Floats = series.fits.estimates[series.names[label]]
    values, look = values[np.isfinite(values)], _look(k)
    if len(values):
        shown = np.sort(values)[:: math.ceil(len(values) / _MOST_DOTS)]
        # Multiples of the golden ratio spread the dots evenly, and need no seed.
        heights = y + 0.8 * room * (np.arange(len(shown)) * _GOLDEN % 1 - 0.5)
        opacity = min(0.7, max(0.12, 4 / math.sqrt(len(shown))))
        axes.plot(shown, heights, ".", color=look["color"], ms=5, mew=0, alpha=opacity)
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
        axes.plot([low, high], [y, y], color="black", lw=1.2)
        axes.plot([median], [y], ms=6, mec="black", **look)
    return axes.plot([], [], ms=6, mec="black", **look)[0]
