"""The figure of a latent-trait fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mptalg.inference.traits.estimates import Traits
from mptalg.plots.canvas import COLOURS, styled
from mptalg.plots.charts import dot_panels, legend

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The share of a row's height that its persons fill, and how many rows' height it gets.
_BAND, _HEIGHT = 0.6, 5


@styled
def group_and_persons(result: Traits) -> Figure:
    rows = list(result)
    persons: dict[str, list[float]] = {row["parameter"]: [] for row in rows}
    for row in result.persons:
        persons[row["parameter"]].append(row["mean"])
    figure, panels = dot_panels(list(persons), "Posterior mean", _HEIGHT)
    for axes, part in panels:
        axes.update_datalim([(0, 0), (1, 0)])
        for k, row in enumerate(rows[part]):
            own = persons[row["parameter"]]
            heights = k + _BAND * ((np.arange(len(own)) + 0.5) / max(len(own), 1) - 0.5)
            (dots,) = axes.plot(own, heights, "o", color="0.55", ms=2.5, mew=0, alpha=0.7)
            (bar,) = axes.plot(row["interval"], [k, k], color=COLOURS[0], lw=2)
            (mean,) = axes.plot(row["mean"], k, "o", color=COLOURS[0], ms=6, mec="white")
    legend(figure, [((bar, mean), "group, with its 95% interval"), (dots, "persons")])
    if not result.converged:
        figure.suptitle("Not converged")
    return figure
