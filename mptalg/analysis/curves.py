"""Complexity as a function of the sample size, or of how the sample is shared among trees."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from mptalg.analysis import complexity
from mptalg.core import work
from mptalg.core.alignment import distinctly_named
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Row, Table
from mptalg.errors import MptError, suggestion

PERCENTAGES = (1, 2, 3, *range(5, 96, 2), 97, 98, 99)
"""Denser at the ends, where complexities change fastest."""
# A curve has dozens of points, so each takes an exact C_NML only for this share of its budget.
_EXACT_SHARE = 0.02
# Two curves are apart where they differ by this many standard errors, and by more than rounding.
_CLEAR, _ROUNDING = 4, 1e-9


def _point(
    model: Model, measure: str, sizes: Sequence[float], tol: float | None, seed: int
) -> dict[str, object]:
    if measure == "fia":
        found = complexity.fia(model, sizes, tol, seed)
    else:
        found = complexity.nml(
            model, [round(x) for x in sizes], tol, seed, exact_share=_EXACT_SHARE
        )
    return {
        "model": model.name,
        "measure": measure,
        "n": found.n,
        "value": found.value,
        "error": found.error,
    }


def by_size(
    models: Sequence[Model],
    n: Sizes,
    measures: Sequence[str] = ("fia",),
    points: int = 10,
    tol: float | None = None,
    seed: int = 0,
) -> Table:
    """At equally spaced fractions of the sizes `n`. `x` is the total size."""
    rows: list[Row] = []
    measures = complexity.checked_measures(measures)
    jobs = list(itertools.product(distinctly_named(models), measures, range(1, points + 1)))
    for model, measure, k in jobs:
        work.report("Tracing curves", len(rows), len(jobs))
        sizes = [round(size * k / points) for size in model.sizes(n)]
        rows.append({**_point(model, measure, sizes, tol, seed), "x": sum(sizes)})
    return Table([row for row in rows if row["x"]])


def by_design(
    models: Sequence[Model],
    n: Sizes,
    tree: str,
    measures: Sequence[str] = ("fia",),
    percentages: Sequence[float] = PERCENTAGES,
    tol: float | None = None,
    seed: int = 0,
) -> Table:
    """`x` is the percentage of the total of `n` in one tree; the others keep their proportions."""
    rows: list[Row] = []
    measures = complexity.checked_measures(measures)
    jobs = list(itertools.product(distinctly_named(models), measures, percentages))
    for model, measure, percentage in jobs:
        work.report("Tracing curves", len(rows), len(jobs))
        if tree not in model.layout:
            raise MptError(
                f"`{model.name}` has no tree `{tree}`", help=suggestion(tree, model.layout, "trees")
            )
        given = np.array(model.sizes(n), dtype=float)
        varied = np.array([name == tree for name in model.layout])
        if not given[~varied].any():
            raise MptError(f"no other tree than `{tree}` has observations to share")
        shares = np.where(varied, percentage, (100 - percentage) * given / given[~varied].sum())
        rows.append(
            {
                **_point(model, measure, (shares * given.sum() / 100).tolist(), tol, seed),
                "x": percentage,
            }
        )
    return Table(rows)


def crossovers(curves: Table) -> Table:
    """Where two curves of the same measure cross by more than their errors, by interpolation."""
    series: dict[tuple[str, str], list[tuple[float, float, float]]] = {}
    for row in curves:
        series.setdefault((row["measure"], row["model"]), []).append(
            (row["x"], row["value"], row["error"])
        )
    found = []
    pairs = itertools.combinations(series.items(), 2)
    for ((measure, first), one), ((other_measure, second), other) in pairs:
        if measure != other_measure or len(one) != len(other):
            continue
        (x, a, a_error), (_, b, b_error) = np.array(one).T, np.array(other).T
        gap = a - b
        clear = np.flatnonzero(np.abs(gap) > _CLEAR * np.hypot(a_error, b_error) + _ROUNDING)
        for left, right in itertools.pairwise(clear):
            if gap[left] * gap[right] < 0:
                k = left + int(np.argmax(gap[left:right] * gap[left + 1 : right + 1] <= 0))
                at = x[k] + (x[k + 1] - x[k]) * gap[k] / (gap[k] - gap[k + 1])
                higher, lower = (first, second) if gap[left] > 0 else (second, first)
                found.append(
                    {
                        "measure": measure,
                        "x": float(at),
                        "higher_before": higher,
                        "higher_after": lower,
                    }
                )
    return Table(found)
